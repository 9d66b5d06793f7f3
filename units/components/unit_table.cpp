#include "units/components/unit_table.hpp"

#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/helpers/addons/helper.hpp"
#include "units/helpers/alone/helper.hpp"
#include "units/helpers/etcd_peers/helper.hpp"
#include "units/helpers/etcd_upkeep/helper.hpp"
#include "units/helpers/images/helper.hpp"
#include "units/helpers/membership/live/helper.hpp"
#include "units/helpers/metrics/helper.hpp"
#include "units/helpers/network/helper.hpp"

namespace blackstart {
namespace {

using Ports = std::vector<uint16_t>;

// It takes "10250", "127.0.0.1:10249" or a URL.
void add_last_number(Ports& ports, std::string_view text) {
    if (const auto port = parse_integer<uint16_t>(text.substr(text.rfind(':') + 1))) ports.push_back(*port);
}

Ports port_of_flag(const Strings& flags, std::string_view name, const char* usual) {
    Ports ports;
    add_last_number(ports, given_flag(flags, name).value_or(usual));
    return ports;
}

bool runs_etcd(const Node& node) {
    return node.settings.runs_etcd();
}
bool runs_apiserver(const Node& node) {
    return node.settings.runs_apiserver();
}
bool runs_containerd(const Node& node) {
    return node.runs_containerd();
}
bool runs_kubelet(const Node& node) {
    return !node.settings.disable_agent;
}

constexpr UnitRow rows[]{
    {.name = "membership",
     .plane = Plane::node,
     .run = run_membership,
     .describe = membership_unit,
     .ports = [](const Settings& settings) { return settings.is_server() ? Ports{settings.supervisor_port} : Ports{}; },
     // It must announce this node to a registry that may have forgotten it.
     .restarts_after_restore = true},
    {.name = "etcd-peers",
     .wanted = [](const Node& node) { return runs_etcd(node) && !node.other_etcd_servers().empty(); },
     .tier = Tier::etcd_relay,
     .run = run_etcd_peers,
     .describe = etcd_peers_unit,
     .ports = [](const Settings&) { return Ports{etcd_relay_port}; }},
    {.name = "etcd",
     .wanted = runs_etcd,
     .tier = Tier::etcd,
     .describe = etcd_unit,
     .arguments = {"etcd-arg", &Settings::etcd_args},
     .reads_authorities = true,
     .essential = true,
     .has_known_faults = true,
     .has_tight_heap = true},
    {.name = "etcd-upkeep", .wanted = runs_etcd, .run = run_etcd_upkeep, .describe = etcd_upkeep_unit},
    {.name = "etcd-proxy", .wanted = runs_apiserver, .describe = etcd_proxy_unit},
    {.name = "apiserver",
     .wanted = runs_apiserver,
     .describe = apiserver_unit,
     .arguments = {"kube-apiserver-arg", &Settings::apiserver_args},
     .restarts_after_restore = true,
     .reads_authorities = true,
     .essential = true,
     .has_tight_heap = true},
    {.name = "proxy",
     .plane = Plane::node,
     .describe = proxy_unit,
     .ports = [](const Settings& settings) { return settings.may_run_alone() ? Ports{stand_in_port} : Ports{}; }},
    {.name = "alone",
     .plane = Plane::node,
     .wanted = [](const Node& node) { return node.settings.may_run_alone(); },
     .identity = Identity::kubelet_client,
     .run = run_alone,
     .describe = alone_unit},
    {.name = "controller-manager",
     .wanted = [](const Node& node) { return !node.settings.disable_controller_manager; },
     .identity = Identity::controller_manager,
     .describe = controller_manager_unit,
     .arguments = {"kube-controller-manager-arg", &Settings::controller_manager_args},
     .timer_slack = 20ms,
     // It reads much of its settings only as the leader, which it may take a Lease's 15 s to become.
     .steady_after = 20s},
    {.name = "scheduler",
     .wanted = [](const Node& node) { return !node.settings.disable_scheduler; },
     .identity = Identity::scheduler,
     .describe = scheduler_unit,
     .arguments = {"kube-scheduler-arg", &Settings::scheduler_args},
     .timer_slack = 10ms},
    {.name = "addons",
     .wanted = runs_apiserver,
     .identity = Identity::addons,
     .run = run_addons,
     .describe = addons_unit},
    {.name = "containerd",
     .plane = Plane::node,
     .wanted = runs_containerd,
     .tier = Tier::pods,
     .describe = containerd_unit,
     .essential = true,
     .has_known_faults = true},
    {.name = "images",
     .plane = Plane::node,
     .wanted = runs_containerd,
     .tier = Tier::pod_starters,
     .run = run_images,
     .describe = images_unit},
    // It shields itself from the OOM killer, and so does kube-proxy.
    {.name = "kubelet",
     .plane = Plane::node,
     .wanted = runs_kubelet,
     .tier = Tier::pod_starters,
     .identity = Identity::kubelet_client,
     .describe = kubelet_unit,
     .ports = [](const Settings& settings) { return port_of_flag(settings.kubelet_args, "port", "10250"); },
     .arguments = {"kubelet-arg", &Settings::kubelet_args},
     .timer_slack = 10ms},
    {.name = "stop-pods",
     .plane = Plane::node,
     .wanted =
         [](const Node& node) {
             return runs_containerd(node) && node.facts.enrolment && node.facts.enrolment->removed;
         },
     .describe = stop_pods_unit},
    {.name = "network",
     .plane = Plane::node,
     .wanted = runs_kubelet,
     .identity = Identity::network,
     .run = run_network,
     .describe = network_unit},
    {.name = "kube-proxy",
     .plane = Plane::node,
     .wanted = [](const Node& node) { return runs_kubelet(node) && !node.cluster.disable_kube_proxy; },
     .identity = Identity::kube_proxy,
     .describe = kube_proxy_unit,
     .ports =
         [](const Settings& settings) {
             return port_of_flag(settings.kube_proxy_args, "metrics-bind-address", "10249");
         },
     .arguments = {"kube-proxy-arg", &Settings::kube_proxy_args}},
    {.name = "coredns",
     .plane = Plane::node,
     .wanted = [](const Node& node) { return runs_kubelet(node) && !node.cluster.disable_coredns; },
     .identity = Identity::coredns,
     .describe = coredns_unit,
     .ports = [](const Settings&) { return Ports{coredns_port}; },
     .has_known_faults = true},
    // A server with no kubelet has no way to the pods.
    {.name = "traefik",
     .wanted =
         [](const Node& node) {
             return node.facts.ingress && !node.cluster.disable_traefik && runs_apiserver(node) && runs_kubelet(node);
         },
     .identity = Identity::traefik,
     .describe = traefik_unit,
     .ports =
         [](const Settings&) {
             return Ports{traefik_web_port, traefik_websecure_port};
         }},
    {.name = "metrics",
     .plane = Plane::node,
     .wanted = [](const Node& node) { return !node.settings.metrics_address.empty(); },
     .run = run_metrics,
     .describe = metrics_unit,
     .runs_without_data = true},
};

}  // namespace

std::span<const UnitRow> unit_rows() {
    return rows;
}

const UnitRow* find_unit_row(std::string_view name) {
    for (const UnitRow& row : rows) {
        if (row.name == name) return &row;
    }
    return nullptr;
}

Ports ports_of(const Settings& settings, const Unit& unit) {
    const UnitRow* row = find_unit_row(unit.name);
    Ports ports = row && row->ports ? row->ports(settings) : Ports{};
    if (unit.probe) {
        if (const auto* http = std::get_if<HttpProbe>(&unit.probe->check)) ports.push_back(http->endpoint.port);
        if (const auto* tcp = std::get_if<TcpProbe>(&unit.probe->check)) ports.push_back(tcp->endpoint.port);
    }
    for (size_t index = 1; index < unit.command.size(); ++index) {
        const std::string& word = unit.command[index];
        if (unit.command[index - 1] == "--listen") add_last_number(ports, word);
        if (!word.starts_with("--listen-")) continue;
        for (const auto& url : split(word, ',')) add_last_number(ports, url);
    }
    return ports;
}

}  // namespace blackstart
