#pragma once

#include <map>
#include <set>
#include <string>

#include "units/clients/containerd/inventory.hpp"

namespace blackstart::images {

// Parts of images that are proven torn.
struct Damage {
    struct Layer {
        Path folder{};
        std::string flaw{};
        bool has_sound_blob = false;  // containerd can unpack the layer again from a sound blob
    };
    std::map<std::string, Layer> layers{};
    std::set<std::string> blobs{};

    bool empty() const { return layers.empty() && blobs.empty(); }

    // Adds layers whose folders are gone, and torn indexes, manifests and configs. Reads little.
    void look_over(const containerd::Inventory& inventory);

    // Adds the layer if it is unlike its blob, and the blob if that is torn. Reads all of both.
    void compare(const containerd::Inventory& inventory, const std::string& layer);

    // What containerd has removed meanwhile only looked torn, or is mended.
    void keep_listed(const containerd::Inventory& inventory);
};

}  // namespace blackstart::images
