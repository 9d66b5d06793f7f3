#include <algorithm>
#include <functional>

#include "units/clients/kube/node_labels.hpp"
#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/components/k3s_files.hpp"
#include "units/components/runtime.hpp"
#include "units/helpers/network/config.hpp"
#include "units/settings/argument.hpp"

namespace blackstart {
namespace {

constexpr const char* usual_kubelet_root = "/var/lib/kubelet";

std::string as_unix_url(const std::string& endpoint) {
    return endpoint.starts_with('/') ? "unix://" + endpoint : endpoint;
}

// This file holds only tuning, which the user's files are merged over. All that ties the kubelet to this node is in
// flags.
GeneratedFile kubelet_tuning(const Node& node) {
    const Json config{{"apiVersion", "kubelet.config.k8s.io/v1beta1"},
                      {"kind", "KubeletConfiguration"},
                      {"failCgroupV1", false},
                      {"serializeImagePulls", false},
                      {"volumePluginDir", node.paths.agent() / "volume-plugins"},  // /usr may be read-only
                      {"evictionHard",
                       {{"memory.available", "100Mi"},
                        {"nodefs.available", "5%"},
                        {"nodefs.inodesFree", "5%"},
                        {"imagefs.available", "5%"}}}};
    return {node.paths.generated("kubelet.json"), to_text(config, 2)};
}

// This is a live copy, which the kubelet reads for each pod: DHCP or systemd-resolved coming up late restarts nothing.
GeneratedFile resolv_conf_for_pods(const Node& node) {
    GeneratedFile file{node.paths.generated("resolv.conf"), node.host.pod_resolv_conf, 0644, true};
    if (!file.content.empty() || node.cluster.disable_coredns) return file;
    // Our CoreDNS can reach a resolver on the host's loopback, and pods can reach CoreDNS.
    for (const auto& address : node.cluster.cluster_dns) file.content += fmt::format("nameserver {}\n", address.text());
    return file;
}

// If systemd stops the containers' scopes as the host goes down, it must not come before their hooks and stop signals.
GeneratedFile containers_stop_order() {
    return {"/run/systemd/system/cri-containerd-.scope.d/50-blackstart.conf",
            "[Unit]\nBefore=blackstart.service blackstart-pods.service\n", 0644, true};
}

Flags::List kubelet_access(const Node& node) {
    const KeyPairFiles serving = node.paths.identity(Identity::kubelet_serving);
    return {{"tls-cert-file", serving.certificate},
            {"tls-private-key-file", serving.key},
            {"client-ca-file", node.paths.trusted_clients()},
            {"anonymous-auth", "false"},
            {"authentication-token-webhook", "true"},
            {"authorization-mode", "Webhook"},
            {"read-only-port", "0"},
            {"healthz-bind-address", "127.0.0.1"},
            {"healthz-port", "10248"}};
}

Strings registered_labels(const Settings& settings) {
    Strings labels = settings.node_labels;
    std::erase_if(labels, std::not_fn(kube::kubelet_may_set));
    return labels;
}

// A taint keeps pods away, so one in kubelet-arg must not take the place of those in node-taint. Labels go likewise.
Strings kubelet_overrides(const Settings& settings) {
    Strings overrides = settings.kubelet_args;
    // These two become drop-ins.
    std::erase_if(overrides, [](const std::string& text) {
        return contains(Strings{"config", "config-dir"}, Argument::parse(text).name);
    });
    // Of two items with the same identity, the one in kubelet-arg stands.
    const auto join_lists = [&](const std::string& flag, Strings items, auto identity_of) {
        for (const std::string& given : split(given_flag(overrides, flag).value_or(""), ',')) {
            std::erase_if(items, [&](const std::string& item) { return identity_of(item) == identity_of(given); });
            items.push_back(given);
        }
        if (given_flag(overrides, flag)) overrides.push_back(fmt::format("{}={}", flag, join(items, ",")));
    };
    const auto key_of = [](const std::string& item) { return item.substr(0, item.find_first_of("=:")); };
    join_lists("node-labels", registered_labels(settings), key_of);
    join_lists("register-with-taints", settings.node_taints,
               [&](const std::string& taint) { return std::pair(key_of(taint), taint.substr(taint.rfind(':') + 1)); });
    return overrides;
}

void add_chosen_kubelet_flags(const Node& node, Flags& flags) {
    const Settings& settings = node.settings;
    if (const Strings labels = registered_labels(settings); !labels.empty())
        flags.add("node-labels", join(labels, ","));
    if (!settings.node_taints.empty()) flags.add("register-with-taints", join(settings.node_taints, ","));
    if (leaves_addresses_to_addons(settings)) flags.add("cloud-provider", "external");
    if (node.facts.kubelet != KubeletPort{}) flags.add("port", std::to_string(node.facts.kubelet.port));
    if (settings.protect_kernel_defaults) flags.add("protect-kernel-defaults", "true");
    if (const auto address = node.only_address()) flags.add("address", address->text());
    if (!settings.image_service_endpoint.empty()) {
        flags.add("image-service-endpoint", as_unix_url(settings.image_service_endpoint));
    }
}

std::string runtime_url(const Node& node) {
    return as_unix_url(node.runs_containerd() ? containerd_socket(node).string()
                                              : node.settings.container_runtime_endpoint);
}

std::vector<Need> kubelet_needs(const Node& node) {
    std::vector<Need> needs = node.needs_credentials({Identity::kubelet_client, Identity::kubelet_serving});
    if (node.runs_containerd()) {
        needs.push_back(ready("containerd"));
        // Only a first boot waits here. A pod that started sooner would try a pull, and back off for minutes.
        needs.push_back(file(first_import_mark(node), "images"));
    } else if (runtime_url(node).starts_with("unix://")) {
        needs.push_back(file(runtime_socket(node), "", "start the runtime that container-runtime-endpoint names"));
    }
    // Without the plugins the helper does not run, but no pod gets an address either.
    if (node.cluster.flannel_backend != PodNetworkBackend::none && !node.host.cni_plugins.empty()) {
        needs.push_back(file(network::guard_marker(node.paths), "network"));
    }
    for (Need& need : node.needs_node_kubeconfig()) needs.push_back(std::move(need));
    return needs;
}

// Of two that set the same, the later wins.
Strings drop_in_sources(const Node& node) {
    const Strings& given = node.settings.kubelet_args;
    Strings sources;
    if (node.settings.uses_k3s_file) sources.push_back(Path(k3s_data_folder) / "agent/etc/kubelet.conf.d");
    sources.push_back(node.paths.agent() / "etc/kubelet.conf.d");
    for (const char* flag : {"config", "config-dir"}) {
        if (const auto path = given_flag(given, flag); path && !path->empty()) sources.push_back(*path);
    }
    return sources;
}

Strings preparation_command(const Node& node) {
    // Device plugins know their folder by heart, so root-dir does not move it.
    return {node.host.executable,
            "mend",
            "kubelet",
            "--run-dir",
            node.paths.run,
            "--root",
            kubelet_root(node.settings),
            "--device-plugins",
            Path(usual_kubelet_root) / "device-plugins",
            "--drop-ins",
            to_text(drop_in_sources(node))};
}

}  // namespace

bool leaves_addresses_to_addons(const Settings& settings) {
    return !settings.disable_agent && !settings.node_external_ips.empty() &&
           !given_flag(settings.kubelet_args, "cloud-provider");
}

Path runtime_socket(const Node& node) {
    return runtime_url(node).substr(std::string_view("unix://").size());
}

Path kubelet_root(const Settings& settings) {
    return given_flag(settings.kubelet_args, "root-dir").value_or(usual_kubelet_root);
}

Strings refused_node_labels(const Settings& settings) {
    Strings refused = settings.node_labels;
    std::erase_if(refused, kube::kubelet_may_set);
    return refused;
}

Strings unreached_node_settings(const Settings& before, const Settings& after, const std::string& node_name) {
    Strings remarks;
    const auto compare = [&](const char* setting, const char* verb, const Strings& old, const Strings& fresh) {
        // A taint is known by its key and its effect, and a label by its key.
        const auto identity_of = [](const std::string& item) {
            const size_t colon = item.find(':');
            return item.substr(0, item.find_first_of("=:")) + (colon == std::string::npos ? "" : item.substr(colon));
        };
        Strings words;
        for (const std::string& item : fresh) {
            if (!contains(old, item)) words.push_back(shell_word(item));
        }
        for (const std::string& item : old) {
            const auto is_kept = [&](const std::string& other) { return identity_of(other) == identity_of(item); };
            if (std::none_of(fresh.begin(), fresh.end(), is_kept)) words.push_back(shell_word(identity_of(item) + "-"));
        }
        if (words.empty()) return;
        remarks.push_back(fmt::format(
            "{} does not reach a Node that exists; on a server, run: blackstart kubectl {} node {} --overwrite {}",
            setting, verb, node_name, join(words, " ")));
    };
    compare("node-label", "label", before.node_labels, after.node_labels);
    compare("node-taint", "taint", before.node_taints, after.node_taints);
    return remarks;
}

std::string cgroup_driver_of(const Node& node) {
    return given_flag(node.settings.kubelet_args, "cgroup-driver").value_or(node.host.systemd ? "systemd" : "cgroupfs");
}

Unit kubelet_unit(const Node& node) {
    const GeneratedFile tuning = kubelet_tuning(node);
    const GeneratedFile kubeconfig = node.node_kubeconfig(Identity::kubelet_client);
    const GeneratedFile resolvers = resolv_conf_for_pods(node);
    Flags flags(kubelet_overrides(node.settings),
                {{"config", tuning.path},
                 {"config-dir", kubelet_drop_ins(node.paths.run)},
                 {"kubeconfig", kubeconfig.path},
                 {"hostname-override", node.certified_name()},
                 {"node-ip", join(node.facts.own.addresses, ",")},
                 {"container-runtime-endpoint", runtime_url(node)},
                 {"cgroup-driver", cgroup_driver_of(node)},
                 {"fail-swap-on", "false"},
                 {"pod-manifest-path", node.paths.pod_manifests()},
                 {"cluster-dns", comma_list(node.cluster.cluster_dns)},
                 {"cluster-domain", node.cluster.cluster_domain},
                 {"resolv-conf", node.settings.resolv_conf.empty() ? resolvers.path : node.settings.resolv_conf}});
    flags.add(kubelet_access(node));
    add_chosen_kubelet_flags(node, flags);
    std::vector<GeneratedFile> files{tuning, kubeconfig, resolvers};
    if (node.runs_containerd() && node.host.systemd) files.push_back(containers_stop_order());
    return {.name = "kubelet",
            .command = flags.command(node.settings.kubelet_path, "kubelet"),
            .inherit_environment = false,
            .files = files,
            .revision = node.revision_of({Identity::kubelet_client, Identity::kubelet_serving}) + " " +
                        change_mark(to_text(drop_in_sources(node))),
            // It would register a deleted Node as schedulable. The network helper registers it cordoned.
            .bootstrap_arguments = node.facts.cordoned ? Strings{"--register-node=false"} : Strings{},
            .needs = kubelet_needs(node),
            .after = {"proxy"},  // order only: it must run with no apiserver
            .probe = health_probe(
                {.endpoint = flags.listener("healthz-bind-address", "healthz-port"), .target = "/healthz"}),
            .stop_timeout = 3s,
            .before_start = preparation_command(node),
            .install_advice = kubernetes_advice("kubelet"),
            .advice_on_failure = {{"differs from state checkpoint policy",
                                   "the policy has changed: drain the node and remove that file, or change it back"}}};
}

}  // namespace blackstart
