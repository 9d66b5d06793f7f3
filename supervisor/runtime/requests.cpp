// What the supervisor does for each verb of the control socket.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "supervisor/base/log.hpp"
#include "supervisor/base/version.hpp"
#include "supervisor/control/redactor.hpp"
#include "supervisor/runtime/own_program.hpp"
#include "supervisor/runtime/supervisor.hpp"
#include "supervisor/runtime/timeline_handover.hpp"

namespace blackstart {
namespace {

constexpr Duration check_limit = 30s;

// It must see the settings as the new supervisor will, so it is told which secrets are set, but not what they are.
Result<SpawnSpec> prepare_check(const Strings& command, const Strings& secret_variables) {
    Unit check;
    for (const std::string& name : secret_variables) {
        const char* value = std::getenv(name.c_str());
        if (value && !trim(value).empty()) check.environment[name] = "a-secret-that-is-withheld";
    }
    return Surroundings{}.prepare(check, command);
}

// These say where and as whom a process runs, and their values are all over any log.
bool describes_the_session(std::string_view name) {
    static const std::set<std::string_view> names{"PATH",    "HOME", "PWD",  "OLDPWD",   "SHELL",  "SHLVL", "USER",
                                                  "LOGNAME", "LANG", "TERM", "HOSTNAME", "TMPDIR", "ROLE",  "_"};
    return names.contains(name) || name.starts_with("LC_") || name.starts_with("XDG_") || name.starts_with("SUDO_");
}

// Our own variables count too, as units inherit them.
void add_own_variables(const std::vector<Unit>& units, const Strings& withheld, control::ReportInput& report_input) {
    for (char** entry = environ; *entry; ++entry) {
        const std::string_view variable = *entry, name = variable.substr(0, variable.find('='));
        const std::string value(variable.substr(variable.find('=') + 1));
        constexpr size_t longest_switch = 5;  // as in PASSIVE=false
        if (control::sounds_secret(name) && value.size() > longest_switch) report_input.secrets.push_back(value);
        const auto hides_it = [&](const std::string& prefix) { return name.starts_with(prefix); };
        if (describes_the_session(name) || std::any_of(withheld.begin(), withheld.end(), hides_it)) continue;
        for (const Unit& unit : units) {
            if (unit.inherit_environment) report_input.unit_values[unit.name].push_back(value);
        }
    }
}

}  // namespace

control::Reply Supervisor::unchanged_because(const std::string& problem, bool bad_input) {
    return {.error = problem + "\nnothing was changed", .bad_input = bad_input};
}

void Supervisor::handle(const control::Request& request, control::Server::Ticket ticket) {
    if (request.verb == "shutdown") return server_->reply(ticket, {}, [this] { stop(); });
    if (request.verb == "reexec") return begin_reexec(ticket);
    if (request.verb == "update" || request.verb == "dry-run" || request.verb == "reload")
        return queue_update(request, ticket);
    server_->reply(ticket, answer(request));
}

control::Reply Supervisor::answer(const control::Request& request) {
    const std::string& verb = request.verb;
    if (verb == "status" || verb == "timeline" || verb == "report") return describe(verb);
    if (verb == "history") return {.node = options_.node_name, .history = chronicle_.events()};
    if (verb == "main-log") return {.main_log = main_log_};
    if (verb == "event") {
        chronicle_.add(request.kind, request.text, wall_now());
        return {};
    }
    if (verb == "log" || verb == "signal") return {.outcomes = act_on_units(request)};
    if (engine_.shutting_down()) return {.error = too_late};
    if (verb == "start" || verb == "stop" || verb == "restart") return {.outcomes = act_on_units(request)};
    if (verb == "remove") {
        control::Reply reply;
        for (const std::string& name : request.units) reply.outcomes.push_back(remove_unit(name));
        return reply;
    }
    if (verb == "verdicts") return verdicts_on(request.units);
    return {.error = fmt::format("version {} has no verb \"{}\"", version(), verb)};
}

// Each of these verbs adds to the one before.
control::Reply Supervisor::describe(const std::string& verb) {
    control::Reply reply{.node = options_.node_name,
                         .version = std::string(version()),
                         .pid = ::getpid(),
                         .instance = instance_,
                         .units = rows()};
    if (verb == "status") return reply;
    reply.timeline = engine_.timeline();
    reply.timeline.until = monotonic_now();
    if (verb == "timeline") return reply;
    for (const Unit& unit : plan_.units)
        reply.outcomes.push_back({.name = unit.name, .text = logs_.file_of(unit.name)});
    reply.main_log = main_log_;
    reply.history = chronicle_.events();
    reply.report_input = planner_.report_input();
    add_own_variables(plan_.units, options_.withheld_variables, reply.report_input);
    for (const auto& [unit, values] : variable_values_) {
        Strings& listed = reply.report_input.unit_values[unit];
        listed.insert(listed.end(), values.begin(), values.end());
    }
    return reply;
}

std::vector<control::UnitOutcome> Supervisor::act_on_units(const control::Request& request) {
    const bool all = std::find(request.units.begin(), request.units.end(), "all") != request.units.end();
    Strings names = all ? Strings{} : request.units;
    if (all) {
        for (const Unit& unit : plan_.units) names.push_back(unit.name);
    }
    std::vector<control::UnitOutcome> outcomes;
    for (const std::string& name : names) {
        control::UnitOutcome outcome = act_on_unit(request, name);
        if (!all || outcome.error.empty()) outcomes.push_back(std::move(outcome));
    }
    // The engine acts only now, so that it can put all the units in order.
    executor_.settle();
    return outcomes;
}

control::UnitOutcome Supervisor::act_on_unit(const control::Request& request, const std::string& name) {
    const auto status = engine_.status(name, monotonic_now());
    if (!status) {
        const std::vector<UnitStatus> all = rows();
        const auto notice = std::find_if(all.begin(), all.end(), [&](const auto& row) { return row.name == name; });
        return {name, notice == all.end() ? control::outcome::unknown : notice->reason};
    }
    if (request.verb == "log") return {.name = name, .text = logs_.file_of(name)};
    if (request.verb == "signal") {
        return {name, executor_.signal(name, request.signal) ? "" : control::outcome::not_running};
    }
    control::UnitOutcome outcome{.name = name};
    if (request.verb == "restart") {
        engine_.restart(name);
        if (status->pid != 0) outcome.text = "stopped";
    } else if (request.verb == "stop") {
        engine_.stop(name);
        const bool idle = status->state == State::stopped || status->state == State::exited;
        if (idle) outcome.error = control::outcome::not_running;
    } else if (status->pid != 0 && !status->changing && status->state != State::stopping) {
        outcome.error = control::outcome::already_started;
    } else {
        engine_.start(name);
    }
    executor_.store(name);
    return outcome;
}

void Supervisor::begin_reexec(control::Server::Ticket ticket) {
    if (engine_.shutting_down()) return server_->reply(ticket, {.error = too_late});
    if (reexec_check_) return server_->reply(ticket, {.error = "another reexec is under way"});
    if (const auto vetted = vet_new_files(); !vetted) {
        return server_->reply(ticket, unchanged_because(vetted.error().message, true));
    }

    const auto on_checked = [this, ticket, binary = binary_identity(program_)](const Result<Command::Outcome>& check) {
        const control::Reply refusal = finish_reexec(check, binary);
        log::error("reexec: {}", split(refusal.error, '\n').front());
        server_->reply(ticket, refusal);
        reexec_check_.reset();
    };
    reexec_check_ = run_check(program_, options_.check_arguments, on_checked);
}

std::unique_ptr<Command> Supervisor::run_check(const Path& program, const Strings& arguments,
                                               Command::Callback callback) {
    Strings command{program.string()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return std::make_unique<Command>(reaper_, prepare_check(command, options_.secret_variables), check_limit,
                                     std::move(callback));
}

// Returns only where it refuses.
control::Reply Supervisor::finish_reexec(const Result<Command::Outcome>& check, const std::string& checked_binary) {
    if (engine_.shutting_down()) return {.error = too_late};
    const auto refuse = [&](const std::string& why, bool bad_input = false) {
        return unchanged_because(fmt::format("{} fails its check: {}", program_, why), bad_input);
    };
    if (!check) return refuse(check.error().message);
    if (!check->termination.success()) return refuse(check->complaint(), check->termination.status == 2);
    if (check->output.empty()) return refuse("it printed nothing, so it is not a supervisor");
    if (binary_identity(program_) != checked_binary) return refuse("it was replaced meanwhile");
    if (const auto adoptable = executor_.check_adoptable(); !adoptable) {
        return unchanged_because(adoptable.error().message, false);
    }
    chronicle_.save();
    hand_over_timeline(options_.run_dir, engine_.timeline());
    return unchanged_because(run_in_place().message, false);
}

// Returns only where it fails.
Error Supervisor::run_in_place() {
    log::info("running {} in place", program_);
    executor_.cancel_probes();
    host_.before_reexec();
    Error error = replace_process(program_, options_.arguments.empty() ? own_command_line() : options_.arguments);
    host_.ready();
    executor_.settle();
    return error;
}

}  // namespace blackstart
