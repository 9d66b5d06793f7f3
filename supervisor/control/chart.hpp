#pragma once

#include <string>

#include "supervisor/engine/timeline.hpp"

// A boot as bars over time, one a unit.
namespace blackstart::control {

std::string timeline_text(const Timeline& timeline, size_t columns, bool colour);
std::string timeline_svg(const Timeline& timeline, const std::string& node);

}  // namespace blackstart::control
