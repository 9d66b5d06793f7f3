#pragma once

#include <map>
#include <string>
#include <vector>

#include "supervisor/control/report_input.hpp"
#include "supervisor/engine/unit.hpp"
#include "supervisor/runtime/choices.hpp"

namespace blackstart {

// Where plans come from.
class Planner {
public:
    virtual ~Planner() = default;

    // This is called at start, after reload(), when a watched folder changes, and every few seconds while a unit waits
    // for a fact. The supervisor adds the operator's unit files.
    virtual Plan plan() = 0;

    // Reads the settings again, for `update` and SIGHUP. A failure must change nothing.
    virtual Result<> reload() = 0;

    // The plan that reload() would lead to, or why it would fail; changes nothing. `reexec` asks too, as a new binary
    // would take settings that a running node must refuse.
    virtual Result<Plan> preview() { return plan(); }

    // What reload() would take up and still not bring about, each with what to do instead.
    virtual Strings remarks() { return {}; }

    // What the files say, of the settings that may go back when a unit keeps failing; and what they said before this
    // start, where that is known.
    virtual Choices choices() { return {}; }
    virtual std::optional<Choices> earlier_choices() { return std::nullopt; }

    // The plan with these in place of what the files say; changes nothing. put_back() makes it the plan.
    virtual Result<Plan> plan_with(const Choices& /*instead*/) { return plan(); }
    virtual void put_back(const Choices& /*instead*/) {}
    // Names the settings that these choices replace.
    virtual std::string describe(const Choices& /*instead*/) { return "its settings"; }

    // What the planner and the options were made from has been replaced, as by a mount. The supervisor then stops the
    // planner's units, and runs itself again in place.
    virtual bool outdated() { return false; }

    // Returns the planner's part of `report`.
    virtual control::ReportInput report_input() { return {}; }
};

struct SupervisorOptions {
    std::string node_name{};
    Path run_dir{}, log_dir{}, units_dir{};
    std::vector<Path> watched_folders{};
    std::vector<Path> program_folders{};  // searched before PATH
    Strings withheld_variables{};         // prefixes of variables that no child inherits
    Strings kernel_modules{};             // loaded when we are a machine's init
    Path watchdog_device{};               // fed when we are a machine's init
    Path stored_time_file{};              // see host::Options
    WallTime earliest_time{};
    Strings arguments{};              // our whole command line, for `reexec`; by default, the one that we were given
    Strings check_arguments{};        // `reexec` first runs the new binary with these: it must print and exit 0
    Strings fatal_check_arguments{};  // `update` first runs this binary with these, and refuses if it exits 2
    Strings secret_variables{};       // by name: what even those checks must not see
    Path trials_file{};               // holds the settings with which each unit last worked
    std::map<std::string, Duration> steady_runs{};  // how long `update` watches the units that are slow to fail
    Path history_file{};
    std::map<std::string, std::string> outage_kinds{};  // what the history calls a time without each of these units
    Path reserve_file{};  // holds room on its disk, to give up when that is full; see DiskKeeper
    size_t reserve_bytes = 0;
};

// Runs until told to stop, and returns the exit status. As a machine's init it never returns.
int supervise(const SupervisorOptions& options, Planner& planner);

}  // namespace blackstart
