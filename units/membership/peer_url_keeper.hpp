#pragma once

#include "units/membership/etcd_api.hpp"

namespace blackstart::membership {

constexpr std::string_view no_longer_listed = "etcd no longer lists this member; run `blackstart etcd rejoin`";

std::string current_peer_url(const Member& member);

// Takes one step toward etcd and the seat both having this node's present address.
void move_peer_url(Member& member, EtcdApi& etcd, const EtcdMembers& members, const EtcdMember& own,
                   const Then<>& then);

// Keeps a voter's peer URL at this node's address. etcd needs a quorum for that, and has one while the members that
// have moved can still dial one that has not: a connection in either direction carries a pair's messages.
class PeerUrlKeeper : public Routine {
public:
    PeerUrlKeeper(Member& member, EtcdApi& etcd) : Routine(member), etcd_(etcd) {}

private:
    void step() override;
    void fail_to_move(const Error& error);

    EtcdApi& etcd_;
    std::string confirmed_;  // what etcd has said since this start; a cut may have left the seat behind it
};

}  // namespace blackstart::membership
