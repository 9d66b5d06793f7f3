#include <algorithm>

#include "units/components/authorization.hpp"
#include "units/components/components.hpp"
#include "units/components/flags.hpp"
#include "units/components/snapshots.hpp"
#include "units/facts/encryption.hpp"
#include "units/settings/argument.hpp"

namespace blackstart {
namespace {

// The apiserver has two checks that each read etcd. The proxies ask `etcd-readiness`, whose failure moves their
// clients. The probe asks `etcd`, which may wait longer, as a rare slow read is no reason to call the unit DEGRADED.
constexpr Duration proxies_read_timeout = slow_disk_patience - 1s, probe_read_timeout = slow_disk_patience + 5s;

// The apiserver wants it in the family of the first Service range.
std::string address_to_advertise(const Node& node) {
    if (node.settings.advertise_address) return node.settings.advertise_address->text();
    std::vector<IpAddress> choices = node.settings.node_external_ips;
    for (const auto& text : node.facts.own.addresses) {
        if (const auto address = IpAddress::parse(text)) choices.push_back(*address);
    }
    const bool v6 = node.cluster.service_cidrs.front().network.v6;
    std::stable_partition(choices.begin(), choices.end(), [&](const IpAddress& choice) { return choice.v6 == v6; });
    return choices.empty() ? "" : choices.front().text();
}

Flags::List apiserver_credentials(const Paths& paths) {
    const KeyPairFiles serving = paths.identity(Identity::apiserver_serving);
    const KeyPairFiles etcd = paths.identity(Identity::etcd_client);
    const KeyPairFiles kubelet = paths.identity(Identity::apiserver_kubelet_client);
    return {{"tls-cert-file", serving.certificate},
            {"tls-private-key-file", serving.key},
            {"client-ca-file", paths.authority(Authority::client).certificate},
            {"etcd-cafile", paths.authority(Authority::etcd).certificate},
            {"etcd-certfile", etcd.certificate},
            {"etcd-keyfile", etcd.key},
            {"kubelet-certificate-authority", paths.authority(Authority::kubelet).certificate},
            {"kubelet-client-certificate", kubelet.certificate},
            {"kubelet-client-key", kubelet.key},
            {"service-account-key-file", paths.service_account_key()},
            {"service-account-signing-key-file", paths.service_account_key()}};
}

Flags::List aggregation_layer(const Paths& paths) {
    const KeyPairFiles client = paths.identity(Identity::front_proxy_client);
    return {{"proxy-client-cert-file", client.certificate},
            {"proxy-client-key-file", client.key},
            {"requestheader-client-ca-file", paths.authority(Authority::front_proxy).certificate},
            {"requestheader-allowed-names", "system:auth-proxy"},
            {"requestheader-username-headers", "X-Remote-User"},
            {"requestheader-group-headers", "X-Remote-Group"},
            {"requestheader-extra-headers-prefix", "X-Remote-Extra-"},
            {"enable-aggregator-routing", "true"}};  // straight to a pod, so webhooks work without kube-proxy
}

// The apiserver joins the lists of a flag that is repeated, and takes '_' for '-' in its name.
bool names_node_restriction(const Strings& arguments, const std::string& flag) {
    return std::any_of(arguments.begin(), arguments.end(), [&](const std::string& text) {
        const Argument argument = Argument::parse(text);
        return replace_all(argument.name, "_", "-") == flag &&
               contains(split(argument.value.value_or(""), ','), "NodeRestriction");
    });
}

// Port 0 cannot be a NodePort, and a range from it is only a way to say "all".
std::string node_port_range(const std::string& range) {
    return range.starts_with("0-") ? "1" + range.substr(1) : range;
}

// Without NodeRestriction any kubelet may change any Node, so the plugins that a user enables come beside it.
Strings apiserver_overrides(const Node& node) {
    Strings overrides = node.settings.apiserver_args;
    if (has_our_authorization(node)) std::erase_if(overrides, is_authorization_flag);
    if (replaces_flag(overrides, "enable-admission-plugins") &&
        !names_node_restriction(overrides, "enable-admission-plugins") &&
        !names_node_restriction(overrides, "disable-admission-plugins")) {
        overrides.emplace_back("enable-admission-plugins=NodeRestriction");
    }
    return overrides;
}

Path encryption_config_of(const Node& node) {
    return node.cluster.secrets_encryption ? node.paths.encryption_config() : decryption_config(node.paths);
}

GeneratedFile egress_config(const Paths& paths) {
    Json selection{{"name", "cluster"}, {"connection", {{"proxyProtocol", "HTTPConnect"}}}};
    selection["connection"]["transport"]["uds"]["udsName"] = paths.egress_socket();
    const Json config{{"apiVersion", "apiserver.k8s.io/v1beta1"},
                      {"kind", "EgressSelectorConfiguration"},
                      {"egressSelections", Json::array({selection})}};
    return {paths.generated("egress.json"), to_text(config, 2)};
}

Flags apiserver_flags(const Node& node) {
    const auto address = node.only_address();
    Flags flags(apiserver_overrides(node),
                {{"advertise-address", address_to_advertise(node)},
                 {"bind-address", address ? address->text() : "0.0.0.0"},
                 {"secure-port", std::to_string(node.settings.https_listen_port)},
                 {"etcd-servers", fmt::format("https://127.0.0.1:{}", etcd_proxy_port)},
                 {"service-cluster-ip-range", comma_list(node.cluster.service_cidrs)},
                 {"service-node-port-range", node_port_range(node.cluster.service_node_port_range)},
                 {"service-account-issuer", "https://kubernetes.default.svc." + node.cluster.cluster_domain},
                 {"allow-privileged", "true"},
                 {"kubelet-preferred-address-types", "InternalIP,ExternalIP,Hostname"},
                 {"shutdown-send-retry-after", "true"},  // else open watches hold it up for a minute
                 {"etcd-healthcheck-timeout", format_duration(probe_read_timeout)},
                 {"etcd-readycheck-timeout", format_duration(proxies_read_timeout)},
                 {"profiling", "false"}});
    if (has_our_authorization(node)) {
        flags.add("authorization-config", authorization_file(node.paths));
    } else if (flags.value("authorization-config").empty()) {
        flags.add("authorization-mode", usual_authorization);  // The two exclude each other.
    }
    // It refuses to start with a plugin that is both enabled and disabled.
    if (!names_node_restriction(node.settings.apiserver_args, "disable-admission-plugins")) {
        flags.add("enable-admission-plugins", "NodeRestriction");
    }
    flags.add("encryption-provider-config", encryption_config_of(node));
    flags.add(apiserver_credentials(node.paths));
    flags.add(aggregation_layer(node.paths));
    return flags;
}

// Adds the flag that keeps strangers out, and returns the files that it names.
std::vector<GeneratedFile> limit_anonymous_access(const Node& node, Flags& flags) {
    const Strings& given = node.settings.apiserver_args;
    if (given_flag(given, "authentication-config") || given_flag(given, "anonymous-auth")) return {};
    // The apiserver refuses an authentication file beside any of these, and no flag can single out paths.
    if (std::any_of(given.begin(), given.end(), [](const std::string& flag) { return flag.starts_with("oidc-"); })) {
        flags.add("anonymous-auth", "false");
        return {};
    }
    const Json paths = Json::array({{{"path", "/healthz"}}, {{"path", "/livez"}}, {{"path", "/readyz"}}});
    const Json config{{"apiVersion", "apiserver.config.k8s.io/v1beta1"},
                      {"kind", "AuthenticationConfiguration"},
                      {"anonymous", {{"enabled", true}, {"conditions", paths}}}};
    const Path path = node.paths.generated("authentication.json");
    flags.add("authentication-config", path);
    return {{path, to_text(config, 2)}};
}

}  // namespace

bool uses_our_egress(const Settings& settings) {
    return settings.runs_apiserver() && settings.egress_selector_mode != "disabled" &&
           !given_flag(settings.apiserver_args, "egress-selector-config-file");
}

Unit apiserver_unit(const Node& node) {
    Flags flags = apiserver_flags(node);
    std::vector<GeneratedFile> files = limit_anonymous_access(node, flags);
    if (has_our_authorization(node)) files.push_back(nowhere_kubeconfig(node));
    const Result<std::string> authorization = has_our_authorization(node) ? authorization_config(node) : "";
    if (authorization && !authorization->empty())
        files.push_back({.path = authorization_file(node.paths), .content = *authorization, .live = true});
    if (uses_our_egress(node.settings))
        flags.add("egress-selector-config-file", files.emplace_back(egress_config(node.paths)).path);
    std::vector<Need> needs =
        node.needs_credentials({Identity::apiserver_serving, Identity::apiserver_kubelet_client,
                                Identity::front_proxy_client, Identity::etcd_client, Identity::admin});
    // After an upgrade, this file may be younger than the certificates.
    if (needs.empty() && !node.cluster.secrets_encryption)
        needs.push_back(file(encryption_config_of(node), "membership"));
    const bool v6 = node.cluster.service_cidrs.front().network.v6;
    if (const auto advertised = IpAddress::parse(flags.value("advertise-address"));
        needs.empty() && advertised && advertised->v6 != v6) {
        needs.push_back(missing_fact(fmt::format("an IPv{} address, the family of service-cidr", v6 ? 6 : 4), "",
                                     "give this host one, or set advertise-address"));
    }
    if (!authorization)
        needs.push_back(missing_fact("an authorization-config that it can read: " + authorization.error().message));
    needs.push_back(ready("etcd-proxy"));
    // While this server was off, another may have removed a node or replaced a key.
    if (!node.facts.is_caught_up && node.facts.roster && node.facts.roster->servers.size() > 1)
        needs.push_back(missing_fact("the cluster's latest removals and keys", "membership"));
    // As admin, who needs no RBAC from etcd, the probe hears which check fails even when etcd is the one.
    const KeyPairFiles admin = node.paths.identity(Identity::admin);
    Unit unit{.name = "apiserver",
              .command = flags.command(node.settings.apiserver_path, "kube-apiserver"),
              .inherit_environment = false,
              .files = files,
              .revision = node.revision_of({Identity::apiserver_kubelet_client}),  // it reloads the others
              .needs = needs,
              .probe = health_probe({.endpoint = flags.listener("bind-address", "secure-port"),
                                     .target = "/readyz?exclude=etcd-readiness",
                                     .tls = true,
                                     .certificate = admin.certificate,
                                     .key = admin.key}),
              .stop_timeout = 5s,
              .install_advice = kubernetes_advice("kube-apiserver")};
    if (unit.probe) {
        unit.probe->timeout = probe_read_timeout + 2s;  // so that its answer is heard
        unit.probe->interval = 5s;
    }
    if (node.facts.trust.encryption > 0) unit.revision += fmt::format(" key {}", node.facts.trust.encryption);
    guard_upgrades(node, unit);
    return unit;
}

}  // namespace blackstart
