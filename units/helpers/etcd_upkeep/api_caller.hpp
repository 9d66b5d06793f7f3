#pragma once

#include "supervisor/base/json.hpp"
#include "supervisor/io/http_client.hpp"
#include "units/facts/paths.hpp"
#include "units/facts/registry.hpp"

namespace blackstart::upkeep {

// One blocking call to that server's own apiserver, as admin. The proxy would choose a server for us.
Result<Json> call_apiserver(const Paths& paths, const NodeRecord& server, const io::HttpRequest& request);

}  // namespace blackstart::upkeep
