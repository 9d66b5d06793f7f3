#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "supervisor/engine/engine.hpp"
#include "tests/unit/support/support.hpp"

namespace blackstart::testing {

// An engine on a fake clock, among fake processes that do as they are told.
class World {
public:
    struct Behaviour {
        ProbeResult probe{};
        Duration probe_takes = 0ms;  // No other deed is done meanwhile.
        bool obeys_term = true, obeys_kill = true;
        bool hook_hangs = false;
        Duration stop_takes = 0ms;
        std::optional<Exit> exit{};  // by itself, after `lives`
        Duration lives = 10ms;
        std::optional<Obstacle> obstacle{};
        std::optional<Duration> preparation_takes = 30ms;  // none: it cannot be run
    };
    struct Deed {
        Instant at{};
        std::string text{};  // "launch a", "signal a 15", "probe a", "hook a"
    };

    explicit World(uint32_t seed = 1)
        : engine([this](const std::string& path) { return ++file_checks, files.contains(path); }, seed) {}

    void apply(std::vector<Unit> units) {
        must(engine.apply(std::move(units)));
        settle();
    }

    void settle() {
        while (const auto action = engine.next(now)) {
            if (observer) observer(*action);
            perform(*action);
        }
    }

    void pass(Duration time) {
        const Instant end = now + time;
        for (settle(); now < end; settle()) {
            now = std::min(end, engine.next_deadline().value_or(end));
            for (const auto& ending : endings_) now = std::min(now, ending.second.first);
            for (const auto& ending : std::map(endings_)) {
                if (ending.second.first <= now) die(ending.first, ending.second.second);
            }
        }
    }

    void die(const std::string& name, const Exit& exit = {false, "exit status 1: boom"}) {
        endings_.erase(name);
        if (alive.erase(name)) engine.exited(name, exit, now);
        settle();
    }

    UnitStatus status(const std::string& name) const {
        const auto row = engine.status(name, now);
        REQUIRE(row);
        return *row;
    }
    std::string state(const std::string& name) const { return std::string(state_name(status(name).state)); }

    // The deeds that begin with these words.
    Strings did(std::string_view prefix) const {
        Strings texts;
        for (const Deed& deed : deeds) {
            if (deed.text.starts_with(prefix)) texts.push_back(deed.text);
        }
        return texts;
    }
    std::vector<Instant> times_of(std::string_view text) const {
        std::vector<Instant> times;
        for (const Deed& deed : deeds) {
            if (deed.text == text) times.push_back(deed.at);
        }
        return times;
    }

    Instant now = Instant(1h);
    Engine engine;
    std::set<std::string> files{};
    size_t file_checks = 0;
    std::map<std::string, Behaviour> behaviour{};
    std::map<std::string, int> alive{};
    std::vector<Deed> deeds{};
    std::function<void(const Action&)> observer{};

private:
    void perform(const Action& action) {
        const std::string& name = action.unit;
        const Behaviour& acts = behaviour[name];
        if (action.kind == Action::Kind::launch) {
            if (acts.obstacle) return engine.blocked(name, *acts.obstacle, now);
            deeds.push_back({now, "launch " + name});
            REQUIRE_MESSAGE(alive.emplace(name, ++last_pid_).second, name << " runs twice");
            if (acts.exit) endings_[name] = {now + acts.lives, *acts.exit};
            engine.launched(name, last_pid_, now);
        } else if (action.kind == Action::Kind::prepare) {
            if (acts.obstacle) return engine.blocked(name, *acts.obstacle, now);
            if (!acts.preparation_takes) return engine.preparation_skipped(name);
            deeds.push_back({now, "prepare " + name});
            REQUIRE_MESSAGE(alive.emplace(name, ++last_pid_).second, name << " runs twice");
            endings_[name] = {now + *acts.preparation_takes, {true, ""}};
            engine.preparing(name, last_pid_, now);
        } else if (action.kind == Action::Kind::signal) {
            deeds.push_back({now, fmt::format("signal {} {}", name, action.signal)});
            REQUIRE(alive.contains(name));
            const bool kill = action.signal == SIGKILL;
            if (kill ? acts.obeys_kill : acts.obeys_term) endings_[name] = {now + (kill ? 0ms : acts.stop_takes), {}};
        } else if (action.kind == Action::Kind::probe) {
            deeds.push_back({now, "probe " + name});
            now += acts.probe_takes;
            engine.probed(name, acts.probe, now);
        } else if (action.kind == Action::Kind::run_hook || action.kind == Action::Kind::clean_up) {
            deeds.push_back({now, "hook " + name});
            if (!acts.hook_hangs) engine.hook_finished(name);
        }
    }

    std::map<std::string, std::pair<Instant, Exit>> endings_;
    int last_pid_ = 100;
};

inline Unit plain(const std::string& name, std::vector<Need> needs = {}, Strings after = {}) {
    return {.name = name, .command = {name}, .needs = std::move(needs), .after = std::move(after)};
}

inline Unit probed(const std::string& name, std::vector<Need> needs = {}, Strings after = {}) {
    Unit unit = plain(name, std::move(needs), std::move(after));
    unit.probe = Probe{.check = TcpProbe{}};
    return unit;
}

inline const ProbeResult unwell{ProbeResult::Kind::failed, "HTTP 500"};
inline const ProbeResult mute{ProbeResult::Kind::silent, "timed out"};

}  // namespace blackstart::testing
