#include "units/helpers/alone/needs_fetcher.hpp"

#include <algorithm>

#include "units/helpers/alone/recording.hpp"
#include "units/helpers/alone/tokens.hpp"

namespace blackstart::alone {
namespace {

constexpr Duration poll_interval = 1min;
constexpr size_t largest_batch = 20;
// The API lets a node read what a pod names only a moment after it has seen that pod.
constexpr int failures_to_tell = 6;

struct Place {
    const Resource& resource;
    std::string space, name;
};

Place place_of(const std::string& key) {
    const size_t first = key.find('/'), second = key.find('/', first + 1);
    return {resource_named(key.substr(0, first)), kube::url_escaped(key.substr(first + 1, second - first - 1)),
            key.substr(second + 1)};
}

io::HttpRequest request_for(const std::string& key) {
    const Place place = place_of(key);
    return kube::get(fmt::format("{}/{}", place.resource.path(place.space), kube::url_escaped(place.name)));
}

}  // namespace

void NeedsFetcher::want(const PodNeeds& needs, const Objects& stored) {
    std::map<std::string, std::optional<TokenNeed>> wanted;
    for (const auto& keys : {needs.objects, needs.pull_secrets}) {
        for (const std::string& key : keys) wanted[key] = std::nullopt;
    }
    for (const TokenNeed& token : needs.tokens) wanted[token.key()] = token;
    const auto is_unwanted = [&](const auto& entry) { return !wanted.contains(entry.first); };
    bool changed = std::erase_if(needs_, is_unwanted) > 0 || paused_;
    paused_ = false;
    std::erase_if(objects_, is_unwanted);
    for (const auto& [key, token] : wanted) {
        if (needs_.contains(key)) continue;
        changed = true;
        Need& need = needs_[key];
        need.token = token;
        if (!stored.contains(key)) continue;
        objects_[key] = stored.at(key);
        if (token) need.due = clock().now() + time_to_renewal(stored.at(key), wall_now());
    }
    if (changed) wake();
}

void NeedsFetcher::pause() {
    paused_ = true;
    for (auto& [key, need] : needs_) {
        need.watch.reset();
        if (!need.token || need.failures > 0) need.due = {};
        need.failures = 0;
    }
    set_findings({});
}

void NeedsFetcher::step() {
    if (paused_) return rest();
    Strings keys, problems;
    std::vector<io::HttpRequest> requests;
    Instant next = clock().now() + 1h;
    for (auto& [key, need] : needs_) {
        if (need.failures >= failures_to_tell) problems.push_back(need.problem);
        if (need.watch && need.watch->current()) {
            const auto& found = need.watch->objects();
            keep(key, found.empty() ? "" : found.begin()->second.get<std::string>());
        } else if (need.due > clock().now()) {
            next = std::min(next, need.due);
        } else if (requests.size() < largest_batch) {
            keys.push_back(key);
            requests.push_back(need.token ? token_request_for(*need.token) : request_for(key));
        }
    }
    set_warning("stored-state", sum_up(problems));
    if (requests.empty()) return rest(next - clock().now());
    api_.send_all(std::move(requests), [this, keys](const kit::ApiAccess::Answers& answers) {
        for (size_t index = 0; index < keys.size(); ++index) take(keys[index], answers[index]);
        rest(0ms);
    });
}

void NeedsFetcher::take(const std::string& key, const Result<Json>& answer) {
    if (!needs_.contains(key) || paused_) return;
    Need& need = needs_.at(key);
    const bool is_absent = !answer && answer.error().code == ENOENT;
    if (!answer && !is_absent) {
        need.due = clock().now() + std::min<Duration>(250ms * (1 << std::min(need.failures++, 8)), poll_interval);
        need.problem = fmt::format("cannot store {} for running alone: {}",
                                   need.token ? "the token of " + need.token->pod : key, answer.error().message);
        return;
    }
    need.failures = 0;
    need.due = clock().now() + poll_interval;
    if (!need.token) {
        keep(key, answer ? stored_form(place_of(key).resource, *answer) : "");
        return watch_if_possible(key, need);
    }
    // With no such account, the pod cannot start with an API either.
    const std::string token = answer ? string_at(*answer, "/status/token") : "";
    if (token.empty()) return;
    keep(key, token);
    need.due = clock().now() + half_life_of(token);
}

// A node may get a claim or a volume, but not watch one.
void NeedsFetcher::watch_if_possible(const std::string& key, Need& need) {
    const Place place = place_of(key);
    const auto watches =
        std::count_if(needs_.begin(), needs_.end(), [](const auto& each) { return each.second.watch.has_value(); });
    if (need.watch || static_cast<size_t>(watches) >= most_watches ||
        place.resource.name.starts_with("persistentvolume"))
        return;
    need.collection = collection_of(place.resource, "metadata.name=" + place.name, place.space);
    need.collection.longest_pause = 30s;
    need.watch.emplace(api_, need.collection, *this);
}

void NeedsFetcher::keep(const std::string& key, const std::string& text) {
    const auto [entry, is_new] = objects_.try_emplace(key);
    if (!is_new && entry->second == text) return;
    entry->second = text;
    on_change_();
}

}  // namespace blackstart::alone
