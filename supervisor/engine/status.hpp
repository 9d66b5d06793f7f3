#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "supervisor/base/finding.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"

namespace blackstart {

enum class State { waiting, starting, running, degraded, backoff, stopping, stopped, exited };

std::string_view state_name(State state);  // "WAITING"
std::optional<State> parse_state(std::string_view name);

inline bool is_ready(State state) {
    return state == State::running || state == State::exited;
}

// One row of `status`, with what `why` needs to go further.
struct UnitStatus {
    std::string name{};
    State state = State::waiting;
    int pid = 0;  // 0: no process
    int restarts = 0;
    Duration uptime{};
    std::string reason{};
    Strings causes{};  // units that it needs, or that provide what it lacks
    Strings advice{};
    bool changing = false;  // what was asked of it is still under way
    bool has_file = false;  // an operator's unit, whose reason may quote a secret that only this node can withhold
    Findings findings{};
};

}  // namespace blackstart
