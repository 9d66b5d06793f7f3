#include "units/helpers/membership/etcd/rejoiner.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/etcd/etcd_data.hpp"

namespace blackstart::membership {
namespace {

constexpr std::string_view without_peers =
    "restore a snapshot: stop blackstart, and run `blackstart server --cluster-reset --cluster-reset-restore-path "
    "FILE`";

}  // namespace

void Rejoiner::begin(const Then<>& then) {
    if (!local_.seat || local_.seat->phase == EtcdPhase::founding) {
        return then(refuse(refusal::conflict, "this server is not an etcd member yet; see `supervisorctl why`"));
    }
    const EtcdPhase phase = local_.seat->phase;
    const bool under_way = phase == EtcdPhase::leaving || phase == EtcdPhase::retired ||
                           (phase != EtcdPhase::voter && !has_etcd_data(local_));
    if (under_way) return then({});
    const std::vector<Endpoint> voters = etcd_.voters();
    if (std::all_of(voters.begin(), voters.end(), [&](const Endpoint& voter) { return voter == etcd_.own_member(); })) {
        return then(refuse(refusal::conflict,
                           "this is the only etcd member, so nothing was changed. If its data is "
                           "lost, {}",
                           without_peers));
    }
    const auto decide = [this, then](const Result<>& safe) {
        if (safe) return then(enter(EtcdPhase::leaving));
        then(refuse(refusal::not_now,
                    "the other members have no quorum, so nothing was changed ({}). Bring them back; or run "
                    "`blackstart server --cluster-reset` on a stopped one whose data is sound; or {}",
                    safe.error().message, without_peers));
    };
    store_.catch_up([this, decide](const Result<>& current) {
        current ? remover_.check_quorum(local_.description(), decide) : decide(current);
    });
}

Result<> Rejoiner::enter(EtcdPhase phase) {
    EtcdSeat seat = *local_.seat;
    seat.phase = phase;
    return local_.keep(local_.seat, seat);
}

void Rejoiner::step() {
    if (!local_.active() || !local_.seat) return rest();
    if (local_.seat->phase == EtcdPhase::retired) return retire_data();
    if (local_.seat->phase != EtcdPhase::leaving) return rest();
    // The node loses its mark as a voter, so that no apiserver is sent to it while it has no data.
    const auto unmark_voter = [this](Registry registry) -> Result<Registry> {
        const NodeRecord* self = find_by_key(registry, local_.key_fingerprint());
        if (!self || !self->etcd_voter) return registry;
        registry.nodes[self->name].etcd_voter = false;
        if (local_.history && local_.history->bar == Bar::damaged) ++registry.head.repairs;
        return registry;
    };
    store_.commit(unmark_voter, [this](const Result<>& unmarked) {
        unmarked ? leave_etcd() : retry("leaving " + unmarked.error().message);
    });
}

void Rejoiner::leave_etcd() {
    etcd_.list_members([this](const Result<EtcdMembers>& members) {
        if (!members) return retry("leaving " + members.error().message);
        const auto own = std::find_if(members->begin(), members->end(),
                                      [&](const EtcdMember& each) { return each.belongs_to(local_.description()); });
        if (own == members->end()) return conclude(enter(EtcdPhase::retired));
        etcd_.remove_member(own->id, [this](const Result<>& removed) {
            removed ? rest(100ms, "leaving etcd") : retry("leaving " + removed.error().message);
        });
    });
}

void Rejoiner::retire_data() {
    if (!local_.world.exists(local_.paths.etcd_data() / "member")) return rest();
    local_.world.knock(etcd_.own_member(), [this](const Result<>& open) {
        if (open) return rest(200ms, "waiting for etcd to stop");
        const bool unasked = local_.history && local_.history->bar != Bar::none;
        const auto aside = unasked ? replace_barred_etcd_data(local_) : set_etcd_data_aside(local_, "a rejoin");
        if (!aside) return retry(aside.error().message);
        log::repair("etcd's data is now in {}, and this member joins afresh", *aside);
        local_.wake_all();
        rest();
    });
}

}  // namespace blackstart::membership
