#include <algorithm>
#include <array>

#include "proxy/command.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/base/version.hpp"
#include "supervisor/control/client.hpp"
#include "supervisor/host/early.hpp"
#include "supervisor/runtime/run_command.hpp"
#include "units/clients/containerd/stop_pods.hpp"
#include "units/commands/check/command.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/commands/cli/snapshot_command.hpp"
#include "units/commands/install/commands.hpp"
#include "units/commands/repair/command.hpp"
#include "units/commands/version_guard/version_guard.hpp"
#include "units/helpers/network/ipam.hpp"
#include "units/helpers/network/policy_plugin.hpp"

namespace blackstart {
namespace {

struct Subcommand {
    std::string_view name;
    std::string_view summary;  // empty for those that only our own units run
    int (*run)(const Strings&);
};

int print_version(const Strings&) {
    fmt::print("blackstart {}\n", version());
    return 0;
}

constexpr auto subcommands = std::to_array<Subcommand>({
    {"server", "Supervise this node as a server",
     [](const Strings& words) {
         return mentions_reset(words) ? reset_main(words) : supervise_node(NodeKind::server, words);
     }},
    {"agent", "Supervise this node as an agent",
     [](const Strings& words) { return supervise_node(NodeKind::agent, words); }},
    {"check", "Show a node's settings and units, and what this host lacks", check_main},
    {"ctl", "Inspect and control the running units; the same as supervisorctl", control_main},
    {"kubectl", "Run kubectl with this node's credentials", kubectl_main},
    {"ctr", "Run ctr on this node's containerd", ctr_main},
    {"kubeconfig", "Print an admin's kubeconfig, for use elsewhere", kubeconfig_main},
    {"pods", "List this node's pods, with or without a server", pods_main},
    {"logs", "Print the log of a pod of this node", logs_main},
    {"node", "List or remove the cluster's nodes", node_main},
    {"etcd", "Have this server's etcd member join afresh", etcd_main},
    {"etcd-snapshot", "Save, list or prune snapshots of etcd", etcd_snapshot_main},
    {"install", "Save a node's settings, then enable and start its service", install_main},
    {"killall", "Stop the node, and remove its pods, mounts, interfaces and rules", killall_main},
    {"uninstall", "Do as killall, and remove the service; with --purge, the data too", uninstall_main},
    {"start-afresh", "Let a node whose data is gone for good found or join another cluster", start_afresh_main},
    {"certificate", "Check or renew this node's certificates, or replace the authorities", certificate_main},
    {"token", "Replace the server or the agent token", token_main},
    {"secrets-encrypt", "Show, turn on or rotate the encryption of Secrets", secrets_encrypt_main},
    {"run", "Supervise unit files alone, with no Kubernetes", run_main},
    {"proxy", "Run the load balancer by itself", proxy::proxy_main},
    {"version", "Print the version", print_version},
    {"helper", "", helper_main},
    {"snapshot-before-upgrade", "", snapshot_before_upgrade_main},
    {"stop-pods", "", stop_pods_main},
    {"lease", "", lease_main},
    {"mend", "", mend_main},
});

void print_usage(FILE* output) {
    fmt::print(output, "Usage: blackstart COMMAND [--help]\n\n");
    for (const Subcommand& command : subcommands) {
        if (!command.summary.empty()) fmt::print(output, "  {:17}{}\n", command.name, command.summary);
    }
}

// This must come before anything is read or logged.
Strings prepare_to_supervise(Strings words) {
    const Strings supervising{"server", "agent", "run"};
    const bool machine = host::kind() == host::Kind::machine;
    if (machine) words = host::without_kernel_words(words, supervising);
    const bool named = !words.empty() && std::count(supervising.begin(), supervising.end(), words.front()) > 0;
    if (named || machine) host::prepare_early();
    if (named || !machine) return words;
    log::error(
        "the kernel's command line names no role, so only unit files run; end it with `-- server` or `-- agent`");
    return {"run"};
}

int dispatch(const Strings& words) {
    const std::string name = words.empty() ? "" : words.front();
    for (const Subcommand& command : subcommands) {
        if (command.name == name) return command.run({words.begin() + 1, words.end()});
    }
    if (name == "--version") return print_version({});
    if (name == "--help" || name == "-h" || name == "help") {
        print_usage(stdout);
        return 0;
    }
    if (!name.empty()) fmt::print(stderr, "blackstart: there is no command \"{}\"\n", printable(name));
    print_usage(stderr);
    return exit_bad_usage;
}

}  // namespace
}  // namespace blackstart

int main(int count, char** values) {
    using namespace blackstart;
    const Strings words(values + std::min(count, 1), values + count);
    if (count > 0 && Path(values[0]).filename() == "supervisorctl") return control_main(words);
    if (count > 0 && Path(values[0]).filename() == network::ipam_plugin_name) return network::ipam_main();
    if (count > 0 && Path(values[0]).filename() == network::policy_plugin_name) return network::policy_plugin_main();
    return dispatch(prepare_to_supervise(words));
}
