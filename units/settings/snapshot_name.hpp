#pragma once

#include <string>
#include <string_view>

#include "supervisor/base/result.hpp"

namespace blackstart {

// Checks the words that begin a snapshot's file name, and returns them as they are.
Result<std::string> to_snapshot_name(std::string_view text);

}  // namespace blackstart
