#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/helpers/network/config.hpp"

namespace blackstart {
namespace {

constexpr uint16_t kube_proxy_health_port = 10256;

std::optional<Probe> kube_proxy_probe(const Flags& flags) {
    // With a config file, kube-proxy ignores the flag, and we cannot know where it listens.
    const auto listener = Endpoint::parse(flags.value("healthz-bind-address"), kube_proxy_health_port);
    if (!listener || !flags.value("config").empty()) return std::nullopt;
    // /healthz also fails while the Node is being drained for deletion.
    return health_probe({.endpoint = reachable_locally(*listener), .target = "/livez"});
}

}  // namespace

Unit kube_proxy_unit(const Node& node) {
    const GeneratedFile kubeconfig = node.node_kubeconfig(Identity::kube_proxy);
    Flags flags(node.settings.kube_proxy_args,
                {{"kubeconfig", kubeconfig.path},
                 {"hostname-override", node.certified_name()},
                 {"cluster-cidr", comma_list(node.cluster.cluster_cidrs)},
                 {"proxy-mode", "iptables"},
                 {"healthz-bind-address", Endpoint{"127.0.0.1", kube_proxy_health_port}.text()},
                 // The table's size stays the host's choice: in a container, trying to set it is fatal.
                 {"conntrack-max-per-core", "0"}});
    if (!node.facts.own.addresses.empty()) flags.add("bind-address", node.facts.own.addresses.front());
    std::vector<Need> needs = node.needs_credentials({Identity::kube_proxy});
    if (flags.value("proxy-mode") != "nftables" && node.host.missing_programs.contains("iptables")) {
        needs.push_back(missing_fact("the program iptables", "", "install the package iptables"));
    }
    // An apiserver serves Services over a second before it calls itself ready.
    const bool is_api_coming = node.facts.api_answered && !node.facts.api_served;
    if (!is_api_coming && (!node.facts.alone || !node.settings.may_run_alone())) needs.push_back(ready("proxy"));
    for (Need& need : node.needs_node_kubeconfig()) needs.push_back(std::move(need));
    if (node.cluster.flannel_backend != PodNetworkBackend::none) {
        needs.push_back(file(network::guard_marker(node.paths), "network"));
    }
    return {.name = "kube-proxy",
            .command = flags.command({}, "kube-proxy"),
            .inherit_environment = false,
            .files = {kubeconfig},
            .revision = node.revision_of({Identity::kube_proxy}),
            .needs = needs,
            .probe = kube_proxy_probe(flags),
            .stop_timeout = 3s,
            .install_advice = kubernetes_advice("kube-proxy")};
}

}  // namespace blackstart
