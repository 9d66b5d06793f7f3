#pragma once

#include <vector>

#include "units/clients/containerd/container_stop.hpp"

namespace blackstart::containerd {

// The running containers of the containerd that has, or had, this socket; each is marked as interrupted. One whose
// record cannot be read is still found, with the default rules.
std::vector<Container> containers_to_stop(const Path& containerd_socket);

}  // namespace blackstart::containerd
