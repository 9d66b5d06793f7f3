#include "supervisor/runtime/state_log.hpp"

#include "supervisor/base/log.hpp"

namespace blackstart {
namespace {

constexpr int repeats_shown = 3;
constexpr Duration crash_loop_gap = 15s;
constexpr Duration reminder_interval = 10min;

}  // namespace

void StateLog::write(const Action& announcement, bool has_probe, Instant now) {
    const State state = announcement.state;
    std::string line = fmt::format("{}: {}", announcement.unit, state_name(state));
    if (!announcement.reason.empty()) line += ", " + announcement.reason;

    CrashLoop& loop = loops_[announcement.unit];
    const bool crashed = state == State::backoff;
    const bool just_spawned = state == State::starting || (state == State::running && !has_probe);
    const bool clearing_up = state == State::stopping && announcement.reason.starts_with(loop.reason);
    const bool part_of_loop = crashed ? announcement.reason == loop.reason : just_spawned || clearing_up;
    if (!part_of_loop || now - loop.last_crash > crash_loop_gap) loop = {};
    if (crashed) {
        loop.reason = announcement.reason;
        loop.last_crash = now;
        ++loop.repeats;
    }
    if (crashed && loop.repeats == 1) log::event("crash", announcement.unit + ": " + announcement.reason);
    if (loop.repeats >= repeats_shown) {
        const bool due = loop.repeats == repeats_shown || now - loop.last_logged >= reminder_interval;
        if (!crashed || !due) return log::debug("{}", line);
        line += fmt::format(" ({} times in a row; still trying, quietly)", loop.repeats);
        loop.last_logged = now;
    }
    log::write(crashed || state == State::degraded ? log::Level::warning : log::Level::info, line);
}

}  // namespace blackstart
