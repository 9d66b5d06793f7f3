#pragma once

#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"

namespace blackstart::upkeep {

// The snapshots in S3. What is to be uploaded follows from the two listings, so no outage or power cut can lose track
// of one. Every call blocks.
class S3Copies {
public:
    // This reads etcd-s3-config-secret, where that is what names the bucket.
    static Result<S3Copies> open(SnapshotConfig config);

    // They are oldest first, each with its s3:// location as its path.
    Result<std::vector<Snapshot>> list() const;
    Result<> upload(const Path& snapshot) const;
    Result<> download(const std::string& name, const Path& file) const { return bucket_.download(name, file); }
    Result<bool> is_own(const std::string& name) const {
        return TRY(bucket_.owner_of(name)) == TRY(own_node_key(config_));
    }
    Result<> remove(const std::string& name) const { return bucket_.remove(name); }

    // Uploads each of this node's snapshots that the store lacks and would keep. Returns their paths.
    Result<std::vector<Path>> upload_missing(WallTime now) const;

    // Works as prune_snapshots() does, with the store's own retention.
    Result<std::vector<Path>> prune(const std::string& name, WallTime now) const;

private:
    explicit S3Copies(SnapshotConfig config) : config_(std::move(config)), bucket_(config_.s3, config_.run_folder()) {}
    Result<bool> is_there(const Snapshot& local, const std::vector<Snapshot>& copies, const std::string& key) const;

    SnapshotConfig config_;
    s3::Bucket bucket_;
};

// So many scheduled snapshots stay here while the store is away. The usual retention applies once it has caught up.
uint16_t retention_until_uploaded(const SnapshotConfig& config);

}  // namespace blackstart::upkeep
