#pragma once

#include "units/helpers/health/pod_troubles.hpp"

namespace blackstart::tools {

// Returns a row for each pod that the runtime has, and for each that cannot get so far.
Json pod_rows(const cri::Pods& running, const health::ListedTroubles& troubles);

std::string pod_table(const Json& rows);

}  // namespace blackstart::tools
