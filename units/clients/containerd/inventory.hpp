#pragma once

#include <map>
#include <set>
#include <string>

#include "supervisor/base/text.hpp"
#include "units/clients/containerd/instance.hpp"

namespace blackstart::containerd {

// What containerd's databases say that its root holds for Kubernetes.
struct Inventory {
    struct Snapshot {
        std::string parent{};
        Path folder{};  // empty where the snapshotter does not know it
    };
    struct Blob {
        Path file{};
        std::string unpacked_digest{};
        Strings parts{};          // the blobs that an index or a manifest names
        std::string top_layer{};  // of an image's config
    };

    // A layer's key is its chain id, and a container's is its id. Only the snapshotters overlayfs and native count.
    std::map<std::string, Snapshot> snapshots{};
    std::map<std::string, Blob> blobs{};          // by digest
    std::map<std::string, std::string> images{};  // the digest of each name

    std::set<std::string> blobs_of(const std::string& image) const;
    std::set<std::string> layers_of(const std::string& image) const;
    Strings chain_of(const std::string& snapshot) const;  // the snapshot itself, and then all below it
};

inline bool is_layer(const std::string& snapshot) {
    return snapshot.starts_with("sha256:");
}

// Reads files, so containerd may be running or dead. Fails with bolt::torn_code where the databases are beyond use.
Result<Inventory> read_inventory(const Instance& instance);

}  // namespace blackstart::containerd
