#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/components/membership_config.hpp"
#include "units/facts/tools.hpp"

namespace blackstart {
namespace {

template <class Item>
Strings texts_of(const std::vector<Item>& items) {
    Strings texts;
    for (const Item& item : items) texts.push_back(item.text());
    return texts;
}

NodeRecord record_of(const Node& node) {
    const Settings& settings = node.settings;
    NodeRecord record{.name = node.name,
                      .addresses = texts_of(settings.node_ips),
                      .external_addresses = texts_of(settings.node_external_ips),
                      .publish_addresses = leaves_addresses_to_addons(settings)};
    if (!settings.is_server()) return record;
    record.server = true;
    record.etcd = settings.runs_etcd();
    record.apiserver = settings.runs_apiserver();
    if (settings.advertise_address) record.advertise_address = settings.advertise_address->text();
    record.has_own_encryption = record.apiserver && given_flag(settings.apiserver_args, "encryption-provider-config");
    if (settings.disable_controller_manager) record.idle_leases.emplace_back("kube-controller-manager");
    if (settings.disable_scheduler) record.idle_leases.emplace_back("kube-scheduler");
    record.api_port = settings.https_listen_port;
    record.join_port = settings.supervisor_port;
    record.settings = settings.shared;
    return record;
}

Endpoint own_kubelet(const Node& node) {
    const auto bound = node.only_address();
    return Flags(node.settings.kubelet_args,
                 {{"address", bound ? bound->text() : ""}, {"port", std::to_string(node.facts.kubelet.port)}})
        .listener("address", "port");
}

}  // namespace

MembershipConfig membership_config(const Node& node) {
    const Settings& settings = node.settings;
    const Endpoint api = settings.runs_apiserver() ? node.local_apiserver() : node.api_proxy();
    const std::vector<Path> kubeconfigs = admin_kubeconfigs(settings, node.host.k3s);
    MembershipConfig config{.data_dir = settings.data_dir,
                            .run_dir = settings.run_dir,
                            .self = record_of(node),
                            .with_node_id = settings.with_node_id,
                            .interface_name = settings.flannel_iface,
                            .bind_address = node.only_address() ? node.only_address()->text() : "",
                            .tls_sans = settings.tls_sans,
                            .certificate_seconds = settings.certificate_lifetime / 1s,
                            .servers = texts_of(settings.servers),
                            .discovers = settings.discover_servers,
                            .cluster_init = settings.cluster_init,
                            .founding_doubt = settings.founding_doubt,
                            .token = settings.token,
                            .token_file = settings.token_file,
                            .agent_token = settings.agent_token,
                            .agent_token_file = settings.agent_token_file,
                            .kubelet = settings.disable_agent ? "" : own_kubelet(node).text(),
                            .serves_egress = uses_our_egress(settings),
                            .kubeconfig_paths = {kubeconfigs.begin(), kubeconfigs.end()},
                            .kubeconfig_group = settings.write_kubeconfig_group,
                            .kubeconfig_name = settings.write_kubeconfig_name,
                            .kubeconfig_server = "https://" + api.text(),
                            .kubeconfig_mode = settings.write_kubeconfig_mode};
    if (!config.bind_address.empty()) config.tls_sans.push_back(config.bind_address);
    return config;
}

Path tools_kubeconfig(const Node& node) {
    return node.settings.is_server() ? admin_kubeconfigs(node.settings, node.host.k3s).front()
                                     : node.node_kubeconfig(Identity::kubelet_client).path;
}

Unit membership_unit(const Node& node) {
    Unit unit = node.helper("membership", membership_config(node));
    // The file comes with this unit, as it is the one that runs on every node.
    const ToolsConfig tools{tools_kubeconfig(node), node.settings.disable_agent ? "" : runtime_socket(node),
                            node.host.containerd_folder, node.host.search_path};
    unit.files.push_back(
        {.path = node.paths.generated(ToolsConfig::file_name), .content = to_text(tools, 2), .live = true});
    return unit;
}

}  // namespace blackstart
