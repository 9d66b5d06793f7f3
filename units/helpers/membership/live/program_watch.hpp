#pragma once

#include <functional>
#include <map>
#include <optional>

#include "supervisor/process/command.hpp"
#include "units/helpers/kit/helper.hpp"

namespace blackstart {

// Tells the versions of the installed programs, and their known faults. It asks a program only when its file is new.
class ProgramWatch : public kit::Routine {
public:
    using TellVersions = std::function<void(const std::map<std::string, std::string>&)>;

    // `list` is a JSON object of programs by their names. The first look waits an interval too, to spare the boot.
    ProgramWatch(kit::Helper& helper, Path list, Duration interval, TellVersions tell);

private:
    struct Known {
        std::string binary{}, version{};
    };

    void step() override;
    void ask(const std::string& name, const Path& program);

    Path list_;
    Duration interval_;
    TellVersions tell_;
    std::map<std::string, Known> known_;
    Reaper reaper_;
    std::optional<Command> question_;
    bool has_waited_ = false;
};

}  // namespace blackstart
