#include "units/components/balancer.hpp"
#include "units/components/components.hpp"
#include "units/components/flags.hpp"

namespace blackstart {
namespace {

// Only voters are listed: a learner serves no client, and a founding may yet be thrown away.
proxy::BackendList etcd_voters(const Node& node) {
    proxy::BackendList backends;
    if (node.settings.runs_etcd() && node.facts.etcd && node.facts.etcd->serves_clients(node.facts.roster)) {
        backends.push_back({{"127.0.0.1", etcd_client_port}, proxy::rank::local});
    }
    if (!node.facts.roster) return backends;
    for (const auto& server : node.facts.roster->servers) {
        if (!server.etcd_voter || server.name == node.certified_name()) continue;
        for (const auto& address : server.addresses) {
            backends.push_back({{address, etcd_client_port}, proxy::rank::internal});
        }
    }
    return backends;
}

}  // namespace

Unit etcd_proxy_unit(const Node& node) {
    return balancer_unit(node, {.name = "etcd-proxy",
                                .noun = "etcd",
                                .listener = {"127.0.0.1", etcd_proxy_port},
                                .backends = etcd_voters(node),
                                // A member that is over its quota still serves reads.
                                .check_path = "/health?exclude=NOSPACE",
                                .check_tolerance = slow_etcd_tolerance,
                                .authority = node.paths.authority(Authority::etcd).certificate,
                                .server_name = "localhost",
                                .identity = Identity::etcd_client});
}

}  // namespace blackstart
