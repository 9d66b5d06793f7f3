#pragma once

#include <functional>
#include <optional>
#include <string>

#include "supervisor/engine/events.hpp"
#include "supervisor/engine/unit.hpp"
#include "supervisor/process/listeners.hpp"

namespace blackstart {

// Finds the stranger that holds a port of one unit. It has no list of ports: a unit listens where it is probed, and
// where it says that it could not.
class PortWatch {
public:
    using Output = std::function<std::string()>;  // the end of this run's log

    // A probe's result, corrected where a stranger answered it or is its cause.
    ProbeResult judge(const Unit& unit, pid_t leader, ProbeResult result, const Output& output);

    // Returns who holds the port for want of which the unit has died, if that is so. obstacle() then holds it back.
    std::string explain_death(const Unit& unit, pid_t leader, std::string_view output);
    std::optional<Obstacle> obstacle(const Unit& unit);

    void started();

private:
    struct Stranger {
        Listener listener{};
        pid_t pid = 0;
        std::string text{};
    };

    std::string stranger_at(const Port& port, pid_t leader);  // empty where there is none
    std::string note_on(pid_t leader, const Output& output);

    std::optional<Stranger> stranger_;  // finding one reads every process's descriptors, so the last is kept
    Instant next_look_{};
    std::optional<Port> owned_, lacking_, awaited_;
    int passes_ = 0;
    std::string awaited_by_;  // a definition's digest
    Instant awaited_until_{};
};

}  // namespace blackstart
