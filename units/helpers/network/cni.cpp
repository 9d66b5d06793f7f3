#include "units/helpers/network/cni.hpp"

#include <unistd.h>

#include "units/helpers/network/ipam.hpp"
#include "units/helpers/network/policy_gate.hpp"
#include "units/helpers/network/policy_plugin.hpp"

namespace blackstart::network {
namespace {

Result<> check_plugins(const Path& folder) {
    for (const char* plugin : {"bridge", "host-local", "loopback", "portmap"}) {
        if (path_exists(folder / plugin)) continue;
        return fail("the CNI plugin {} is missing; run `blackstart-components`", folder / plugin);
    }
    return {};
}

}  // namespace

Result<> link_cni_plugins(const Config& config) {
    const Path folder = cni_plugin_folder(config.paths());
    TRY(make_folders(folder));
    std::map<Path, Path> targets{{folder / ipam_plugin_name, config.executable},
                                 {folder / policy_plugin_name, config.executable}};
    for (const Path& plugin : TRY(list_folder(config.cni_plugins))) targets[folder / plugin.filename()] = plugin;
    for (const auto& [link, target] : targets) {
        std::error_code error;
        if (std::filesystem::read_symlink(link, error) == target) continue;
        const Path draft = folder / ".new";
        ::unlink(draft.c_str());
        if (::symlink(target.c_str(), draft.c_str()) != 0) return fail_errno("link {}", link);
        TRY(move_path(draft, link));
    }
    return {};
}

Json cni_config(const Layout& layout, const Config& config, bool limit_bandwidth) {
    Json ranges = Json::array();
    for (const Cidr& cidr : layout.pod_cidrs) ranges.push_back(Json::array({{{"subnet", cidr.text()}}}));
    // A runtime of the user's own does not look where our plugin is.
    const std::string_view ipam = config.containerd_socket.empty() ? "host-local" : ipam_plugin_name;
    Json plugins = Json::array();
    plugins.push_back({{"type", "bridge"},
                       {"bridge", bridge_name},
                       {"mtu", layout.pod_mtu},
                       {"isDefaultGateway", true},
                       {"hairpinMode", true},  // a pod may reach itself through its Service
                       {"ipMasq", false},      // it would also hide pods from the pods of other nodes
                       {"ipam",
                        {{"type", ipam},
                         {"ranges", ranges},
                         {"dataDir", lease_folder(config.paths())},
                         {"nodeData", config.data_dir},
                         {"nodeRun", config.run_dir},
                         {"kubeletRoot", config.kubelet_root}}}});
    plugins.push_back({{"type", "portmap"}, {"capabilities", {{"portMappings", true}}}});
    if (limit_bandwidth) plugins.push_back({{"type", "bandwidth"}, {"capabilities", {{"bandwidth", true}}}});
    if (config.enforces_policy && !config.containerd_socket.empty()) {
        plugins.push_back({{"type", policy_plugin_name}, {"socket", policy_socket(config.paths())}});
    }
    // Plugins before 1.0 know no later version, and we need nothing of one.
    return {{"cniVersion", "0.4.0"}, {"name", network_name}, {"plugins", plugins}};
}

Result<> publish_cni_config(const Layout& layout, const Config& config) {
    const Path folder = cni_config_folder(config.paths()), file = folder / "10-blackstart.conflist";
    if (layout.pod_cidrs.empty()) {
        if (::unlink(file.c_str()) != 0 && errno != ENOENT) return fail_errno("remove {}", file);
        return {};
    }
    TRY(check_plugins(config.cni_plugins));
    const bool limit_bandwidth = path_exists(Path(config.cni_plugins) / "bandwidth");
    return write_file(file, to_text(cni_config(layout, config, limit_bandwidth), 2) + "\n");
}

std::vector<Lease> read_leases(const Paths& paths) {
    std::vector<Lease> leases;
    for (const Path& file : list_folder(lease_folder(paths) / network_name).value_or(std::vector<Path>())) {
        const auto address = IpAddress::parse(file.filename().native());
        if (!address) continue;
        const Strings lines = split(read_file(file, kibibyte).value_or(""), '\n');
        if (!lines.empty()) leases.push_back({file, *address, lines.front()});
    }
    return leases;
}

}  // namespace blackstart::network
