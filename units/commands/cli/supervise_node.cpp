#include <sys/stat.h>

#include "certs/certificate.hpp"
#include "supervisor/host/kind.hpp"
#include "supervisor/runtime/supervise.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/components/missing_data.hpp"
#include "units/components/node_planner.hpp"
#include "units/components/unit_table.hpp"
#include "units/facts/data_format.hpp"
#include "units/settings/keys.hpp"
#include "units/settings/load.hpp"

namespace blackstart {
namespace {

Paths paths_of(const Settings& settings) {
    return {settings.data_dir, settings.run_dir};
}

std::vector<Path> folders_to_watch(const Settings& settings, bool may_write) {
    // The folders are made now, so that the first facts are seen at once. What cannot be made is polled, and membership
    // says why.
    std::vector<Path> folders = paths_of(settings).fact_folders(settings.is_server());
    for (const Path& folder : folders) {
        if (may_write) (void)make_folders(folder);
    }
    folders.push_back(settings.data_dir);  // for the supervisor's own files
    // DHCP may write the resolvers after boot.
    const Path chosen = chosen_resolv_conf(settings);
    const Path resolvers = chosen.empty() ? "/etc/resolv.conf" : chosen;
    std::error_code missing;
    const Path target = std::filesystem::weakly_canonical(resolvers, missing);
    folders.push_back(resolvers.parent_path());
    if (!missing && target != resolvers) folders.push_back(target.parent_path());
    return folders;
}

Strings secret_variables() {
    Strings names;
    for (const auto& entry : aws_variables) names.emplace_back(entry.second);
    for (const auto& group : setting::groups()) {
        for (const auto& key : group.keys) {
            if (!key.type.secret) continue;
            for (auto& name : setting::variables_of(key)) names.push_back(std::move(name));
        }
    }
    return names;
}

SupervisorOptions options_for(const NodePlanner& planner, const Strings& arguments) {
    const Settings& settings = planner.settings();
    // A machine's init comes here even when it has refused the data folder.
    const bool may_write = refuse_later_data(settings.data_dir) && !planner.awaits_data();
    Strings check{"check", settings.is_server() ? "server" : "agent"};
    // With flags that cannot be read, preview() refuses before any check is run.
    const Strings flags = without_secrets(settings.kind, arguments).value_or(Strings{});
    check.insert(check.end(), flags.begin(), flags.end());
    SupervisorOptions options{
        .node_name = Node(settings, load_facts(paths_of(settings)), observe_host(settings)).certified_name(),
        .run_dir = settings.run_dir,
        .log_dir = settings.log_dir,
        .units_dir = settings.units_dir,
        .watched_folders = folders_to_watch(settings, may_write),
        .program_folders = {bundle_folder()},
        .withheld_variables = {"K3S_", "BLACKSTART_"},
        .kernel_modules = {"overlay", "bridge", "br_netfilter", "veth", "vxlan", "nf_conntrack"},
        .watchdog_device = settings.watchdog_device};
    options.earliest_time = certs::build_time();
    options.check_arguments = check;
    options.fatal_check_arguments = check;
    options.fatal_check_arguments.emplace_back("--quiet");
    options.outage_kinds = {{"proxy", "no-api"}};
    options.secret_variables = secret_variables();
    for (const UnitRow& row : unit_rows()) {
        if (row.steady_after > 0s) options.steady_runs[std::string(row.name)] = row.steady_after;
    }
    if (!may_write) return options;
    options.stored_time_file = paths_of(settings).stored_time();
    options.history_file = paths_of(settings).history();
    options.trials_file = settings.data_dir / "working-settings.json";
    options.reserve_file = settings.data_dir / "reserve";
    options.reserve_bytes = (settings.runs_etcd() ? 96 : 32) * mebibyte;  // etcd claims 64 MB for each file of its log
    return options;
}

}  // namespace

int supervise_node(NodeKind kind, const Strings& arguments) {
    // The components make pods' files by it, and a pod that is not root must be able to read them.
    ::umask(022);
    auto loaded = load_settings_at_boot(kind, arguments, current_environment(),
                                        [](const Settings& settings) { return !find_missing_data(settings); });
    // The kernel panics when its init exits.
    const bool may_exit = host::kind() != host::Kind::machine;
    if (loaded && loaded->help_asked) {
        fmt::print("{}", settings_help(kind));
        if (may_exit) return 0;
        loaded = fail("the command line asks for --help");
    }
    if (!loaded && may_exit) {
        fmt::print(stderr, "blackstart: {}\n", printable(loaded.error().message));
        return exit_bad_usage;
    }
    NodePlanner planner(kind, arguments, loaded);
    // A kubelet watches this folder only once it exists.
    if (loaded && !loaded->settings.disable_agent && !planner.awaits_data()) {
        (void)make_folders(paths_of(loaded->settings).pod_manifests());
    }
    return supervise(options_for(planner, arguments), planner);
}

}  // namespace blackstart
