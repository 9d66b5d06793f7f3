#include "supervisor/control/client.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <cstdio>

#include "supervisor/base/signal_names.hpp"
#include "supervisor/base/version.hpp"
#include "supervisor/control/verbs.hpp"

namespace blackstart {
namespace control {
namespace {

enum class Operands { none, some_units, units, signal_and_units, log, main_log };

struct Verb {
    const char* name;
    Result<int> (*run)(const Invocation&);
    Operands operands;
    const char* timeout;  // its default, where the verb waits
    const char* help;
};

constexpr auto verbs = std::to_array<Verb>({
    {"status", show_status, Operands::some_units, nullptr, "Show each unit's state, and its reason"},
    {"why", show_why, Operands::some_units, nullptr, "Name what is wrong with the node or its site, and the mend"},
    {"wait", wait_until_ready, Operands::some_units, "60s", "Wait until units are ready"},
    {"start", start_units, Operands::units, "30s", "Start units"},
    {"stop", stop_units, Operands::units, "2m", "Stop units until `start`, or the supervisor's next start"},
    {"restart", restart_units, Operands::units, "1m", "Stop units and start them again"},
    {"signal", signal_units, Operands::signal_and_units, nullptr, "Send a signal to units"},
    {"pid", show_pid, Operands::some_units, nullptr, "Show the PIDs of units, or the supervisor's"},
    {"tail", tail_log, Operands::log, nullptr, "Show the end of a unit's log"},
    {"maintail", tail_main_log, Operands::main_log, nullptr, "Show the end of the supervisor's own log"},
    {"history", show_history, Operands::none, nullptr, "List boots, outages and repairs, across reboots"},
    {"timeline", show_timeline, Operands::none, nullptr, "Draw this boot's units as bars over time"},
    {"report", write_report, Operands::none, nullptr, "Archive status, timeline, settings and logs, without secrets"},
    {"update", request_update, Operands::some_units, "2m", "Read the settings again, and restart only what changed"},
    {"reread", reread_files, Operands::none, nullptr, "List the units whose settings or files have changed"},
    {"avail", show_available, Operands::none, nullptr, "List the units that the files define, in use or not"},
    {"add", add_units, Operands::units, nullptr, "Take up the files of new units"},
    {"remove", remove_units, Operands::units, nullptr, "Drop stopped units until `add` or `update`"},
    {"reload", reload_all, Operands::none, nullptr, "Read the settings again, and restart every unit"},
    {"reexec", request_reexec, Operands::none, "1m", "Check the installed binary, then run it in place"},
    {"shutdown", request_shutdown, Operands::none, nullptr, "Stop all units and the supervisor"},
    {"version", show_version, Operands::none, nullptr, "Show the running supervisor's version"},
});

// The words as typed.
struct Typed {
    std::string run_dir{}, timeout{}, signal{}, server_url{}, ignored{}, topic{};
    Invocation invocation{};
};

void declare(CLI::App& app, const Verb& verb, Typed& typed) {
    CLI::App& command = *app.add_subcommand(verb.name, verb.help)->fallthrough();
    if (verb.operands == Operands::signal_and_units) {
        command.add_option("signal", typed.signal, "A name such as HUP, or a number")->required();
    }
    if (verb.operands == Operands::log || verb.operands == Operands::main_log)
        command.add_flag("-f,--follow", typed.invocation.follow, "Keep printing what is added");
    if (verb.operands == Operands::main_log) {
        command.add_option("bytes", typed.invocation.units, "-BYTES; the last 1600 by default");
    } else if (verb.operands == Operands::log) {
        command.add_option("unit", typed.invocation.units, "[-BYTES] UNIT; the last 1600 bytes by default")->required();
    } else if (verb.operands != Operands::none) {
        command.add_option("units", typed.invocation.units, "Names, or `all`")
            ->required(verb.operands != Operands::some_units);
    }
    if (verb.run == show_status || verb.run == show_why || verb.run == show_history)
        command.add_flag("--json", typed.invocation.json, "Print JSON");
    if (verb.run == show_why) command.add_flag("--strict", typed.invocation.strict, "Exit with 3 on a warning too");
    if (verb.run == show_timeline) command.add_flag("--svg", typed.invocation.svg, "Print a picture in SVG");
    if (verb.run == request_update) {
        command.add_flag("--dry-run", typed.invocation.dry_run,
                         "Say what would change or be refused, and change nothing");
    }
    if (verb.run == write_report) {
        command.add_option("file", typed.invocation.file, "A new tar file, or - for standard output");
    }
    if (verb.timeout) command.add_option("--timeout", typed.timeout, "How long to wait")->default_str(verb.timeout);
}

// Reads supervisord's form: [-BYTES] UNIT [stdout|stderr]. Both streams are in the one log.
Result<> read_tail_operands(Invocation& invocation, bool of_unit) {
    Strings& words = invocation.units;
    invocation.bytes = 1600;
    if (!words.empty() && words.front().starts_with("-")) {
        const auto bytes = parse_integer<uint32_t>(std::string_view(words.front()).substr(1));
        if (!bytes) return fail("{} is not a number of bytes", words.front());
        invocation.bytes = *bytes;
        words.erase(words.begin());
    }
    if (!of_unit) return words.empty() ? Result<>() : fail("maintail takes only -f or -BYTES");
    if (words.size() == 2 && (words.back() == "stdout" || words.back() == "stderr")) words.pop_back();
    if (words.size() != 1 || words.front() == "all") return fail("tail takes one unit");
    return {};
}

// A user who runs no supervisor of their own means the system's, and should hear that it needs sudo.
Path usual_run_dir() {
    const Path own = default_run_dir();
    return path_exists(socket_path(own)) || !path_exists("/run/blackstart") ? own : "/run/blackstart";
}

// supervisord joins its words, and splits them again. Each unit is a group of its own, as its programs are.
void read_names(Invocation& invocation) {
    Strings words = split(join(invocation.units, " "), ' ');
    for (std::string& word : words) {
        const size_t colon = word.find(':');
        if (colon == std::string::npos) continue;
        const std::string group = word.substr(0, colon), member = word.substr(colon + 1);
        if (member.empty() || member == "*") invocation.groups.push_back(group);
        if (member.empty() || member == "*" || member == group) word = group;
    }
    invocation.units = std::move(words);
}

// Ansible, for one, passes "signal HUP" as one word.
Strings with_verb_apart(const Strings& arguments) {
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        const Strings parts = split(*word, ' ');
        const auto is_it = [&](const Verb& verb) { return verb.name == parts.front(); };
        if (parts.empty() || (parts.front() != "help" && std::none_of(verbs.begin(), verbs.end(), is_it))) continue;
        Strings apart(arguments.begin(), word);
        apart.insert(apart.end(), parts.begin(), parts.end());
        apart.insert(apart.end(), word + 1, arguments.end());
        return apart;
    }
    return arguments;
}

// Any other address is that of a supervisord, and its orders must not reach this node's units.
Result<Path> run_dir_at(const std::string& url) {
    constexpr std::string_view scheme = "unix://";
    const Path socket = url.starts_with(scheme) ? url.substr(scheme.size()) : "";
    if (socket == socket_path(socket.parent_path())) return socket.parent_path();
    return fail("--serverurl: only unix://RUN-DIR/control.sock leads to a blackstart; leave it out");
}

Result<Invocation> interpret(const Verb& verb, const Typed& typed) {
    Invocation invocation = typed.invocation;
    invocation.run_dir = typed.run_dir.empty() ? usual_run_dir() : Path(typed.run_dir);
    if (!typed.server_url.empty()) invocation.run_dir = TRY(run_dir_at(typed.server_url));
    read_names(invocation);
    // With no name left, the request would mean nothing or all.
    if (invocation.units.empty() && !typed.invocation.units.empty()) return fail("a unit's name is empty");
    if (verb.timeout) {
        const std::string text = typed.timeout.empty() ? verb.timeout : typed.timeout;
        const auto seconds = parse_integer<uint32_t>(text);
        invocation.timeout = seconds ? *seconds * Duration(1s) : TRY(with_context("--timeout", parse_duration(text)));
    }
    if (verb.operands == Operands::signal_and_units) {
        const auto number = signal_number(typed.signal);
        if (!number) return fail("{}: bad signal name; write one like HUP, SIGUSR1 or 15", typed.signal);
        invocation.signal = *number;
    }
    if (verb.operands == Operands::log || verb.operands == Operands::main_log)
        TRY(read_tail_operands(invocation, verb.operands == Operands::log));
    return invocation;
}

int run_verb(const Verb& verb, const Typed& typed) {
    const auto invocation = interpret(verb, typed);
    const auto status = invocation.and_then(verb.run);
    if (status) return *status;
    print_failure(status.error().message);
    return invocation ? exit_status::unknown : exit_status::bad_input;
}

}  // namespace

void print_out(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
}

void print_unit_error(std::string_view name, std::string_view error) {
    print_out(printable(fmt::format("{}: ERROR ({})", name, error)) + "\n");
}

void print_unknown(const Invocation& invocation, const std::string& name) {
    print_unit_error(name, contains(invocation.groups, name) ? "no such group" : outcome::unknown);
}

void print_failure(std::string_view message) {
    for (const std::string& line : split(message, '\n')) {
        std::fputs(fmt::format("supervisorctl: {}\n", printable(line)).c_str(), stderr);
    }
}

}  // namespace control

int control_main(const Strings& arguments) {
    control::Typed typed;
    CLI::App app("Shows and steers a running blackstart supervisor.", "supervisorctl");
    app.require_subcommand(0, 1);
    app.set_version_flag("--version", std::string(version()));
    app.add_option("--run-dir", typed.run_dir, "The supervisor's run folder")->envname("BLACKSTART_RUN_DIR");
    app.add_option("-s,--serverurl", typed.server_url, "The same, as unix://RUN-DIR/control.sock");
    app.add_option("-c,--configuration,-u,--username,-p,--password", typed.ignored,
                   "Ignored; supervisord's scripts pass them")
        ->take_last();
    for (const control::Verb& verb : control::verbs) control::declare(app, verb, typed);
    CLI::App* help = app.add_subcommand("help", "Show this text, or that of a verb");
    help->add_option("verb", typed.topic);
    const Strings words = control::with_verb_apart(arguments);
    try {
        app.parse(Strings(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0) return app.exit(error);
        control::print_failure(fmt::format("{}; see `supervisorctl --help`", error.what()));
        return control::exit_status::bad_input;
    }
    if (help->parsed()) {
        const std::string topic = typed.topic;
        app.clear();
        const auto about = app.get_subcommands([&](const CLI::App* verb) { return verb->get_name() == topic; });
        if (!topic.empty() && about.empty()) {
            control::print_out(fmt::format("*** No help on {}\n", printable(topic)));
        } else {
            control::print_out(topic.empty() ? app.help() : about.front()->help(app.get_name()));
        }
        return 0;
    }
    const auto* chosen = std::find_if(control::verbs.begin(), control::verbs.end(),
                                      [&](const control::Verb& verb) { return app.got_subcommand(verb.name); });
    return control::run_verb(chosen == control::verbs.end() ? control::verbs.front() : *chosen, typed);
}

}  // namespace blackstart
