#pragma once

#include <string>

#include "supervisor/base/files.hpp"

// A container that ends cleanly on its stop signal has not finished its work, but the kubelet would take its exit
// status to say so. So containerd is made to forget an exit that the host's shutdown caused. It then reports the
// container as it does after a power cut.
namespace blackstart::containerd {

// Keeps containerd's record that this container runs. `root` is containerd's.
Result<> mark_interrupted(const Path& root, const std::string& container);

// Puts those records back. containerd must not be running.
Result<> forget_interrupted_exits(const Path& root);

}  // namespace blackstart::containerd
