#include "units/helpers/membership/etcd/peer_url_keeper.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "units/facts/data_format.hpp"

namespace blackstart::membership {

Strings members_without_relay(const LocalNode& local, const EtcdMembers& members) {
    Strings names;
    for (const NodeRecord& server : local.roster->servers) {
        const auto is_its = [&](const EtcdMember& each) { return each.belongs_to(server); };
        if (!server.relays_peers && std::any_of(members.begin(), members.end(), is_its)) names.push_back(server.name);
    }
    return names;
}

void PeerUrlKeeper::step() {
    if (!local_.active() || !local_.seat) return rest();
    if (confirmed_ == local_.seat->member_name) {
        if (etcd_.voters().size() < 2) return rest();
        if (const Instant now = local_.world.now(); now < next_check_) return rest(next_check_ - now);
    }
    const std::string wanted = identity_url(local_.key_fingerprint());
    if (local_.seat->peer_url == wanted) {
        if (const auto raised = raise_data_format(); !raised) return retry(raised.error().message);
    }
    if (!local_.roster || !local_.seat->serves_clients(local_.roster) || local_.doubted) return rest();
    etcd_.list_members([this, wanted, name = local_.seat->member_name](const Result<EtcdMembers>& members) {
        // The registry store reports an etcd that is away.
        if (!members || local_.seat->member_name != name) return rest(1s);
        const auto own = std::find_if(members->begin(), members->end(),
                                      [&](const EtcdMember& each) { return each.belongs_to(local_.description()); });
        if (own == members->end()) return retry(std::string(no_longer_listed));
        if (own->peer_url != wanted) return members_without_relay(local_, *members).empty() ? migrate(*own) : rest();
        EtcdSeat seat = *local_.seat;
        seat.peer_url = wanted;
        const auto kept = raise_data_format().and_then([&] { return local_.keep(local_.seat, seat); });
        if (kept) {
            confirmed_ = name;
            next_check_ = local_.world.now() + check_interval;
        }
        conclude(kept, check_interval);
    });
}

void PeerUrlKeeper::migrate(const EtcdMember& own) {
    const std::string& key = local_.key_fingerprint();
    const auto certificate = local_.world.read(local_.paths.identity(Identity::etcd_serving).certificate)
                                 .and_then(certs::Certificate::from_pem);
    const Strings hosts = certificate ? certificate->subject().hosts : Strings{};
    // An update clears a learner's mark in etcd's list, though not in Raft.
    if (own.learner || std::count(hosts.begin(), hosts.end(), identity_address(key)) == 0) return rest(1s);
    if (const auto raised = raise_data_format(); !raised) return retry(raised.error().message);
    log::info("moving this member's peer URL from {} to {}", own.peer_url, identity_url(key));
    etcd_.call("/v3/cluster/member/update", {{"ID", own.id}, {"peerURLs", Json::array({identity_url(key)})}},
               [this](const Result<Json>& updated) { rest(updated ? 100ms : 1s); });
}

// A release of format 1 could not reach a member at its identity URL.
Result<> PeerUrlKeeper::raise_data_format() {
    const Path file = data_format_file(local_.paths.data);
    if (!marks_earlier_format(local_.world.read(file).value_or(""))) return {};
    return local_.world.write(file, data_format_mark(), 0644);
}

}  // namespace blackstart::membership
