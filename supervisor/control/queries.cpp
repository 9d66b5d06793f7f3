// The verbs that only look.
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "supervisor/control/call.hpp"
#include "supervisor/control/chart.hpp"
#include "supervisor/control/diagnosis.hpp"
#include "supervisor/control/rows.hpp"
#include "supervisor/control/verbs.hpp"

namespace blackstart::control {
namespace {

bool is_terminal(int fd) {
    const char* terminal = std::getenv("TERM");
    return ::isatty(fd) && !(terminal && std::string_view(terminal) == "dumb");
}

size_t columns_of(int fd) {
    winsize window{};
    return ::ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 4 ? window.ws_col : 80;
}

bool wants_colour() {
    const char* refusal = std::getenv("NO_COLOR");
    return is_terminal(STDOUT_FILENO) && !(refusal && *refusal);
}

bool means_all(const Strings& names) {
    return names.empty() || std::find(names.begin(), names.end(), "all") != names.end();
}

struct Selection {
    std::vector<UnitStatus> rows{};
    Strings unknown{};

    int status() const {
        if (!unknown.empty()) return exit_status::unknown;
        const bool ready = std::all_of(rows.begin(), rows.end(), [](const auto& row) { return is_ready(row.state); });
        return ready ? 0 : exit_status::not_ready;
    }
    void list_unknown(const Invocation& invocation) const {
        for (const std::string& name : unknown) {
            invocation.json ? print_failure(name + ": " + outcome::unknown) : print_unknown(invocation, name);
        }
    }
};

Selection select_rows(const Reply& reply, const Strings& names) {
    Selection selection;
    if (means_all(names)) {
        selection.rows = reply.units;
        std::sort(selection.rows.begin(), selection.rows.end(),
                  [](const auto& left, const auto& right) { return left.name < right.name; });
        return selection;
    }
    for (const std::string& name : names) {
        const auto found =
            std::find_if(reply.units.begin(), reply.units.end(), [&](const auto& row) { return row.name == name; });
        if (found == reply.units.end()) {
            selection.unknown.push_back(name);
        } else {
            selection.rows.push_back(*found);
        }
    }
    return selection;
}

// One line that rewrites itself, on a terminal only.
class Progress {
public:
    ~Progress() { show(""); }

    void show(const std::string& line) {
        if (!is_terminal(STDERR_FILENO) || line == shown_) return;
        shown_ = line;
        std::fputs(("\r\x1b[K" + shortened(line, columns_of(STDERR_FILENO) - 4)).c_str(), stderr);
    }

private:
    std::string shown_;
};

// A supervisor that does not answer may still be starting, so that too is waited out.
Result<Reply> poll_until_ready(const Invocation& invocation) {
    const Instant began = monotonic_now();
    Progress progress;
    for (;;) {
        const Duration left = invocation.timeout - (monotonic_now() - began);
        auto reply = call(invocation.run_dir, {.verb = "status"}, std::max<Duration>(left, 2s));
        const Selection selection = reply ? select_rows(*reply, invocation.units) : Selection{};
        const bool settled = reply ? selection.status() != exit_status::not_ready : reply.error().code == EACCES;
        const Duration waited = monotonic_now() - began;
        if (settled || waited >= invocation.timeout) return reply;
        progress.show(reply ? status_summary(selection.rows) : printable(reply.error().message));
        std::this_thread::sleep_for(std::clamp<Duration>(waited / 10, 5ms, 200ms));
    }
}

}  // namespace

Result<int> show_status(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "status"}));
    const Selection selection = select_rows(reply, invocation.units);
    selection.list_unknown(invocation);
    print_out(invocation.json ? status_json(reply.node, selection.rows) : status_table(selection.rows, wants_colour()));
    return selection.status();
}

Result<int> show_why(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "status"}));
    const Selection selection = select_rows(reply, invocation.units);
    const Strings asked = means_all(invocation.units) ? Strings{} : invocation.units;
    print_out(invocation.json ? why_json(reply.node, reply.units, asked)
                              : explain_why(reply.units, asked, wants_colour()));
    selection.list_unknown(invocation);
    const bool is_warned = invocation.strict && count_warnings(findings_of(reply.units, asked)) > 0;
    return std::max(selection.status(), is_warned ? exit_status::not_ready : 0);
}

Result<int> show_history(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "history"}));
    if (!reply.error.empty()) return report_refusal(reply);
    print_out(invocation.json ? history_json(reply.node, reply.history) : history_text(reply.history));
    return 0;
}

Result<int> show_pid(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "status"}));
    if (invocation.units.empty()) {
        print_out(fmt::format("{}\n", reply.pid));
        return 0;
    }
    const Selection selection = select_rows(reply, invocation.units);
    const bool all = means_all(invocation.units);
    int status = 0;
    for (const UnitStatus& row : selection.rows) {
        print_out(fmt::format("{}\n", row.pid));
        if (row.pid == 0 && !all) status = exit_status::not_running;
    }
    for (const std::string& name : selection.unknown) print_out(fmt::format("No such process {}\n", printable(name)));
    return selection.unknown.empty() ? status : exit_status::failed;
}

Result<int> show_version(const Invocation& invocation) {
    print_out(printable(TRY(call(invocation.run_dir, {.verb = "status"})).version) + "\n");
    return 0;
}

Result<int> show_timeline(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "timeline"}));
    if (!reply.error.empty()) {
        print_failure(reply.error);
        return exit_status::failed;
    }
    print_out(invocation.svg ? timeline_svg(reply.timeline, reply.node)
                             : timeline_text(reply.timeline, columns_of(STDOUT_FILENO), wants_colour()));
    Strings fallen;
    for (const UnitStatus& row : reply.units) {
        const auto lane = reply.timeline.lanes.find(row.name);
        if (!is_ready(row.state) && lane != reply.timeline.lanes.end() && lane->second.ready_at())
            fallen.push_back(fmt::format("{} ({})", printable(row.name), state_name(row.state)));
    }
    if (!invocation.svg && !fallen.empty()) print_out(fmt::format("No longer ready: {}\n", join(fallen, ", ")));
    return 0;
}

Result<int> wait_until_ready(const Invocation& invocation) {
    const Reply reply = TRY(poll_until_ready(invocation));
    const Selection selection = select_rows(reply, invocation.units);
    selection.list_unknown(invocation);
    if (selection.status() != exit_status::not_ready) return selection.status();
    Strings unready;
    for (const UnitStatus& row : selection.rows) {
        if (!is_ready(row.state) && !means_all(invocation.units)) unready.push_back(row.name);
    }
    print_out(fmt::format("Not ready after {}:\n", format_duration(invocation.timeout)));
    print_out(explain_why(reply.units, unready, wants_colour()));
    return exit_status::not_ready;
}

}  // namespace blackstart::control
