#include "supervisor/engine/engine.hpp"

#include <algorithm>

#include "supervisor/engine/digest.hpp"
#include "supervisor/engine/graph.hpp"

namespace blackstart {

Engine::Entry Engine::new_entry(const std::string& name) {
    Entry entry;
    entry.unit.name = name;
    entry.backoff = Backoff(100ms, longest_backoff, random_());
    return entry;
}

void Engine::restore(const UnitMemory& memory) {
    if (!positions_.emplace(memory.name, entries_.size()).second) return;
    Entry& entry = entries_.emplace_back(new_entry(memory.name));
    entry.unit.stop_signal = memory.stop_signal;
    entry.unit.stop_timeout = memory.stop_timeout;
    entry.launched_digest = memory.digest;
    entry.started = memory.started;
    entry.starts = memory.starts;
    entry.finished = memory.finished;
    entry.stopped_by_hand = memory.stopped_by_hand;
    if (memory.pid == 0) return;
    entry.process =
        Process{.pid = memory.pid, .preparing = is_preparation_digest(memory.digest), .was_ready = memory.was_ready};
    ++processes_;
}

bool Engine::has_outdated_process() const {
    return std::any_of(entries_.begin(), entries_.end(), [](const Entry& entry) {
        return entry.unit.stops_when_outdated && entry.launched_digest != entry.digest && entry.process &&
               !entry.process->preparing && entry.process->phase != StopPhase::abandoned;
    });
}

std::optional<UnitMemory> Engine::memory(const std::string& name) const {
    const auto found = positions_.find(name);
    if (found == positions_.end()) return std::nullopt;
    const Entry& entry = entries_[found->second];
    return UnitMemory{.name = name,
                      .pid = entry.process ? entry.process->pid : 0,
                      .digest = entry.launched_digest,
                      .started = entry.started,
                      .starts = entry.starts,
                      .was_ready = entry.process && entry.process->was_ready,
                      .finished = entry.finished,
                      .stopped_by_hand = entry.stopped_by_hand,
                      .stop_signal = entry.unit.stop_signal,
                      .stop_timeout = entry.unit.stop_timeout};
}

Result<> Engine::apply(std::vector<Unit> units) {
    const auto order = start_order(units);
    if (!order) return fail("{}", order.error().message);

    std::vector<Entry> old = std::exchange(entries_, {});
    std::vector<bool> kept(old.size(), false);
    for (const size_t at : *order) {
        const auto found = positions_.find(units[at].name);
        const bool known = found != positions_.end();
        if (known) kept[found->second] = true;
        Entry& entry = entries_.emplace_back(known ? std::move(old[found->second]) : new_entry(units[at].name));
        std::string digest = definition_digest(units[at]);
        if (digest != entry.digest) {
            entry.backoff.reset();
            entry.failures = {};
        }
        if (units[at] != entry.unit) entry.not_before = {};
        entry.digest = std::move(digest);
        entry.unit = std::move(units[at]);
        entry.planned = true;
    }
    for (size_t at = 0; at < old.size(); ++at) {
        // A stop by hand is remembered, in case the unit comes back.
        if (kept[at] || !(old[at].process || old[at].stopped_by_hand || old[at].hook != Hook::none)) continue;
        entries_.emplace_back(std::move(old[at])).planned = false;
    }
    link_entries();
    plan_lanes();
    return {};
}

void Engine::plan_lanes() {
    std::map<std::string, Lane> old = std::exchange(timeline_.lanes, {});
    for (const Entry& entry : entries_) {
        if (!entry.planned) continue;
        const auto known = old.find(entry.unit.name);
        Lane& lane = timeline_.lanes[entry.unit.name];
        lane = known == old.end() ? Lane{.late = !old.empty()} : std::move(known->second);
        if (!lane.ready_at()) lane.explained_by = entry.unit.explained_by;
    }
}

void Engine::link_entries() {
    positions_.clear();
    alarms_.clear();
    unsettled_.clear();
    std::vector<const Unit*> units;
    for (Entry& entry : entries_) {
        positions_.emplace(entry.unit.name, units.size());
        units.push_back(&entry.unit);
        entry.earlier.clear();
        entry.later.clear();
        entry.alarm.reset();
    }
    const auto edges = predecessors(units);
    for (size_t at = 0; at < entries_.size(); ++at) {
        for (const size_t earlier : edges[at]) {
            if (earlier >= at) continue;  // only an edge of a unit that has left the plan can point forward
            entries_[at].earlier.push_back(earlier);
            entries_[earlier].later.push_back(at);
        }
    }
    wishes_changed_ = true;
}

const Unit* Engine::unit(const std::string& name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? nullptr : &entries_[found->second].unit;
}

Engine::Entry* Engine::touch(const std::string& name) {
    const auto found = positions_.find(name);
    if (found == positions_.end()) return nullptr;
    unsettled_.insert(found->second);
    return &entries_[found->second];
}

void Engine::start(const std::string& name) {
    Entry* entry = touch(name);
    if (!entry) return;
    entry->stopped_by_hand = false;
    entry->finished = false;
    entry->not_before = {};
    entry->backoff.reset();
    wishes_changed_ = true;
}

void Engine::stop(const std::string& name) {
    Entry* entry = touch(name);
    if (!entry) return;
    // What a crash has left behind would else stay for as long as the unit is stopped.
    if (!entry->process && !entry->stopped_by_hand) clean_up_after(*entry);
    entry->stopped_by_hand = true;
    entry->restarting = false;
    wishes_changed_ = true;
}

void Engine::restart(const std::string& name) {
    start(name);
    if (Entry* entry = touch(name)) entry->restarting = true;
}

void Engine::replace(const std::string& name, std::string reason) {
    Entry* entry = touch(name);
    if (!entry || !entry->process) return;
    entry->process->replace_reason = std::move(reason);
    entry->failures = {};
}

void Engine::shut_down(const Shutdown& shutdown, Instant now) {
    if (shutdown_) return;
    shutdown_ = shutdown;
    shutdown_began_ = now;
    wishes_changed_ = true;
    for (Entry& entry : entries_) {
        if (!shutdown.host_goes_down || entry.unit.before_host_shutdown.empty() || entry.hook != Hook::none) continue;
        entry.hook = Hook::due;
        ++hooks_;
    }
}

std::optional<Action> Engine::next(Instant now) {
    if (std::exchange(wishes_changed_, false)) refresh_stop_order();
    while (!alarms_.empty() && alarms_.begin()->first <= now) {
        const size_t at = alarms_.begin()->second;
        unsettled_.insert(at);
        clear_alarm(entries_[at]);
    }
    // The earliest unit always goes first, one action at a time: that alone gives `after` its order.
    while (actions_.empty() && !unsettled_.empty()) {
        Entry& entry = entries_[unsettled_.extract(unsettled_.begin()).value()];
        clear_alarm(entry);
        if (entry.hook != Hook::none) step_hook(entry, now);
        if (entry.process) {
            step_alive(entry, now);
        } else {
            step_idle(entry, now);
        }
    }
    if (actions_.empty()) return std::nullopt;
    Action action = std::move(actions_.front());
    actions_.pop_front();
    return action;
}

std::optional<Instant> Engine::next_deadline() const {
    if (alarms_.empty()) return std::nullopt;
    return alarms_.begin()->first;
}

void Engine::wake(Entry& entry, Instant at) {
    if (entry.alarm && *entry.alarm <= at) return;
    clear_alarm(entry);
    entry.alarm = at;
    alarms_.emplace(at, position(entry));
}

void Engine::clear_alarm(Entry& entry) {
    if (entry.alarm) alarms_.erase({*entry.alarm, position(entry)});
    entry.alarm.reset();
}

// This is the only place where a state changes.
void Engine::change(Entry& entry, State state, std::string reason, Instant now) {
    entry.reason = std::move(reason);
    if (entry.since && entry.state == state) return;
    entry.state = state;
    entry.since = now;
    if (const auto lane = timeline_.lanes.find(entry.unit.name); lane != timeline_.lanes.end()) {
        lane->second.enter(state, entry.last_awaited, now);
        if (is_ready(state) && std::exchange(entry.timing, false)) lane->second.time_to_ready = now - entry.started;
    }
    actions_.push_back(
        {.kind = Action::Kind::announce, .unit = entry.unit.name, .state = state, .reason = entry.reason});
    if (is_ready(state)) {
        entry.last_failure.clear();
        on_ready(entry);
    }
}

}  // namespace blackstart
