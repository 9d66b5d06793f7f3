#include "units/helpers/images/containerd_store.hpp"

#include "supervisor/base/time.hpp"
#include "supervisor/control/call.hpp"
#include "units/clients/containerd/instance.hpp"

namespace blackstart::images {
namespace {

// Reads the names from lines such as "unpacking docker.io/library/a:1 (sha256:...)...done".
Strings unpacked_images(const std::string& printed) {
    Strings names;
    for (const auto& line : split(printed, '\n')) {
        const Strings words = split(line, ' ');
        if (words.size() > 1 && words[0] == "unpacking") names.push_back(words[1]);
    }
    return names;
}

}  // namespace

std::string ContainerdStore::change_mark() {
    const std::string stamp = file_stamp(containerd::Instance{config_.containerd_root}.database());
    return stamp.empty() ? std::to_string(monotonic_now().time_since_epoch().count()) : stamp;
}

Result<std::set<std::string>> ContainerdStore::list() {
    const Strings names = split(TRY(ctr_.run({"--timeout=30s", "images", "list", "--quiet"})), '\n');
    return std::set(names.begin(), names.end());
}

Result<Strings> ContainerdStore::import(const TarSource& source) {
    Strings arguments{"--timeout=2h", "images", "import", "--snapshotter", config_.snapshotter};
    // From containerd 2 on, only this flag keeps the output that names the images. 1.6 lacks it.
    if (TRY(ctr_.run({"images", "import", "--help"})).find("--local") != std::string::npos)
        arguments.emplace_back("--local");
    arguments.emplace_back("-");
    Strings names = unpacked_images(TRY(ctr_.run(arguments, source)));
    if (names.empty()) return fail("it holds no named image for this architecture; save the image by its tag");
    TRY(sync_file_system(config_.containerd_root));  // containerd does not sync what it unpacks
    return names;
}

Result<> ContainerdStore::pin(const std::string& image, bool pinned) {
    TRY(ctr_.run({"--timeout=30s", "images", "label", "--", image,
                  fmt::format("io.cri-containerd.pinned={}", pinned ? "pinned" : "")}));
    return {};
}

Result<> ContainerdStore::remove(Part part, const std::string& name) {
    Strings arguments{"--timeout=5m"};
    if (part == Part::image) arguments.insert(arguments.end(), {"images", "rm", "--sync"});
    if (part == Part::blob) arguments.insert(arguments.end(), {"content", "rm"});
    if (part == Part::snapshot) {
        arguments.insert(arguments.end(), {"snapshots", "--snapshotter", config_.snapshotter, "rm"});
    }
    arguments.insert(arguments.end(), {"--", name});
    const auto removed = ctr_.run(arguments);
    if (!removed && removed.error().code != ENOENT) return Failure(removed.error());
    return {};
}

Result<> ContainerdStore::restart() {
    const auto status = TRY(control::call(config_.run_dir, {.verb = "status"}));
    for (const UnitStatus& unit : status.units) {
        if (unit.name == "containerd" && unit.state == State::stopped) return fail("that is done when it next starts");
    }
    const auto reply = TRY(control::call(config_.run_dir, {.verb = "restart", .units = {"containerd"}}));
    if (!reply.error.empty()) return fail("{}", reply.error);
    return {};
}

}  // namespace blackstart::images
