#pragma once

#include <functional>

#include "supervisor/base/text.hpp"
#include "units/clients/versions/etcd_rules.hpp"
#include "units/helpers/etcd_upkeep/config.hpp"

namespace blackstart {
namespace upkeep {

// The error code with which guard_version() forbids the start. After any other failure, the program starts.
constexpr int refusal_code = ECANCELED;

struct GuardCallbacks {
    std::function<std::string()> ask_version;  // empty where the program does not tell
    std::function<void(EtcdPast&)> ask_others;
    std::function<Result<Path>()> save;  // an empty path: there is no data yet
};

// Refuses an etcd that breaks the upgrade rules. Then saves a snapshot if `program` is of another version than the last
// that ran as `component`; a file that is the same is not asked. A snapshot is tried for once, as the version then
// runs.
Result<> guard_version(const SnapshotConfig& config, const std::string& component, const Path& program,
                       const GuardCallbacks& callbacks);

}  // namespace upkeep

// `blackstart snapshot-before-upgrade -- etcd|apiserver PROGRAM CONFIG`: those units' before_start.
int snapshot_before_upgrade_main(const Strings& arguments);

}  // namespace blackstart
