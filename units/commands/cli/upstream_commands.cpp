// `blackstart kubectl` and `blackstart ctr` become the upstream program. They only give it defaults, in variables, so
// that the user's own flags and variables win.
#include <cstdlib>

#include "supervisor/process/surroundings.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/components/flags.hpp"
#include "units/components/host_facts.hpp"
#include "units/facts/tools.hpp"

namespace blackstart {
namespace {

Result<ToolsConfig> running_tools_config() {
    const char* chosen = std::getenv("BLACKSTART_RUN_DIR");
    return load_tools_config(chosen && *chosen ? Path(chosen) : Settings{}.run_dir);
}

void set_default(const char* variable, const std::string& value) {
    const char* given = std::getenv(variable);
    if (!given || !*given) ::setenv(variable, value.c_str(), 1);
}

int refuse_upstream(const std::string& name, const std::string& reason) {
    fmt::print(stderr, "blackstart {}: {}\n", name, printable(reason));
    return 1;
}

// The upstream program may be missing, and has `help` for its own.
int print_upstream_help(const char* name, const char* summary) {
    fmt::print("Usage: blackstart {0} [ARGUMENT...]\n{1}\nIts own help is `blackstart {0} help`.\n", name, summary);
    return 0;
}

int become_upstream(const std::string& name, const ToolsConfig& config, Strings arguments) {
    Surroundings surroundings{.program_folders = {bundle_folder()}};
    if (name == "ctr" && !config.containerd_folder.empty())
        surroundings.program_folders.emplace(surroundings.program_folders.begin(), config.containerd_folder);
    for (const std::string& folder : split(config.search_path, ':')) {
        if (folder.starts_with('/')) surroundings.program_folders.emplace_back(folder);
    }
    const auto program = surroundings.find_program({}, name);
    if (!program) return refuse_upstream(name, fmt::format("{}; {}", program.error().message, components_advice));
    arguments.insert(arguments.begin(), name);
    return refuse_upstream(name, replace_process(*program, arguments).message);
}

}  // namespace

// One who is not root cannot read the node's files, but may have been given the usual kubeconfig.
int kubectl_main(const Strings& arguments) {
    if (arguments == Strings{"--help"})
        return print_upstream_help(
            "kubectl",
            "Runs kubectl as the admin on a server, and as the kubelet on an agent. KUBECONFIG outranks that.");
    const auto config = running_tools_config();
    set_default("KUBECONFIG", config ? config->kubeconfig : Settings{}.write_kubeconfig.string());
    return become_upstream("kubectl", config.value_or(ToolsConfig{}), arguments);
}

int ctr_main(const Strings& arguments) {
    if (arguments == Strings{"--help"})
        return print_upstream_help("ctr", "Runs ctr on this node's containerd, in the namespace k8s.io.");
    const auto config = running_tools_config();
    // Left to itself it would call the host's own containerd, which may be Docker's.
    if (!config) return refuse_upstream("ctr", config.error().message);
    if (config->runtime_socket.empty())
        return refuse_upstream("ctr", "this server has disable-agent, so it has no containerd");
    set_default("CONTAINERD_ADDRESS", config->runtime_socket);
    set_default("CONTAINERD_NAMESPACE", "k8s.io");
    return become_upstream("ctr", *config, arguments);
}

}  // namespace blackstart
