#include "units/helpers/network/pod_network.hpp"

#include <unistd.h>

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "units/clients/containerd/ctr.hpp"
#include "units/clients/kube/api.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/network/attachments.hpp"
#include "units/helpers/network/ipam.hpp"
#include "units/helpers/network/service_routes.hpp"
#include "units/helpers/network/sysctls.hpp"
#include "units/helpers/network/wiring.hpp"

namespace blackstart::network {
namespace {

constexpr Duration burst_length = 100ms;  // changes within it lead to one pass
constexpr Duration pass_retry = 2s, pass_interval = 30s, unlinked_patience = 10s;

void log_pod_cidrs(const Layout& layout) {
    if (layout.pod_cidrs.empty()) log::warning("this node no longer has a pod CIDR");
    for (const Cidr& cidr : layout.pod_cidrs) log::info("pod CIDR {}, MTU {}", cidr.text(), layout.pod_mtu);
}

Json summarize_network(const Json& node) {
    Json summary = network_of(node);
    summary["ready"] = kube::is_ready_in(json_at(node, "/status"));
    return summary;
}

}  // namespace

const kit::Collection& node_networks() {
    static const kit::Collection nodes{"/api/v1/nodes", summarize_network};
    return nodes;
}

PodNetwork::PodNetwork(kit::Helper& helper, Config config, Netlink netlink, Fd changes)
    : Routine(helper.routines),
      api_(helper.api),
      config_(std::move(config)),
      kernel_(std::move(netlink)),
      changes_(std::move(changes)),
      changes_watch_(helper.loop, changes_.get(),
                     [this](int) {
                         drain_changes(changes_.get());
                         wake(burst_length);
                     }),
      facts_watch_(helper.loop, helper.paths.facts(), [this] { wake(burst_length); }),
      modprobe_(helper.loop),
      worker_(helper.loop) {
    changes_watch_.want(io::FdWatch::readable);
    if (config_.backend == Backend::none) return;
    guard_.watch(helper.loop, [this] { wake(); });
    recall();
    nodes_.emplace(helper.api, node_networks(), *this);
}

void PodNetwork::recall() {
    const Result<Topology> stored = load_topology(config_.paths());
    if (stored) topology_ = *stored;
    if (stored || stored.error().code == ENOENT) return;
    log::warning("{}; waiting for the API instead", stored.error().message);
    may_store_ = stored.error().code != ENOTSUP;
}

void PodNetwork::step() {
    Strings problems;
    const auto note = [&](const Result<>& outcome) {
        if (!outcome) problems.push_back(outcome.error().message);
    };
    note(check_own_address(kernel_, config_));
    if (config_.backend != Backend::none) note(learn());
    const Layout layout = lay_out(config_, topology_);
    // This comes before all that a stranger could reach.
    note(config_.backend == Backend::none ? remove_guard() : keep_strangers_out(layout));
    if (nodes_) note(link_cni_plugins(config_));
    note(write_file(guard_marker(config_.paths()), ""));
    note(hold_dns());
    for (const Cidr& cidr : parse_each<Cidr>(config_.cluster_cidrs)) note(set_sysctls(cidr.network.v6));
    // An API that is away is no problem of ours, but a certificate that cannot be read is.
    if (nodes_ || config_.kubelet_registers) note(api_.api().map([](const kube::Api&) {}));

    if (layout.pod_cidrs != pod_cidrs_) log_pod_cidrs(layout);
    pod_cidrs_ = layout.pod_cidrs;
    const Strings faults = wire(kernel_, layout);
    note(route_services(kernel_, config_));
    note(publish_cni_config(layout, config_));
    note(tend_leases());
    for (const Strings& more : {faults, layout.problems}) problems.insert(problems.end(), more.begin(), more.end());

    // The first pod CIDR is all that keeps a new node from being Ready.
    if (nodes_) nodes_->gather_for(pod_cidrs_.empty() ? 0ms : burst_length);
    const bool awaits_link = std::any_of(unlinked_since_.begin(), unlinked_since_.end(), [&](const auto& entry) {
        return clock().now() - entry.second < unlinked_patience + pass_retry;
    });
    const bool strands_pods = config_.containerd_socket.empty() && !unlinked_since_.empty() && !awaits_link;
    set_warning("pod-link", strands_pods
                                ? "another program has removed a pod's link; delete that pod, so that it gets a new one"
                                : "");
    const Duration delay = problems.empty() && !awaits_link ? pass_interval : pass_retry;
    problems.insert(problems.begin(), node_problem());
    rest(delay, problems);
    on_pass();
}

Result<> PodNetwork::keep_strangers_out(const Layout& layout) {
    if (const auto roster = load_fact<Roster>(config_.paths())) {
        server_addresses_.clear();
        apiservers_.clear();
        for (const NodeRecord& server : roster->servers) {
            if (server.apiserver) apiservers_.push_back(server.name);
            for (const std::string& address : server.all_addresses()) server_addresses_.push_back(address);
        }
    }
    std::vector<IpAddress> held;
    for (const LinkAddress& entry : TRY(kernel_.addresses())) held.push_back(entry.address);
    return with_context("cannot keep strangers from the pods, which takes the kernel's nf_tables and nft_ct",
                        guard_.enforce(admission_for(config_, topology_, layout, server_addresses_, held)));
}

Result<> PodNetwork::hold_dns() {
    TRY(hold_on_loopback(kernel_, LoopbackUse::dns, parse_each<IpAddress>(config_.dns_addresses)));
    return write_file(dns_marker(config_.paths()), join(config_.dns_addresses, " ") + "\n");
}

Result<> PodNetwork::set_sysctls(bool v6) {
    TRY(enable_forwarding("/proc/sys/net", v6));
    Result<> filtered = filter_bridged_traffic("/proc/sys/net", v6);
    if (config_.backend == Backend::none) return {};  // the other CNI may use no bridge
    if (filtered || filtered.error().code != ENOENT) return filtered;
    if (!modprobe_.busy()) {
        modprobe_.run({"modprobe", "br_netfilter"}, "", 30s, [this](const Result<>& loaded) {
            if (loaded && path_exists("/proc/sys/net/bridge")) wake(burst_length);
        });
    }
    return fail("Services need the br_netfilter module; run `modprobe br_netfilter` on the host");
}

// Brings the topology up to date, and stores it. What is known is used even where that fails.
Result<> PodNetwork::learn() {
    if (nodes_ && nodes_->current()) {
        NodeNetworks seen;
        for (const auto& [name, network] : nodes_->objects()) seen[name] = network.get<NodeNetwork>();
        topology_.nodes = carry_over(topology_.nodes, std::move(seen), config_.node_name);
    }
    topology_.link_mtu = TRY(link_mtu(kernel_, config_)).value_or(topology_.link_mtu);
    if (!may_store_ || topology_ == Topology{}) return {};
    return store_topology(config_.paths(), topology_);  // this writes only for a change, or over damage
}

Result<> PodNetwork::tend_leases() {
    if (pod_cidrs_.empty()) return {};
    // The leases are read first: the bridge is made before any lease, so with no bridge after that, all are of an
    // earlier boot.
    const std::vector<Lease> leases = read_leases(config_.paths());
    const Strings unlinked = TRY(mend_bridge(kernel_, pod_cidrs_, read_attachments(leases, cni_results_folder)));
    // A pod that is going loses its link a moment before its lease.
    const Instant now = clock().now();
    std::erase_if(unlinked_since_, [&](const auto& entry) { return !contains(unlinked, entry.first); });
    for (const std::string& sandbox : unlinked) {
        if (now - unlinked_since_.try_emplace(sandbox, now).first->second >= unlinked_patience)
            TRY(restart_pod(sandbox, "whose link another program has removed"));
    }
    const bool bridged = TRY(find_link(kernel_, bridge_name)).has_value();
    for (const Lease& lease : leases) {
        const auto covers = [&](const Cidr& cidr) { return cidr.contains(lease.address); };
        if (!bridged) {
            ::unlink(lease.file.c_str());
        } else if (std::none_of(pod_cidrs_.begin(), pod_cidrs_.end(), covers)) {
            TRY(restart_pod(lease.sandbox, "whose address is outside this node's pod CIDR"));
        }
    }
    // Pods work without this, so a full disk is no problem of theirs.
    if (bridged) (void)adopt_leases(config_.paths(), leases, cni_results_folder);
    return {};
}

// The kubelet never readdresses a pod, but gives it a new sandbox when the old one has ended.
Result<> PodNetwork::restart_pod(const std::string& sandbox, const char* reason) {
    if (config_.containerd_socket.empty() || stopped_.contains(sandbox)) return {};
    log::repair("restarting the pod with the sandbox {}, {}", sandbox.substr(0, 12), reason);
    const containerd::Ctr ctr(config_.containerd_folder, config_.containerd_socket);
    const auto killed = std::make_shared<Result<std::string>>();
    const auto kill = [ctr, killed, sandbox] {
        *killed = ctr.run({"--timeout=30s", "tasks", "kill", "--signal=SIGKILL", sandbox});
    };
    TRY(worker_.run(kill, [this, killed, sandbox] {
        if (*killed || killed->error().code == ENOENT) return wake(burst_length);
        log::warning("{}", killed->error().message);
        stopped_.erase(sandbox);  // for the next pass
    }));
    stopped_.insert(sandbox);
    return {};
}

// A node that has its pod CIDR needs no API, so an outage is no problem of ours.
std::string PodNetwork::node_problem() const {
    if (!nodes_) return "";
    if (!nodes_->current()) return pod_cidrs_.empty() ? "no pod CIDR yet: " + nodes_->problem() : "";
    const auto own = nodes_->objects().find(config_.node_name);
    if (own == nodes_->objects().end()) {
        if (pod_cidrs_.empty()) return fmt::format("no pod CIDR yet: no kubelet has registered {}", config_.node_name);
        return fmt::format("Node {} was deleted; unless this node was removed, it registers again", config_.node_name);
    }
    if (!own->second.get<NodeNetwork>().pod_cidrs.empty()) return "";
    if (const auto full = full_range(config_, topology_)) {
        return fmt::format("no pod CIDR: other Nodes have all of cluster-cidr {}; remove a node that is gone",
                           full->text());
    }
    return fmt::format("no pod CIDR yet: no controller-manager has given Node {} one", config_.node_name);
}

}  // namespace blackstart::network
