#pragma once

#include "units/helpers/packaged/core/nodes.hpp"

namespace blackstart::packaged {

struct ServiceSummary {
    Strings ports{}, node_ports{};  // each like TCP/80
    Strings external_addresses{};
    bool lacks_address = false;  // It is a load balancer, of any class.

    // These are kept only for a load balancer with no class.
    std::string version{}, created{};
    bool is_balanced = false, is_local = false;
    Strings families{};
    std::string pool{};
    Strings nodes{}, addresses{};  // as its status has them
    std::string served_by{};       // another provider
    std::vector<Json> other_conditions{};
};
JSON_FIELDS(ServiceSummary, version, created, ports, node_ports, external_addresses, lacks_address, is_balanced,
            is_local, families, pool, nodes, addresses, served_by, other_conditions)

// Our condition has this as its reason, which tells whether another has since written the addresses.
inline std::string reason_for(const Strings& addresses) {
    return "Addresses_" + change_mark(join(addresses, ","));
}

Json summarize_service(const Json& service);

inline const kit::Collection load_balancers{
    .path = "/api/v1/services", .summary = summarize_service, .field_selector = "spec.type=LoadBalancer"};

constexpr const char* pool_label = "svccontroller.k3s.cattle.io/lbpool";

}  // namespace blackstart::packaged
