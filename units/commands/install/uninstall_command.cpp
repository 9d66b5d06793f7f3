// The commands that end a node: `killall`, `uninstall`, which begins with it, and `start-afresh`.
#include <functional>

#include "supervisor/base/json.hpp"
#include "supervisor/runtime/own_program.hpp"
#include "units/commands/install/commands.hpp"
#include "units/commands/install/console.hpp"
#include "units/commands/install/lines.hpp"
#include "units/commands/install/removal.hpp"
#include "units/commands/install/saved_settings.hpp"
#include "units/commands/install/service_files.hpp"
#include "units/commands/install/teardown.hpp"
#include "units/commands/install/tools.hpp"
#include "units/commands/install/variables.hpp"
#include "units/components/k3s_files.hpp"
#include "units/components/traces.hpp"
#include "units/facts/alone.hpp"
#include "units/facts/data_format.hpp"

namespace blackstart::install {
namespace {

constexpr std::string_view killall_help = R"(Usage: blackstart killall [FLAG...]

Stops the node, and removes its pods, mounts, interfaces and rules. The data, the settings and the service stay.

)";
constexpr std::string_view uninstall_help = R"(Usage: blackstart uninstall [--purge] [--force] [FLAG...]

Does as killall, erases the stored pods and their Secrets, and removes the service. The program stays, and so do
files that you wrote.

  --purge          Also remove the data, its snapshots and volumes, the logs and the settings that install saved
  --force          Go on even where etcd still counts this node as a member
)";
constexpr std::string_view afresh_help = R"(Usage: blackstart start-afresh [FLAG...]

For a node whose data folder is empty, as its data is gone for good. Forgets that this machine was in a cluster, so that
it may found or join another. A node that waits goes on by itself, and its kubelet then removes what the old pods left.

)";
constexpr std::string_view place_flags_help =
    R"(  --config PATH    The settings file, where the node was started by hand with this flag
  --data-dir PATH  The same for its data folder
  --run-dir PATH   The same for its run folder
  --log-dir PATH   The same for its log folder
)";

Result<Footprint> footprint_here(const Strings& flags) {
    Environment environment = current_environment();
    environment.merge(parse_variables(TRY(read_if_present(variables_file("/etc")))));
    return find_footprint(flags, environment, "/etc");
}

Result<> check_etcd_membership(const Paths& paths, bool forced) {
    const std::string name = etcd_member_name(paths);
    if (name.empty()) return {};
    if (!has_etcd_peers(paths)) {
        say("{} is etcd's only member, so there is no `node remove` to run first: the cluster stops with it.", name);
    } else if (forced) {
        say("etcd goes on counting {0} toward its quorum until you run `blackstart node remove {0}` on a server.",
            name);
    } else {
        return fail(
            "{0} is a member of etcd, which would go on counting it toward its quorum; first run `blackstart "
            "node remove {0}` on a server. If that is done, or the whole cluster is to go, add --force",
            name);
    }
    return {};
}

Result<> remove_service() {
    if (systemd_runs() && systemctl({"cat", service_name})) TRY(systemctl({"disable", service_name}));
    for (const ServiceFile& file : service_files({}, {}, "/etc", {})) {
        const FileChange change = TRY(put_in_place({file.path}));
        if (change == FileChange::removed) say("Removed {}", file.path);
        if (change == FileChange::spared) say("Kept {}, as you wrote it", file.path);
    }
    return systemd_runs() ? systemctl({"daemon-reload"}) : Result<>();
}

// These folders are any kubelet's, and kubeadm keeps its settings in the first.
Strings purge_kubelet_folders(const Footprint& node) {
    const bool ours = path_exists(node.paths().agent() / "containerd") && !another_kubelet_runs() &&
                      node.settings.container_runtime_endpoint.empty();
    if (!ours) return {};
    Strings left = remove_entries(node.kubelet_root(), {"pods", "plugins", "plugins_registry", "pod-resources",
                                                        "device-plugins", "checkpoints", "*_state"});
    for (const char* logs : {"/var/log/pods", "/var/log/containers"}) {
        for (std::string& stays : remove_entries(logs, {"*"})) left.push_back(std::move(stays));
    }
    return left;
}

Result<> purge_variables() {
    const Path file = variables_file("/etc");
    const auto is_ours = [](const std::string& line) {
        const auto begins = [&](const char* start) {
            return line.starts_with(start) || line.starts_with(std::string("# was: ") + start);
        };
        return begins("ROLE=") || begins("BLACKSTART_CONFIG=") || begins("BLACKSTART_RUN_DIR=");
    };
    Strings lines = lines_of(TRY(read_if_present(file)));
    if (std::erase_if(lines, is_ours) == 0) return {};
    if (!lines.empty()) return write_file(file, join(lines, ""), 0600);
    if (::unlink(file.c_str()) != 0) return fail_errno("remove {}", file);
    return {};
}

Result<> purge(const Footprint& node) {
    const Settings &settings = node.settings, usual;
    const auto all_gone = [](const Strings& left) -> Result<> {
        for (const std::string& stays : left) say("Kept {}", stays);
        if (left.empty()) return {};
        return fail("not all could be removed; unmount or move what was kept, and run this again");
    };
    // The folders go in this order, as each of the later ones says where the earlier ones are.
    TRY(all_gone(purge_kubelet_folders(node)));
    const Strings data{"agent",
                       "facts",
                       "server",
                       "storage",
                       "format.json",
                       "history.json",
                       "last-good-settings.json",
                       "stored-time.json",
                       "reserve",
                       "reserve.inodes",
                       "working-settings.json",
                       "last-cluster.json"};
    TRY(all_gone(remove_own_folder(settings.data_dir, usual.data_dir, data)));
    // Beside a data folder of the operator's choice, the usual one holds a pointer to it.
    if (string_at(read_json_file<Json>(usual.data_dir / "last-good-settings.json").value_or(Json()), "/data_dir") ==
        settings.data_dir.native()) {
        TRY(all_gone(remove_entries(usual.data_dir, {"last-good-settings.json"})));
    }
    TRY(all_gone(remove_own_folder(settings.log_dir, usual.log_dir, {})));
    const Path saved = saved_settings_file(node.settings_file);
    TRY(all_gone(remove_entries(saved.parent_path(), {saved.filename()})));
    TRY(all_gone(remove_entries(usual.write_kubeconfig.parent_path(), {usual.write_kubeconfig.filename()})));
    if (!authority_in_kubeconfig(k3s_kubeconfig, "blackstart-").empty()) ::unlink(k3s_kubeconfig);
    TRY(purge_variables());
    TRY(Traces(settings).clear());
    for (const Path& emptied : {settings.log_dir, usual.write_kubeconfig.parent_path()}) ::rmdir(emptied.c_str());

    say("Removed the data, the logs and the saved settings.");
    for (const Path& path : {settings.data_dir, settings.log_dir, settings.etcd_snapshot_dir, settings.write_kubeconfig,
                             node.settings_file, variables_file("/etc")}) {
        if (path_exists(path)) say("Kept {}, which is not ours alone", path);
    }
    return {};
}

Result<> uninstall(const Footprint& node, bool purging, bool forced) {
    if (purging) TRY(refuse_later_data(node.settings.data_dir));
    TRY(check_etcd_membership(node.paths(), forced));
    TRY(tear_down(node));
    TRY(erase_stored_state(node.paths()));
    TRY(remove_service());
    if (purging) {
        TRY(purge(node));
    } else {
        say("Kept the settings, and the data and snapshots in {}; --purge removes them.", node.settings.data_dir);
    }
    say("The program, {}, stays: remove it as you installed it.", own_program_path().lexically_normal());
    return {};
}

Result<> start_afresh(const Footprint& node) {
    const Path& data = node.settings.data_dir;
    const Traces traces(node.settings);
    const bool holds_data = holds_node(data);
    if (holds_data && traces.past().value_or(Past{}).missing_mount.empty()) {
        return fail("{} holds a node's data; to remove that, run `blackstart uninstall --purge`", data);
    }
    TRY(traces.clear());
    if (holds_data) {
        say("This machine now runs the older node that {} holds.", data);
        return {};
    }
    say("This machine may now found or join any cluster.");
    return {};
}

int act_on_node(std::string_view command, const Strings& flags, const std::function<Result<>(const Footprint&)>& act) {
    if (const auto allowed = require_root(); !allowed) return complain(command, allowed.error(), failed);
    const auto node = footprint_here(flags);
    if (!node) return complain(command, node.error(), misused);
    const Result<> done = act(*node);
    return done ? 0 : complain(command, done.error(), failed);
}

}  // namespace
}  // namespace blackstart::install

namespace blackstart {

int killall_main(const Strings& arguments) {
    using namespace install;
    if (!asks_for_help(arguments)) return act_on_node("killall", arguments, tear_down);
    fmt::print("{}{}", killall_help, place_flags_help);
    return 0;
}

int start_afresh_main(const Strings& arguments) {
    using namespace install;
    if (!asks_for_help(arguments)) return act_on_node("start-afresh", arguments, start_afresh);
    fmt::print("{}{}", afresh_help, place_flags_help);
    return 0;
}

int uninstall_main(const Strings& arguments) {
    using namespace install;
    if (asks_for_help(arguments)) {
        fmt::print("{}{}", uninstall_help, place_flags_help);
        return 0;
    }
    Strings flags = arguments;
    const bool purging = std::erase(flags, "--purge") > 0, forced = std::erase(flags, "--force") > 0;
    return act_on_node("uninstall", flags, [&](const Footprint& node) { return uninstall(node, purging, forced); });
}

}  // namespace blackstart
