#pragma once

#include "units/components/node.hpp"

namespace blackstart {

// Adds the metrics helper, where metrics-address can be used. It reports on the proxies among `units`.
void add_metrics_unit(const Node& node, std::vector<Unit>& units);

}  // namespace blackstart
