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

constexpr Duration reexec_check_limit = 30s;
constexpr const char* too_late = "the supervisor is shutting down";

// It must see the settings as the new supervisor will, so it is told which secrets are set, but not what they are.
Result<SpawnSpec> prepare_check(const Strings& command, const Strings& secret_variables) {
    Unit check;
    for (const std::string& name : secret_variables) {
        const char* value = std::getenv(name.c_str());
        if (value && !trim(value).empty()) check.environment[name] = "a-secret-that-is-withheld";
    }
    return Surroundings{}.prepare(check, command);
}

// Ours count too, as units inherit them.
void add_secret_variables(const std::vector<Unit>& units, Strings& secrets) {
    const auto consider = [&](std::string_view name, std::string_view value) {
        constexpr size_t longest_switch = 5;  // as in PASSIVE=false
        if (control::sounds_secret(name) && value.size() > longest_switch) secrets.emplace_back(value);
    };
    for (char** entry = environ; *entry; ++entry) {
        const std::string_view variable = *entry;
        consider(variable.substr(0, variable.find('=')), variable.substr(variable.find('=') + 1));
    }
    for (const Unit& unit : units) {
        for (const auto& variable : unit.environment) consider(variable.first, variable.second);
    }
}

control::Reply unchanged_because(const std::string& problem, bool bad_input) {
    return {.error = problem + "\nnothing was changed", .bad_input = bad_input};
}

}  // namespace

void Supervisor::handle(const control::Request& request, control::Server::Ticket ticket) {
    if (request.verb == "shutdown") return server_->reply(ticket, {}, [this] { stop(); });
    if (request.verb == "reexec") return begin_reexec(ticket);
    server_->reply(ticket, answer(request));
}

control::Reply Supervisor::answer(const control::Request& request) {
    const std::string& verb = request.verb;
    if (verb == "status" || verb == "timeline" || verb == "report") return describe(verb);
    if (verb == "log" || verb == "signal") return {.outcomes = act_on_units(request)};
    if (engine_.shutting_down()) return {.error = too_late};
    if (verb == "start" || verb == "stop" || verb == "restart") return {.outcomes = act_on_units(request)};
    if (verb != "update") return {.error = fmt::format("version {} has no verb \"{}\"", version(), verb)};
    host_.reloading();
    auto changes = update();
    host_.ready();
    return changes ? control::Reply{.outcomes = std::move(*changes)} : unchanged_because(changes.error().message, true);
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
    reply.dossier = planner_.dossier();
    add_secret_variables(plan_.units, reply.dossier.secrets);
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
    // Only now, so that the engine can put all of them in order.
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

    Strings command{program_.string()};
    command.insert(command.end(), options_.check_arguments.begin(), options_.check_arguments.end());
    const auto on_checked = [this, ticket, binary = binary_identity(program_)](const Result<Command::Outcome>& check) {
        const control::Reply refusal = finish_reexec(check, binary);
        log::error("reexec: {}", split(refusal.error, '\n').front());
        server_->reply(ticket, refusal);
        reexec_check_.reset();
    };
    reexec_check_ = std::make_unique<Command>(reaper_, prepare_check(command, options_.secret_variables),
                                              reexec_check_limit, on_checked);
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
    log::info("running {} in place", program_);
    hand_over_timeline(options_.run_dir, engine_.timeline());
    executor_.cancel_probes();
    host_.before_reexec();
    const Error error = replace_process(program_, options_.arguments.empty() ? own_command_line() : options_.arguments);
    host_.ready();
    executor_.settle();
    return unchanged_because(error.message, false);
}

}  // namespace blackstart
