#include "supervisor/runtime/trials.hpp"

#include <algorithm>

#include "supervisor/base/json.hpp"
#include "supervisor/base/log.hpp"

namespace blackstart {

JSON_FIELDS(Trials::Setback, refused, instead, cause, boot, retry_after_ms)

namespace {

constexpr int trials_format = 1;
constexpr int first_strikes = 3, most_strikes = 12;
constexpr Duration blocked_per_strike = 2s;
constexpr Duration slow_death = 10s;  // a program that refuses its settings is gone sooner

struct StoredTrials {
    int format = 0;
    std::map<std::string, Choices> worked{};
    std::map<std::string, Trials::Setback> setbacks{};
};
JSON_FIELDS(StoredTrials, format, worked, setbacks)

std::string choice_of(const Choices& choices, const std::string& key) {
    const auto found = choices.find(key);
    return found == choices.end() ? "" : found->second;
}

Choices overlaid(Choices choices, const Choices& over) {
    for (const auto& entry : over) choices[entry.first] = entry.second;
    return choices;
}

int strikes_of(const Standing& standing) {
    return standing.deaths + static_cast<int>(standing.blocked_for / blocked_per_strike);
}

}  // namespace

Trials::Trials(Path file, std::string boot, Callbacks callbacks)
    : file_(std::move(file)), boot_(std::move(boot)), callbacks_(std::move(callbacks)) {}

void Trials::load() {
    if (file_.empty() || !path_exists(file_)) return;
    const auto json = read_json_file<Json>(file_);
    if (json && json_at(*json, "/format").is_number() && json_at(*json, "/format") > trials_format) {
        log::warning("{} is from a later release, and is left as it is", std::exchange(file_, {}));
        return;
    }
    auto stored = json.and_then(from_json_value<StoredTrials>);
    if (!stored) return log::warning("doing without {}: it is damaged", file_);
    worked_ = std::move(stored->worked);
    setbacks_ = std::move(stored->setbacks);
    // The unit is down anyway, so this try costs little.
    for (auto& named : setbacks_) named.second.retrying = named.second.boot != boot_;
}

void Trials::mend() {
    unsaved_ = unsaved_ || !worked_.empty() || path_exists(file_);
    save();
}

void Trials::save() {
    if (!unsaved_ || monotonic_now() < next_save_) return;
    const StoredTrials stored{trials_format, worked_, setbacks_};
    const auto written = file_.empty() ? Result<>() : write_file(file_, to_text(stored, 1) + "\n", 0600);
    unsaved_ = !written;
    if (written) return;
    if (next_save_ == Instant{}) log::warning("cannot keep the settings that work: {}", written.error().message);
    next_save_ = monotonic_now() + 1min;
}

void Trials::assume_worked(const Strings& units, const Choices& choices) {
    for (const std::string& unit : units) unsaved_ = worked_.emplace(unit, choices).second || unsaved_;
    save();
}

void Trials::want(Choices settings, std::map<std::string, Choices> unit_files) {
    settings_ = std::move(settings);
    unit_files_ = std::move(unit_files);
    const auto is_mended = [&](const auto& named) {
        const Choices& refused = named.second.refused;
        return std::any_of(refused.begin(), refused.end(),
                           [&](const auto& one) { return choice_of(wanted(named.first), one.first) != one.second; });
    };
    unsaved_ = std::erase_if(setbacks_, is_mended) > 0 || unsaved_;
    find_unproven();
    save();
}

void Trials::follow(Strings units) {
    units_ = std::move(units);
    find_unproven();
}

void Trials::forget(const std::string& unit) {
    unsaved_ = worked_.erase(unit) > 0 || unsaved_;
}

void Trials::begin_afresh(const Strings& spared) {
    for (const std::string& unit : std::exchange(unproven_, {})) {
        const Standing standing = callbacks_.standing(unit);
        if (standing.ready && (standing.deaths == 0 || standing.ready_for >= steady_run)) confirm(unit);
    }
    if (std::erase_if(setbacks_, [&](const auto& entry) { return !contains(spared, entry.first); }) > 0)
        unsaved_ = true;
}

const Choices& Trials::wanted(const std::string& unit) const {
    const auto own = unit_files_.find(unit);
    return own == unit_files_.end() ? settings_ : own->second;
}

// A setting goes back for all the planner's units, as they must agree on such things as ports.
Choices Trials::put_back(const std::string& unit) const {
    Choices instead;
    for (const auto& [name, setback] : setbacks_) {
        if (!setback.retrying && &wanted(name) == &wanted(unit)) instead = overlaid(instead, setback.instead);
    }
    return instead;
}

Choices Trials::in_force(const std::string& unit) const {
    Choices choices = overlaid(wanted(unit), put_back(unit));
    std::erase_if(choices, [](const auto& entry) { return entry.second.empty(); });
    return choices;
}

void Trials::find_unproven() {
    unproven_.clear();
    without_way_back_.clear();
    for (const std::string& unit : units_) {
        const auto known = worked_.find(unit);
        if (known == worked_.end() || known->second != in_force(unit)) unproven_.insert(unit);
    }
}

void Trials::confirm(const std::string& unit) {
    worked_[unit] = in_force(unit);
    unproven_.erase(unit);
    unsaved_ = true;
}

bool Trials::is_failing(const std::string& unit, const Standing& standing) const {
    if (standing.held_up || standing.ready_for >= steady_run) return false;
    const auto earlier = setbacks_.find(unit);
    if (earlier != setbacks_.end()) {
        const int bearable = std::min(1 << std::min(earlier->second.relapses, 8), most_strikes);
        return strikes_of(standing) >= bearable || standing.starting_for >= shortest_patience;
    }
    const auto patience = expected_.find(unit);
    if (patience != expected_.end() && standing.starting_for >= patience->second) return true;
    return strikes_of(standing) >= first_strikes;
}

// The fewest keys that give the unit the definition with which it worked.
std::optional<Choices> Trials::way_back(const std::string& unit) const {
    const auto worked = worked_.find(unit);
    if (worked == worked_.end()) return std::nullopt;
    const Choices already = put_back(unit), present = in_force(unit);
    Choices instead;
    for (const auto& entry : overlaid(present, worked->second)) {
        const std::string old = choice_of(worked->second, entry.first);
        if (old != choice_of(present, entry.first)) instead[entry.first] = old;
    }
    const auto target = callbacks_.digest(unit, overlaid(already, instead));
    if (!target || target == callbacks_.digest(unit, already)) return std::nullopt;
    for (const auto& entry : Choices(instead)) {
        instead.erase(entry.first);
        if (callbacks_.digest(unit, overlaid(already, instead)) != target) instead.insert(entry);
    }
    return instead;
}

bool Trials::go_back(const std::string& unit, const Standing& standing) {
    const auto instead = way_back(unit);
    if (!instead) {
        without_way_back_.insert(unit);
        return false;
    }
    const auto [place, is_new] = setbacks_.try_emplace(unit);
    Setback& setback = place->second;
    if (is_new) {
        const bool hangs = strikes_of(standing) < first_strikes;
        setback.cause = (hangs ? "never ready: " : "") + standing.cause;
        if (hangs || standing.last_life >= slow_death) setback.retry_after_ms = late_retry.count();
    }
    setback.instead = *instead;
    setback.refused.clear();
    for (const auto& entry : *instead) setback.refused[entry.first] = choice_of(wanted(unit), entry.first);
    setback.boot = boot_;
    setback.retrying = false;
    log::event("repair", account_of(unit, setback));
    return true;
}

// Returns whether it is time for another try.
bool Trials::review_setback(const std::string& unit, Setback& setback) {
    const Standing standing = callbacks_.standing(unit);
    if (strikes_of(standing) > 0) {
        // An outage may end while the old settings have their turn, which must not count against the new.
        if (standing.last_life < late_retry) {
            setback.retry_after_ms = proving_run.count();
            ++setback.relapses;
        }
        return true;
    }
    if (setback.retry_after_ms == 0 || standing.ready_for < Duration(setback.retry_after_ms)) return false;
    setback.retry_after_ms = 0;
    setback.relapses = 0;
    return true;
}

bool Trials::review() {
    bool changed = false;
    std::erase_if(expected_, [&](const auto& named) { return callbacks_.standing(named.first).ready; });
    std::set<std::string> examined = unproven_;
    for (const auto& named : setbacks_) examined.insert(named.first);
    // Only one change is made at a time, as it may redefine other units.
    for (auto unit = examined.begin(); unit != examined.end() && !changed; ++unit) {
        const auto setback = setbacks_.find(*unit);
        const Standing standing = callbacks_.standing(*unit);
        if (setback != setbacks_.end() && !setback->second.retrying) {
            changed = setback->second.retrying = review_setback(*unit, setback->second);
        } else if (standing.ready_for >= proving_run) {
            changed = setbacks_.erase(*unit) > 0;
            confirm(*unit);
        } else if (is_failing(*unit, standing) && !without_way_back_.contains(*unit)) {
            changed = go_back(*unit, standing);
        }
    }
    if (changed) find_unproven();
    unsaved_ = unsaved_ || changed;
    save();
    return changed;
}

std::string Trials::account_of(const std::string& unit, const Setback& setback) const {
    const std::string settings = callbacks_.describe(unit, setback.instead);
    if (setback.retrying) {
        return fmt::format("{} is trying {} again, with which it failed before ({})", unit, settings, setback.cause);
    }
    return fmt::format(
        "{} went back to the last settings that worked, as it kept failing with {} ({}); mend that, and run "
        "`supervisorctl update`{}",
        unit, settings, setback.cause,
        setback.retry_after_ms == 0 ? "" : "; an outage may be to blame, so it will retry");
}

std::vector<Notice> Trials::notices() const {
    std::vector<Notice> notices;
    notices.reserve(setbacks_.size());
    for (const auto& [unit, setback] : setbacks_) {
        notices.push_back({unit_files_.contains(unit) ? unit : "settings", account_of(unit, setback)});
    }
    return notices;
}

Trials::Verdict Trials::verdict(const std::string& unit, Duration steady) const {
    const Standing standing = callbacks_.standing(unit);
    if (const auto setback = setbacks_.find(unit); setback != setbacks_.end()) {
        if (setback->second.relapses == 0)
            return {!standing.ready && !standing.held_up, account_of(unit, setback->second)};
        return {.failure = fmt::format("{} keeps failing ({}), also with the last settings that worked; it ends up on "
                                       "the new ones once they work",
                                       unit, setback->second.cause)};
    }
    if (is_failing(unit, standing)) {
        if (unproven_.contains(unit) && !without_way_back_.contains(unit)) return {.pending = true};
        return {.failure = fmt::format("{} keeps failing ({}), and has no settings that it may go back to", unit,
                                       standing.cause)};
    }
    const bool lives = standing.starting_for >= steady_run && standing.deaths == 0 && !expected_.contains(unit);
    return {.pending = !standing.held_up && standing.ready_for < steady && !lives};
}

}  // namespace blackstart
