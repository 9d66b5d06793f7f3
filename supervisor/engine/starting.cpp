// The engine's way up: needs, launches, probes and backoff.
#include <algorithm>

#include "supervisor/engine/engine.hpp"

namespace blackstart {
namespace {

constexpr Duration first_probe_delay = 10ms;
constexpr Duration late_answer = 3s;

// Looking again after a fortieth of the wait so far adds at most that to it, and costs little when it is long.
Duration poll_delay(Duration waited) {
    return std::clamp<Duration>(waited / 40, 20ms, 500ms);
}

Duration unready_probe_delay(const Probe& probe, Duration waited) {
    const bool costly = std::holds_alternative<ExecProbe>(probe.check);
    return std::min(probe.interval, costly ? std::clamp<Duration>(waited / 4, 50ms, 2s) : poll_delay(waited));
}

}  // namespace

bool Engine::is_met(const Need& need) const {
    if (need.kind == Need::Kind::fact) return false;
    if (need.kind == Need::Kind::file) return file_exists_(need.subject);
    const auto found = positions_.find(need.subject);
    if (found == positions_.end()) return false;
    const Entry& needed = entries_[found->second];
    return needed.state == State::exited || (needed.state == State::running && !going_down(needed));
}

bool Engine::lacks_a_need(const Entry& entry) const {
    const auto& needs = entry.unit.needs;
    return !std::all_of(needs.begin(), needs.end(), [&](const Need& need) { return is_met(need); });
}

void Engine::count_death(Entry& entry, const std::string& cause, Instant now) {
    if (lacks_a_need(entry)) return;
    entry.failures = {.deaths = entry.failures.deaths + 1, .last_life = now - entry.started, .cause = cause};
}

// No event tells of a file, so a missing one sets an alarm.
bool Engine::may_launch(Entry& entry, Instant now) {
    for (const Need& need : entry.unit.needs) {
        if (is_met(need)) continue;
        entry.last_awaited = need.kind == Need::Kind::unit ? need.subject : need.provider;
        if (need.kind == Need::Kind::file) wake(entry, now + poll_delay(now - entry.since.value_or(now)));
        return false;
    }
    return !entry.unit.held;
}

void Engine::on_ready(const Entry& entry) {
    const auto is_this = [&](const Need& need) {
        return need.kind == Need::Kind::unit && need.subject == entry.unit.name;
    };
    for (const size_t at : entry.later) {
        Entry& later = entries_[at];
        if (later.not_before != Instant{} && std::any_of(later.unit.needs.begin(), later.unit.needs.end(), is_this)) {
            later.not_before = {};
        }
        unsettled_.insert(at);
    }
}

void Engine::step_idle(Entry& entry, Instant now) {
    if (entry.restarting) {
        // Units that are restarted together come back in order.
        const auto still_restarting = [&](size_t at) { return entries_[at].restarting; };
        if (std::none_of(entry.earlier.begin(), entry.earlier.end(), still_restarting)) {
            entry.restarting = false;
            unsettled_.insert(entry.later.begin(), entry.later.end());
            release_earlier(entry);
        }
    }
    const bool same_job = entry.unit.one_shot && entry.launched_digest == entry.digest;
    if (entry.finished && same_job) return change(entry, State::exited, "finished", now);
    entry.finished = false;
    if (!entry.planned || entry.stopped_by_hand || entry.restarting || shutdown_) {
        entry.obstacle.reset();
        entry.last_failure.clear();
        entry.prepared = false;
        return change(entry, State::stopped, stop_reason(entry), now);
    }
    if (entry.hook != Hook::none) return;
    if (now < entry.not_before) return wake(entry, entry.not_before);
    if (!may_launch(entry, now)) {
        entry.obstacle.reset();
        entry.prepared = false;
        if (!entry.since || entry.state != State::waiting) change(entry, State::waiting, waiting_reason(entry), now);
        return;
    }
    // A launch is never queued behind another action, where an event could overtake it.
    if (!actions_.empty()) return wake(entry, now);
    actions_.push_back(
        {.kind = must_prepare(entry) ? Action::Kind::prepare : Action::Kind::launch, .unit = entry.unit.name});
}

void Engine::launched(const std::string& name, int pid, Instant now) {
    Entry* entry = touch(name);
    if (!entry || entry->process) return;
    entry->process = Process{.pid = pid, .probe_at = now + first_probe_delay};
    entry->launched_digest = entry->digest;
    entry->started = now;
    entry->timing = true;
    entry->not_before = {};
    entry->obstacle.reset();
    entry->failures.blocked_since.reset();
    entry->prepared = false;
    ++entry->starts;
    ++processes_;
    change(*entry, State::starting, fmt::format("started as pid {}", pid), now);
}

void Engine::blocked(const std::string& name, Obstacle obstacle, Instant now) {
    Entry* entry = touch(name);
    if (!entry || entry->process) return;
    change(*entry, State::waiting, obstacle.reason, now);
    if (!entry->obstacle || !entry->failures.blocked_since) entry->failures.blocked_since = now;
    entry->obstacle = std::move(obstacle);
    entry->last_awaited.clear();
    // The next try prepares again, which may be costly.
    const bool costly = std::exchange(entry->prepared, false);
    entry->not_before = now + (costly ? entry->backoff.next() : poll_delay(now - entry->since.value_or(now)));
}

void Engine::step_alive(Entry& entry, Instant now) {
    Process& process = *entry.process;
    if (!entry.since) {
        change(entry, State::starting,
               process.preparing ? preparing_reason(entry) : fmt::format("adopted as pid {}", process.pid), now);
    }
    if (process.phase != StopPhase::none) return step_stopping(entry, now);
    if (going_down(entry)) return step_going_down(entry, now);
    if (process.preparing) return step_preparing(entry, now);

    // An old definition that runs is better than a new one that cannot start yet.
    const bool redefined = entry.launched_digest != entry.digest;
    if ((redefined && entry.unit.stops_when_outdated) ||
        ((redefined || !process.replace_reason.empty()) && may_launch(entry, now))) {
        return begin_stop(entry, redefined ? "its definition changed" : process.replace_reason, now);
    }
    if (entry.unit.outlasts_needs) {
        process.lacking_since = lacks_a_need(entry) ? process.lacking_since.value_or(now) : std::optional<Instant>();
        const Instant due = process.lacking_since.value_or(now) + *entry.unit.outlasts_needs;
        if (now >= due) return begin_stop(entry, waiting_reason(entry), now);
        if (process.lacking_since) wake(entry, due);
    }
    if (entry.unit.one_shot) return change(entry, State::starting, "not finished yet", now);
    if (!entry.unit.probe) return change(entry, State::running, "", now);
    if (process.probing) return;
    if (!std::exchange(process.has_news, false) && now < process.probe_at) return wake(entry, process.probe_at);
    process.probing = true;
    process.probe_began = now;
    actions_.push_back({.kind = Action::Kind::probe, .unit = entry.unit.name});
}

void Engine::probed(const std::string& name, const ProbeResult& result, Instant now) {
    Entry* entry = touch(name);
    if (!entry || !entry->process || !std::exchange(entry->process->probing, false)) return;
    Process& process = *entry->process;
    if (entry->state == State::stopping || !entry->unit.probe || entry->unit.one_shot) return;

    process.findings = result.findings;
    // The time is counted from the first silent probe, so that a pause of our own is not held against the unit.
    const bool silent = result.kind == ProbeResult::Kind::silent;
    process.silent_since = silent ? process.silent_since.value_or(now) : std::optional<Instant>();
    if (result.kind == ProbeResult::Kind::passed) {
        process.was_ready = true;
        process.passed_at = now;
        process.probe_at = now + entry->unit.probe->interval;
        return change(*entry, State::running, result.reason, now);
    }
    const bool is_only_slow = entry->state == State::running && !silent && now - process.probe_began >= late_answer &&
                              now < process.passed_at + entry->unit.probe->tolerance;
    if (is_only_slow) return;
    const std::string& known = entry->unit.probe->known_failure;
    change(*entry, process.was_ready ? State::degraded : State::starting, known.empty() ? result.reason : known, now);
    process.probe_at = now + unready_probe_delay(*entry->unit.probe, now - entry->since.value_or(now));
    const bool hung = process.was_ready && now - process.silent_since.value_or(now) >= longest_silence;
    if (hung && entry->unit.restart_when_silent && !going_down(*entry) && may_launch(*entry, now)) {
        entry->last_failure = fmt::format("no answer for {}: {}", format_duration(longest_silence), result.reason);
        begin_stop(*entry, entry->last_failure, now);
    }
}

void Engine::has_news(const std::string& name) {
    if (Entry* entry = touch(name); entry && entry->process) entry->process->has_news = true;
}

void Engine::probe_cancelled(const std::string& name) {
    if (Entry* entry = touch(name); entry && entry->process) entry->process->probing = false;
}

void Engine::left_orphans(const std::string& name, const Exit& exit, Instant now) {
    Entry* entry = touch(name);
    if (!entry || !entry->process || entry->process->phase != StopPhase::none) return;
    entry->process->crashed = true;
    begin_stop(*entry, exit.description + "; stopping what it left behind", now);
}

void Engine::exited(const std::string& name, const Exit& exit, Instant now) {
    Entry* entry = touch(name);
    if (!entry || !entry->process) return;
    const StopPhase phase = entry->process->phase;
    const bool asked_to = phase != StopPhase::none && !entry->process->crashed;
    const bool was_preparing = entry->process->preparing;
    entry->prepared = was_preparing && !asked_to && entry->process->replace_reason.empty();
    if (phase != StopPhase::abandoned) --processes_;
    entry->process.reset();
    if (going_down(*entry) && !entry->restarting) clean_up_after(*entry);
    release_earlier(*entry);
    if (going_down(*entry) && !entry->unit.held) return change(*entry, State::stopped, stop_reason(*entry), now);
    if (entry->prepared && (!exit.refusal.empty() || (!exit.success && entry->unit.preparation_must_succeed))) {
        const std::string refusal =
            exit.refusal.empty() ? "what runs before it has failed: " + exit.description : exit.refusal;
        count_death(*entry, refusal, now);
        return blocked(name, {refusal}, now);
    }
    if (asked_to || was_preparing || entry->unit.held) return;
    if (entry->unit.one_shot && exit.success) {
        entry->finished = true;
        return;
    }
    if (entry->launched_digest == entry->digest) count_death(*entry, exit.description, now);
    const bool stable = now - entry->started >= stable_run;
    if (stable) entry->backoff.reset();
    entry->not_before = stable ? Instant{} : now + entry->backoff.next();
    entry->last_failure = exit.description;
    change(*entry, State::backoff, exit.description, now);
}

}  // namespace blackstart
