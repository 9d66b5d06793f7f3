#include "units/helpers/packaged/balancer/services.hpp"

#include "units/facts/load_balancers.hpp"
#include "units/helpers/packaged/core/ownership.hpp"

namespace blackstart::packaged {

Json summarize_service(const Json& service) {
    ServiceSummary summary{.external_addresses = strings_at(service, "/spec/externalIPs")};
    for (const Json& port : array_at(service, "/spec/ports")) {
        const std::string protocol = string_at(port, "/protocol");
        summary.ports.push_back(fmt::format("{}/{}", protocol, integer_at(port, "/port")));
        if (const int64_t number = integer_at(port, "/nodePort"); number != 0)
            summary.node_ports.push_back(fmt::format("{}/{}", protocol, number));
    }
    summary.is_balanced = is_classless_balancer(service);
    summary.lacks_address =
        string_at(service, "/spec/type") == "LoadBalancer" && array_at(service, "/status/loadBalancer/ingress").empty();
    if (!summary.is_balanced) {
        const bool matters =
            summary.lacks_address || !summary.node_ports.empty() || !summary.external_addresses.empty();
        return matters ? Json(summary) : Json();
    }

    summary.version = string_at(service, "/metadata/resourceVersion");
    summary.created = string_at(service, "/metadata/creationTimestamp");
    summary.is_local = string_at(service, "/spec/externalTrafficPolicy") == "Local";
    summary.families = strings_at(service, "/spec/ipFamilies");
    summary.pool = string_map_at(service, "/metadata/labels")[pool_label];
    summary.nodes = balancer_nodes(service);
    for (const Json& entry : array_at(service, "/status/loadBalancer/ingress")) {
        summary.addresses.push_back(string_at(entry, "/ip"));
    }
    for (const Json& condition : array_at(service, "/status/conditions")) {
        if (string_at(condition, "/type") != balancer_condition_type) summary.other_conditions.push_back(condition);
    }
    const Strings managers = managers_of(service, "/f:status/f:loadBalancer/f:ingress");
    if (!summary.addresses.empty() &&
        string_at(balancer_condition(service), "/reason") != reason_for(summary.addresses)) {
        summary.served_by = managers.empty() ? "another provider" : managers.back();
    }
    return summary;
}

}  // namespace blackstart::packaged
