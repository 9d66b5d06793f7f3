// The engine's account of itself, worked out when it is asked for.
#include <algorithm>

#include "supervisor/base/text.hpp"
#include "supervisor/engine/engine.hpp"

namespace blackstart {

std::string Engine::waiting_reason(const Entry& entry) const {
    if (entry.obstacle) return entry.obstacle->reason;
    Strings lacking;
    for (const Need& need : entry.unit.needs) {
        if (!is_met(need)) lacking.push_back(need.subject);
    }
    if (lacking.empty()) return entry.unit.held ? "held back" : "about to start";
    return "needs " + join(lacking, ", ");
}

std::string Engine::stop_reason(const Entry& entry) const {
    if (shutdown_) return "shutting down";
    if (!entry.planned) return "no longer in the plan";
    if (entry.stopped_by_hand) return "by request";
    if (entry.restarting) return "restarting by request";
    return waiting_reason(entry);
}

UnitStatus Engine::describe(const Entry& entry, Instant now) const {
    UnitStatus row{
        .name = entry.unit.name,
        .state = entry.state,
        .pid = entry.process && !entry.process->preparing ? entry.process->pid : 0,
        .restarts = std::max(entry.starts - 1, 0),
        .uptime = entry.process ? now - entry.started : 0ms,
        .reason = entry.state == State::waiting ? waiting_reason(entry) : entry.reason,
        .changing = entry.restarting || (entry.process && going_down(entry)) || unsettled_.contains(position(entry))};
    if (entry.process) row.findings = entry.process->findings;
    if (entry.state == State::running && (entry.launched_digest != entry.digest)) {
        row.reason = "has changed, and restarts when it can: " + waiting_reason(entry);
        row.findings.push_back({"restart-pending", row.reason});
    }
    if (is_ready(entry.state) || entry.state == State::stopping) return row;
    if (entry.state == State::stopped) {
        if (entry.stopped_by_hand) row.advice = {fmt::format("run `supervisorctl start {}`", row.name)};
        return row;
    }
    // A unit that dies within a second would otherwise show its cause only some of the time.
    if (entry.state == State::starting && !entry.last_failure.empty()) {
        row.reason += fmt::format(" (last time: {})", entry.last_failure);
    }
    for (const Need& need : entry.unit.needs) {
        if (is_met(need)) continue;
        add_once(row.causes, need.kind == Need::Kind::unit ? need.subject : need.provider);
        add_once(row.advice, need.advice);
    }
    for (const std::string& name : entry.unit.explained_by) {
        if (positions_.contains(name) && !is_met(ready(name))) add_once(row.causes, name);
    }
    if (entry.obstacle) add_once(row.advice, entry.obstacle->advice);
    for (const auto& advice : entry.unit.advice_on_failure) {
        if (entry.last_failure.find(advice.first) != std::string::npos) add_once(row.advice, advice.second);
    }
    if (entry.state != State::waiting && !entry.last_failure.empty()) {
        row.advice.push_back(fmt::format("read its log with `supervisorctl tail {}`", row.name));
    }
    return row;
}

std::optional<UnitStatus> Engine::status(const std::string& name, Instant now) const {
    const auto found = positions_.find(name);
    if (found == positions_.end()) return std::nullopt;
    const Entry& entry = entries_[found->second];
    if (!entry.planned && !entry.process) return std::nullopt;
    return describe(entry, now);
}

Standing Engine::standing(const std::string& name, Instant now) const {
    const auto found = positions_.find(name);
    if (found == positions_.end()) return {.held_up = true};
    const Entry& entry = entries_[found->second];
    const Failures& failures = entry.failures;
    const bool current =
        entry.launched_digest == entry.digest && (!entry.process || entry.process->replace_reason.empty());
    const Duration in_state = now - entry.since.value_or(now);
    Standing standing{.ready = current && is_ready(entry.state),
                      .deaths = failures.deaths,
                      .last_life = failures.last_life,
                      .cause = failures.deaths > 0 && !entry.obstacle ? failures.cause : entry.reason};
    standing.held_up =
        !standing.ready && (!entry.planned || entry.stopped_by_hand || entry.unit.held || lacks_a_need(entry));
    // The unit's own row loses this advice once it has gone back.
    for (const auto& advice : entry.unit.advice_on_failure) {
        if (failures.cause.find(advice.first) != std::string::npos) standing.cause += "; " + advice.second;
    }
    if (standing.ready) standing.ready_for = entry.state == State::exited ? Duration::max() : in_state;
    if (current && entry.process && (entry.state == State::starting || entry.state == State::degraded)) {
        standing.starting_for = in_state;
    }
    if (entry.obstacle && failures.blocked_since) standing.blocked_for = now - *failures.blocked_since;
    return standing;
}

std::vector<UnitStatus> Engine::status(Instant now) const {
    std::vector<UnitStatus> rows;
    for (const Entry& entry : entries_) {
        if (entry.planned || entry.process) rows.push_back(describe(entry, now));
    }
    return rows;
}

}  // namespace blackstart
