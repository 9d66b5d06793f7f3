#include <algorithm>

#include "supervisor/control/history.hpp"
#include "supervisor/host/machine_shutdown.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/commands/reset/cluster_reset.hpp"
#include "units/facts/paths.hpp"
#include "units/settings/load.hpp"

namespace blackstart {
namespace {

// No supervisor runs now, so the file is ours to change.
void note_in_history(const Settings& settings) {
    const Path file = Paths{settings.data_dir}.history();
    auto history = control::load_history(file);
    if (!history) return;
    const Path& snapshot = settings.cluster_reset_restore_path;
    history->add(wall_now(), "repair",
                 snapshot.empty() ? "the cluster was reset" : fmt::format("{} was restored", snapshot.filename()));
    (void)control::store_history(file, *history);
}

int reset_and_report(const Result<LoadedSettings>& loaded) {
    const auto said = loaded.and_then([](const LoadedSettings& given) { return reset_cluster(given.settings); });
    if (!said) {
        fmt::print(stderr, "blackstart: {}\n", printable(said.error().message));
        return loaded ? 1 : exit_bad_usage;
    }
    note_in_history(loaded->settings);
    for (const std::string& line : *said) fmt::print("{}\n", printable(line));
    return 0;
}

}  // namespace

bool mentions_reset(const Strings& arguments) {
    return std::any_of(arguments.begin(), arguments.end(), [](const std::string& word) {
        return word == "--cluster-reset" || (word.starts_with("--cluster-reset=") && !word.ends_with("=false"));
    });
}

int reset_main(const Strings& arguments) {
    const auto loaded = load_settings(NodeKind::server, arguments, current_environment());
    if (loaded && (loaded->help_asked || !loaded->settings.cluster_reset)) {
        return supervise_node(NodeKind::server, arguments);
    }
    const int status = reset_and_report(loaded);
    // A machine's init may not exit, and after a reboot its command line would reset the cluster again.
    std::fflush(stdout);
    host::release_disks();
    host::end_machine(host::Request::power_off);
    return status;
}

}  // namespace blackstart
