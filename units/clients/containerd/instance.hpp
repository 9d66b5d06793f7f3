#pragma once

#include <string>

#include "supervisor/base/files.hpp"

namespace blackstart::containerd {

// One containerd.
struct Instance {
    Path root{}, socket{};
    std::string snapshotter{};
    Path run_dir{};  // the supervisor's

    Path database() const { return root / "io.containerd.metadata.v1.bolt/meta.db"; }
    Path snapshotter_folder() const { return root / ("io.containerd.snapshotter.v1." + snapshotter); }
};

// What one start of a unit leaves for the next.
inline Path memo_path(const Path& run_dir, std::string_view name) {
    return run_dir / "repair" / name;
}

}  // namespace blackstart::containerd
