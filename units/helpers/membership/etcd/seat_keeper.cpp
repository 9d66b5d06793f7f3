#include "units/helpers/membership/etcd/seat_keeper.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "units/clients/etcd/hashes.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/core/server_finder.hpp"
#include "units/helpers/membership/etcd/etcd_data.hpp"
#include "units/helpers/membership/etcd/peer_url_keeper.hpp"

namespace blackstart::membership {
namespace {

const EtcdMember* member_in_seat(const EtcdMembers& members, const EtcdSeat& seat) {
    const auto found = std::find_if(members.begin(), members.end(), [&](const EtcdMember& each) {
        return seat.member_id.empty() ? each.peer_url == seat.peer_url : each.id == seat.member_id;
    });
    return found == members.end() ? nullptr : &*found;
}

}  // namespace

EtcdSeat new_seat(LocalNode& local, EtcdPhase phase) {
    const auto random = [&] { return local.world.random(); };
    EtcdSeat seat{.phase = phase,
                  .member_name = new_member_name(local.description().name, random()),
                  .peer_url = identity_url(local.key_fingerprint()),
                  .generation = local.roster ? local.roster->version.generation : EtcdSeat::unknown_generation,
                  .revision = local.registry ? local.registry->head.version.revision : 0};
    seat.initial_cluster = fmt::format("{}={}", seat.member_name, seat.peer_url);
    seat.cluster_token = fmt::format("blackstart-{:08x}", random());
    seat.cluster_token += fmt::format("{:08x}", random());
    return seat;
}

void SeatKeeper::step() {
    if (!local_.active()) return rest();
    if (!local_.registry || !local_.roster) {
        // A lone server has nobody to ask but its own etcd.
        const bool lost_all = !local_.seat && has_data() && known_servers(local_).empty();
        return lost_all ? advance(new_seat(local_, EtcdPhase::voter)) : rest();
    }
    if (!is_due_a_seat()) return rest();
    if (!local_.seat) return take_first_seat();

    const EtcdPhase phase = local_.seat->phase;
    if (phase == EtcdPhase::leaving) return rest();
    if (phase == EtcdPhase::retired || local_.seat->superseded(local_.roster)) {
        // Only the operator gives up data, or a voter's seat whose disk may merely be unmounted.
        const bool keeps = phase == EtcdPhase::voter || local_.world.exists(local_.paths.etcd_data() / "member");
        return keeps ? rest() : advance(new_seat(local_, EtcdPhase::adding));
    }
    if (phase == EtcdPhase::founding) return watch_founding();
    if (phase == EtcdPhase::voter) return keep_voter_listed();
    if (etcd_.voters().empty()) return rest(1s, "waiting for etcd to be founded");
    etcd_.call("/v3/cluster/member/list", Json::object(), [this](const Result<Json>& answer) {
        if (local_.seat->phase == EtcdPhase::leaving) return rest();
        answer ? join_or_promote(*answer) : retry(answer.error().message);
    });
}

bool SeatKeeper::is_due_a_seat() const {
    const NodeRecord* self = find_by_key(*local_.registry, local_.key_fingerprint());
    return self && self->etcd && !self->leaving;
}

void SeatKeeper::advance(const EtcdSeat& seat) {
    const auto kept = local_.keep(local_.seat, seat);
    kept ? rest(100ms, seat.phase == EtcdPhase::founding ? "waiting for etcd to start" : "joining etcd")
         : retry(kept.error().message);
}

void SeatKeeper::take_first_seat() {
    const bool was_voter = find_by_key(*local_.registry, local_.key_fingerprint())->etcd_voter;
    // Either of these means that the seat was lost. With its data, etcd knows best who it is; without, it must not
    // start.
    if (was_voter || has_data()) return advance(new_seat(local_, was_voter ? EtcdPhase::voter : EtcdPhase::learner));
    const auto& servers = local_.roster->servers;
    const bool exists = std::any_of(servers.begin(), servers.end(), [](const auto& node) { return node.etcd_voter; });
    const bool granted = local_.registry->head.founding_grant == local_.key_fingerprint();
    advance(new_seat(local_, granted && !exists ? EtcdPhase::founding : EtcdPhase::adding));
}

void SeatKeeper::watch_founding() {
    local_.world.call_etcd(etcd_.own_member(), "/health", nullptr, [this](const Result<Json>& health) {
        if (!health && health.error().code == ECONNREFUSED) founding_open_since_.reset();
        if (!health && health.error().code == ECONNREFUSED) return rest(50ms, "waiting for etcd to start");
        if (!health) return abandon_founding_if_stuck();
        const auto with_members = [this](const Result<Json>& list) {
            EtcdSeat seat = *local_.seat;
            const EtcdMembers members = list ? members_in(*list) : EtcdMembers{};
            // An abandoned attempt may still be answering, under its own name.
            if (members.size() != 1 || members[0].name != seat.member_name || !has_data()) {
                return abandon_founding_if_stuck();
            }
            seat.phase = EtcdPhase::voter;
            seat.member_id = members[0].id;
            seat.cluster_id = string_at(*list, "/header/cluster_id");
            log::info("founded etcd");
            advance(seat);
        };
        local_.world.call_etcd(etcd_.own_member(), "/v3/cluster/member/list", Json::object(), with_members);
    });
}

// etcd that is killed early in its founding leaves a log with no members, and never elects a leader. No client has
// been near it, so its folder holds nothing.
void SeatKeeper::abandon_founding_if_stuck() {
    const Instant now = local_.world.now();
    if (!founding_open_since_) founding_open_since_ = now;
    if (now - *founding_open_since_ < founding_patience_ || !has_data()) return rest(50ms, "waiting for etcd to start");
    founding_open_since_.reset();
    founding_patience_ = std::min<Duration>(founding_patience_ * 2, 5min);  // the machine may only be slow
    const auto aside = set_etcd_data_aside(local_, "a founding that never finished");
    if (!aside) return retry(aside.error().message);
    log::repair("etcd never finished founding: its folder is now {}, and it starts over", *aside);
    advance(new_seat(local_, EtcdPhase::founding));
}

std::string SeatKeeper::blocked_by(const EtcdMember& other, std::string_view why) const {
    return fmt::format(
        "cannot join etcd: its member {0} {1}; if that is gone for good, run `blackstart node "
        "remove {0}` on a server",
        node_name_of(other, local_.roster->servers), why);
}

void SeatKeeper::join_or_promote(const Json& member_list) {
    const EtcdSeat& seat = *local_.seat;
    const EtcdMembers members = members_in(member_list);
    if (holds_dead_copy(members)) return discard_dead_copy();
    const EtcdMember* own = member_in_seat(members, seat);
    if (!own) {
        if (has_data()) return retry(std::string(no_longer_listed));
        if (seat.phase == EtcdPhase::adding && seat.peer_url == identity_url(local_.key_fingerprint()))
            return add_learner(members);
        return advance(new_seat(local_, EtcdPhase::adding));
    }
    const bool unstarted = own->name.empty() && own->learner;
    if (seat.phase == EtcdPhase::adding && !unstarted)
        return retry(blocked_by(*own, "has this node's key, and data that is not here"));
    // Only a seat of format 1 is at an address. An update would clear its learner's mark, so it starts over instead.
    const std::string host = host_of_url(seat.peer_url);
    if (own->learner && host != identity_address(local_.key_fingerprint()) && host != local_.own->addresses.front()) {
        return give_up_seat("this node has moved before it had a vote");
    }
    if (unstarted) return become_learner(member_list, *own);
    promote(*own);
}

// A peer may drop a learner just as it starts, and a learner may start just as its seat is given up. Neither log
// holds a vote or a write of its own. Data that was found without a seat is not known to be a copy.
bool SeatKeeper::holds_dead_copy(const EtcdMembers& members) const {
    const EtcdSeat& seat = *local_.seat;
    const EtcdMember* own = member_in_seat(members, seat);
    if (!has_data() || seat.superseded(local_.roster)) return false;
    if (seat.phase == EtcdPhase::adding) return !own || own->learner;
    return seat.phase == EtcdPhase::learner && !own && !seat.member_id.empty();
}

// A member lists the others from its own memory, which is current only after a read that needs a quorum.
void SeatKeeper::discard_dead_copy() {
    store_.catch_up([this](const Result<>& current) {
        if (!current) return retry(current.error().message);
        etcd_.list_members([this](const Result<EtcdMembers>& members) {
            if (!members) return retry(members.error().message);
            if (!is_due_a_seat() || !holds_dead_copy(*members)) return rest(100ms, "joining etcd");
            give_up_seat("etcd dropped this member before it had a vote");
        });
    });
}

void SeatKeeper::give_up_seat(std::string_view cause) {
    log::repair("{}, so it joins again", cause);
    EtcdSeat seat = *local_.seat;
    seat.phase = EtcdPhase::leaving;
    advance(seat);
}

void SeatKeeper::add_learner(const EtcdMembers& members) {
    Strings earlier = members_without_relay(local_, members);
    std::erase(earlier, local_.description().name);
    if (!earlier.empty()) return rest(1s, "cannot join etcd until blackstart is upgraded on " + join(earlier, ", "));
    for (const EtcdMember& other : members) {
        if (other.learner) return wait_for_or_drop(other);
    }
    if (local_.world.now() >= voters_agree_until_) return compare_voters();
    const Json request{{"peerURLs", Json::array({local_.seat->peer_url})}, {"isLearner", true}};
    etcd_.call("/v3/cluster/member/add", request, [this, members](const Result<Json>& added) {
        if (added) return rest(0ms, "joining etcd");
        // etcd 3.4.23 adds nobody while a member is away, nor in the first five seconds after one has come.
        etcd_.find_unhealthy(members, [this, error = added.error()](const EtcdMembers& unhealthy) {
            rest(1s, unhealthy.empty() ? "joining " + error.message : blocked_by(unhealthy[0], "does not answer"));
        });
    });
}

// A joiner copies the leader's data. If that is damaged, the two would outvote a sound member.
void SeatKeeper::compare_voters() {
    const EtcdCall call = [this](const Endpoint& voter, const std::string& path, const Json& body, const auto& then) {
        voter.host.empty() ? etcd_.call(path, body, then) : local_.world.call_etcd(voter, path, body, then);
    };
    compare_hashes(call, Endpoint{}, [this](const Result<HashComparison>& comparison) {
        if (comparison && comparison->verdict() != HashComparison::Verdict::same) {
            return rest(10s, "cannot join etcd while its members hold different data; see `supervisorctl why` on them");
        }
        voters_agree_until_ = local_.world.now() + 1min;
        rest(0ms, "joining etcd");
    });
}

// A node that was removed while it was off may add itself before it hears of that. A learner holds no vote and no
// data of its own, so dropping one is safe.
void SeatKeeper::wait_for_or_drop(const EtcdMember& learner) {
    store_.catch_up([this, learner](const Result<>& current) {
        const auto& nodes = local_.registry->nodes;
        const auto owns_it = [&](const auto& entry) { return learner.belongs_to(entry.second); };
        if (!current || std::any_of(nodes.begin(), nodes.end(), owns_it)) {
            return rest(500ms, blocked_by(learner, "is still joining, and they join one at a time"));
        }
        log::warning("dropping the etcd learner at {}, which is no node's", learner.peer_url);
        etcd_.remove_member(learner.id, [this](const Result<>& dropped) {
            dropped ? rest(0ms, "joining etcd") : retry(dropped.error().message);
        });
    });
}

// Until it has started, the list that it starts from must follow the cluster's.
void SeatKeeper::become_learner(const Json& member_list, const EtcdMember& own) {
    EtcdSeat seat = *local_.seat;
    Strings cluster;
    for (const EtcdMember& each : members_in(member_list)) {
        const std::string& known_as = each.name.empty() ? each.id : each.name;
        cluster.push_back(fmt::format("{}={}", each.id == own.id ? seat.member_name : known_as, each.peer_url));
    }
    seat.phase = EtcdPhase::learner;
    seat.initial_cluster = join(cluster, ",");
    seat.member_id = own.id;
    seat.cluster_id = string_at(member_list, "/header/cluster_id");
    advance(seat);
}

void SeatKeeper::promote(const EtcdMember& own) {
    if (!own.learner) {
        EtcdSeat seat = *local_.seat;
        seat.phase = EtcdPhase::voter;
        seat.member_id = own.id;
        log::info("joined etcd");
        return advance(seat);
    }
    etcd_.call("/v3/cluster/member/promote", {{"ID", own.id}}, [this](const Result<Json>& promoted) {
        promoted ? rest(0ms, "joining etcd") : rest(300ms, "catching up with " + promoted.error().message);
    });
}

void SeatKeeper::keep_voter_listed() {
    if (local_.seat->generation == EtcdSeat::unknown_generation) {
        EtcdSeat seat = *local_.seat;
        seat.generation = local_.roster->version.generation;
        return conclude(local_.keep(local_.seat, seat));
    }
    if (find_by_key(*local_.registry, local_.key_fingerprint())->etcd_voter) return rest();
    const auto mark_voter = [this](Registry registry) -> Result<Registry> {
        const auto* self = find_by_key(registry, local_.key_fingerprint());
        // A reset or a rejoin may have come between.
        if (self && local_.seat->serves_clients(registry.roster())) registry.nodes[self->name].etcd_voter = true;
        return registry;
    };
    store_.commit(mark_voter, [this](const Result<>& outcome) { conclude(outcome); });
}

}  // namespace blackstart::membership
