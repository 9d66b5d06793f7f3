#pragma once

#include "supervisor/base/finding.hpp"
#include "units/helpers/etcd_upkeep/config.hpp"
#include "units/settings/cron.hpp"

namespace blackstart::upkeep {

// Judges the snapshots by what is in their folder, whatever the schedule believes that it has done.
class SnapshotAudit {
public:
    SnapshotAudit(SnapshotConfig config, std::optional<CronSchedule> schedule)
        : config_(std::move(config)), schedule_(std::move(schedule)) {}

    Findings look(WallTime time, Instant now);  // It blocks on the folder.

private:
    Finding overdue(WallTime time, Instant now);

    SnapshotConfig config_;
    std::optional<CronSchedule> schedule_;
    std::optional<Instant> due_since_;
};

}  // namespace blackstart::upkeep
