#pragma once

#include "supervisor/base/backoff.hpp"
#include "units/facts/paths.hpp"
#include "units/settings/cron.hpp"

namespace blackstart::upkeep {

// The wall clock; or, while that is behind a time that has certainly passed, that time plus our own running time.
class Calendar {
public:
    Calendar(WallTime passed, Instant at) : passed_(passed), at_(at) {}
    explicit Calendar(const Paths& paths);

    WallTime read(WallTime clock, Instant now) const;
    WallTime now() const { return read(wall_now(), monotonic_now()); }

private:
    WallTime passed_;
    Instant at_;
};

// When the next scheduled snapshot is due. Any number of missed times make one snapshot.
class Timetable {
public:
    static constexpr Duration catch_up_delay = 30s;  // lets the boot finish first

    // `served` is the time of the last one, or of the schedule's beginning.
    Timetable(CronSchedule schedule, WallTime served, WallTime time, Instant now);

    // Returns zero where a snapshot is due.
    Duration wait(WallTime time, Instant now) const;

    void succeeded(WallTime time, Instant now);
    void failed(const Error& error, Instant now);

private:
    void arm(WallTime served, WallTime time, Instant now);

    CronSchedule schedule_;
    WallTime due_{};
    Instant latest_{};  // holds even if the clock goes back
    Instant earliest_{};
    Backoff retries_{10s, 5min, 1};
};

}  // namespace blackstart::upkeep
