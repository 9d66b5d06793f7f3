#include "units/helpers/etcd_upkeep/timetable.hpp"

#include "certs/certificate.hpp"
#include "supervisor/host/stored_time.hpp"

namespace blackstart::upkeep {

Calendar::Calendar(const Paths& paths)
    : Calendar(std::max(certs::build_time(), host::read_stored_time(paths.stored_time()).value_or(WallTime{})),
               monotonic_now()) {}

WallTime Calendar::read(WallTime clock, Instant now) const {
    return std::max(clock, passed_ + std::chrono::floor<std::chrono::seconds>(now - at_));
}

Timetable::Timetable(CronSchedule schedule, WallTime served, WallTime time, Instant now)
    : schedule_(std::move(schedule)) {
    arm(served, time, now);
    if (due_ <= time) earliest_ = now + catch_up_delay;
}

void Timetable::arm(WallTime served, WallTime time, Instant now) {
    constexpr Duration small_step = 1min;  // such a step must not bring one snapshot early, and another on time
    due_ = schedule_.next_after(served);
    latest_ = now + (schedule_.next_after(std::min(served, time)) - time) + small_step;
}

Duration Timetable::wait(WallTime time, Instant now) const {
    const Duration scheduled = std::min<Duration>(due_ - time, latest_ - now);
    return std::max({scheduled, earliest_ - now, 0ms});
}

void Timetable::succeeded(WallTime time, Instant now) {
    arm(time, time, now);
    retries_.reset();
}

void Timetable::failed(const Error& error, Instant now) {
    // Knocking at an etcd that is down costs nothing, and the fault should not outlast the outage.
    earliest_ = now + (error.code == EHOSTDOWN ? 3s : retries_.next());
    latest_ = now;
}

}  // namespace blackstart::upkeep
