#include "units/commands/install/teardown.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <thread>

#include "supervisor/control/call.hpp"
#include "supervisor/host/detach_mounts.hpp"
#include "supervisor/process/orphaned_group.hpp"
#include "supervisor/process/records.hpp"
#include "units/clients/containerd/pod_processes.hpp"
#include "units/clients/containerd/stop_pods.hpp"
#include "units/commands/install/console.hpp"
#include "units/commands/install/firewall_removal.hpp"
#include "units/commands/install/pod_traces.hpp"
#include "units/commands/install/removal.hpp"
#include "units/commands/install/service_files.hpp"
#include "units/commands/install/tools.hpp"
#include "units/components/flags.hpp"
#include "units/components/host_facts.hpp"
#include "units/helpers/network/cni.hpp"
#include "units/helpers/network/guard.hpp"
#include "units/helpers/network/host_input.hpp"
#include "units/helpers/network/policy_table.hpp"
#include "units/helpers/network/wiring.hpp"

namespace blackstart::install {
namespace {

constexpr Duration supervisor_patience = 90s, teardown_grace = 10s;

// Ends with the run folder's lock held, so that no node starts meanwhile.
Result<> stop_supervisor(const Path& run_dir, Records& records) {
    const auto running = control::call(run_dir, {.verb = "status"}, 5s);
    if (running && running->pid == 1) {
        return fail("blackstart is this host's init, and the host would end with it; use `supervisorctl shutdown`");
    }
    if (systemd_runs() && systemctl({"cat", service_name})) TRY(systemctl({"stop", service_name}));
    (void)control::call(run_dir, {.verb = "shutdown"}, 5s);  // the lock tells whether one still runs
    for (const Instant deadline = monotonic_now() + supervisor_patience;;) {
        auto locked = records.lock();
        if (locked || locked.error().code != EBUSY || monotonic_now() > deadline) return locked;
    }
}

// Stops the units of a supervisor that was killed.
Result<> stop_orphaned_units(Records& records) {
    std::vector<containerd::Process> units;
    for (const UnitRecord& record : records.load()) {
        const containerd::Process unit{.pid = record.memory.pid, .started = record.start_ticks};
        if (unit.pid <= 1 || !containerd::is_alive(unit)) continue;
        containerd::send_signal(unit, record.memory.stop_signal);
        units.push_back(unit);
    }
    const auto lingers = [](const containerd::Process& unit) {
        return containerd::is_alive(unit) || OrphanedGroup::exists(unit.pid);
    };
    const auto await_units = [&](Duration limit) {
        for (const Instant deadline = monotonic_now() + limit; !units.empty() && monotonic_now() < deadline;) {
            std::this_thread::sleep_for(50ms);
            std::erase_if(units, std::not_fn(lingers));
        }
    };
    await_units(teardown_grace);
    for (const containerd::Process& unit : units) ::kill(-unit.pid, SIGKILL);
    await_units(teardown_grace);
    if (!units.empty()) return fail("process {} outlived KILL", units.front().pid);
    return {};
}

Result<> remove_pod_network(const PodTraces& traces, bool ran_cni) {
    network::Kernel kernel(TRY(network::Netlink::open()));
    for (const auto use : {network::LoopbackUse::dns, network::LoopbackUse::resource_metrics}) {
        TRY(network::hold_on_loopback(kernel, use, {}));
    }
    for (const network::LinkRoute& route : TRY(kernel.our_routes())) TRY(kernel.remove(route));
    for (const network::DirectRoute& route : TRY(kernel.our_direct_routes())) TRY(kernel.remove(route));
    const auto remove_link = [&](const network::Link& link) {
        auto removed = kernel.remove(link);
        return removed || removed.error().code == ENODEV ? Result<>() : removed;  // gone with its pod
    };
    for (const network::Link& link : TRY(kernel.links())) {
        if (link.name == network::tunnel_name || traces.links.contains(link.name)) TRY(remove_link(link));
    }
    // flannel and CRI-O give their bridges the same name.
    const std::optional<network::Link> bridge = TRY(network::find_link(kernel, network::bridge_name));
    if (!bridge || !ran_cni) return {};
    const std::vector<Path> ports = TRY(list_folder(Path("/sys/class/net") / network::bridge_name / "brif"));
    if (ports.empty()) return remove_link(*bridge);
    say("Kept the bridge {}: {} is on it, and is not known as ours", network::bridge_name, ports.front().filename());
    return {};
}

void tell_of_limits(const Settings& settings) {
    if (!settings.container_runtime_endpoint.empty()) {
        say("Kept the pods in {}, with their volumes: that runtime is not ours. Remove them with `crictl rmp`.",
            settings.container_runtime_endpoint);
    }
    if (const auto mode = given_flag(settings.kube_proxy_args, "proxy-mode"); mode && mode != "iptables") {
        say("Kept kube-proxy's {} rules. Remove them with `kube-proxy --cleanup`.", *mode);
    }
}

}  // namespace

bool another_kubelet_runs() {
    // Every kubelet listens there, whatever its root.
    return read_file("/proc/net/unix").value_or("").find("/device-plugins/kubelet.sock\n") != std::string::npos;
}

Result<> tear_down(const Footprint& node) {
    const Paths paths = node.paths();
    Records records(paths.run);
    TRY(stop_supervisor(paths.run, records));
    TRY(stop_orphaned_units(records));
    TRY(stop_pods(paths.run / "containerd/containerd.sock", teardown_grace));

    // The run folder is the evidence of what has run since the host booted.
    RuleMakers makers{.kubernetes = path_exists(paths.generated("kubelet.json")),
                      .cni = path_exists(paths.run / "cni-ipam")};
    if (makers.kubernetes && another_kubelet_runs()) {
        say("Kept the KUBE- chains and the mounts in {}: another kubelet runs here", node.kubelet_root());
        makers.kubernetes = false;
    }
    std::vector<Path> mounted{paths.run / "containerd", paths.agent() / "containerd/tmpmounts"};
    if (makers.kubernetes && node.settings.container_runtime_endpoint.empty()) {
        mounted.insert(mounted.end(), {node.kubelet_root() / "pods", node.kubelet_root() / "plugins"});
    }

    const PodTraces traces = find_pod_traces(paths, network::cni_results_folder);
    const std::vector<Path> namespaces(traces.network_namespaces.begin(), traces.network_namespaces.end());
    Strings problems = host::detach_mounts(mounted, namespaces);
    for (const Path& file : namespaces) ::unlink(file.c_str());
    // The bundle may bring the only iptables, and `su` leaves sbin off the PATH.
    const std::string search = fmt::format("{}:{}:/usr/sbin:/sbin", bundle_folder(),
                                           join(split(current_environment()["PATH"] + ":/usr/bin", ':'), ":"));
    ::setenv("PATH", search.c_str(), 1);
    for (const Result<>& step :
         {remove_pod_network(traces, makers.cni), remove_rules(makers, paths.run / "saved-rules"),
          network::remove_guard(), network::TwinTables(network::policy_table_name).remove(),
          network::TwinTables(network::input_table_name).remove()}) {
        if (!step) problems.push_back(step.error().message);
    }
    if (!problems.empty()) return fail("{}", join(problems, "; "));

    for (const Path& record : traces.records) ::unlink(record.c_str());
    const Strings ours{"alone",         "alone.sock",
                       "cni-bin",       "cni-ipam",
                       "containerd",    "control.sock",
                       "dns-addresses", "egress.sock",
                       "facts",         "generated",
                       "kubectl-cache", "lock",
                       "logs",          "network-guard",
                       "repair",        "snapshots",
                       "units",         "*.report",
                       "*.status",      "dns-trial",
                       "helm",          "network-policy.json",
                       "policy.sock"};
    for (const std::string& left : remove_own_folder(paths.run, Settings{}.run_dir, ours)) say("Kept {}", left);
    tell_of_limits(node.settings);
    say("Stopped the node, and removed its pods, mounts, interfaces and rules.");
    return {};
}

}  // namespace blackstart::install
