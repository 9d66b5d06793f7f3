#include "units/helpers/images/damage.hpp"

#include <unistd.h>

#include "certs/crypto.hpp"
#include "units/helpers/images/layer_check.hpp"

namespace blackstart::images {
namespace {

using containerd::Inventory;

// A layer's key is the hash of its parent's and of its own unpacked tar's. The result is empty where no blob fits.
std::string blob_of_layer(const Inventory& inventory, const std::string& layer) {
    const std::string& parent = inventory.snapshots.at(layer).parent;
    for (const auto& [digest, blob] : inventory.blobs) {
        const std::string& own = blob.unpacked_digest;
        const bool fits = parent.empty()
                              ? own == layer
                              : "sha256:" + to_hex(certs::sha256(fmt::format("{} {}", parent, own))) == layer;
        if (fits) return digest;
    }
    return "";
}

bool is_gone(const Path& folder) {
    return ::access(folder.c_str(), F_OK) != 0 && errno == ENOENT;
}

}  // namespace

void Damage::look_over(const Inventory& inventory) {
    for (const auto& [key, snapshot] : inventory.snapshots) {
        if (containerd::is_layer(key) && is_gone(snapshot.folder) && !layers.contains(key)) compare(inventory, key);
    }
    for (const auto& [digest, blob] : inventory.blobs) {
        const bool describes_an_image = !blob.parts.empty() || !blob.top_layer.empty();
        if (describes_an_image && !matches_digest(blob.file, digest)) blobs.insert(digest);
    }
}

void Damage::compare(const Inventory& inventory, const std::string& layer) {
    const Path& folder = inventory.snapshots.at(layer).folder;
    const std::string digest = blob_of_layer(inventory, layer);
    if (digest.empty()) {
        if (is_gone(folder)) layers[layer] = {folder, "its files are gone", false};
        return;
    }
    const Path& file = inventory.blobs.at(digest).file;
    const Result<std::string> flaw = is_gone(folder) ? "its files are gone" : find_torn_file(file, folder);
    const bool blob_is_sound = matches_digest(file, digest);
    if (!blob_is_sound) {
        blobs.insert(digest);
        layers[layer] = {folder, "its blob is torn", false};
    } else if (flaw && !flaw->empty()) {
        layers[layer] = {folder, *flaw, true};
    }
}

void Damage::keep_listed(const Inventory& inventory) {
    std::erase_if(layers, [&](const auto& layer) {
        const auto listed = inventory.snapshots.find(layer.first);
        return listed == inventory.snapshots.end() || listed->second.folder != layer.second.folder;
    });
    std::erase_if(blobs, [&](const std::string& digest) {
        const auto listed = inventory.blobs.find(digest);
        return listed == inventory.blobs.end() || matches_digest(listed->second.file, digest);
    });
}

}  // namespace blackstart::images
