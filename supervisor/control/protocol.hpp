#pragma once

#include <string>
#include <vector>

#include "supervisor/base/files.hpp"
#include "supervisor/control/history.hpp"
#include "supervisor/control/report_input.hpp"
#include "supervisor/engine/timeline.hpp"

// A call is one line of JSON each way. No request waits for a unit: the client asks again, so that the supervisor keeps
// nothing for it, and a `wait` lasts through a `reexec`. Fields may be added; absent ones keep their defaults.
namespace blackstart::control {

constexpr size_t longest_request = 256 * kibibyte;

inline Path socket_path(const Path& run_dir) {
    return run_dir / "control.sock";
}

struct Request {
    // status, timeline, history, report, start, stop, restart, signal, log, main-log, update, dry-run, reload, remove,
    // verdicts, event, reexec or shutdown
    std::string verb{};
    Strings units{};
    int signal = 0;
    std::string kind{}, text{};  // of an event
};

// What became of one unit. Each is also the text that supervisord prints.
namespace outcome {
constexpr const char* unknown = "no such process";
constexpr const char* not_running = "not running";
constexpr const char* already_started = "already started";
constexpr const char* still_running = "process/group still running";
// `update` gives these as text.
constexpr const char *added = "added", *removed = "removed";
}  // namespace outcome

struct UnitOutcome {
    std::string name{};
    std::string error{};
    std::string text{};  // for `update`, what changed; for `log` and `report`, the log file
};

struct Reply {
    std::string error{};  // set where the whole request failed
    bool bad_input = false;
    std::string node{}, version{};
    int pid = 0;
    std::string instance{};  // differs after each `reexec`
    std::vector<UnitStatus> units{};
    std::vector<UnitOutcome> outcomes{};
    Strings on_trial{};            // for `update` and `verdicts`: changed units that have yet to show that they work
    Timeline timeline{};           // for `timeline` and `report`
    std::string main_log{};        // for `main-log` and `report`
    Strings remarks{};             // for `update`: what it cannot bring about
    std::vector<Event> history{};  // for `history` and `report`
    ReportInput report_input{};    // for `report`
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
Result<Request> decode_request(std::string_view line);
Result<Reply> decode_reply(std::string_view line);

// The supervisor's own log, under a name that no unit's can have.
constexpr const char* main_log_name = "supervisor.out";

// Root's is /run/blackstart; any other user has one of their own.
Path default_run_dir();

// $XDG_..._HOME/blackstart, with the specification's default under $HOME.
Path user_folder(const char* variable, const Path& under_home);

}  // namespace blackstart::control
