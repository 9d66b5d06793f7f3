#include "units/clients/containerd/interrupted.hpp"

#include <unistd.h>

namespace blackstart::containerd {
namespace {

constexpr const char* status_file = "status";
constexpr const char* kept_status_file = "status.interrupted";

Path containers_folder(const Path& root) {
    return root / "io.containerd.grpc.v1.cri/containers";
}

}  // namespace

// containerd replaces the file by renaming, so a link keeps the old one. A link also needs no room on the disk.
Result<> mark_interrupted(const Path& root, const std::string& container) {
    const Path folder = containers_folder(root) / container;
    if (::link((folder / status_file).c_str(), (folder / kept_status_file).c_str()) == 0 || errno == EEXIST) return {};
    return fail_errno("keep {}", folder / status_file);
}

Result<> forget_interrupted_exits(const Path& root) {
    for (const Path& folder : TRY(list_folder(containers_folder(root)))) {
        const Path kept = folder / kept_status_file;
        if (!path_exists(kept)) continue;
        TRY(move_path(kept, folder / status_file));
        ::unlink(kept.c_str());  // a rename does nothing where both names are of one file
    }
    return {};
}

}  // namespace blackstart::containerd
