#pragma once

#include <functional>
#include <set>
#include <string>

#include "supervisor/base/time.hpp"
#include "units/helpers/images/config.hpp"
#include "units/helpers/images/damage.hpp"
#include "units/helpers/images/store.hpp"
#include "units/helpers/images/symptoms.hpp"

namespace blackstart::images {

// Finds what is torn under a running containerd, and removes it so that it is unpacked, imported or pulled again.
// It looks at its start and when pods start or fail, acts only on proof, and mends each part once.
class Mender {
public:
    // The share of its disk that is free, from 0 to 1.
    using FreeShare = std::function<double(const Path&)>;

    Mender(const ImagesConfig& config, Store& store, FreeShare free_share);

    // The next pass compares every layer that no container runs from.
    void suspect_idle_layers() { idle_layers_suspect_ = true; }

    // Returns whether images may have been removed.
    bool pass(Instant now);

    const std::string& problem() const { return problem_; }
    std::string warning() const;

private:
    void tend_set_aside_copy();
    Result<> examine();
    Result<> mend(const containerd::Inventory& inventory);
    Result<> remove_images(const std::set<std::string>& names);
    Result<> mend_blob(const containerd::Inventory& inventory, const std::string& digest);
    Result<> mend_layer(const containerd::Inventory& inventory, const std::string& key, const Damage::Layer& layer);
    std::set<std::string> layers_to_compare(const containerd::Inventory& inventory);
    bool is_torn_again(const std::string& part);
    bool runs(const std::string& container) const;
    void give_up_root(const std::string& reason);

    containerd::Instance instance_;
    std::string pause_image_;
    Store& store_;
    FreeShare free_share_;
    SymptomWatch watch_;

    Instant next_look_{};
    bool must_examine_ = true;
    Strings failed_containers_;
    bool idle_layers_suspect_ = false;
    std::set<Path> compared_;
    Damage damage_;
    std::set<std::string> mended_;
    int refusals_ = 0;
    bool removed_images_ = false, restarted_containerd_ = false;
    std::string problem_, relapse_, set_aside_note_;
};

double free_share_of_disk(const Path& path);

}  // namespace blackstart::images
