#include "units/helpers/network/helper.hpp"

#include "units/helpers/health/node_watch.hpp"
#include "units/helpers/network/cluster_dns.hpp"
#include "units/helpers/network/firewall.hpp"
#include "units/helpers/network/host_input.hpp"
#include "units/helpers/network/host_ports.hpp"
#include "units/helpers/network/host_watch.hpp"
#include "units/helpers/network/peer_probes.hpp"
#include "units/helpers/network/policy_keeper.hpp"
#include "units/helpers/network/registration.hpp"
#include "units/helpers/packaged/balancer/port_finder.hpp"
#include "units/helpers/packaged/volumes/volume_keeper.hpp"

namespace blackstart {

Result<> run_network(kit::Helper& helper) {
    using namespace network;
    const auto config = TRY(helper.config<Config>());
    if (parse_each<Cidr>(config.cluster_cidrs).empty()) return fail("the config has no cluster CIDR");
    Netlink netlink = TRY(Netlink::open());
    Fd changes = TRY(subscribe_to_changes());

    // This is here because no other helper of an agent may read Nodes.
    std::optional<Registration> registration;
    const auto as_kubelet = [&] {
        return kube::local_api(helper.paths, Identity::kubelet_client, helper.common.proxy_port);
    };
    if (config.kubelet_registers) registration.emplace(helper, Registration::Options{.as_kubelet = as_kubelet});
    PodNetwork pod_network(helper, config, std::move(netlink), std::move(changes));
    HostInput input(helper, config);
    HostWatch host(helper, config, TRY(Netlink::open()));
    std::optional<Firewall> firewall;
    std::optional<HostPorts> host_ports;
    if (config.backend != Backend::none) {
        firewall.emplace(helper, config);
        host_ports.emplace(helper, config);
    }
    std::optional<PeerProbes> probes;
    if (config.backend == Backend::vxlan) probes.emplace(helper, config, pod_network.topology());
    std::optional<PolicyKeeper> policies;
    if (config.enforces_policy) {
        policies.emplace(helper, config, pod_network);
    } else if (const Result<> stopped = stop_enforcing_policy(helper.paths); !stopped) {
        helper.more_findings = [error = stopped.error()] { return Findings{{"network-policy", error.message}}; };
    }
    std::optional<NodeNames> names;
    std::optional<CustomDnsKeeper> custom_dns;
    if (!config.dns_addresses.empty()) {
        names.emplace(helper);
        custom_dns.emplace(helper);
    }

    kit::ApiAccess kubelet_api(helper.loop, helper.clock, as_kubelet);
    packaged::Reporter reporter(helper, kubelet_api,
                                {.storage_path = config.storage_path, .runtimes = config.runtimes});
    std::optional<packaged::PortFinder> ports;
    if (config.balances) ports.emplace(helper, kubelet_api, reporter, config.own_ports);
    std::optional<packaged::VolumeKeeper> volumes;
    if (!config.storage_path.empty()) volumes.emplace(helper, reporter);
    health::NodeWatch troubles(helper, reporter, {config.kubelet_logs, config.kubelet_root, config.runtime_socket});
    return helper.run();
}

}  // namespace blackstart
