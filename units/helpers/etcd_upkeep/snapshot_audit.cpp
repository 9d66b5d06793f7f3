#include "units/helpers/etcd_upkeep/snapshot_audit.hpp"

#include <sys/stat.h>

#include "units/facts/facts.hpp"
#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"
#include "units/helpers/etcd_upkeep/timetable.hpp"

namespace blackstart::upkeep {
namespace {

std::optional<struct stat> status_of_path(const Path& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

}  // namespace

Findings SnapshotAudit::look(WallTime time, Instant now) {
    if (!schedule_) return {note("snapshots-off", "this server takes no snapshots", "unset etcd-disable-snapshots")};
    Findings findings{overdue(time, now)};
    const auto data = status_of_path(config_.paths().etcd_data()), kept = status_of_path(config_.folder);
    const bool is_beside_data =
        kept ? data && data->st_dev == kept->st_dev : config_.folder == config_.paths().snapshots();
    if (!config_.uses_s3 && is_beside_data) {
        findings.push_back(note("snapshots-local",
                                "snapshots are kept only on the disk that they would have to replace",
                                "set etcd-s3, or an etcd-snapshot-dir on another disk"));
    }
    return findings;
}

Finding SnapshotAudit::overdue(WallTime time, Instant now) {
    std::optional<WallTime> newest;
    for (const Snapshot& snapshot : list_snapshots(config_.folder).value_or(std::vector<Snapshot>{})) {
        const bool is_own = snapshot.series == config_.series(config_.scheduled_name) ||
                            snapshot.series == config_.series(SnapshotConfig::on_demand_name);
        if (is_own && snapshot.taken <= time + 1min) newest = snapshot.taken;
    }
    // None is owed for the time before this member had its seat.
    const auto seat = status_of_path(fact_path<EtcdSeat>(config_.paths()));
    const WallTime seated = seat ? WallTime(std::chrono::seconds(seat->st_mtime)) : time;
    if (schedule_->next_after(newest.value_or(seated)) > time) {
        due_since_.reset();
        return {};
    }
    if (!due_since_) due_since_ = now;
    if (now - *due_since_ < Timetable::catch_up_delay + 10s) return {};
    return {"snapshot-overdue",
            fmt::format("a snapshot is overdue: {} holds none of this server{}", config_.folder,
                        newest ? " since " + format_time(*newest) : ""),
            "see what removes them, or keeps them from being taken, and run `blackstart etcd-snapshot save`",
            "snapshots"};
}

}  // namespace blackstart::upkeep
