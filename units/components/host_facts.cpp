#include "units/components/host_facts.hpp"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "supervisor/process/identity.hpp"
#include "units/components/flags.hpp"
#include "units/facts/paths.hpp"
#include "units/facts/program_version.hpp"
#include "units/facts/resolvers.hpp"
#include "units/settings/load.hpp"

namespace blackstart {
namespace {

// The path is read once, as the link in /proc follows a file that is moved aside.
const Path& own_program() {
    static const Path path = running_program();
    return path;
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    ::gethostname(name.data(), name.size() - 1);
    // A host's name may hold what a Node's may not.
    const std::string plain = replace_all(replace_all(lower_case(name.data()), "_", "-"), " ", "-");
    return plain.ends_with('.') ? plain.substr(0, plain.size() - 1) : plain;
}

bool holds_program(const Path& folder, std::string_view name) {
    return ::access((folder / name).c_str(), X_OK) == 0;
}

std::string first_variable(const Strings& names) {
    for (const auto& name : names) {
        const char* value = std::getenv(name.c_str());
        if (value != nullptr && *value != '\0') return value;
    }
    return {};
}

std::string proxy_variable(const std::string& name) {
    return first_variable({"CONTAINERD_" + name, name, lower_case(name)});
}

// The folders are in the order in which units' programs are looked for.
std::vector<Path> program_folders() {
    std::vector<Path> folders{bundle_folder()};
    for (const auto& folder : split(first_variable({"PATH"}), ':')) folders.emplace_back(folder);
    return folders;
}

// Plugins that came with the other components lie in `cni` beside them, and outrank the distribution's.
Path find_cni_plugins() {
    const std::array needed{"bridge", "host-local", "loopback", "portmap"};
    std::vector<Path> folders = program_folders();
    for (auto& folder : folders) folder /= "cni";
    folders.insert(folders.end(), {"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"});
    for (const auto& folder : folders) {
        const auto is_there = [&](const char* plugin) { return holds_program(folder, plugin); };
        if (folder.is_absolute() && std::all_of(needed.begin(), needed.end(), is_there)) return folder;
    }
    return {};
}

// A link's own folder stays the same across upgrades, so that is preferred where it leads to the same shim.
Path find_containerd_folder(const Path& containerd) {
    if (!containerd.is_absolute()) return {};
    std::error_code missing;
    Path beside_link = containerd.parent_path();
    Path beside_file = std::filesystem::canonical(containerd, missing).parent_path();
    if (missing || !holds_program(beside_file, containerd_shim)) return beside_link;
    if (std::filesystem::equivalent(beside_link / containerd_shim, beside_file / containerd_shim, missing)) {
        return beside_link;
    }
    return beside_file;
}

// The path is empty where the program is missing.
Path find_usual_program(const char* name) {
    for (const Path& folder : program_folders()) {
        if (holds_program(folder, name)) return folder / name;
    }
    return {};
}

std::optional<OwnShim> find_own_shim(const Path& containerd_folder) {
    if (containerd_folder.empty() || !holds_program(containerd_folder, containerd_shim)) return std::nullopt;
    Strings folders{containerd_folder};
    for (const Path& folder : program_folders()) folders.push_back(folder);
    return OwnShim{.search_path = join(folders, ":"), .runc = find_usual_program("runc")};
}

std::set<std::string> find_missing_programs(const Path& containerd_folder) {
    const auto is_found = [](const char* name) { return !find_usual_program(name).empty(); };
    std::set<std::string> missing;
    for (const char* name : {"runc", "iptables"}) {
        if (!is_found(name)) missing.insert(name);
    }
    if (!is_found(containerd_shim) && !holds_program(containerd_folder, containerd_shim)) {
        missing.insert(containerd_shim);
    }
    return missing;
}

std::map<std::string, Path> find_runtimes() {
    std::map<std::string, Path> runtimes;
    for (const auto& [handler, program] : {std::pair{"crun", "crun"}, std::pair{"nvidia", "nvidia-container-runtime"},
                                           std::pair{"nvidia-cdi", "nvidia-container-runtime.cdi"}}) {
        // NVIDIA's GPU operator installs there, and its copy comes first.
        const Path toolkit = "/usr/local/nvidia/toolkit";
        const Path found = holds_program(toolkit, program) ? toolkit / program : find_usual_program(program);
        if (!found.empty()) runtimes[handler] = found;
    }
    return runtimes;
}

// Its user may not be able to enter the folder of the link.
Path find_traefik() {
    std::error_code missing;
    return std::filesystem::canonical(find_usual_program("traefik"), missing);
}

// Only the system's manager has this socket. It is looked for once, as it is gone for a moment when systemd runs itself
// again.
bool systemd_manages_host() {
    static const bool manages = path_exists("/run/systemd/private");
    return manages;
}

bool has_capability(int capability) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    return ::syscall(SYS_capget, &header, sets.data()) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

// This looks at the nearest folder that exists, so that the answer is the same before and after the first boot.
bool is_on_overlayfs(Path folder) {
    struct statfs status {};
    while (::statfs(folder.c_str(), &status) != 0 && folder.has_relative_path()) folder = folder.parent_path();
    return status.f_type == OVERLAYFS_SUPER_MAGIC;
}

}  // namespace

Path bundle_folder() {
    return own_program().parent_path().parent_path() / "libexec/blackstart";
}

Path chosen_resolv_conf(const Settings& settings) {
    return given_flag(settings.kubelet_args, "resolv-conf").value_or(settings.resolv_conf);
}

HostFacts observe_host(const Settings& settings) {
    const Path chosen = chosen_resolv_conf(settings);
    const Path usual = "/etc/resolv.conf";
    const Path behind_stub = "/run/systemd/resolve/resolv.conf";
    const Path containerd_folder = find_containerd_folder(settings.containerd_path);
    return {
        .hostname = host_name(),
        .boot = this_boot(),
        .executable = own_program(),
        .search_path = current_environment()["PATH"],
        .cni_plugins = find_cni_plugins(),
        .containerd_folder = containerd_folder,
        .own_shim = find_own_shim(containerd_folder),
        .runtimes = find_runtimes(),
        .traefik = find_traefik(),
        .k3s = find_k3s_files(settings),
        .architecture = std::string(go_architecture()),
        .missing_programs = find_missing_programs(containerd_folder),
        .systemd = systemd_manages_host(),
        .may_lower_oom_score = has_capability(CAP_SYS_RESOURCE),
        .data_on_overlayfs = is_on_overlayfs(Paths{settings.data_dir, settings.run_dir}.agent() / "containerd"),
        .authorization_config =
            read_file(given_flag(settings.apiserver_args, "authorization-config").value_or(""), mebibyte).value_or(""),
        .name_servers = name_servers_in(chosen.empty() ? usual : chosen),
        .pod_resolv_conf = first_usable_in_pods({usual, behind_stub}),
        .http_proxy = proxy_variable("HTTP_PROXY"),
        .https_proxy = proxy_variable("HTTPS_PROXY"),
        .no_proxy = proxy_variable("NO_PROXY"),
        .gogc = current_environment()["GOGC"]};
}

}  // namespace blackstart
