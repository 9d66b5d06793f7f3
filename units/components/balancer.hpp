#pragma once

#include "proxy/backend_list.hpp"
#include "units/components/node.hpp"

namespace blackstart {

// One instance of `blackstart proxy`.
struct Balancer {
    std::string name{}, noun{};
    Endpoint listener{};
    proxy::BackendList backends{};
    std::string check_path{};
    Duration check_tolerance{};
    Path authority{};
    std::string server_name{};  // every backend's certificate holds it
    Identity identity = Identity::network;
};

// Where that instance lists its backends' health.
Path status_socket(const Node& node, const std::string& unit);

// Its backends are a live file, so the roster can change under it.
Unit balancer_unit(const Node& node, const Balancer& balancer);

}  // namespace blackstart
