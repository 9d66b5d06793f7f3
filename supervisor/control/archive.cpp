// This file implements `supervisorctl report`.
#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/tar.hpp"
#include "supervisor/control/call.hpp"
#include "supervisor/control/chart.hpp"
#include "supervisor/control/diagnosis.hpp"
#include "supervisor/control/redactor.hpp"
#include "supervisor/control/rows.hpp"
#include "supervisor/control/verbs.hpp"
#include "supervisor/io/tool.hpp"
#include "supervisor/process/unit_log.hpp"

namespace blackstart::control {
namespace {

constexpr size_t reported_log_bytes = 128 * kibibyte;
constexpr Duration reported_command_limit = 10s;

// Returns whole lines only, as part of a secret would not be recognised.
std::string log_tail(const Path& file) {
    std::string text = read_log_end(file, 0, reported_log_bytes);
    const Path rotated = file.native() + ".1";
    text.insert(0, read_log_end(rotated, 0, reported_log_bytes - text.size()));
    if (text.size() == reported_log_bytes || path_exists(rotated))
        text.erase(0, std::min(text.find('\n'), text.size() - 1) + 1);
    return printable_lines(text);
}

std::string about(const Reply& reply, const std::string& time) {
    utsname system{};
    ::uname(&system);
    return fmt::format("node: {}\nversion: {}\npid: {}\nsupervising for: {}\nkernel: {} {}\nmade: {}\n",
                       printable(reply.node), printable(reply.version), reply.pid,
                       format_uptime(reply.timeline.until - reply.timeline.began), system.release, system.machine,
                       time);
}

Redactor redactor_for(const ReportInput& report_input) {
    Strings secrets = report_input.secrets;
    for (const std::string& file : report_input.secret_files) {
        const auto text = read_file(file, mebibyte);
        if (text) {
            secrets.push_back(*text);
        } else if (text.error().code != ENOENT) {
            print_failure(text.error().message + "; so the secret in it cannot be looked for in the logs");
        }
    }
    Redactor redactor(secrets, report_input.secret_marks);
    for (const auto& named : report_input.unit_values) redactor.add_values(named.second);
    return redactor;
}

// A unit's words are in its log, and in the reasons that quote it.
Strings values_sought_in(const std::string& file, const ReportInput& report_input) {
    Strings sought;
    for (const auto& [unit, values] : report_input.unit_values) {
        const Strings quoting{"status.txt", "why.txt", "history.txt", "supervisor.log", "logs/" + unit + ".log"};
        if (!contains(quoting, file)) continue;
        sought.insert(sought.end(), values.begin(), values.end());
    }
    return sought;
}

Result<std::string> archive_of(const Reply& reply, const std::string& time) {
    std::map<std::string, std::string> files{{"about.txt", about(reply, time)},
                                             {"status.txt", status_table(reply.units, false)},
                                             {"why.txt", explain_why(reply.units, {}, false)},
                                             {"timeline.txt", timeline_text(reply.timeline, 120, false)},
                                             {"timeline.svg", timeline_svg(reply.timeline, reply.node)}};
    if (!reply.report_input.settings.empty()) files["settings.txt"] = reply.report_input.settings;
    files["history.txt"] = history_text(reply.history);
    files["supervisor.log"] = log_tail(reply.main_log);
    for (const auto& [name, command] : reply.report_input.commands) {
        const auto printed = io::run_to_end(command, "", reported_command_limit);
        files[name] = printable_lines(printed ? *printed : printed.error().message + "\n");
    }
    for (const UnitOutcome& log : reply.outcomes) files["logs/" + log.name + ".log"] = log_tail(log.text);

    // Every file enters the archive here, so that nothing gets past the redactor.
    const Redactor redactor = redactor_for(reply.report_input);
    std::vector<TarFile> cleaned;
    for (const auto& file : files) {
        const std::string text = redactor.clean(file.second, values_sought_in(file.first, reply.report_input));
        cleaned.push_back({"blackstart-report/" + file.first, text, 0600});
    }
    return make_tar(cleaned, wall_now());
}

Result<> save_archive(const Path& path, const std::string& archive) {
    if (path == "-") {
        if (::isatty(STDOUT_FILENO)) return fail("an archive is not for a terminal; redirect it, or name a file");
        return write_all(STDOUT_FILENO, archive);
    }
    const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return fail_errno("{}", path);
    auto written = with_context(path.native(), write_all(file.get(), archive));
    if (written) {
        print_out(printable(path.native()) + "\n");
    } else {
        ::unlink(path.c_str());
    }
    return written;
}

}  // namespace

Result<int> write_report(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "report"}));
    const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(wall_now().time_since_epoch().count()));
    const std::string name = invocation.file.empty() ? fmt::format("blackstart-report-{}.tar", time) : invocation.file;
    const Result<> saved =
        reply.error.empty()
            ? archive_of(reply, time).and_then([&](const std::string& archive) { return save_archive(name, archive); })
            : fail("{}", reply.error);
    if (!saved) print_failure(saved.error().message);
    return saved ? 0 : exit_status::failed;
}

}  // namespace blackstart::control
