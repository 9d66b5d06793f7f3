// `update` and SIGHUP: what is refused, what is applied, and what goes back.
#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/engine/digest.hpp"
#include "supervisor/runtime/supervisor.hpp"

namespace blackstart {
namespace {

constexpr const char* whole_file = "file";  // the one choice of a unit that has a file

const Unit* unit_named(const std::vector<Unit>& units, const std::string& name) {
    const auto found = std::find_if(units.begin(), units.end(), [&](const Unit& unit) { return unit.name == name; });
    return found == units.end() ? nullptr : &*found;
}

std::vector<control::UnitOutcome> differences(const Plan& before, const Plan& after, const Strings& new_binaries) {
    std::map<std::string, std::string> old_digests, changes;
    for (const Unit& unit : before.units) old_digests[unit.name] = definition_digest(unit);
    for (const std::string& name : new_binaries) changes[name] = "its binary changed";
    for (const Unit& unit : after.units) {
        const auto old = old_digests.extract(unit.name);
        if (!old || old.mapped() != definition_digest(unit))
            changes[unit.name] = old ? "changed" : control::outcome::added;
    }
    for (const auto& left : old_digests) changes[left.first] = control::outcome::removed;
    std::vector<control::UnitOutcome> outcomes;
    outcomes.reserve(changes.size());
    for (const auto& change : changes) outcomes.push_back({.name = change.first, .text = change.second});
    return outcomes;
}

Strings among(Strings names, const Strings& only) {
    if (!only.empty()) std::erase_if(names, [&](const std::string& name) { return !contains(only, name); });
    return names;
}

// The named units get what `fresh` has for them, and the others keep what they have.
UnitFiles with_named(UnitFiles files, const UnitFiles& fresh, const Strings& names) {
    for (const std::string& name : names) {
        std::erase_if(files.units, [&](const Unit& unit) { return unit.name == name; });
        std::erase_if(files.problems, [&](const Notice& problem) { return problem.name == name; });
        files.sources.erase(name);
        if (const Unit* unit = unit_named(fresh.units, name)) {
            files.units.push_back(*unit);
            files.sources[name] = fresh.sources.at(name);
        }
    }
    return files;
}

}  // namespace

Trials::Callbacks Supervisor::trial_callbacks() {
    const auto digest = [this](const std::string& name, const Choices& instead) -> std::optional<std::string> {
        if (const auto own = unit_files_.sources.find(name); own != unit_files_.sources.end()) {
            const auto unit = parse_unit_file(own->second.file,
                                              instead.contains(whole_file) ? instead.at(whole_file) : own->second.text);
            return unit ? std::optional(definition_digest(*unit)) : std::nullopt;
        }
        const auto plan = planner_.plan_with(instead);
        const Unit* unit = plan ? unit_named(plan->units, name) : nullptr;
        return unit ? std::optional(definition_digest(*unit)) : std::nullopt;
    };
    const auto describe = [this](const std::string& name, const Choices& instead) {
        const auto own = unit_files_.sources.find(name);
        return own == unit_files_.sources.end() ? planner_.describe(instead) : own->second.file.string();
    };
    return {[this](const std::string& name) { return engine_.standing(name, monotonic_now()); }, digest, describe};
}

void Supervisor::take_up_files(UnitFiles files) {
    unit_files_ = std::move(files);
    std::map<std::string, Choices> own;
    for (const auto& named : unit_files_.sources) own[named.first] = {{whole_file, named.second.text}};
    trials_.want(planner_.choices(), std::move(own));
    planner_.put_back(trials_.put_back());
}

UnitFiles Supervisor::with_put_back(const UnitFiles& wanted, const std::function<bool(const std::string&)>& may) const {
    UnitFiles files{.units = wanted.units, .problems = wanted.problems};
    for (Unit& unit : files.units) {
        const Choices instead = trials_.put_back(unit.name);
        if (!instead.contains(whole_file) || !may(unit.name)) continue;
        unit = parse_unit_file(wanted.sources.at(unit.name).file, instead.at(whole_file)).value_or(unit);
    }
    return files;
}

void Supervisor::review_trials() {
    if (engine_.shutting_down() || !trials_.review()) return;
    planner_.put_back(trials_.put_back());
    replan();
    executor_.settle();
}

// The settings and the unit files are judged together, as one edit may touch both.
Result<Supervisor::Proposal> Supervisor::vet_new_files() {
    Proposal proposal{.files = read_unit_files(), .built_in = TRY(planner_.preview())};
    TRY(check_unit_files(proposal.built_in, proposal.files));
    return proposal;
}

// The settings are read as a whole, so they are taken up only for a built-in unit.
Result<Supervisor::Proposal> Supervisor::vet_named(const Strings& names) {
    const UnitFiles fresh = read_unit_files();
    Proposal proposal{.files = with_named(unit_files_, fresh, names), .reloads = false, .only = names};
    for (const Notice& problem : fresh.problems) {
        if (contains(names, problem.name) || problem.name == "units-dir") return fail("{}", problem.reason);
    }
    proposal.built_in = planner_.plan();
    for (const std::string& name : names) {
        if (fresh.sources.contains(name) || unit_files_.sources.contains(name)) continue;
        Plan wanted = TRY(planner_.preview());
        if (unit_named(wanted.units, name) || unit_named(plan_.units, name)) {
            proposal.built_in = std::move(wanted);
            proposal.reloads = true;
        } else {
            proposal.unknown.push_back(name);
        }
    }
    TRY(check_unit_files(proposal.built_in, {.units = proposal.files.units}));
    return proposal;
}

Result<Supervisor::Proposal> Supervisor::vet_update(const Strings& names) {
    Proposal proposal = TRY(names.empty() || contains(names, "all") ? vet_new_files() : vet_named(names));
    // A unit that has gone back stays there, unless this update is about it.
    for (const Unit& unit : plan_.units) {
        const bool is_covered = proposal.reloads && !unit_files_.sources.contains(unit.name);
        if (!proposal.only.empty() && !contains(names, unit.name) && !is_covered) proposal.spared.push_back(unit.name);
    }
    const auto is_spared = [&](const std::string& name) { return contains(proposal.spared, name); };
    proposal.changes = differences(plan_, combine_plans(proposal.built_in, with_put_back(proposal.files, is_spared)),
                                   among(executor_.changed_binaries(), proposal.only));
    Strings others;
    for (const control::UnitOutcome& change : proposal.changes) {
        if (!proposal.only.empty() && !contains(names, change.name)) others.push_back(change.name);
    }
    if (!others.empty()) return fail("this would also change {}; name them too, or no unit", join(others, ", "));
    for (const control::UnitOutcome& change : proposal.changes) {
        const Unit* unit = unit_named(proposal.built_in.units, change.name);
        if (!unit || unit->is_helper) continue;
        proposal.needs_check = !options_.fatal_check_arguments.empty();
        // What runs is not stopped for a program that is not there.
        if (engine_.memory(unit->name).value_or(UnitMemory{}).pid == 0) continue;
        TRY(with_context(unit->name, executor_.surroundings().prepare(*unit, unit->command)));
    }
    return proposal;
}

void Supervisor::queue_update(const control::Request& request, std::optional<control::Server::Ticket> ticket) {
    const bool covered = !ticket && updates_.size() > 1 && !updates_.back().ticket;
    if (!covered) updates_.push_back({request, ticket});
    if (updates_.size() == 1) begin_update();
}

void Supervisor::begin_update() {
    host_.reloading();
    auto proposal = vet_update(updates_.front().request.units);
    if (!proposal || !proposal->needs_check) return finish_update(std::move(proposal));
    const auto on_checked = [this](const Result<Command::Outcome>& check) {
        // A check that could not be made refuses nothing, as a unit can still go back.
        const bool fatal = check && check->termination.status == 2;
        finish_update(fatal ? fail("{}", trim(check->output)) : vet_update(updates_.front().request.units));
    };
    // This very program judges, whatever has been installed since.
    update_check_ = run_check("/proc/self/exe", options_.fatal_check_arguments, on_checked);
}

void Supervisor::finish_update(Result<Proposal> proposal) {
    const QueuedUpdate update = std::move(updates_.front());
    updates_.pop_front();
    control::Reply reply;
    const Strings remarks = proposal && proposal->reloads ? planner_.remarks() : Strings{};
    if (engine_.shutting_down()) {
        reply.error = too_late;
    } else if (!proposal) {
        reply = unchanged_because(proposal.error().message, true);
    } else if (update.request.verb == "dry-run") {
        reply.outcomes = proposal->changes;
    } else if (const auto reloaded = proposal->reloads ? planner_.reload() : Result<>(); !reloaded) {
        reply = unchanged_because(reloaded.error().message, true);
    } else {
        reply = apply_update(std::move(proposal->files), proposal->only, proposal->spared);
        for (const std::string& remark : remarks) log::warning("{}", remark);
        if (update.request.verb == "reload") act_on_units({"restart", {"all"}});
    }
    if (reply.error.empty()) {
        reply.remarks = remarks;
        for (const std::string& name : proposal->unknown) reply.outcomes.push_back({name, control::outcome::unknown});
    }
    host_.ready();
    if (update.ticket) {
        server_->reply(*update.ticket, reply);
    } else if (reply.bad_input) {
        // Nobody waits for a signal's answer, so `status` keeps it.
        refused_reload_ = "SIGHUP was refused: " + join(split(reply.error, '\n'), "; ");
        replan();
        executor_.settle();
    }
    if (!updates_.empty()) begin_update();
}

control::Reply Supervisor::apply_update(UnitFiles files, const Strings& only, const Strings& spared) {
    const Plan before = plan_;
    std::map<std::string, Duration> patience;  // has an entry for each unit that is ready
    for (const auto& [name, lane] : engine_.timeline().lanes) {
        const Unit* unit = engine_.unit(name);
        // A helper that is not ready reports on the cluster, and not on its own settings.
        if (!unit || unit->is_helper || unit->one_shot || !engine_.standing(name, monotonic_now()).ready) continue;
        patience[name] = std::max(Trials::shortest_patience, 3 * lane.time_to_ready.value_or(0ms));
    }
    if (only.empty()) refused_reload_.clear();
    trials_.begin_afresh(spared);
    take_up_files(std::move(files));
    replan();
    const Strings replaced = among(executor_.changed_binaries(), only);
    executor_.replace_binaries(replaced);
    control::Reply reply{.outcomes = differences(before, plan_, replaced)};
    for (const control::UnitOutcome& change : reply.outcomes) {
        if (!unit_named(plan_.units, change.name)) {
            trials_.forget(change.name);
        } else if (unit_named(before.units, change.name)) {
            reply.on_trial.push_back(change.name);
            if (patience.contains(change.name)) trials_.expect_ready(change.name, patience.at(change.name));
        }
    }
    executor_.settle();
    return reply;
}

control::UnitOutcome Supervisor::remove_unit(const std::string& name) {
    const auto status = engine_.status(name, monotonic_now());
    if (!status) return {name, control::outcome::unknown};
    if (!unit_files_.sources.contains(name)) return {name, "only the settings can turn off a built-in unit"};
    if (status->state != State::stopped && status->state != State::exited)
        return {name, control::outcome::still_running};
    UnitFiles rest = with_named(unit_files_, {}, {name});
    if (const auto sound = check_unit_files(planner_.plan(), {.units = rest.units}); !sound)
        return {name, fmt::format("another unit names it ({})", sound.error().message)};
    engine_.start(name);  // Otherwise it would come back stopped.
    trials_.forget(name);
    take_up_files(std::move(rest));
    replan();
    executor_.settle();
    return {name};
}

control::Reply Supervisor::verdicts_on(const Strings& names) const {
    control::Reply reply;
    for (const std::string& name : names) {
        const auto longer = options_.steady_runs.find(name);
        const Trials::Verdict verdict =
            trials_.verdict(name, longer == options_.steady_runs.end() ? Trials::steady_run : longer->second);
        if (verdict.pending) reply.on_trial.push_back(name);
        if (!verdict.failure.empty()) reply.outcomes.push_back({name, verdict.failure});
    }
    return reply;
}

}  // namespace blackstart
