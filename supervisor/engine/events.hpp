#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "supervisor/engine/status.hpp"

// What goes into the engine, and what comes out.
namespace blackstart {

struct Action {
    enum class Kind {
        launch,    // answer with launched() or blocked() before asking for the next action
        prepare,   // run before_start; answer as for a launch, with preparing(), preparation_skipped() or blocked()
        signal,    // send `signal`
        probe,     // answer with probed(), unless the unit exits first
        run_hook,  // run before_host_shutdown for at most `limit`, and answer with hook_finished()
        clean_up,  // the same for after_stop
        announce,  // the unit has entered `state`
    };
    Kind kind = Kind::announce;
    std::string unit{};
    int signal = 0;
    Duration limit{};
    State state = State::waiting;
    std::string reason{};
};

// Why a launch made no process.
struct Obstacle {
    std::string reason{}, advice{};
};

struct Exit {
    bool success = false;
    std::string description{};
    std::string refusal{};  // why a before_start forbids the start
};

struct ProbeResult {
    enum class Kind {
        passed,
        failed,  // it answered, or the fault was on our side
        silent,
    };
    Kind kind = Kind::passed;
    std::string reason{};
    Findings findings{};
};

struct Shutdown {
    bool host_goes_down = false;
    std::optional<Duration> limit{};  // for all units together
};

// What an engine must be told to carry on with a unit where another left off.
struct UnitMemory {
    std::string name{};
    int pid = 0;
    std::string digest{};  // of the definition that was last launched
    Instant started{};
    int starts = 0;
    bool was_ready = false;
    bool finished = false;  // a one-shot that has succeeded
    bool stopped_by_hand = false;
    int stop_signal = SIGTERM;
    Duration stop_timeout = 10s;

    bool operator==(const UnitMemory&) const = default;
};

}  // namespace blackstart
