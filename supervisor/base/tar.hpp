#pragma once

#include <string>
#include <string_view>

#include "supervisor/base/time.hpp"

// An archive is its entries, and then its end.
namespace blackstart {

constexpr size_t longest_tar_name = 100;  // a longer one is cut

// A regular file in ustar form, owned by root.
std::string tar_entry(std::string_view name, std::string_view content, unsigned mode, WallTime modified = {});
std::string tar_end();

}  // namespace blackstart
