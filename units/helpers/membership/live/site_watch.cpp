#include "units/helpers/membership/live/site_watch.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration site_look_interval = 3s, peer_interval = 12s;
constexpr Duration echo_time = 30s;  // for the nodes to find the API again, to say so, and for that to be passed on

}  // namespace

void SiteWatch::step() {
    const Instant now = local_.world.now();
    if (now < next_look_) return rest(next_look_ - now);
    next_look_ = now + site_look_interval;
    if (!local_.active() || !local_.registry || !local_.roster) {
        set_findings({});
        return rest(site_look_interval);
    }
    const std::string& own_name = local_.enrolment->name;
    service_.contacts.hear(own_name, local_.report, now);
    size_t silent_peers = 0;
    for (const NodeRecord& server : local_.roster->servers) {
        if (server.name == own_name) continue;
        Peer& peer = peers_[server.name];
        if (!peer.is_asked && (!peer.asked || now - *peer.asked >= peer_interval)) ask(server, peer);
        silent_peers += !peer.told || now - *peer.told > peer_interval + 2 * site_look_interval;
    }
    Findings findings = service_.contacts.judge(
        {*local_.registry, own_name, silent_peers, now - self_.last_without_api() > echo_time, now, wall_now()});
    for (Finding& finding : service_.turned_away.findings(now)) findings.push_back(std::move(finding));
    set_findings(std::move(findings));
    rest(site_look_interval);
}

void SiteWatch::ask(const NodeRecord& server, Peer& peer) {
    const Instant now = local_.world.now();
    const Duration within = peer.told ? now - *peer.told + peer_interval : Duration::max();
    auto call = local_.join_call(contacts_path, {{"within_ms", within.count()}});
    const Strings addresses = server.all_addresses();
    if (!call || addresses.empty()) return;
    peer.asked = now;
    peer.is_asked = true;
    // It stays with an address for as long as that answers.
    local_.world.call_server({addresses[peer.failures % addresses.size()], server.join_port}, *call,
                             [this, name = server.name, now](const auto& response) { take(name, now, response); });
}

// The peer is among its own contacts, so an answer from another machine at its address does not count for it.
void SiteWatch::take(const std::string& name, Instant asked, const Result<io::HttpResponse>& response) {
    Peer& peer = peers_[name];
    peer.is_asked = false;
    const Result<Json> answer = response.and_then(read_answer);
    const auto told =
        answer.and_then([](const Json& json) { return from_json_value<ToldContacts>(json_at(json, "/contacts")); });
    if (told) {
        peer.told = asked;
        service_.contacts.merge(*told, asked);
    } else if (!answer && answer.error().code == refusal::unknown) {
        // Its release is older. It is there, and any agent may be polling it.
        service_.contacts.hear(name, asked);
        service_.contacts.excuse_silence(asked);
    } else {
        ++peer.failures;
    }
}

}  // namespace blackstart::membership
