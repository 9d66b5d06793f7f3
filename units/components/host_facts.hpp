#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "units/components/k3s_files.hpp"
#include "units/facts/resolvers.hpp"
#include "units/settings/settings.hpp"

namespace blackstart {

constexpr const char* containerd_shim = "containerd-shim-runc-v2";

// How containerd-path finds the shim that lies beside it.
struct OwnShim {
    std::string search_path{};  // the usual one, behind that folder
    Path runc{};                // the usual one, which a runc in that folder must not displace

    bool operator==(const OwnShim&) const = default;
};

// What a plan depends on that is neither a setting nor learned from the cluster.
struct HostFacts {
    std::string hostname{};     // as a Node may be named
    std::string boot{};         // differs after each
    Path executable{};          // ours
    std::string search_path{};  // our PATH
    Path cni_plugins{};         // empty where no folder has them

    Path containerd_folder{};  // where the shim and ctr of containerd-path belong; empty without that setting
    std::optional<OwnShim> own_shim{};

    std::map<std::string, Path> runtimes{};  // beside runc, by the name of their handler
    Path traefik{};                          // with links resolved; empty where it is missing
    K3sFiles k3s{};

    std::string architecture{};                // as Go names it
    std::set<std::string> missing_programs{};  // among the programs that components run by themselves
    bool systemd = false;                      // manages this host's cgroups
    bool may_lower_oom_score = true;
    bool data_on_overlayfs = false;

    std::string authorization_config{};      // the text of the user's
    std::vector<NameServer> name_servers{};  // where the host sends its queries
    std::string pod_resolv_conf{};           // the text; empty where no file names a server that a pod can reach
    std::string http_proxy{}, https_proxy{}, no_proxy{};
    std::string gogc{};  // the variable of that name

    bool operator==(const HostFacts&) const = default;
};

// The resolver file that the user has named for pods and CoreDNS. It is empty where there is none.
Path chosen_resolv_conf(const Settings& settings);

// This changes nothing on the host.
HostFacts observe_host(const Settings& settings);

// Where a bundle keeps its components, which outrank those on PATH.
Path bundle_folder();

}  // namespace blackstart
