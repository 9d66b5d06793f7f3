#pragma once

#include <cstdint>

#include "supervisor/base/files.hpp"

namespace blackstart::upkeep {

// Returns a text such as "3.2 MiB".
std::string format_size(int64_t bytes);

// Fails with ENOSPC unless `folder` can take that many bytes. On etcd's own disk some must be left over, as etcd
// exits when it cannot write its log.
Result<> check_room(const Path& folder, int64_t bytes, const Path& etcd_data);

}  // namespace blackstart::upkeep
