#include "units/membership/peer_url_keeper.hpp"

#include <algorithm>

namespace blackstart::membership {

std::string current_peer_url(const Member& member) {
    return peer_url_of(member.own->addresses.front());
}

void move_peer_url(Member& member, EtcdApi& etcd, const EtcdMembers& members, const EtcdMember& own,
                   const Then<>& then) {
    const std::string wanted = current_peer_url(member);
    const auto holder =
        std::find_if(members.begin(), members.end(), [&](const EtcdMember& each) { return each.peer_url == wanted; });
    // etcd refuses a URL that another member has. Two that have swapped addresses each let go of the old one first.
    const bool taken = holder != members.end() && holder->id != own.id;
    constexpr uint16_t unused_port = 2382;
    const std::string next = taken ? "https://" + Endpoint{member.own->addresses.front(), unused_port}.text() : wanted;
    const auto record = [&member, taken, wanted, then, name = member.seat->member_name](const Result<Json>& updated) {
        if (!updated) return then(Failure(updated.error()));
        if (taken) return then(fail("etcd: another member, which has not moved yet, still has {}", wanted));
        EtcdSeat seat = *member.seat;
        if (seat.member_name == name) seat.peer_url = wanted;
        then(member.keep(member.seat, seat));
    };
    if (own.peer_url == next) return record(Json());
    etcd.call("/v3/cluster/member/update", {{"ID", own.id}, {"peerURLs", Json::array({next})}}, record);
}

void PeerUrlKeeper::step() {
    if (!member_.active() || !member_.seat || !member_.seat->serves_clients(member_.roster)) return rest();
    const std::string wanted = current_peer_url(member_);
    if (confirmed_ == wanted && member_.seat->peer_url == wanted) return rest();
    confirmed_.clear();
    etcd_.list_members([this, wanted](const Result<EtcdMembers>& members) {
        if (!members) return fail_to_move(members.error());
        const auto own = std::find_if(members->begin(), members->end(),
                                      [&](const EtcdMember& each) { return each.belongs_to(member_.description()); });
        if (own == members->end()) return retry(std::string(no_longer_listed));
        move_peer_url(member_, etcd_, *members, *own, [this, wanted](const Result<>& moved) {
            if (!moved) return fail_to_move(moved.error());
            confirmed_ = wanted;
            rest();
        });
    });
}

void PeerUrlKeeper::fail_to_move(const Error& error) {
    const EtcdMember before{.peer_url = member_.seat->peer_url};
    // That etcd is away is the ledger's to say.
    if (before.peer_url == current_peer_url(member_)) return rest(1s);
    if (etcd_.voters().size() < 2) return retry("cannot give its new address to " + error.message);
    retry(fmt::format(
        "this server has moved from {} to {}, and cannot tell etcd yet. If all of etcd's members have moved, "
        "give one its old address back, or stop one and run `blackstart server --cluster-reset` there",
        before.host(), member_.own->addresses.front()));
}

}  // namespace blackstart::membership
