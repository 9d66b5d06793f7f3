#include "supervisor/engine/timeline.hpp"

#include <algorithm>

namespace blackstart {
namespace {

// A unit may see that another is ready before our probe does.
constexpr Duration probe_lag = 1s;
// A unit with no probe is ready as soon as it is spawned, which counts for nothing if it dies this soon.
constexpr Duration false_start = 5s;

// A need is a certain cause. A wait inside a unit cannot be seen, so one of those that explain it is taken for the
// cause where it became ready in the second half of that start.
std::string delayed_by(const Timeline& timeline, const Lane& lane) {
    const std::optional<Instant> start = lane.first_start(), ready = lane.ready_at();
    std::string cause = lane.held_by;
    if (!start || !ready) return cause;
    Instant latest = *start + (*ready - *start) / 2;
    for (const std::string& name : lane.explained_by) {
        const auto other = timeline.lanes.find(name);
        if (other == timeline.lanes.end() || other->second.first_start().value_or(*ready) >= *ready) continue;
        const Instant at = other->second.ready_at().value_or(Instant::max());
        if (at <= latest || at > *ready + probe_lag) continue;
        latest = at;
        cause = name;
    }
    return cause;
}

}  // namespace

void Lane::enter(State state, const std::string& last_awaited, Instant now) {
    if (const auto ready = ready_at()) {
        if (state != State::backoff || now - *ready >= false_start) return;
        stages.pop_back();
        time_to_ready.reset();
    }
    if (state == State::starting && !stages.empty() && stages.back().state == State::waiting) held_by = last_awaited;
    if (stages.size() >= stage_limit) stages.pop_back();
    stages.push_back({now, state});
}

std::optional<Instant> Lane::first_start() const {
    for (const Stage& stage : stages) {
        if (stage.state == State::starting) return stage.at;
    }
    return std::nullopt;
}

std::optional<Instant> Lane::ready_at() const {
    if (stages.empty() || !is_ready(stages.back().state)) return std::nullopt;
    return stages.back().at;
}

Strings Timeline::critical_path() const {
    std::string name;
    Instant last = Instant::min();
    for (const auto& named : lanes) {
        const std::optional<Instant> ready = named.second.ready_at();
        if (named.second.late || !ready || *ready < last) continue;
        if (*ready == last && named.second.held_by != name) continue;
        last = *ready;
        name = named.first;
    }
    Strings path;
    while (lanes.contains(name) && !lanes.at(name).late && std::find(path.begin(), path.end(), name) == path.end()) {
        path.push_back(name);
        name = delayed_by(*this, lanes.at(name));
    }
    std::reverse(path.begin(), path.end());
    return path;
}

}  // namespace blackstart
