#include "units/clients/containerd/inventory.hpp"

#include <algorithm>

#include "units/clients/bolt/bolt.hpp"

namespace blackstart::containerd {
namespace {

// json_at() will not do, as these keys hold slashes.
const Json& entry_of(const Json& bucket, std::initializer_list<std::string_view> keys) {
    static const Json absent;
    const Json* place = &bucket;
    for (const auto key : keys) {
        const auto found = place->find(key);
        if (found == place->end()) return absent;
        place = &*found;
    }
    return *place;
}

std::string value_of(const Json& bucket, std::initializer_list<std::string_view> keys) {
    const Json& value = entry_of(bucket, keys);
    return value.is_string() ? value.get<std::string>() : "";
}

uint64_t from_varint(std::string_view bytes) {
    uint64_t number = 0;
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) number = number << 7 | (*byte & 0x7f);
    return number;
}

void add_snapshots(Inventory& inventory, const Instance& instance, const Json& listed, const Json& kept) {
    for (const auto& entry : listed.items()) {
        Inventory::Snapshot& snapshot = inventory.snapshots[entry.key()];
        snapshot.parent = value_of(entry.value(), {"parent"});
        const std::string id = value_of(kept, {value_of(entry.value(), {"name"}), "id"});
        if (id.empty()) continue;
        snapshot.folder = instance.snapshotter_folder() / "snapshots" / std::to_string(from_varint(id));
        if (instance.snapshotter == "overlayfs") snapshot.folder /= "fs";
    }
}

void add_blobs(Inventory& inventory, const Instance& instance, const Json& listed) {
    constexpr std::string_view algorithm = "sha256:";
    for (const auto& entry : listed.items()) {
        const std::string& digest = entry.key();
        // It becomes a file's name.
        if (!digest.starts_with(algorithm) || digest.size() != algorithm.size() + 64) continue;
        if (digest.find_first_not_of("0123456789abcdef", algorithm.size()) != std::string::npos) continue;
        const Json& labels = entry_of(entry.value(), {"labels"});
        Inventory::Blob blob{
            .file = instance.root / "io.containerd.content.v1.content/blobs/sha256" / digest.substr(algorithm.size()),
            .unpacked_digest = value_of(labels, {"containerd.io/uncompressed"}),
            .top_layer = value_of(labels, {"containerd.io/gc.ref.snapshot." + instance.snapshotter})};
        if (blob.unpacked_digest.empty()) blob.unpacked_digest = digest;
        for (const auto& label : labels.items()) {
            if (!label.key().starts_with("containerd.io/gc.ref.content")) continue;
            blob.parts.push_back(value_of(label.value(), {}));
        }
        inventory.blobs[digest] = std::move(blob);
    }
}

}  // namespace

std::set<std::string> Inventory::blobs_of(const std::string& image) const {
    std::set<std::string> reached;
    const auto named = images.find(image);
    for (Strings pending = named == images.end() ? Strings{} : Strings{named->second}; !pending.empty();) {
        const auto blob = blobs.find(pending.back());
        pending.pop_back();
        if (blob == blobs.end() || !reached.insert(blob->first).second) continue;
        pending.insert(pending.end(), blob->second.parts.begin(), blob->second.parts.end());
    }
    return reached;
}

std::set<std::string> Inventory::layers_of(const std::string& image) const {
    std::set<std::string> layers;
    for (const auto& digest : blobs_of(image)) {
        const Strings chain = chain_of(blobs.at(digest).top_layer);
        layers.insert(chain.begin(), chain.end());
    }
    return layers;
}

Strings Inventory::chain_of(const std::string& snapshot) const {
    Strings chain;
    auto link = snapshots.find(snapshot);
    for (; link != snapshots.end() && chain.size() < snapshots.size(); link = snapshots.find(link->second.parent)) {
        chain.push_back(link->first);
    }
    return chain;
}

Result<Inventory> read_inventory(const Instance& instance) {
    const Path layer_database = instance.snapshotter_folder() / "metadata.db";
    const bool is_known_snapshotter = instance.snapshotter == "overlayfs" || instance.snapshotter == "native";
    // The databases are read in this order, as containerd adds to the second first.
    const Json metadata = TRY(bolt::read_bolt(instance.database()));
    const Json layer_metadata = TRY(bolt::read_bolt(layer_database));
    const Json& ours = entry_of(metadata, {"v1", "k8s.io"});
    const Json& kept = entry_of(layer_metadata, {"v1", "snapshots"});

    Inventory inventory;
    if (is_known_snapshotter)
        add_snapshots(inventory, instance, entry_of(ours, {"snapshots", instance.snapshotter}), kept);
    add_blobs(inventory, instance, entry_of(ours, {"content", "blob"}));
    for (const auto& image : entry_of(ours, {"images"}).items()) {
        inventory.images[image.key()] = value_of(image.value(), {"target", "digest"});
    }

    // containerd starts an empty database afresh, and then hands out names that the other one still holds.
    if (metadata.is_null() && !kept.empty()) {
        return Failure(
            {fmt::format("{} is empty or gone, and its layers are not", instance.database()), bolt::torn_code});
    }
    const bool lists_layers = std::any_of(inventory.snapshots.begin(), inventory.snapshots.end(),
                                          [](const auto& snapshot) { return is_layer(snapshot.first); });
    if (lists_layers && layer_metadata.empty() &&
        !TRY(list_folder(instance.snapshotter_folder() / "snapshots")).empty()) {
        return Failure({fmt::format("{} is empty or gone, and its layers are not", layer_database), bolt::torn_code});
    }
    return inventory;
}

}  // namespace blackstart::containerd
