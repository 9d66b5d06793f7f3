#include "supervisor/runtime/run_command.hpp"

#include <CLI/CLI.hpp>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>

#include "supervisor/control/protocol.hpp"
#include "supervisor/host/early.hpp"
#include "supervisor/runtime/plans.hpp"

namespace blackstart {
namespace {

class NoPlanner : public Planner {
public:
    Plan plan() override { return {}; }
    Result<> reload() override { return {}; }
};

int refuse_to_run(std::string_view problems) {
    for (const std::string& line : split(problems, '\n')) {
        std::fputs(fmt::format("blackstart run: {}\n", printable(line)).c_str(), stderr);
    }
    return 2;
}

std::string host_name() {
    utsname system{};
    ::uname(&system);
    return system.nodename;
}

}  // namespace

int run_main(const Strings& arguments) {
    const bool root = ::geteuid() == 0;
    std::string units_dir = (root ? "/etc/blackstart" : control::user_folder("XDG_CONFIG_HOME", ".config")) / "units.d";
    std::string log_dir = root ? "/var/log/blackstart" : control::user_folder("XDG_STATE_HOME", ".local/state");
    std::string run_dir = control::default_run_dir();
    bool check_only = false;

    CLI::App app("Supervises the units in a folder. Needs neither root nor Kubernetes.", "blackstart run");
    app.option_defaults()->always_capture_default();
    app.add_option("--units-dir", units_dir, "Holds a NAME.yaml for each unit")->envname("BLACKSTART_UNITS_DIR");
    app.add_option("--run-dir", run_dir, "For the control socket and the records")->envname("BLACKSTART_RUN_DIR");
    app.add_option("--log-dir", log_dir, "For each unit's log")->envname("BLACKSTART_LOG_DIR");
    app.add_flag("--check", check_only, "Check the unit files, and start nothing");
    const bool may_exit = host::kind() != host::Kind::machine;
    try {
        app.parse(Strings(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::ParseError& error) {
        const int status = error.get_exit_code() == 0 ? app.exit(error) : refuse_to_run(error.what());
        if (may_exit) return status;
    }

    if (!check_only) host::prepare_early();
    const UnitFiles files = load_unit_files(units_dir);
    if (const auto sound = check_unit_files({}, files); !sound && may_exit) return refuse_to_run(sound.error().message);
    if (check_only || files.units.empty()) {
        const size_t count = files.units.size();
        std::fputs(fmt::format("{} holds {} unit{}\n", printable(units_dir), count, count == 1 ? "" : "s").c_str(),
                   check_only ? stdout : stderr);
    }
    if (check_only && may_exit) return 0;

    NoPlanner planner;
    return supervise({.node_name = host_name(),
                      .run_dir = run_dir,
                      .log_dir = log_dir,
                      .units_dir = units_dir,
                      .check_arguments = {"run", "--check", "--units-dir", units_dir},
                      .trials_file = Path(run_dir) / "working-settings.json",
                      .history_file = Path(log_dir) / "history.json"},
                     planner);
}

}  // namespace blackstart
