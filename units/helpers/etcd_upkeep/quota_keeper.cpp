#include "units/helpers/etcd_upkeep/quota_keeper.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "units/helpers/etcd_upkeep/room.hpp"

namespace blackstart::upkeep {
namespace {

constexpr Duration question_deadline = 10s, mending_deadline = 30min;
constexpr const char* alarm_path = "/v3/maintenance/alarm";

}  // namespace

// Only the member that is asked waits until its own file is done, and it does so even where it then refuses.
Result<> compact(const EtcdCall& call, const Endpoint& member, int64_t revision) {
    const auto compacted = call(member, "/v3/kv/compaction",
                                {{"revision", std::to_string(revision)}, {"physical", true}}, mending_deadline);
    if (!compacted && compacted.error().code != ESTALE) return Failure(compacted.error());
    return {};
}

Result<> defragment(const EtcdCall& call, const Endpoint& member) {
    TRY(call(member, "/v3/maintenance/defragment", Json::object(), mending_deadline));
    return {};
}

Result<Json> QuotaKeeper::ask(const Endpoint& member, const std::string& path, const Json& body) const {
    return callbacks_.call(member, path, body, question_deadline);
}

Result<etcd::MemberStatus> QuotaKeeper::status_of(const Endpoint& member) const {
    return etcd::MemberStatus(TRY(ask(member, etcd::MemberStatus::path)));
}

void QuotaKeeper::report_no_space(const std::string& what) const {
    callbacks_.report(fmt::format("etcd has the alarm NOSPACE, and refuses writes: {}", what));
}

std::string QuotaKeeper::advice() const {
    return fmt::format(
        "on every etcd server, add quota-backend-bytes={} to etcd-arg and run `supervisorctl update`; then delete what "
        "is not needed",
        2 * quota_);
}

Duration QuotaKeeper::pass() {
    const auto own = status_of(local_);
    if (own) {
        attend_to(*own);
        return 10s;
    }
    // An etcd that does not answer has a row of its own. It may be starting, and under an alarm.
    callbacks_.report("");
    return 2s;
}

void QuotaKeeper::attend_to(const etcd::MemberStatus& own) {
    if (own.corrupt) {
        return callbacks_.report(
            "etcd has the alarm CORRUPT, as its members' data differs, and serves nothing: restore a snapshot "
            "(`blackstart etcd-snapshot ls`) with `blackstart server --cluster-reset --cluster-reset-restore-path "
            "FILE`");
    }
    if (!own.no_space) {
        obstacle_.clear();
        hopeless_revision_ = 0;
        return callbacks_.report("");
    }
    if (own.leader.empty()) return report_no_space("it can be cleared once there is a quorum");
    if (own.leader != own.id) {
        return report_no_space(
            fmt::format("this member holds {} of a quota of {}. The leader's server compacts and defragments; if that "
                        "does not clear it, {}",
                        format_size(own.size), format_size(quota_), advice()));
    }
    const Instant began = callbacks_.now();
    if (began >= next_try_ && own.revision != hopeless_revision_) {
        const auto mended = mend(own);
        // Defragmenting stops a member's reads, so it gets a tenth of the time at most.
        next_try_ = callbacks_.now() + 9 * (callbacks_.now() - began);
        obstacle_ = mended ? "" : mended.error().message;
        if (mended) log::repair("cleared etcd's alarm NOSPACE, by compacting and defragmenting");
        if (mended) return callbacks_.report("");
    }
    report_no_space(obstacle_.empty() ? "it came back soon after it was cleared; " + advice() : obstacle_);
}

// Every member lists them in the same order, so that a new leader queues behind the step that the old one began.
Result<std::vector<QuotaKeeper::Voter>> QuotaKeeper::voters(const std::string& own_id) const {
    const Json answer = TRY(ask(local_, "/v3/cluster/member/list"));
    std::vector<Voter> found;
    for (const Json& member : json_at(answer, "/members")) {
        const std::string id = string_at(member, "/ID"), url = string_at(member, "/clientURLs/0");
        const auto endpoint = id == own_id ? local_ : Endpoint::parse(url.substr(url.rfind('/') + 1));
        if (!endpoint || json_at(member, "/isLearner") == true) continue;
        found.push_back({id, string_at(member, "/name"), *endpoint});
    }
    std::sort(found.begin(), found.end(), [](const Voter& a, const Voter& b) { return a.id < b.id; });
    return found;
}

Result<> QuotaKeeper::mend(const etcd::MemberStatus& own) {
    std::vector<Voter> turns = TRY(voters(own.id));
    // A member learns its size at a commit, which a compaction forces. So one that seems small is asked again last.
    for (size_t turn = 0, first_round = turns.size(); turn < turns.size(); ++turn) {
        const Voter voter = turns[turn];
        if (TRY(status_of(local_)).leader != own.id) return fail("another member has become the leader, and goes on");
        const auto before = status_of(voter.endpoint);
        // One that is down raises the alarm again if it returns too large. One that is only slow may be defragmenting.
        if (!before && before.error().code == EHOSTDOWN) continue;
        if (TRY(before).size <= quota_ / 2) {
            if (turn < first_round) turns.push_back(voter);
            continue;
        }
        TRY(shrink(voter, own.revision));
        const int64_t size = TRY(status_of(voter.endpoint)).size;
        if (size <= quota_ - quota_ / 20) continue;
        hopeless_revision_ = own.revision;  // the others hold the same data
        return fail("compacted and defragmented, it still holds {} of a quota of {}; {}", format_size(size),
                    format_size(quota_), advice());
    }
    return disarm();
}

Result<> QuotaKeeper::shrink(const Voter& voter, int64_t revision) {
    report_no_space("compacting and defragmenting the member " + voter.name);
    TRY(with_context("cannot compact " + voter.name, compact(callbacks_.call, voter.endpoint, revision)));
    const std::string context = "cannot defragment " + voter.name;
    if (voter.endpoint == local_) TRY(with_context(context, callbacks_.check_room(TRY(status_of(local_)).size_in_use)));
    return with_context(context, defragment(callbacks_.call, voter.endpoint));
}

// Each member has its own alarm, which outlasts even its removal.
Result<> QuotaKeeper::disarm() const {
    const Json answer = TRY(ask(local_, alarm_path, {{"action", "GET"}}));
    for (const Json& alarm : json_at(answer, "/alarms")) {
        if (string_at(alarm, "/alarm") != "NOSPACE") continue;
        TRY(ask(local_, alarm_path,
                {{"action", "DEACTIVATE"}, {"memberID", string_at(alarm, "/memberID")}, {"alarm", "NOSPACE"}}));
    }
    return {};
}

}  // namespace blackstart::upkeep
