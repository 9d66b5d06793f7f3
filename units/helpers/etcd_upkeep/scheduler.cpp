#include "units/helpers/etcd_upkeep/scheduler.hpp"

#include "units/facts/stored.hpp"
#include "units/helpers/etcd_upkeep/s3_copies.hpp"

namespace blackstart::upkeep {
namespace {

constexpr Duration longest_sleep = 1min;      // so that a step of the clock is noticed
constexpr int64_t year_10000 = 253402300800;  // in seconds

struct ScheduleMemory {
    int64_t served = -1;
};
JSON_FIELDS(ScheduleMemory, served)

}  // namespace

Scheduler::Scheduler(SnapshotConfig config, const CronSchedule& schedule, Callbacks callbacks)
    : config_(std::move(config)),
      callbacks_(std::move(callbacks)),
      timetable_(schedule, recall(), callbacks_.time(), callbacks_.now()) {}

// With nothing stored, the schedule begins now. That is stored too, for a node that is never on at a due time.
WallTime Scheduler::recall() {
    const auto memory = read_file(memory_file()).and_then(decode_fact<ScheduleMemory>);
    if (memory && memory->served >= 0 && memory->served < year_10000) {
        return WallTime(std::chrono::seconds(memory->served));
    }
    later_format_ = !memory && memory.error().code == ENOTSUP;
    const WallTime time = callbacks_.time();
    remember(time);
    return time;
}

// At worst, a failure costs one more snapshot after the next start.
void Scheduler::remember(WallTime served) {
    if (later_format_) return;
    const auto stored = write_file(memory_file(), encode_stored(ScheduleMemory{served.time_since_epoch().count()}));
    if (!stored) callbacks_.note(stored.error().message);
}

Duration Scheduler::pass() {
    if (timetable_.wait(callbacks_.time(), callbacks_.now()) == 0ms) take();
    return std::min(timetable_.wait(callbacks_.time(), callbacks_.now()), longest_sleep);
}

void Scheduler::take() {
    const auto saved = callbacks_.save(callbacks_.time());
    if (!saved) {
        timetable_.failed(saved.error(), callbacks_.now());
        return callbacks_.report("the scheduled snapshot failed, and is tried again: " + saved.error().message);
    }
    callbacks_.note(fmt::format("saved {}", *saved));
    const WallTime time = callbacks_.time();
    timetable_.succeeded(time, callbacks_.now());
    remember(time);
    SnapshotConfig pruning = config_;
    pruning.retention = retention_until_uploaded(config_);
    const auto pruned = prune_snapshots(pruning, config_.scheduled_name, time, *saved);
    if (!pruned) return callbacks_.report("old snapshots cannot be pruned: " + pruned.error().message);
    for (const Path& path : *pruned) callbacks_.note(fmt::format("removed {}", path));
    callbacks_.report("");
}

}  // namespace blackstart::upkeep
