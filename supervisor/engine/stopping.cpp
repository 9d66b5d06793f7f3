// The engine's way down: reverse order, hooks, signals and deadlines.
#include <algorithm>

#include "supervisor/engine/engine.hpp"

namespace blackstart {
namespace {

// How a shutdown's limit is spent, in percent: what is left when a hook ends must do for the units behind it.
constexpr int hooks_end = 70;
constexpr int order_ends = 80;
constexpr int patience_ends = 95;
constexpr int waiting_ends = 100;

constexpr Duration longest_hook = 1min;
constexpr Duration wait_after_kill = 5s;

Instant earliest(Instant at, std::optional<Instant> other) {
    return std::min(at, other.value_or(at));
}

}  // namespace

std::optional<Instant> Engine::shutdown_mark(int percent) const {
    if (!shutdown_ || !shutdown_->limit) return std::nullopt;
    return shutdown_began_ + *shutdown_->limit * percent / 100;
}

bool Engine::going_down(const Entry& entry) const {
    return shutdown_ || !entry.planned || entry.stopped_by_hand || entry.restarting || entry.unit.held;
}

bool Engine::awaits_others(const Entry& entry) const {
    return std::any_of(entry.later.begin(), entry.later.end(), [&](size_t at) { return entries_[at].holds_back; });
}

bool Engine::compute_holds_back(const Entry& entry) const {
    // One that SIGKILL does not end is stuck in the kernel, and would hold the others up for good.
    const bool runs = entry.process && entry.process->phase != StopPhase::abandoned;
    return going_down(entry) && (runs || entry.hook != Hook::none || awaits_others(entry));
}

void Engine::refresh_stop_order() {
    for (size_t at = entries_.size(); at-- > 0;) {
        entries_[at].holds_back = compute_holds_back(entries_[at]);
        unsettled_.insert(unsettled_.begin(), at);
    }
}

void Engine::release_earlier(const Entry& entry) {
    std::vector<size_t> doubtful{position(entry)};
    while (!doubtful.empty()) {
        Entry& next = entries_[doubtful.back()];
        doubtful.pop_back();
        if (!next.holds_back || compute_holds_back(next)) continue;
        next.holds_back = false;
        unsettled_.insert(next.earlier.begin(), next.earlier.end());
        doubtful.insert(doubtful.end(), next.earlier.begin(), next.earlier.end());
    }
}

void Engine::clean_up_after(Entry& entry) {
    if (entry.unit.after_stop.empty() || entry.hook != Hook::none) return;
    entry.hook = Hook::due;
    entry.cleans_up = true;
    ++hooks_;
}

void Engine::step_hook(Entry& entry, Instant now) {
    if (entry.hook == Hook::due) entry.hook_ends = shutdown_mark(hooks_end).value_or(Instant::max());
    if (now >= entry.hook_ends) return end_hook(entry);
    if (entry.hook == Hook::due && !awaits_others(entry)) {
        entry.hook = Hook::running;
        entry.hook_ends = std::min(entry.hook_ends, now + (entry.cleans_up ? entry.unit.stop_timeout : longest_hook));
        if (entry.process) change(entry, State::stopping, "preparing for the host's shutdown", now);
        actions_.push_back({.kind = entry.cleans_up ? Action::Kind::clean_up : Action::Kind::run_hook,
                            .unit = entry.unit.name,
                            .limit = entry.hook_ends - now});
    }
    if (entry.hook_ends != Instant::max()) wake(entry, entry.hook_ends);
}

void Engine::end_hook(Entry& entry) {
    entry.hook = Hook::none;
    entry.cleans_up = false;
    --hooks_;
    release_earlier(entry);
}

void Engine::hook_finished(const std::string& name) {
    Entry* entry = touch(name);
    if (entry && entry->hook == Hook::running) end_hook(*entry);
}

void Engine::step_going_down(Entry& entry, Instant now) {
    if (entry.hook != Hook::none) return;
    const auto hurry = shutdown_mark(order_ends);
    if (!awaits_others(entry) || (hurry && now >= *hurry)) return begin_stop(entry, stop_reason(entry), now);
    if (hurry) wake(entry, *hurry);
}

void Engine::begin_stop(Entry& entry, std::string reason, Instant now) {
    entry.process->phase = StopPhase::signalled;
    entry.process->phase_ends = now + entry.unit.stop_timeout;
    change(entry, State::stopping, std::move(reason), now);
    const int signal = entry.process->preparing ? SIGTERM : entry.unit.stop_signal;
    actions_.push_back({.kind = Action::Kind::signal, .unit = entry.unit.name, .signal = signal});
    unsettled_.insert(position(entry));
}

void Engine::step_stopping(Entry& entry, Instant now) {
    Process& process = *entry.process;
    const auto phase_is_over = [&](int percent) {
        const Instant end = earliest(process.phase_ends, shutdown_mark(percent));
        if (now < end) wake(entry, end);
        return now >= end;
    };
    if (process.phase == StopPhase::signalled && phase_is_over(patience_ends)) {
        process.phase = StopPhase::killed;
        process.phase_ends = now + wait_after_kill;
        actions_.push_back({.kind = Action::Kind::signal, .unit = entry.unit.name, .signal = SIGKILL});
        unsettled_.insert(position(entry));
    } else if (process.phase == StopPhase::killed && phase_is_over(waiting_ends)) {
        if (process.preparing) return exited(entry.unit.name, {}, now);  // the unit would be no twin of it
        process.phase = StopPhase::abandoned;
        --processes_;
        entry.restarting = false;  // it starts when it can; those restarted with it need not wait for that
        unsettled_.insert(entry.later.begin(), entry.later.end());
        change(entry, State::stopping, "SIGKILL has not ended it; it may be stuck on a disk or a mount", now);
        release_earlier(entry);
    }
}

}  // namespace blackstart
