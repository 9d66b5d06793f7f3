#include "proxy/balancer.hpp"

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <utility>

namespace blackstart::proxy {
namespace {

constexpr Duration standby_interval = 10s, sole_interval = 10s, passing_interval = 2s, failing_interval = 1s;
constexpr Duration outage_interval = 250ms, hurried_interval = 100ms;
constexpr Duration hurry_span = 2500ms;  // a waiting client asks again sooner than this
constexpr Duration first_check_wait = 500ms;
constexpr Duration penalty = 5s;  // without checks, how long a failure is held against a backend

}  // namespace

Balancer::Balancer(const Options& options)
    : checks_(options.checks),
      tolerance_(options.tolerance),
      random_(options.seed),
      directory_(options.own_address, options.own_port) {}

void Balancer::set_list(BackendList list, Instant now) {
    directory_.set_list(std::move(list));
    place_targets(now);
}

void Balancer::resolved(const std::string& host, Result<std::vector<IpAddress>> answer, Instant now) {
    // Some name servers give a different part of their addresses each time, so one that works is kept.
    for (const auto& [id, target] : targets_) {
        const bool in_use = target.health.passing() && target.place.backend.endpoint.host == host;
        if (answer && in_use) answer->push_back(target.place.address);
    }
    directory_.resolved(host, std::move(answer), now);
    place_targets(now);
}

void Balancer::checked(TargetId id, const Result<>& outcome, Instant now) {
    if (!targets_.contains(id)) return;
    Health& health = targets_.at(id).health;
    const Health before = health;
    health.end_check(now);
    if (outcome || !is_our_shortage(outcome.error())) {
        health.record_check(outcome, tolerance_, now);
        follow_change(id, before, now);
    }
    // The machine that had this address is gone, though a knock would find its successor.
    if (!outcome && outcome.error().code == EKEYREJECTED && targets_.at(id).connected > 0)
        drop(id, "another cluster has its address", now);
    wake_by(now);
}

void Balancer::looked(TargetId id, const Hearing& hearing, Instant now) {
    if (!targets_.contains(id)) return;
    Silence& silence = targets_.at(id).silence;
    if (silence.look(hearing, now)) {
        record(id, Failure(Error{"timed out", ETIMEDOUT}), now);
        drop(id, "its host is silent", now);
    } else if (silence.suspected()) {
        actions_.push_back({Action::Kind::knock, id});
    }
    wake_by(actions_.empty() ? silence.next_look() : now);
}

std::optional<TargetId> Balancer::choose(const std::vector<TargetId>& tried, Instant now) {
    std::optional<std::tuple<Condition, int, size_t, uint32_t, TargetId>> best;
    for (const auto& [id, target] : targets_) {
        if (std::find(tried.begin(), tried.end(), id) != tried.end()) continue;
        const auto merit = std::make_tuple(target.health.condition(), target.place.backend.rank, target.clients,
                                           uint32_t(random_()), id);
        if (!best || merit < *best) best = merit;
    }
    if (!best || std::get<Condition>(*best) != Condition::passing) {
        hurry_until_ = now + hurry_span;
        wake_by(now);
    }
    if (!best) return std::nullopt;
    const TargetId id = std::get<4>(*best);
    Target& target = targets_.at(id);
    // A client stays where it lands, so a moment's wait for the first checks is well spent.
    const Health& health = target.health;
    if (health.condition() == Condition::unchecked && now < health.recorded_at() + first_check_wait)
        return std::nullopt;
    ++target.clients;
    return id;
}

void Balancer::dialled(TargetId id, const Result<>& outcome, Instant now) {
    if (!targets_.contains(id)) return;
    Target& target = targets_.at(id);
    // Reachable is not usable: where there are checks, only they can clear a backend.
    if (!outcome || (!checks_ && !target.health.passing())) record(id, outcome, now);
    if (!outcome) return;
    ++target.connected;
    target.silence.heard(now);
    wake_by(target.silence.next_look());
}

void Balancer::release(TargetId id, bool was_connected) {
    if (!targets_.contains(id)) return;
    Target& target = targets_.at(id);
    --target.clients;
    if (was_connected) --target.connected;
}

Actions Balancer::advance(Instant now) {
    for (auto& [id, target] : targets_) {
        if (now < target.health.overdue_at()) continue;
        const Health before = target.health;
        target.health.note_delay(now);
        follow_change(id, before, now);
    }
    const std::optional<int> serving = serving_rank();
    Instant next = Instant::max();
    for (const auto& [id, target] : targets_) {
        next = std::min(next, checks_ ? run_checks(id, serving, now) : forgive(id, now));
        next = std::min(next, watch_silence(id, now));
    }
    for (std::string& host : directory_.start_lookups(now)) {
        actions_.push_back({Action::Kind::resolve, 0, std::move(host)});
    }
    if (std::exchange(reconsider_, false)) actions_.push_back({Action::Kind::reconsider});
    next_wake_ = std::min(next, directory_.next_lookup());
    return std::exchange(actions_, {});
}

const Target* Balancer::find(TargetId id) const {
    const auto found = targets_.find(id);
    return found == targets_.end() ? nullptr : &found->second;
}

bool Balancer::passes(TargetId id) const {
    const Target* target = find(id);
    return target != nullptr && target->health.passing();
}

bool Balancer::all_fail() const {
    return std::all_of(targets_.begin(), targets_.end(), [](const auto& entry) {
        return entry.second.health.failing() && !entry.second.health.serves();
    });
}

bool Balancer::any_answers() const {
    return std::any_of(targets_.begin(), targets_.end(), [](const auto& entry) {
        return entry.second.health.passing() || entry.second.health.condition() == Condition::unwell;
    });
}

bool Balancer::any_serves() const {
    return std::any_of(targets_.begin(), targets_.end(),
                       [](const auto& entry) { return entry.second.health.serves(); });
}

Strings Balancer::problems() const {
    std::multimap<int, std::string> by_rank;
    for (const auto& [id, target] : targets_) {
        if (target.health.passing()) continue;
        by_rank.emplace(target.place.backend.rank, fmt::format("{} {}", target.place.text(), target.health.problem()));
    }
    Strings problems;
    for (auto& [rank, problem] : by_rank) problems.push_back(std::move(problem));
    for (std::string& problem : directory_.problems()) problems.push_back(std::move(problem));
    return problems;
}

void Balancer::place_targets(Instant now) {
    std::vector<Place> unplaced = directory_.places();
    for (auto entry = targets_.begin(); entry != targets_.end();) {
        Place& place = entry->second.place;
        const auto listed =
            std::find_if(unplaced.begin(), unplaced.end(), [&](const Place& each) { return each.same_socket(place); });
        if (listed == unplaced.end()) {
            drop(entry->first, "it has left the list", now);
            entry = targets_.erase(entry);
        } else {
            place = *listed;
            unplaced.erase(listed);
            ++entry;
        }
    }
    for (Place& place : unplaced) {
        Target target{std::move(place), Health(now)};
        if (!checks_) target.health.record({}, now);
        targets_.emplace(++last_id_, std::move(target));
        reconsider_ = true;
    }
    wake_by(now);
}

void Balancer::record(TargetId id, const Result<>& outcome, Instant now) {
    if (!outcome && is_our_shortage(outcome.error())) return;
    const Health before = targets_.at(id).health;
    targets_.at(id).health.record(outcome, now);
    follow_change(id, before, now);
}

void Balancer::follow_change(TargetId id, const Health& before, Instant now) {
    const Target& target = targets_.at(id);
    const Health& health = target.health;
    if (!health.passing()) directory_.doubt(target.place.backend.endpoint.host);
    const auto told = [](const Health& one) { return one.serves() ? Condition::passing : one.condition(); };
    if (told(health) != told(before)) {
        const std::string news = health.passing() ? "is up" : "is down: " + health.problem();
        actions_.push_back({Action::Kind::announce, id, fmt::format("{} {}", target.place.text(), news)});
    }
    if (health.condition() != before.condition() || told(health) != told(before)) reconsider_ = true;
    wake_by(now);
}

void Balancer::drop(TargetId id, const std::string& why, Instant now) {
    Target& target = targets_.at(id);
    target.health.end_check(now);
    target.silence.heard(now);
    actions_.push_back({Action::Kind::drop, id, fmt::format("{}, as {}", target.place.text(), why)});
}

// This and the next two return when they are next due.
Instant Balancer::run_checks(TargetId id, std::optional<int> serving, Instant now) {
    Target& target = targets_.at(id);
    Health& health = target.health;
    if (health.outlasts_grace(serving.has_value(), now) && target.connected > 0) {
        drop(id, "it keeps failing its checks", now);
    }
    const Duration interval = check_interval(target, serving, now);
    if (now >= health.next_check(interval)) {
        health.start_check(now);
        actions_.push_back({Action::Kind::check, id});
    }
    return std::min({health.next_check(interval), health.overdue_at(), health.next_grace_count()});
}

Instant Balancer::forgive(TargetId id, Instant now) {
    Health& health = targets_.at(id).health;
    if (health.failing() && now >= health.recorded_at() + penalty) health.record({}, now);
    return health.failing() ? health.recorded_at() + penalty : Instant::max();
}

Instant Balancer::watch_silence(TargetId id, Instant now) {
    const Target& target = targets_.at(id);
    if (target.connected == 0 || is_only_local(target)) return Instant::max();
    if (now < target.silence.next_look()) return target.silence.next_look();
    actions_.push_back({Action::Kind::look, id});
    return Instant::max();  // looked() sets the next
}

Duration Balancer::check_interval(const Target& target, std::optional<int> serving, Instant now) const {
    if (!serving) return now < hurry_until_ ? hurried_interval : outage_interval;
    if (target.place.backend.rank > *serving && target.clients == 0) return standby_interval;
    if (!target.health.passing()) return failing_interval;
    return is_only_local(target) ? sole_interval : passing_interval;
}

// Its host cannot fall silent, and a check has no choice to inform. Its death shows as its clients dial again.
bool Balancer::is_only_local(const Target& target) const {
    return targets_.size() == 1 && target.place.address.is_loopback();
}

std::optional<int> Balancer::serving_rank() const {
    std::optional<int> best;
    for (const auto& [id, target] : targets_) {
        const int rank = target.place.backend.rank;
        if (target.health.passing() && (!best || rank < *best)) best = rank;
    }
    return best;
}

}  // namespace blackstart::proxy
