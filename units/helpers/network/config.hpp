#pragma once

#include <string>

#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"
#include "units/facts/paths.hpp"

namespace blackstart::network {

enum class Backend { vxlan, host_gw, none };
NLOHMANN_JSON_SERIALIZE_ENUM(Backend,
                             {{Backend::vxlan, "vxlan"}, {Backend::host_gw, "host-gw"}, {Backend::none, "none"}})

struct Config {
    std::string data_dir{}, run_dir{};
    std::string node_name{};
    Backend backend = Backend::vxlan;
    Strings cluster_cidrs{};  // nodes tunnel to each other in the family of the first
    Strings service_cidrs{}, trusted_cidrs{};
    Strings dns_addresses{};  // to put on lo
    Strings own_addresses{};
    std::string interface {};  // its MTU counts; by default, the one that holds this node's address
    bool ipv6_masquerade = false, use_external_addresses = false;
    std::string cni_plugins{};
    std::string executable{}, kubelet_root{};  // for our IPAM plugin
    std::string containerd_socket{};           // empty where the runtime is not ours
    std::string containerd_folder{};           // where to look for ctr before PATH
    bool kubelet_registers = true;
    uint16_t api_port = 0;  // where this host has an apiserver

    bool enforces_policy = false, has_traefik = false, balances = false;
    std::vector<uint16_t> own_ports{};  // No load balancer takes these, even while their unit is down.
    std::string storage_path{};         // empty where we make no volumes
    Strings runtimes{};
    Strings kubelet_logs{};
    std::string runtime_socket{};  // ours or the user's

    Paths paths() const { return {data_dir, run_dir}; }
};
JSON_FIELDS(Config, data_dir, run_dir, node_name, backend, cluster_cidrs, service_cidrs, trusted_cidrs, dns_addresses,
            own_addresses, interface, ipv6_masquerade, use_external_addresses, cni_plugins, executable, kubelet_root,
            containerd_socket, containerd_folder, kubelet_registers, api_port, enforces_policy, has_traefik, balances,
            own_ports, storage_path, runtimes, kubelet_logs, runtime_socket)

inline Path cni_plugin_folder(const Paths& paths) {
    return paths.run / "cni-bin";
}

inline Path cni_config_folder(const Paths& paths) {
    return paths.agent() / "cni/net.d";
}

// This file exists once the helper has tried, in this boot, to keep strangers from the pods.
inline Path guard_marker(const Paths& paths) {
    return paths.run / "network-guard";
}

// This file exists once the cluster's DNS addresses are on lo.
inline Path dns_marker(const Paths& paths) {
    return paths.run / "dns-addresses";
}

}  // namespace blackstart::network
