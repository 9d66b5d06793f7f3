#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "supervisor/base/json.hpp"

namespace blackstart {

struct MetricsConfig {
    std::string address{};
    uint16_t port = 0;
    std::string data_dir{}, run_dir{};
    std::map<std::string, std::string> proxies{};  // each unit's status socket
    int64_t certificate_seconds = 0;
    std::string snapshot_folder{};  // empty on a node with no etcd
    std::string node_name{};
    bool snapshots_scheduled = false;
};
JSON_FIELDS(MetricsConfig, address, port, data_dir, run_dir, proxies, certificate_seconds, snapshot_folder, node_name,
            snapshots_scheduled)

}  // namespace blackstart
