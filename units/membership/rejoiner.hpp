#pragma once

#include "units/membership/remover.hpp"

namespace blackstart::membership {

// Has the others drop this member, and then sets its data aside: for `blackstart etcd rejoin`, and for a learner that
// must start over. SeatKeeper goes on from there, as for a new node.
class Rejoiner : public Routine {
public:
    Rejoiner(Member& member, EtcdApi& etcd, Ledger& ledger, Remover& remover)
        : Routine(member), etcd_(etcd), ledger_(ledger), remover_(remover) {}

    // Refuses unless the others can do without this member. Once it succeeds, the rest needs nobody.
    void begin(const Then<>& then);

private:
    void step() override;
    Result<> enter(EtcdPhase phase);
    void leave_etcd();
    void retire_data();

    EtcdApi& etcd_;
    Ledger& ledger_;
    Remover& remover_;
};

}  // namespace blackstart::membership
