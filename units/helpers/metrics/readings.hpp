#pragma once

#include <map>
#include <optional>
#include <vector>

#include "proxy/backend_status.hpp"
#include "supervisor/control/protocol.hpp"
#include "supervisor/io/loop.hpp"
#include "units/facts/alone.hpp"
#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"
#include "units/helpers/membership/credentials/inventory.hpp"
#include "units/helpers/metrics/config.hpp"

namespace blackstart::metrics {

// What one scrape finds. Each source fails by itself.
struct Readings {
    WallTime now{};
    Result<control::Reply> supervisor{};
    std::map<std::string, Result<std::vector<proxy::BackendStatus>>> proxies{};
    std::vector<membership::ListedCertificate> certificates{};
    std::optional<Result<std::vector<upkeep::Snapshot>>> snapshots{};  // this node's own, oldest first
    bool snapshots_scheduled = false;
    std::optional<AloneStatus> alone{};
};

// Blocks for a second at most on each process that does not answer. Writes nothing.
Readings take_readings(io::Loop& loop, const MetricsConfig& config);

}  // namespace blackstart::metrics
