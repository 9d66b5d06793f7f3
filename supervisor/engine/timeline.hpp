#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/engine/status.hpp"

namespace blackstart {

struct Stage {
    Instant at{};
    State state = State::waiting;
};

// One unit's way to being ready for the first time.
struct Lane {
    static constexpr size_t stage_limit = 32;  // past this, a new stage replaces the last

    std::vector<Stage> stages{};
    std::string held_by{};  // the unit that met the last of its needs, where it had to wait
    Strings explained_by{};
    bool late = false;                        // it came with a later plan, so it is no part of the boot
    std::optional<Duration> time_to_ready{};  // from spawning, at the latest start that got that far

    void enter(State state, const std::string& last_awaited, Instant now);
    std::optional<Instant> first_start() const;
    std::optional<Instant> ready_at() const;
};

// How a boot went. It takes the same room however long the supervisor runs.
struct Timeline {
    Instant began{};
    Instant until{};  // set in a copy that is handed out
    std::map<std::string, Lane> lanes{};

    // The chain of units that ends with the last to become ready, each kept waiting by the one before.
    Strings critical_path() const;
};

}  // namespace blackstart
