#pragma once

#include "units/settings/settings.hpp"

namespace blackstart {

// Where metrics-address says to listen, with an IP address as the host. A failure says why the value is ignored:
// earlier releases took any text, so none may keep a node from booting.
Result<Endpoint> metrics_listener(const Settings& settings);

}  // namespace blackstart
