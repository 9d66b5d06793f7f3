#include <algorithm>

#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/helpers/addons/config.hpp"

namespace blackstart {
namespace {

// A Service holds one address of each service CIDR at most. No Service could be given one outside them.
Strings dns_addresses_to_reserve(const ClusterSettings& cluster) {
    Strings reserved;
    for (const Cidr& cidr : cluster.service_cidrs) {
        const auto inside = [&](const IpAddress& address) { return cidr.contains(address); };
        const auto found = std::find_if(cluster.cluster_dns.begin(), cluster.cluster_dns.end(), inside);
        if (found != cluster.cluster_dns.end() && !cluster.disable_coredns) reserved.push_back(found->text());
    }
    return reserved;
}

// There is no advice where someone has chosen: with secrets-encryption: false, or with a config of their own.
std::string encryption_advice(const Node& node) {
    if (!node.facts.roster || node.cluster.secrets_encryption) return "";
    const auto has_chosen = [](const NodeRecord& server) { return server.settings.contains("secrets-encryption"); };
    const std::vector<NodeRecord>& servers = node.facts.roster->servers;
    if (std::any_of(servers.begin(), servers.end(), has_chosen) ||
        given_flag(node.settings.apiserver_args, "encryption-provider-config")) {
        return "";
    }
    return "Secrets lie in the clear in etcd and its snapshots; once all servers run this release, run "
           "`blackstart secrets-encrypt enable`";
}

}  // namespace

Unit addons_unit(const Node& node) {
    const ClusterSettings& cluster = node.cluster;
    const GeneratedFile kubeconfig = node.kubeconfig(Identity::addons);
    const std::string with_kubeconfig = "--kubeconfig=" + kubeconfig.path.string();
    const auto only_address = node.only_address();
    Findings notes;
    for (const std::string& advice : k3s_warnings(node.settings, node.host.k3s))
        notes.push_back(note("k3s-files", advice));
    if (const std::string advice = encryption_advice(node); !advice.empty())
        notes.push_back(note("secrets-unencrypted", advice));
    const addons::Config config{
        .kubectl = {"kubectl", with_kubeconfig, "--cache-dir=" + (node.paths.run / "kubectl-cache").string()},
        .dns_addresses = dns_addresses_to_reserve(cluster),
        .disable = skipped_manifests(node.settings),
        .notes = notes,
        .enforces_policy = enforces_policy(cluster),
        .balances = !cluster.disable_servicelb,
        .provisions = !cluster.disable_local_storage,
        .makes_runtime_classes = !cluster.disable_runtimes,
        .helm = cluster.disable_helm_controller ? Strings{} : Strings{"helm", with_kubeconfig},
        .serves_metrics = !cluster.disable_metrics_server,
        .metrics_address = cluster.service_cidrs.front().network.text(),  // No Service is ever given that one.
        .has_traefik = !cluster.disable_traefik,
        .runs_traefik = !node.settings.disable_agent,
        .traefik_addresses = only_address ? Strings{only_address->text()} : node.facts.own.addresses,
        .apiserver = node.local_apiserver().text()};

    Unit unit = node.helper("addons", config);
    unit.files.push_back(kubeconfig);
    // These are for helm, which would else use what root has set up for itself.
    unit.environment = node.proxy_variables();
    for (const char* name :
         {"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG", "KUBECACHEDIR"}) {
        unit.environment[name] = node.paths.run / "helm";
    }
    return unit;
}

}  // namespace blackstart
