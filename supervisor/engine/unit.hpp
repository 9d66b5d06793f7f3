#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "supervisor/base/address.hpp"
#include "supervisor/base/files.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"

// What a plan is made of. A unit only describes itself; the engine decides when it runs.
namespace blackstart {

struct HttpProbe {
    Endpoint endpoint{};
    std::string target = "/";
    bool tls = false;
    Path authority{}, certificate{}, key{};  // with no authority the server is not verified
    int expected_status = 0;                 // 0: any 2xx
    Duration connection_lifetime{};          // for so long, one connection may carry the probes

    bool operator==(const HttpProbe&) const = default;
};
struct TcpProbe {
    Endpoint endpoint{};

    bool operator==(const TcpProbe&) const = default;
};
struct SocketProbe {
    Path socket{};

    bool operator==(const SocketProbe&) const = default;
};
// Asks an io::Reporter, whose words become the unit's reason.
struct ReportProbe {
    Path socket{};

    bool operator==(const ReportProbe&) const = default;
};
// Passes on exit status 0 and, where `expected_output` is set, output that holds it.
struct ExecProbe {
    Strings command{};
    std::string expected_output{};

    bool operator==(const ExecProbe&) const = default;
};
struct FileProbe {
    Path path{};

    bool operator==(const FileProbe&) const = default;
};

struct Probe {
    std::variant<HttpProbe, TcpProbe, SocketProbe, ReportProbe, ExecProbe, FileProbe> check{};
    Duration timeout = 3s;
    Duration interval = 5s;  // once it has passed; a starting unit is probed much more often
    bool own_port = false;   // an answer counts only from the unit's own processes; the runtime sets it for built-ins
    Duration tolerance{};    // for how long a ready unit may answer with errors, where each of them comes late
    std::string known_failure{};  // shown in place of a failure that the plan expects

    bool operator==(const Probe&) const = default;
};

struct Need {
    enum class Kind {
        unit,  // is RUNNING or EXITED
        file,  // exists
        fact,  // never met: the planner lacks something, and will send a plan without this need once it has it
    };
    Kind kind = Kind::unit;
    std::string subject{};   // a unit's name, a path, or words that follow "needs"
    std::string provider{};  // for a file or a fact: the unit that `why` asks next
    std::string advice{};    // what an operator can do about it

    bool operator==(const Need&) const = default;
};

inline Need ready(std::string unit) {
    return {.kind = Need::Kind::unit, .subject = std::move(unit)};
}
inline Need file(const Path& path, std::string provider = {}, std::string advice = {}) {
    return {Need::Kind::file, path.string(), std::move(provider), std::move(advice)};
}
inline Need missing_fact(std::string what, std::string provider = {}, std::string advice = {}) {
    return {Need::Kind::fact, std::move(what), std::move(provider), std::move(advice)};
}

// This file is written before each start of its unit. It may hold secrets, so its content is never shown.
struct GeneratedFile {
    Path path{};
    std::string content{};
    mode_t mode = 0600;
    bool live = false;      // the unit reads it again by itself: a change is written at once, and restarts nothing
    int reload_signal = 0;  // tells the running unit that this live file has changed
    Path copy_of{};  // stands in for `content`, so that a unit with a user of its own can read one of root's files

    bool operator==(const GeneratedFile&) const = default;
};

// With this exit status (EX_CONFIG), a before_start keeps its unit WAITING. Its last line is the reason, and it is run
// again with backoff.
constexpr int exit_refusal = 78;

struct Unit {
    std::string name{};

    // A change to any of these restarts a running unit.
    Strings command{};  // a program without a slash is looked up at each start; a missing one means WAITING
    std::map<std::string, std::string> environment{};
    bool inherit_environment = true;  // false: only PATH and HOME, beside `environment`
    Path directory{};
    std::string user{};
    std::vector<GeneratedFile> files{};
    std::string revision{};  // stands for what the unit reads only at start

    // A change to any of these restarts nothing.
    Strings bootstrap_arguments{};  // appended to the command
    std::vector<Need> needs{};      // gate each start; losing one later stops nothing
    Strings after{};                // orders spawning and stopping only
    Strings before{};               // as if each of these had this unit in its `after`
    std::optional<Probe> probe{};   // with none, a unit is ready once spawned
    bool one_shot = false;
    bool restart_when_silent = true;           // applies once DEGRADED, after a minute with no answer to its probe
    bool held = false;                         // must not run, and is stopped if it does; its needs say why
    bool stops_when_outdated = false;          // a change stops it at once, even where it cannot start again yet
    std::optional<Duration> outlasts_needs{};  // where set, it is stopped once it has lacked a need for so long
    bool is_helper = false;                    // runs our own executable, so `reexec` restarts it
    int stop_signal = SIGTERM;
    Duration stop_timeout = 10s;
    int oom_score = 0;                      // its oom_score_adj, from its next start
    Duration timer_slack{};                 // how late the kernel may wake it, once its start is over
    Strings before_start{};                 // a command run to its end before each start; only exit_refusal stops that
    bool preparation_must_succeed = false;  // any failure of before_start is a refusal
    Strings before_host_shutdown{};         // a command run at its turn to stop, running or not, if the host goes down
    Strings after_stop{};                   // a command run once it has been stopped for good, for stop_timeout at most
    std::string hostname{};        // what it takes for the host's name, from its next start, where we may arrange that
    std::string install_advice{};  // shown when the program is missing
    Strings explained_by{};  // not dependencies, but `why` asks those that are not ready either; may name absent units
    std::map<std::string, std::string> advice_on_failure{};  // words of its last failure, and what to do then

    bool operator==(const Unit&) const = default;
};

// A DEGRADED row of `status` that has no process, such as `settings`.
struct Notice {
    std::string name{}, reason{};

    bool operator==(const Notice&) const = default;
};

struct Plan {
    std::vector<Unit> units{};
    std::vector<Notice> notices{};

    bool operator==(const Plan&) const = default;
};

// Within the run folder, this takes the logs of units that start while the disk of the logs is full.
constexpr const char* spare_log_folder = "logs";

}  // namespace blackstart
