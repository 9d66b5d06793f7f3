#pragma once

#include <string>
#include <string_view>

#include "units/clients/containerd/instance.hpp"

namespace blackstart::containerd {

// Runs before each start of containerd, and sets its root aside where that is proven torn. `last_run` is what it last
// printed.
Result<> mend_containerd_root(const Instance& instance, std::string_view last_run);

// Records damage that only a running containerd shows. Its next start takes this as proof.
Result<> condemn_containerd_root(const Instance& instance, const std::string& reason);

}  // namespace blackstart::containerd
