#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/components/runtime.hpp"
#include "units/components/unit_table.hpp"
#include "units/helpers/network/config.hpp"

namespace blackstart {
namespace {

network::Backend helper_backend(PodNetworkBackend backend) {
    if (backend == PodNetworkBackend::none) return network::Backend::none;
    return backend == PodNetworkBackend::host_gw ? network::Backend::host_gw : network::Backend::vxlan;
}

// These are the TCP ports at which other machines must reach this one.
std::vector<uint16_t> own_ports(const Settings& settings) {
    std::vector<uint16_t> ports = find_unit_row("kubelet")->ports(settings);
    if (!settings.is_server()) return ports;
    ports.insert(ports.end(), {settings.https_listen_port, settings.supervisor_port, etcd_client_port, etcd_peer_port,
                               traefik_web_port, traefik_websecure_port});
    return ports;
}

}  // namespace

bool enforces_policy(const ClusterSettings& cluster) {
    return cluster.flannel_backend != PodNetworkBackend::none && !cluster.disable_network_policy;
}

Unit network_unit(const Node& node) {
    network::Config config{.data_dir = node.paths.data,
                           .run_dir = node.paths.run,
                           .node_name = node.certified_name(),
                           .backend = helper_backend(node.cluster.flannel_backend),
                           .own_addresses = node.facts.own.addresses,
                           .interface = node.settings.flannel_iface,
                           .ipv6_masquerade = node.cluster.flannel_ipv6_masq,
                           .use_external_addresses = node.cluster.flannel_external_ip,
                           .cni_plugins = node.host.cni_plugins,
                           .executable = node.host.executable,
                           .kubelet_root = kubelet_root(node.settings)};
    for (const Cidr& cidr : node.cluster.cluster_cidrs) config.cluster_cidrs.push_back(cidr.text());
    for (const Cidr& cidr : node.cluster.service_cidrs) config.service_cidrs.push_back(cidr.text());
    for (const Cidr& cidr : node.cluster.trusted_cidrs) config.trusted_cidrs.push_back(cidr.text());
    for (const IpAddress& address : node.cluster.cluster_dns) {
        if (!node.cluster.disable_coredns) config.dns_addresses.push_back(address.text());
    }
    for (const IpAddress& address : node.settings.node_external_ips) {
        if (config.use_external_addresses) config.own_addresses.push_back(address.text());
    }
    if (node.settings.runs_apiserver()) config.api_port = node.settings.https_listen_port;
    config.kubelet_registers = given_flag(node.settings.kubelet_args, "register-node") != "false";
    if (node.runs_containerd()) {
        config.containerd_socket = containerd_socket(node);
        config.containerd_folder = node.host.containerd_folder;
    }
    const ClusterSettings& cluster = node.cluster;
    config.enforces_policy = enforces_policy(cluster);
    config.has_traefik = !cluster.disable_traefik;
    config.balances = !cluster.disable_servicelb;
    config.own_ports = own_ports(node.settings);
    const std::string& chosen = cluster.local_storage_path;
    if (!cluster.disable_local_storage)
        config.storage_path = chosen.empty() ? node.paths.data / "storage" : Path(chosen);
    for (const auto& runtime : node.host.runtimes) {
        if (node.runs_containerd()) config.runtimes.push_back(runtime.first);
    }

    config.kubelet_logs = {node.settings.log_dir / "kubelet.log", node.paths.run / spare_log_folder / "kubelet.log"};
    config.runtime_socket = runtime_socket(node);
    Unit unit = node.helper("network", config);
    if (node.host.cni_plugins.empty() && config.backend != network::Backend::none) {
        unit.needs.push_back(missing_fact("the reference CNI plugins", "", components_advice));
    }
    unit.explained_by = {"proxy", "kubelet", "controller-manager"};  // a pod CIDR takes all three
    return unit;
}

}  // namespace blackstart
