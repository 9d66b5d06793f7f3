#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "supervisor/base/time.hpp"

namespace blackstart::simulation {

using Tally = std::map<std::string, size_t>;

struct Ending {
    std::string violation{};  // empty where every invariant held
    std::string trace{};
    Tally tally{};  // of nodes, faults and seconds
};

// Builds a site, boots it in a storm of faults and lets it settle; for some seeds, a second storm follows.
// Tracing changes nothing else.
Ending play(uint32_t seed, bool traced);

}  // namespace blackstart::simulation
