#pragma once

#include <optional>
#include <vector>

#include "supervisor/base/time.hpp"
#include "units/helpers/etcd_upkeep/config.hpp"
#include "units/helpers/etcd_upkeep/snapshot_file.hpp"

// A snapshot of ours is a regular file named NAME-NODE-20261225T120000Z.db, or .db.gz. No other is ever touched.
namespace blackstart::upkeep {

struct Snapshot {
    Path path{};
    std::string series{};  // NAME-NODE
    WallTime taken{};
    int64_t size = 0;
};

// It has neither a path nor a size, and is nothing for a name that is not a snapshot's.
std::optional<Snapshot> read_snapshot_name(std::string_view name);

// Each snapshot holds the registry, and that holds the key of the node that took it. A name may be another cluster's
// too.
Result<std::string> own_node_key(const SnapshotConfig& config);

// Puts them in the order in which they are worth keeping.
void put_newest_first(std::vector<Snapshot>& series, WallTime now);

// Lists the snapshots of every name and node, oldest first.
Result<std::vector<Snapshot>> list_snapshots(const Path& folder);

// The file gets its name only once it is whole, synced and verified. Waits for any other save on this node.
// `expected_size` lets it refuse early for lack of room.
Result<Path> save_snapshot(const SnapshotConfig& config, const std::string& name, WallTime now, int64_t expected_size,
                           const ByteSource& source);

// Works as save_snapshot() does, with the running etcd as the source. It needs no quorum.
Result<Path> save_from_etcd(const SnapshotConfig& config, const std::string& name, WallTime now);

// Removes this node's snapshots of that name, and never another cluster's, but for the newest `config.retention`, and
// returns their paths. The count begins at the newest that verifies, so the last good one stays. `just_saved` is the
// newest, whatever its date.
Result<std::vector<Path>> prune_snapshots(const SnapshotConfig& config, const std::string& name, WallTime now,
                                          const Path& just_saved = {});

// Removes what this node's interrupted saves have left.
Result<> remove_drafts(const SnapshotConfig& config);

}  // namespace blackstart::upkeep
