#include "units/helpers/images/mender.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/process/identity.hpp"
#include "units/clients/bolt/bolt.hpp"
#include "units/clients/containerd/containerd_root.hpp"
#include "units/clients/containerd/set_aside.hpp"

namespace blackstart::images {
namespace {

using containerd::Inventory;

constexpr Duration look_interval = 4s;
constexpr int most_refusals = 5;
constexpr double least_free_share = 0.1;  // the kubelet evicts pods at half of this

std::string short_digest(const std::string& digest) {
    return digest.substr(0, std::string_view("sha256:").size() + 12);
}

template <class Test>
std::set<std::string> images_where(const Inventory& inventory, const Test& test) {
    std::set<std::string> names;
    for (const auto& image : inventory.images) {
        if (test(image.first)) names.insert(image.first);
    }
    return names;
}

// The CRI also names each image by its digest.
std::string name_among(const std::set<std::string>& images) {
    const auto named = std::find_if(images.begin(), images.end(),
                                    [](const std::string& name) { return name.find("sha256:") == std::string::npos; });
    return named == images.end() ? "an image" : *named;
}

}  // namespace

double free_share_of_disk(const Path& path) {
    struct statvfs disk {};
    if (::statvfs(path.c_str(), &disk) != 0) return 1;
    const auto share = [](double free, double all) { return all == 0 ? 1 : free / all; };
    return std::min(share(disk.f_bavail, disk.f_blocks), share(disk.f_favail, disk.f_files));
}

Mender::Mender(const ImagesConfig& config, Store& store, FreeShare free_share)
    : instance_{config.containerd_root, config.containerd_socket, config.snapshotter, config.run_dir},
      pause_image_(config.pause_image),
      store_(store),
      free_share_(std::move(free_share)),
      watch_(instance_, config.containerd_log) {}

std::string Mender::warning() const {
    return set_aside_note_ + (set_aside_note_.empty() || relapse_.empty() ? "" : "; ") + relapse_;
}

bool Mender::pass(Instant now) {
    if (now < next_look_) return false;
    next_look_ = now + look_interval;
    tend_set_aside_copy();

    const Symptoms seen = watch_.take();
    Strings& failed = failed_containers_;
    failed.insert(failed.end(), seen.failed_containers.begin(), seen.failed_containers.end());
    idle_layers_suspect_ |= seen.create_failed;
    must_examine_ |= seen.was_called || !failed.empty() || (seen.stirred && !problem_.empty());
    if (!std::exchange(must_examine_, false)) return false;

    const Result<> sound = examine();
    problem_ = sound ? "" : sound.error().message;
    if (!sound && sound.error().code == bolt::torn_code) give_up_root(sound.error().message);
    return std::exchange(removed_images_, false);
}

// The kubelet's garbage collector cannot see the copy, and would evict pods in its place.
void Mender::tend_set_aside_copy() {
    set_aside_note_.clear();
    const auto record = containerd::last_set_aside(instance_);
    if (!record) return;
    const Path folder = containerd::set_aside_folder(instance_);
    if (containerd::has_set_aside_copy(instance_) && free_share_(instance_.root) < least_free_share) {
        const auto discarded = containerd::discard_set_aside_copy(instance_);
        if (discarded) log::repair("deleted what was set aside in {}, as the disk is nearly full", folder);
    }
    const bool kept = containerd::has_set_aside_copy(instance_);
    if (!kept && record->boot != this_boot()) return;
    set_aside_note_ = fmt::format(
        "containerd's root was set aside ({}); {}", record->reason,
        kept ? fmt::format("delete {} when you have no use for it", folder) : "the copy was deleted to make room");
}

Result<> Mender::examine() {
    auto inventory = containerd::read_inventory(instance_);
    if (inventory) {
        damage_.look_over(*inventory);
        for (const std::string& layer : layers_to_compare(*inventory)) damage_.compare(*inventory, layer);
        if (damage_.empty()) return {};
        inventory = containerd::read_inventory(instance_);
    }
    if (inventory) {
        damage_.keep_listed(*inventory);
        return mend(*inventory);
    }
    if (inventory.error().code == bolt::torn_code) return Failure(inventory.error());
    // What cannot be judged is no fault of the node's.
    must_examine_ = inventory.error().code == EAGAIN;
    if (!must_examine_) failed_containers_.clear();
    log::debug("cannot check {}", inventory.error().message);
    return {};
}

// A pod that fails for reasons of its own costs one reading of its image.
std::set<std::string> Mender::layers_to_compare(const Inventory& inventory) {
    std::set<std::string> layers, in_use;
    const auto add_chain = [&](std::set<std::string>& to, const std::string& snapshot) {
        for (const std::string& link : inventory.chain_of(snapshot)) to.insert(link);
    };
    for (const std::string& container : std::exchange(failed_containers_, {})) add_chain(layers, container);
    if (std::exchange(idle_layers_suspect_, false)) {
        for (const auto& snapshot : inventory.snapshots) {
            if (runs(snapshot.first)) add_chain(in_use, snapshot.first);
        }
        for (const auto& snapshot : inventory.snapshots) {
            if (!in_use.contains(snapshot.first)) layers.insert(snapshot.first);
        }
    }
    std::erase_if(layers, [&](const std::string& key) {
        return !containerd::is_layer(key) || !compared_.insert(inventory.snapshots.at(key).folder).second;
    });
    // The pause image is always compared, as it is small, no pod starts without it, and a failed sandbox leaves no
    // trace.
    const auto is_pause = [&](const std::string& name) { return ("/" + name).ends_with("/" + pause_image_); };
    for (const std::string& image : images_where(inventory, is_pause)) layers.merge(inventory.layers_of(image));
    return layers;
}

Result<> Mender::mend(const Inventory& inventory) {
    Result<> outcome;
    const auto note = [&](const std::string& part, const Result<>& mended) {
        if (mended) mended_.insert(part);
        if (!mended && (outcome || outcome.error().code == EBUSY)) outcome = mended;
        return mended.has_value();
    };
    std::erase_if(damage_.blobs, [&](const std::string& digest) {
        return is_torn_again("the blob " + short_digest(digest)) ||
               note("the blob " + short_digest(digest), mend_blob(inventory, digest));
    });
    std::erase_if(damage_.layers, [&](const auto& layer) {
        return is_torn_again("the layer " + short_digest(layer.first)) ||
               note("the layer " + short_digest(layer.first), mend_layer(inventory, layer.first, layer.second));
    });
    if (outcome || outcome.error().code == EBUSY) {
        refusals_ = 0;
        return outcome;
    }
    // Only a containerd that answers, and has room, can be said to refuse.
    must_examine_ = true;
    const bool refused = outcome.error().code != ENOSPC && store_.list();
    refusals_ = refused ? refusals_ + 1 : 0;
    return Failure({outcome.error().message, refusals_ >= most_refusals ? bolt::torn_code : 0});
}

bool Mender::is_torn_again(const std::string& part) {
    if (!mended_.contains(part)) return false;
    relapse_ = fmt::format("{} is torn again since it was mended; check the disk, and reboot", part);
    return true;
}

Result<> Mender::remove_images(const std::set<std::string>& names) {
    for (const std::string& name : names) {
        removed_images_ = true;
        TRY(store_.remove(Store::Part::image, name));
    }
    return {};
}

Result<> Mender::mend_blob(const Inventory& inventory, const std::string& digest) {
    const auto images =
        images_where(inventory, [&](const std::string& name) { return inventory.blobs_of(name).contains(digest); });
    const std::string finding = fmt::format("the blob {} of {} is torn", short_digest(digest), name_among(images));
    TRY(with_context(finding, remove_images(images)));
    // containerd would take the file for sound until its next collection.
    ::unlink(inventory.blobs.at(digest).file.c_str());
    TRY(with_context(finding, store_.remove(Store::Part::blob, digest)));
    log::repair("{}; the image is removed, to be imported or pulled again", finding);
    return {};
}

// The CRI unpacks a missing layer when it next makes a container, with no need of a registry.
Result<> Mender::mend_layer(const Inventory& inventory, const std::string& key, const Damage::Layer& layer) {
    const auto images =
        images_where(inventory, [&](const std::string& name) { return inventory.layers_of(name).contains(key); });
    const std::string finding =
        fmt::format("the layer {} of {} is torn: {}", short_digest(key), name_among(images), layer.flaw);

    std::multimap<size_t, std::string, std::greater<>> upon;  // the highest first, and the layer itself last
    for (const auto& snapshot : inventory.snapshots) {
        const Strings chain = inventory.chain_of(snapshot.first);
        if (std::find(chain.begin(), chain.end(), key) == chain.end()) continue;
        upon.emplace(chain.size(), snapshot.first);
        if (!runs(snapshot.first)) continue;
        return Failure({finding + "; it is mended once no container runs from it, or reboot the node", EBUSY});
    }
    if (!layer.has_sound_blob) TRY(with_context(finding, remove_images(images)));
    for (const auto& snapshot : upon) TRY(with_context(finding, store_.remove(Store::Part::snapshot, snapshot.second)));
    log::repair("{}; it is removed, to be {} again", finding, layer.has_sound_blob ? "unpacked" : "imported or pulled");
    return {};
}

bool Mender::runs(const std::string& container) const {
    const Path bundle = instance_.socket.parent_path() / "io.containerd.runtime.v2.task/k8s.io" / container;
    // A bundle comes before its process, and outlives a shim that was killed.
    const auto pid = parse_integer<pid_t>(trim(read_file(bundle / "init.pid").value_or("")));
    return pid ? is_running(*pid) : path_exists(bundle);
}

// Only containerd's before_start sets the root aside, as only then is nothing using it.
void Mender::give_up_root(const std::string& reason) {
    Result<> begun = containerd::may_set_aside(instance_);
    if (begun && restarted_containerd_) begun = fail("see `supervisorctl tail containerd`");
    // A torn database is its own proof, and a memo of it could outlive the root that it speaks of.
    if (begun && refusals_ >= most_refusals) begun = containerd::condemn_containerd_root(instance_, reason);
    if (begun) begun = store_.restart();
    if (!begun) {
        problem_ += "; containerd's root cannot be set aside: " + begun.error().message;
        return;
    }
    restarted_containerd_ = true;
    problem_ += "; restarting containerd, to set its root aside";
    damage_ = {};
    compared_.clear();
    refusals_ = 0;
}

}  // namespace blackstart::images
