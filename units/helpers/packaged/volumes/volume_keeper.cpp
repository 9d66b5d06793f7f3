#include "units/helpers/packaged/volumes/volume_keeper.hpp"

#include "certs/key.hpp"
#include "supervisor/base/log.hpp"
#include "units/helpers/packaged/volumes/claims.hpp"

namespace blackstart::packaged {
namespace {

constexpr Duration volume_retry = 5s, volume_check_interval = 1min;

Json summarize_own_volume(const Json& volume) {
    return {{"uid", string_at(volume, "/metadata/uid")},
            {"key", string_map_at(volume, "/metadata/annotations")[volume_key_annotation]},
            {"folder", string_at(volume, "/spec/local/path")},
            {"is_released", string_at(volume, "/status/phase") == "Released"},
            {"is_deleted", string_at(volume, "/spec/persistentVolumeReclaimPolicy") == "Delete"}};
}

bool is_doomed(const Json& volume) {
    return volume["is_released"] == true && volume["is_deleted"] == true;
}

std::string own_key(const Paths& paths) {
    const auto key = read_file(paths.identity(Identity::node).key).and_then(certs::PrivateKey::from_pem);
    return key ? key->public_key().fingerprint() : "";
}

}  // namespace

VolumeKeeper::VolumeKeeper(kit::Helper& helper, Reporter& reporter)
    : Routine(helper.routines, {.first_problem = ""}),
      helper_(helper),
      reporter_(reporter),
      folders_(helper.paths),
      collection_{.path = "/api/v1/persistentvolumes",
                  .summary = summarize_own_volume,
                  .label_selector = fmt::format("{}={}", volume_node_label, volume_node_mark(helper.common.node_name))},
      volumes_(helper.api, collection_, *this),
      worker_(helper.loop) {}

void VolumeKeeper::step() {
    if (!volumes_.current()) return rest();
    const std::string key = volumes_.objects().empty() ? "" : own_key(helper_.paths);
    Strings warnings, names, still_erased;
    for (const auto& [name, volume] : volumes_.objects()) {
        names.push_back(name);
        const Path folder = string_at(volume, "/folder");
        if (contains(erased_, string_at(volume, "/uid"))) {
            still_erased.push_back(string_at(volume, "/uid"));
        } else if (is_doomed(volume)) {
            const auto failure = failures_.find(name);
            if (failure == failures_.end() || clock().now() >= failure->second.next_try) erase(name, volume);
            if (failure != failures_.end())
                warnings.push_back(fmt::format("the released volume {} is kept: {}", name, failure->second.reason));
        } else if (volume["is_released"] == false && !path_exists(folder)) {
            const Result<> made =
                string_at(volume, "/key") == key
                    ? folders_.make(name, folder)
                    : fail("{} was on an earlier machine of this name; put it back from a backup, or delete its claim",
                           folder);
            if (!made) warnings.push_back(fmt::format("the volume {} has no folder: {}", name, made.error().message));
        }
    }
    reporter_.edit().erased_volumes = erased_ = still_erased;
    if (!is_erasing_) folders_.forget_erased(names);
    set_warning("volume-folder", sum_up(warnings));
    rest(!warnings.empty() ? volume_retry : names.empty() ? 1h : volume_check_interval);
}

// A watch may lag, so the API is asked once more.
void VolumeKeeper::erase(const std::string& name, const Json& volume) {
    if (std::exchange(is_erasing_, true)) return;
    const auto outcome = std::make_shared<Result<>>();
    const auto end = [this, name, volume, outcome] {
        is_erasing_ = false;
        failures_.erase(name);
        if (*outcome) {
            log::info("erased the volume {}", name);
            erased_.push_back(string_at(volume, "/uid"));
        } else {
            failures_[name] = {outcome->error().message, clock().now() + volume_retry};
        }
        wake();
    };
    helper_.api.send(kube::get(collection_.path + "/" + name), [=, this](const Result<Json>& present) {
        *outcome = present ? fail("it has changed") : Failure(present.error());
        if (!present || summarize_own_volume(*present) != volume) return end();
        const Result<> begun =
            worker_.run([=, this] { *outcome = folders_.erase(name, string_at(volume, "/folder")); }, end);
        if (begun) return;
        *outcome = begun;
        end();
    });
}

}  // namespace blackstart::packaged
