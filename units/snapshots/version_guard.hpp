#pragma once

#include <functional>

#include "supervisor/base/text.hpp"
#include "units/snapshots/config.hpp"

namespace blackstart {
namespace snapshots {

struct GuardMeans {
    std::function<std::string()> ask_version;  // empty where the program does not tell
    std::function<Result<Path>()> save;        // an empty path: there is no data yet
};

// Saves a snapshot if `program` is of another version than the last that ran as `component`. Where its file is the
// same, that is all that is looked at. A version is tried for once: after a failure, it has run.
Result<> guard_version(const SnapshotConfig& config, const std::string& component, const Path& program,
                       const GuardMeans& means);

}  // namespace snapshots

// `blackstart snapshot-before-upgrade -- etcd|apiserver PROGRAM CONFIG`: those units' before_start.
int snapshot_before_upgrade_main(const Strings& arguments);

}  // namespace blackstart
