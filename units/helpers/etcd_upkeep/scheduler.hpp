#pragma once

#include <functional>

#include "units/helpers/etcd_upkeep/config.hpp"
#include "units/helpers/etcd_upkeep/timetable.hpp"

namespace blackstart::upkeep {

// Takes the scheduled snapshots, prunes them, and remembers across boots when it last did.
class Scheduler {
public:
    struct Callbacks {
        std::function<Result<Path>(WallTime)> save;
        std::function<WallTime()> time;
        std::function<Instant()> now;
        std::function<void(const std::string&)> report;  // empty: all is well
        std::function<void(const std::string&)> note;    // for the log
    };

    Scheduler(SnapshotConfig config, const CronSchedule& schedule, Callbacks callbacks);

    // Takes a snapshot if one is due, and returns when to look again.
    Duration pass();

private:
    Path memory_file() const { return config_.paths().etcd_data().parent_path() / "snapshot-schedule.json"; }
    WallTime recall();
    void remember(WallTime served);
    void take();

    SnapshotConfig config_;
    Callbacks callbacks_;
    bool later_format_ = false;
    Timetable timetable_;
};

}  // namespace blackstart::upkeep
