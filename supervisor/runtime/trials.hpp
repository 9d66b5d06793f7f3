#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "supervisor/engine/standing.hpp"
#include "supervisor/engine/unit.hpp"
#include "supervisor/runtime/choices.hpp"

namespace blackstart {

// Remembers with which settings each unit last worked, and takes one that keeps failing back to them. An outage looks
// the same at first, so the new settings get another try whenever the old ones fail too, and at each boot.
class Trials {
public:
    static constexpr Duration steady_run = 5s;    // `update` waits for this
    static constexpr Duration proving_run = 30s;  // this outlasts the wait for a leader's lease
    static constexpr Duration shortest_patience = 90s;
    static constexpr Duration late_retry = 10min;

    struct Callbacks {
        std::function<Standing(const std::string& unit)> standing;
        // Returns the digest of the unit's definition with these choices in place of the wanted ones, or nothing where
        // it then has none.
        std::function<std::optional<std::string>(const std::string& unit, const Choices& instead)> digest;
        std::function<std::string(const std::string& unit, const Choices& instead)> describe;
    };
    struct Verdict {
        bool pending = false;
        std::string failure{};
    };
    // A unit that has gone back.
    struct Setback {
        Choices refused{}, instead{};
        std::string cause{}, boot{};
        int64_t retry_after_ms = 0;  // the time to be ready on the old settings first; 0 if no outage is suspected
        bool retrying = false;
        int relapses = 0;  // how often the old settings have failed too
    };

    // With no file, all is forgotten at the end.
    Trials(Path file, std::string boot, Callbacks callbacks);

    void load();
    void mend();  // writes the file again where it is lost or damaged
    void assume_worked(const Strings& units, const Choices& choices);  // affects only units with no record

    // Takes what the files say: the planner's choices, and those of each unit that has a file of its own.
    void want(Choices settings, std::map<std::string, Choices> unit_files);
    void follow(Strings units);  // takes the plan's units
    void forget(const std::string& unit);

    // Call this before an update: what runs now counts as working, and all that went back is tried again, unless
    // spared.
    void begin_afresh(const Strings& spared = {});
    // Call this after an update, for a changed unit that was ready. Staying unready for so long is then a failure too.
    void expect_ready(const std::string& unit, Duration patience) { expected_[unit] = patience; }

    bool busy() const { return !unproven_.empty() || !setbacks_.empty() || unsaved_; }
    bool review();  // returns whether the plan must be made again

    Choices put_back(const std::string& unit = {}) const;  // by default, among the planner's choices
    Verdict verdict(const std::string& unit, Duration steady = steady_run) const;
    std::vector<Notice> notices() const;

private:
    const Choices& wanted(const std::string& unit) const;
    Choices in_force(const std::string& unit) const;
    bool is_failing(const std::string& unit, const Standing& standing) const;
    std::optional<Choices> way_back(const std::string& unit) const;
    bool go_back(const std::string& unit, const Standing& standing);
    bool review_setback(const std::string& unit, Setback& setback);
    void confirm(const std::string& unit);
    void find_unproven();
    std::string account_of(const std::string& unit, const Setback& setback) const;
    void save();

    Path file_;
    std::string boot_;
    Callbacks callbacks_;
    Choices settings_;
    std::map<std::string, Choices> unit_files_, worked_;
    std::map<std::string, Setback> setbacks_;
    std::map<std::string, Duration> expected_;
    Strings units_;
    std::set<std::string> unproven_, without_way_back_;
    bool unsaved_ = false;
    Instant next_save_{};
};

}  // namespace blackstart
