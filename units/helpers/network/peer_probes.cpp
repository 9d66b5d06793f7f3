#include "units/helpers/network/peer_probes.hpp"

#include "units/helpers/network/pod_network.hpp"

namespace blackstart::network {
namespace {

constexpr Duration probe_interval = 8s, echo_patience = 2s;
constexpr size_t peers_a_round = 8;
// A node that boots has no tunnel for some seconds, and one that has lost power counts as Ready for 50.
constexpr Duration tunnel_patience = 25s, silence_patience = 70s;

}  // namespace

PeerProbes::PeerProbes(kit::Helper& helper, Config config, const Topology& topology)
    : Routine(helper.routines, {.first_problem = ""}),
      loop_(helper.loop),
      config_(std::move(config)),
      topology_(topology),
      nodes_(helper.api, node_networks(), *this, kit::Subscription::Wake::when_api_comes_or_goes) {}

// Those with a fault are tested in every round, and the others in turn.
Strings PeerProbes::choose_peers() {
    Strings ready;
    for (const auto& [name, summary] : nodes_.objects()) {
        const bool is_peer = name != config_.node_name && topology_.nodes.contains(name);
        if (nodes_.current() && is_peer && json_at(summary, "/ready") == true) ready.push_back(name);
    }
    std::erase_if(faults_, [&](const auto& entry) { return !contains(ready, entry.first); });
    std::rotate(ready.begin(), std::upper_bound(ready.begin(), ready.end(), last_probed_), ready.end());
    ready.resize(std::min(ready.size(), peers_a_round));
    if (!ready.empty()) last_probed_ = ready.back();
    for (const auto& entry : faults_) {
        if (!contains(ready, entry.first) && ready.size() < 2 * peers_a_round) ready.push_back(entry.first);
    }
    return ready;
}

void PeerProbes::step() {
    const Strings peers = choose_peers();
    const Layout layout = peers.empty() ? Layout{} : lay_out(config_, topology_);
    if (!layout.tunnel) {
        set_findings({});
        return rest(probe_interval);
    }
    round_.emplace(loop_, static_cast<uint16_t>(clock().random()));
    std::vector<Probe> probes;
    for (const std::string& peer : peers) {
        if (const Result<Probe> probe = send(peer, layout)) probes.push_back(*probe);
    }
    clock().after(echo_patience, [this, probes, mtu = layout.pod_mtu] {
        judge(probes, mtu);
        round_.reset();
        rest(probe_interval);
    });
}

Result<PeerProbes::Probe> PeerProbes::send(const std::string& node, const Layout& layout) {
    const NodeNetwork& network = topology_.nodes.at(node);
    const std::vector<Cidr> ranges = parse_each<Cidr>(network.pod_cidrs);
    const std::optional<IpAddress> outside = address_of(config_, network, layout.tunnel->over_v6);
    if (ranges.empty() || !outside) return fail("it has no tunnel");
    // Where another site has this node's own address, the echo would come from here.
    const IpAddress beside = outside == layout.tunnel->local ? ranges.front().network : *outside;
    return Probe{node, TRY(round_->send(beside, 0)), TRY(round_->send(ranges.front().network, 0)),
                 TRY(round_->send(ranges.front().network, layout.pod_mtu))};
}

void PeerProbes::judge(const std::vector<Probe>& probes, int pod_mtu) {
    const Instant now = clock().now();
    for (const Probe& probe : probes) {
        const Verdict verdict = round_->was_answered(probe.large)    ? Verdict::works
                                : round_->was_answered(probe.small)  ? Verdict::drops_large_packets
                                : round_->was_answered(probe.beside) ? Verdict::blocks_tunnel
                                                                     : Verdict::is_silent;
        if (Fault& fault = faults_[probe.node]; fault.verdict != verdict) fault = {verdict, now};
        if (verdict == Verdict::works) faults_.erase(probe.node);
    }
    const std::map<Verdict, std::string> causes{
        {Verdict::drops_large_packets,
         fmt::format("packets of {} bytes are lost, though small ones pass; lower the MTU of both nodes' links",
                     pod_mtu)},
        {Verdict::blocks_tunnel, fmt::format("UDP {} is blocked between the nodes, or one is behind NAT", tunnel_port)},
        {Verdict::is_silent,
         fmt::format(
             "it is Ready, but takes no calls from here, as behind NAT; open UDP {}, or join the sites by a VPN",
             tunnel_port)}};
    Strings warnings;
    for (const auto& [verdict, cause] : causes) {
        Strings nodes;
        for (const auto& entry : faults_) {
            const Duration patience = verdict == Verdict::is_silent ? silence_patience : tunnel_patience;
            if (entry.second.verdict == verdict && now - entry.second.since >= patience) nodes.push_back(entry.first);
        }
        if (!nodes.empty())
            warnings.push_back(
                fmt::format("pods here cannot reach those on {}: {}", shortened(join(nodes, ", "), 200), cause));
    }
    set_warning("pod-network-blocked", join(warnings, "; "));
}

}  // namespace blackstart::network
