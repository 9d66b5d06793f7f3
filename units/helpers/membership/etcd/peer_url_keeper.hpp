#pragma once

#include "units/helpers/membership/etcd/etcd_api.hpp"

namespace blackstart::membership {

constexpr std::string_view no_longer_listed = "etcd no longer lists this member; run `blackstart etcd rejoin`";

// The names of the members' nodes that cannot reach an identity URL yet, as they run a release that has no relay.
Strings members_without_relay(const LocalNode& local, const EtcdMembers& members);

// Checks that etcd lists this voter at its identity URL: after each start, and then now and again, as another machine
// may remove it. In a data folder of format 1 it is listed at its address, and is moved once every member can follow.
class PeerUrlKeeper : public Routine {
public:
    PeerUrlKeeper(LocalNode& local, EtcdApi& etcd) : Routine(local), etcd_(etcd) {}

private:
    static constexpr Duration check_interval = 30s;

    void step() override;
    void migrate(const EtcdMember& own);
    Result<> raise_data_format();

    EtcdApi& etcd_;
    std::string confirmed_;  // the name of the seat that etcd has been seen to list so
    Instant next_check_{};
};

}  // namespace blackstart::membership
