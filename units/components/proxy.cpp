#include <algorithm>

#include "supervisor/base/text.hpp"
#include "units/components/balancer.hpp"
#include "units/components/components.hpp"

namespace blackstart {
namespace {

// What `server` names that is no server of the roster: a balancer, which may be the only way in.
Strings other_ways_in(const Node& node, const Roster& roster) {
    Strings addresses;
    for (const auto& server : node.settings.servers) {
        if (const auto address = IpAddress::parse(server.host)) addresses.push_back(address->text());
        const auto known = node.facts.names.addresses.find(server.host);
        if (known == node.facts.names.addresses.end()) continue;
        addresses.insert(addresses.end(), known->second.begin(), known->second.end());
    }
    for (const auto& server : roster.servers) {
        const Strings own = server.all_addresses();
        std::erase_if(addresses, [&](const std::string& address) { return contains(own, address); });
    }
    return addresses;
}

proxy::BackendList apiservers(const Node& node) {
    proxy::BackendList backends;
    if (node.settings.runs_apiserver()) backends.push_back({node.local_apiserver(), proxy::rank::local});
    if (!node.facts.roster) return backends;
    const Strings balancers = other_ways_in(node, *node.facts.roster);
    for (const auto& server : node.facts.roster->servers) {
        if (!server.apiserver || server.unaware_of_reset) continue;
        for (const auto& address : balancers) backends.push_back({{address, server.api_port}, proxy::rank::fallback});
        if (server.name == node.certified_name()) continue;
        for (const auto& address : server.all_addresses()) {
            const int rank = contains(server.addresses, address) ? proxy::rank::internal : proxy::rank::external;
            backends.push_back({{address, server.api_port}, rank});
        }
    }
    return backends;
}

}  // namespace

Unit proxy_unit(const Node& node) {
    // The checks show a certificate, as a server's anonymous-auth=false is not known here.
    Unit unit = balancer_unit(node, {.name = "proxy",
                                     .noun = "apiserver",
                                     .listener = node.api_proxy(),
                                     .backends = apiservers(node),
                                     .check_path = "/readyz?exclude=etcd",  // etcd-readiness makes the same read
                                     .authority = node.paths.trusted_servers(),
                                     .server_name = "kubernetes",
                                     .identity = Identity::network});
    // Every apiserver refuses a removed node's checks, with a bare error.
    if (node.facts.enrolment && node.facts.enrolment->removed) unit.explained_by = {"membership"};
    if (node.settings.disable_agent) return unit;
    unit.command.insert(unit.command.end(), {"--served-marker", node.paths.api_served_marker()});
    if (node.settings.runs_apiserver())
        unit.command.insert(unit.command.end(), {"--answered-marker", node.paths.api_answered_marker()});
    if (!node.settings.may_run_alone()) return unit;
    unit.command.insert(unit.command.end(),
                        {"--stand-in", node.paths.stand_in_socket(), "--stand-in-port", std::to_string(stand_in_port)});
    return unit;
}

}  // namespace blackstart
