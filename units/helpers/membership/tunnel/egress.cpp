#include "units/helpers/membership/tunnel/egress.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "supervisor/base/log.hpp"
#include "supervisor/io/http_wire.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/settings/cluster_settings.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration kubelet_probe_timeout = 2s, tunnel_review_interval = 2min, egress_dial_timeout = 10s;

constexpr uint32_t contested_pause = 10;  // seconds

// A node chooses its own address, and must not get the traffic of pods, or of this host, by that.
bool is_no_nodes(const std::string& text, const SharedValues& settings) {
    const IpAddress address = IpAddress::parse(text).value_or(IpAddress{});
    const ClusterSettings cluster = resolve_cluster_settings(settings).value_or(ClusterSettings{});
    const auto holds_it = [&](const Cidr& range) { return range.contains(address); };
    return address.is_loopback() || std::any_of(cluster.cluster_cidrs.begin(), cluster.cluster_cidrs.end(), holds_it) ||
           std::any_of(cluster.service_cidrs.begin(), cluster.service_cidrs.end(), holds_it);
}

std::optional<io::Stream> accept_call(const io::HttpServer::Exchange& exchange) {
    std::optional<io::Stream> stream = exchange.release();
    if (stream) stream->write("HTTP/1.1 200 OK\r\n\r\n");
    return stream;
}

}  // namespace

void Egress::step() {
    const Instant now = local_.world.now();
    const Registry none;
    const auto& nodes = (local_.registry ? *local_.registry : none).nodes;
    std::erase_if(ways_, [&](const auto& entry) {
        const auto node = nodes.find(entry.first);
        return node == nodes.end() || node->second.key != entry.second.key ||
               !contains(node->second.addresses, entry.second.address);
    });
    bool has_tunnels = false;
    for (auto& [name, way] : ways_) {
        if (way.tunnel && (way.is_direct ? way.tunnel->is_idle() : is_contested(name, way))) way.tunnel.reset();
        has_tunnels = has_tunnels || way.tunnel;
        if (way.tunnel && now >= way.next_probe) probe(way, name, [] {});
    }
    conclude(with_context("the apiserver's way to kubelets and webhooks", listen()), has_tunnels ? 30s : 1h);
}

Result<> Egress::listen() {
    if (server_) return {};
    Fd socket = TRY(io::listen_unix(local_.paths.egress_socket()));
    server_.emplace(loop_, std::move(socket), io::HttpServer::Options{},
                    [this](const io::HttpRequest& request, const io::HttpServer::Peer& peer, const auto& respond) {
                        const auto target = Endpoint::parse(request.target);
                        request.method == "CONNECT" && target ? connect(*target, peer.exchange, respond)
                                                              : respond({400});
                    });
    return {};
}

// Only the kubelet's certificate shows that an address leads to that node, and not to a machine of this site.
void Egress::probe(Way& way, const std::string& name, const std::function<void()>& then) {
    way.next_probe = local_.world.now() + tunnel_review_interval;
    way.probe.emplace(loop_, Endpoint{way.address, way.port},
                      io::HttpClient::Options{.tls = kubelet_tls_.context(), .server_name = name});
    way.probe->connect(kubelet_probe_timeout, [then, &way](const Result<>& answered) {
        way.probe.reset();
        way.is_direct = answered.has_value();
        then();
    });
}

// A node stands only for itself. So at an address that another node has too, it gets only a port of its own.
bool Egress::is_contested(const std::string& name, const Way& way) const {
    const auto& nodes = local_.registry->nodes;
    return std::any_of(nodes.begin(), nodes.end(), [&](const auto& other) {
        if (other.first == name || !contains(other.second.all_addresses(), way.address)) return false;
        if (!contains(spare_kubelet_ports(way.key), way.port)) return true;
        const auto known = ways_.find(other.first);
        return known != ways_.end() && known->second.tunnel && way.port == known->second.port;
    });
}

void Egress::take_offer(const NodeRecord& node, const TunnelRequest& offer, const io::HttpServer::Exchange& exchange,
                        const io::HttpServer::Respond& respond) {
    if (offer.server != local_.key_fingerprint())
        return respond(refusal_response({"this is another server", refusal::conflict}));
    const Result<bool> trusts = kubelet_tls_.follow({local_.secrets->bundle_of(Authority::kubelet)});
    if (!trusts || node.addresses.empty() || is_no_nodes(node.addresses.front(), local_.roster->settings))
        return respond(refusal_response({"no tunnel can lead to that address", refusal::unknown}));
    if (offer.address != node.addresses.front())
        return respond(refusal_response({"this node's new address is not recorded yet", refusal::not_now}));
    // A node has one tunnel to each server, so the last one is dead.
    ways_.erase(node.name);
    Way& way = ways_[node.name];
    way.key = node.key;
    way.address = node.addresses.front();
    way.port = offer.kubelet_port;
    probe(way, node.name, [=, this, &way] {
        // Each offer costs two handshakes, so a large cluster's come less often.
        const auto pause = std::max<uint32_t>(60, ways_.size() / 5);
        if (way.is_direct) return respond(io::json_response(TunnelAnswer{pause}));
        if (is_contested(node.name, way)) return respond(io::json_response(TunnelAnswer{contested_pause, true}));
        std::optional<io::Stream> link = exchange.release();
        if (!link) return;
        link->write(io::serialize(io::json_response(TunnelAnswer{})).value_or(""));
        way.tunnel.emplace(loop_, std::move(*link), std::nullopt, [&way] { way.tunnel.reset(); });
        log::info("{} takes no calls, so its kubelet is reached through its tunnel", node.name);
        wake();
    });
}

void Egress::connect(const Endpoint& target, const io::HttpServer::Exchange& exchange,
                     const io::HttpServer::Respond& respond) {
    const auto way = std::find_if(ways_.begin(), ways_.end(), [&](const auto& entry) {
        const Way& one = entry.second;
        return one.tunnel && !one.is_direct && one.port == target.port && one.address == target.host;
    });
    if (way == ways_.end()) return dial(target, exchange, respond);
    way->second.tunnel->open([=](bool is_connected) {
        if (!is_connected) respond({502});
        return is_connected ? accept_call(exchange) : std::nullopt;
    });
}

void Egress::dial(const Endpoint& target, const io::HttpServer::Exchange& exchange,
                  const io::HttpServer::Respond& respond) {
    const auto call = calls_.emplace(calls_.end());
    call->dial.emplace(loop_, target, egress_dial_timeout, [=, this](Result<Fd> socket) {
        if (!socket) log::debug("the apiserver cannot reach {}: {}", target.text(), socket.error().message);
        if (!socket) respond({socket.error().code == ETIMEDOUT ? 504 : 502});
        std::optional<io::Stream> near = socket ? accept_call(exchange) : std::nullopt;
        if (!near) return (void)calls_.erase(call);
        // A limit on unsent data would also end a call whose reader only stalls.
        io::fail_when_silent(socket->get(), 60s);
        const int none = 0;
        ::setsockopt(socket->get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &none, sizeof none);
        call->splice.emplace(std::move(*near), io::Stream(loop_, std::move(*socket), {}), lingering_,
                             [this, call] { calls_.erase(call); });
    });
}

}  // namespace blackstart::membership
