#include "certs/certificate.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/host/kind.hpp"
#include "supervisor/runtime/supervise.hpp"
#include "units/check/dossier.hpp"
#include "units/check/misplaced_pods.hpp"
#include "units/check/skipped_manifests.hpp"
#include "units/cli/commands.hpp"
#include "units/components/node.hpp"
#include "units/components/plan.hpp"
#include "units/facts/data_format.hpp"
#include "units/settings/keys.hpp"
#include "units/settings/load.hpp"

namespace blackstart {
namespace {

Paths paths_of(const Settings& settings) {
    return {settings.data_dir, settings.run_dir};
}

void take_up(const LoadedSettings& loaded) {
    log::show_debug(loaded.settings.debug);
    if (const auto marked = mark_data_format(loaded.settings.data_dir); !marked) {
        log::warning("cannot mark the data folder's format: {}", marked.error().message);
    }
    for (const Strings& warnings :
         {loaded.warnings, misplaced_pod_warnings(loaded.settings), skipped_manifest_warnings(loaded.settings)}) {
        for (const auto& warning : warnings) log::warning("{}", warning);
    }
}

// The supervisor takes these once, at start.
Result<> check_same_folders(const Settings& running, const Settings& wanted) {
    const std::initializer_list<std::pair<const char*, Path Settings::*>> folders{{"data-dir", &Settings::data_dir},
                                                                                  {"run-dir", &Settings::run_dir},
                                                                                  {"log-dir", &Settings::log_dir},
                                                                                  {"units-dir", &Settings::units_dir}};
    for (const auto& [key, folder] : folders) {
        if (running.*folder == wanted.*folder) continue;
        return fail("{} cannot change from {} to {} while the node runs; restart it", key, running.*folder,
                    wanted.*folder);
    }
    return {};
}

class NodePlanner : public Planner {
public:
    // With no settings at all, it plans nothing until an update brings some.
    NodePlanner(NodeKind kind, Strings arguments, const Result<LoadedSettings>& loaded)
        : arguments_(std::move(arguments)),
          settings_(loaded ? loaded->settings : Settings{.kind = kind}),
          has_settings_(loaded.has_value()),
          fault_(loaded ? loaded->fallback_reason : loaded.error().message) {
        if (loaded) taken_up_ = *loaded;
    }

    const Settings& settings() const { return settings_; }

    Plan plan() override {
        Plan planned;
        if (has_settings_) {
            mend_own_files();
            facts_ = load_facts(paths_of(settings_), facts_);
            planned = blackstart::plan(settings_, facts_, observe_host(settings_));
        }
        if (!fault_.empty()) planned.notices.push_back({"settings", fault_});
        return planned;
    }

    Result<Plan> preview() override {
        const auto loaded = load_again();
        if (loaded) {
            const Settings& wanted = loaded->settings;
            return blackstart::plan(wanted, load_facts(paths_of(wanted), facts_), observe_host(wanted));
        }
        // The new program may be the one that reads this data folder; its own check will say.
        if (!has_settings_ && loaded.error().code == ENOTSUP) return plan();
        return Failure(loaded.error());
    }

    Result<> reload() override {
        const LoadedSettings loaded = TRY(load_again());
        take_up(loaded);
        if (const auto kept = remember_settings(loaded); !kept) log::warning("{}", kept.error().message);
        settings_ = loaded.settings;
        taken_up_ = loaded;
        has_settings_ = true;
        fault_.clear();
        return {};
    }

    control::Dossier dossier() override { return check::dossier_of(taken_up_); }

private:
    // Writes only what differs. A write that fails is itself a change in the folder, hence the pause.
    void mend_own_files() {
        if (monotonic_now() < next_mending_) return;
        const bool mended = mark_data_format(settings_.data_dir) && (!fault_.empty() || remember_settings(taken_up_));
        if (!mended) next_mending_ = monotonic_now() + 1min;
    }

    Result<LoadedSettings> load_again() const {
        LoadedSettings loaded = TRY(load_settings(settings_.kind, arguments_, current_environment()));
        if (loaded.help_asked) return fail("the command line asks for --help");
        TRY(check_same_folders(settings_, loaded.settings));
        return loaded;
    }

    Strings arguments_;
    Settings settings_;
    bool has_settings_;
    std::string fault_;
    LoadedSettings taken_up_;
    Facts facts_;
    Instant next_mending_{};
};

std::vector<Path> folders_to_watch(const Settings& settings, bool may_write) {
    // Made now, so that the first facts are seen at once. What cannot be made is polled, and membership says why.
    std::vector<Path> folders = paths_of(settings).fact_folders(settings.is_server());
    for (const Path& folder : folders) {
        if (may_write) (void)make_folders(folder);
    }
    folders.push_back(settings.data_dir);  // for the supervisor's own files
    // DHCP may write the resolvers after boot.
    const Path resolvers = settings.resolv_conf.empty() ? "/etc/resolv.conf" : settings.resolv_conf;
    std::error_code missing;
    const Path target = std::filesystem::weakly_canonical(resolvers, missing);
    folders.push_back(resolvers.parent_path());
    if (!missing && target != resolvers) folders.push_back(target.parent_path());
    return folders;
}

Strings secret_variables() {
    Strings names;
    for (const auto& group : setting::groups()) {
        for (const auto& key : group.keys) {
            if (!key.type.secret) continue;
            for (auto& name : setting::variables_of(key)) names.push_back(std::move(name));
        }
    }
    return names;
}

SupervisorOptions options_for(const Settings& settings, const Strings& arguments) {
    // A machine's init comes here even when it has refused the data folder.
    const bool may_write = refuse_later_data(settings.data_dir).has_value();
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
    if (may_write) options.stored_time_file = paths_of(settings).stored_time();
    options.earliest_time = certs::build_time();
    options.check_arguments = check;
    options.secret_variables = secret_variables();
    options.reserve_file = settings.data_dir / "reserve";
    options.reserve_bytes = (settings.runs_etcd() ? 96 : 32) * mebibyte;  // etcd claims 64 MB for each file of its log
    return options;
}

}  // namespace

int supervise_node(NodeKind kind, const Strings& arguments) {
    auto loaded = load_settings_at_boot(kind, arguments, current_environment());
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
    if (loaded) take_up(*loaded);
    // A kubelet watches this folder only once it exists.
    if (loaded && !loaded->settings.disable_agent) (void)make_folders(paths_of(loaded->settings).pod_manifests());
    NodePlanner planner(kind, arguments, loaded);
    return supervise(options_for(planner.settings(), arguments), planner);
}

}  // namespace blackstart
