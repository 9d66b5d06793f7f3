#include "units/helpers/membership/tunnel/tunnel_offers.hpp"

#include "supervisor/base/log.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/join/join_client.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration offer_deadline = 25s, longest_offer_retry = 10s;
constexpr Duration unwanted_offer_pause = 1min;

}  // namespace

void TunnelOffers::step() {
    const Result<Endpoint> kubelet = Endpoint::parse(local_.config.kubelet);
    std::map<std::string, NodeRecord> servers;
    for (const NodeRecord& server : local_.roster.value_or(Roster{}).servers) {
        if (kubelet && local_.active() && server.apiserver && server.key != local_.key_fingerprint())
            servers[server.key] = server;
    }
    const auto route_to = [&](const NodeRecord& server) {
        return to_text({local_.own->addresses, server.all_addresses()});
    };
    std::erase_if(offers_, [&](const auto& entry) {
        return !servers.contains(entry.first) || entry.second.route != route_to(servers.at(entry.first));
    });
    const Instant now = local_.world.now();
    Instant next = now + 1h;
    for (const auto& [key, server] : servers) {
        Offer& offer = offers_[key];
        offer.route = route_to(server);
        if (now >= offer.due) begin(offer, server, *kubelet);
        next = std::min(next, offer.due);
    }
    rest(next - now);
}

// A server would take a kubelet that has not started yet for one that it cannot reach.
void TunnelOffers::begin(Offer& offer, const NodeRecord& server, const Endpoint& kubelet) {
    offer.due = Instant::max();
    offer.knock.emplace(loop_, kubelet, 1s, [=, this, &offer](const Result<Fd>& listening) {
        if (!listening || !send(offer, server, kubelet)) wait(offer, 2s);
    });
}

Result<> TunnelOffers::send(Offer& offer, const NodeRecord& server, const Endpoint& kubelet) {
    std::vector<Endpoint> places;
    for (const std::string& address : server.all_addresses()) places.push_back({address, server.join_port});
    for (const Endpoint& given : parse_each<Endpoint>(local_.config.servers)) places.push_back(given);
    if (places.empty()) return fail("it has no address");
    const JoinCall call =
        TRY(local_.join_call(tunnel_path, TunnelRequest{server.key, local_.own->addresses.front(), kubelet.port}));
    TRY(tls_.follow({call.authority, call.certificate, call.key}));
    offer.client.emplace(loop_, places[offer.failures % places.size()], join_client_options(*tls_.context()));
    offer.client->send(join_request(call), offer_deadline,
                       [this, &offer, kubelet, count = places.size()](const auto& response) {
                           const auto answer = response.and_then(read_answer).and_then(from_json_value<TunnelAnswer>);
                           if (!answer && answer.error().code == refusal::unknown)
                               return wait(offer, unwanted_offer_pause);
                           if (!answer) {
                               const auto rounds = static_cast<int>(++offer.failures / count);
                               return wait(offer, std::min<Duration>(500ms + rounds * 1s, longest_offer_retry));
                           }
                           offer.failures %= count;  // It stays with the place that has answered.
                           answer->is_port_taken ? leave_port(kubelet.port) : set_findings({});
                           std::optional<io::Stream> link = offer.client->release();
                           if (answer->again_after > 0 || !link)
                               return wait(offer, std::max<uint32_t>(answer->again_after, 1) * 1s);
                           offer.tunnel.emplace(loop_, std::move(*link), kubelet, [this, &offer] { wait(offer, 1s); });
                       });
    return {};
}

// The plan then restarts the kubelet, and this helper.
void TunnelOffers::leave_port(uint16_t taken) {
    std::vector<uint16_t> spares = spare_kubelet_ports(local_.key_fingerprint());
    std::erase(spares, taken);
    const auto stored = load_fact<KubeletPort>(local_.paths).value_or(KubeletPort{});
    const KubeletPort next{spares.empty() ? taken : spares[local_.world.random() % spares.size()]};
    if (stored.port == taken && store_fact(local_.paths, next))
        return log::info("another node has this node's address, so the kubelet moves to port {}", next.port);
    set_warning(
        "kubelet-port",
        fmt::format("`kubectl logs` and `exec` fail, as another node has this address and kubelet port {}", taken));
}

void TunnelOffers::wait(Offer& offer, Duration delay) {
    offer.tunnel.reset();
    offer.client.reset();
    offer.due = local_.world.now() + delay;
    wake();
}

}  // namespace blackstart::membership
