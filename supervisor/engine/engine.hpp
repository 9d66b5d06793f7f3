#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "supervisor/base/backoff.hpp"
#include "supervisor/engine/events.hpp"
#include "supervisor/engine/standing.hpp"
#include "supervisor/engine/timeline.hpp"
#include "supervisor/engine/unit.hpp"

namespace blackstart {

// Decides what runs when. It makes no system call: tell it what has happened, then take actions from next() until
// there are none, and come back at next_deadline(). An event costs only the units that it touches.
class Engine {
public:
    using FileExists = std::function<bool(const std::string& path)>;

    static constexpr Duration stable_run = 5s;
    static constexpr Duration longest_backoff = 4s;
    static constexpr Duration longest_silence = 1min;
    static constexpr Duration longest_preparation = 10min;

    Engine(FileExists file_exists, uint32_t seed) : file_exists_(std::move(file_exists)), random_(seed) {}

    // Call this only before the first plan.
    void restore(const UnitMemory& memory);
    void continue_timeline(Timeline timeline) { timeline_ = std::move(timeline); }

    // An unsound graph changes nothing.
    Result<> apply(std::vector<Unit> units);

    // These are the requests. Like the events below, they ignore a unit that is unknown.
    void start(const std::string& name);
    void stop(const std::string& name);
    void restart(const std::string& name);
    void replace(const std::string& name, std::string reason);  // restarts it, but only once its needs are met
    void shut_down(const Shutdown& shutdown, Instant now);

    // These are the events.
    void launched(const std::string& name, int pid, Instant now);
    void preparing(const std::string& name, int pid, Instant now);  // its end is told as any other, with exited()
    void preparation_skipped(const std::string& name);              // it could not be run
    void blocked(const std::string& name, Obstacle obstacle, Instant now);
    void left_orphans(const std::string& name, const Exit& exit, Instant now);  // exited() follows once it is gone
    void exited(const std::string& name, const Exit& exit, Instant now);
    void probed(const std::string& name, const ProbeResult& result, Instant now);
    void has_news(const std::string& name);  // its probe would now be answered otherwise
    void probe_cancelled(const std::string& name);
    void hook_finished(const std::string& name);

    std::optional<Action> next(Instant now);
    std::optional<Instant> next_deadline() const;

    bool shutting_down() const { return shutdown_.has_value(); }
    // Whether a unit with `stops_when_outdated` has changed, and its old process may still run.
    bool has_outdated_process() const;
    bool finished() const { return shutdown_ && processes_ == 0 && hooks_ == 0; }

    const Unit* unit(const std::string& name) const;
    std::optional<UnitMemory> memory(const std::string& name) const;
    std::optional<UnitStatus> status(const std::string& name, Instant now) const;
    std::vector<UnitStatus> status(Instant now) const;  // in starting order
    Standing standing(const std::string& name, Instant now) const;
    const Timeline& timeline() const { return timeline_; }

private:
    enum class StopPhase { none, signalled, killed, abandoned };
    enum class Hook { none, due, running };

    struct Process {
        int pid = 0;
        bool preparing = false;  // it is the unit's before_start
        bool was_ready = false;
        bool probing = false;
        bool has_news = false;  // news has come since its last probe began
        Instant probe_at{}, probe_began{}, passed_at{};
        std::optional<Instant> silent_since{}, lacking_since{};
        Findings findings{};
        std::string replace_reason{};
        bool crashed = false;  // it is being stopped only for what it left behind, or for taking too long to prepare
        StopPhase phase = StopPhase::none;
        Instant phase_ends{};
    };

    // The failures of one definition with one binary.
    struct Failures {
        int deaths = 0;
        Duration last_life{};
        std::string cause{};
        std::optional<Instant> blocked_since{};
    };

    struct Entry {
        Unit unit{};
        std::string digest{};
        std::vector<size_t> earlier{}, later{};

        // These fields say what is wanted.
        bool planned = false;
        bool stopped_by_hand = false;
        bool restarting = false;

        // These fields say how the unit is now.
        State state = State::waiting;
        std::optional<Instant> since{};
        std::string reason{};
        std::optional<Process> process{};
        std::string launched_digest{};
        Instant started{};
        int starts = 0;
        bool timing = false;         // we spawned it, and it has not been ready since
        std::string last_awaited{};  // the unit behind the need that was last found unmet
        bool prepared = false;       // before_start has just ended
        bool finished = false;
        std::string last_failure{};  // kept until the unit is next ready
        std::optional<Obstacle> obstacle{};
        Failures failures{};
        Hook hook = Hook::none;
        bool cleans_up = false;  // the hook is its after_stop
        Instant hook_ends{};
        bool holds_back = false;  // it is going down, and it or one that must stop before it still runs

        Backoff backoff{100ms, longest_backoff, 1};
        Instant not_before{};
        std::optional<Instant> alarm{};
    };

    // engine.cpp: plans, requests and the queue.
    Entry new_entry(const std::string& name);
    void link_entries();
    void plan_lanes();
    Entry* touch(const std::string& name);
    size_t position(const Entry& entry) const { return &entry - entries_.data(); }
    void wake(Entry& entry, Instant at);
    void clear_alarm(Entry& entry);
    void change(Entry& entry, State state, std::string reason, Instant now);

    // starting.cpp
    void step_idle(Entry& entry, Instant now);
    void step_alive(Entry& entry, Instant now);
    bool is_met(const Need& need) const;
    bool lacks_a_need(const Entry& entry) const;
    void count_death(Entry& entry, const std::string& cause, Instant now);
    bool may_launch(Entry& entry, Instant now);
    void on_ready(const Entry& entry);

    // preparing.cpp
    static bool must_prepare(const Entry& entry);
    static std::string preparing_reason(const Entry& entry);
    void step_preparing(Entry& entry, Instant now);

    // stopping.cpp
    bool going_down(const Entry& entry) const;
    bool awaits_others(const Entry& entry) const;
    bool compute_holds_back(const Entry& entry) const;
    void refresh_stop_order();
    void release_earlier(const Entry& entry);
    void step_hook(Entry& entry, Instant now);
    void end_hook(Entry& entry);
    void clean_up_after(Entry& entry);
    void step_going_down(Entry& entry, Instant now);
    void begin_stop(Entry& entry, std::string reason, Instant now);
    void step_stopping(Entry& entry, Instant now);
    std::optional<Instant> shutdown_mark(int percent) const;

    // explain.cpp
    std::string waiting_reason(const Entry& entry) const;
    std::string stop_reason(const Entry& entry) const;
    UnitStatus describe(const Entry& entry, Instant now) const;

    FileExists file_exists_;
    std::minstd_rand random_;
    std::vector<Entry> entries_;  // in starting order; those that have left the plan come last
    std::unordered_map<std::string, size_t> positions_;
    std::set<size_t> unsettled_;
    std::set<std::pair<Instant, size_t>> alarms_;
    std::deque<Action> actions_;
    Timeline timeline_;
    bool wishes_changed_ = false;
    size_t processes_ = 0;  // does not count abandoned processes
    size_t hooks_ = 0;      // due or running
    std::optional<Shutdown> shutdown_;
    Instant shutdown_began_{};
};

}  // namespace blackstart
