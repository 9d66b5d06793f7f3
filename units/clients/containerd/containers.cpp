#include "units/clients/containerd/containers.hpp"

#include <unistd.h>

#include "supervisor/base/log.hpp"
#include "units/clients/containerd/interrupted.hpp"

namespace blackstart::containerd {
namespace {

// What follows `start` in the first entry of the file that has it.
std::string entry_after(const Path& file, char separator, std::string_view start) {
    for (const std::string& entry : split(read_file(file).value_or(""), separator)) {
        if (entry.starts_with(start)) return entry.substr(start.size());
    }
    return "";
}

// These come from the files that were generated for this boot's units, as blackstart-pods.service knows only the run
// folder.
struct Runtime {
    Path root{};
    std::string node_address{};
};

Runtime runtime_of(const Path& state) {
    const Path generated = state.parent_path() / "generated";
    const Json root = parse_json(entry_after(generated / "containerd.toml", '\n', "root = ")).value_or(Json());
    const Json network = read_json_file<Json>(generated / "network.json").value_or(Json());
    const std::string address = string_at(network, "/own_addresses/0");
    return {string_at(root, ""), address.empty() ? "127.0.0.1" : address};
}

// Finds the runc that made the container: the one that its bundle names, else the first on its shim's PATH.
std::string runc_of(const Path& bundle, pid_t shim) {
    std::string named(trim(read_file(bundle / "runtime").value_or("")));
    if (named.starts_with('/')) return named;
    for (const std::string& folder : split(entry_after(fmt::format("/proc/{}/environ", shim), '\0', "PATH="), ':')) {
        if (const Path program = Path(folder) / "runc"; ::access(program.c_str(), X_OK) == 0) return program;
    }
    return "runc";
}

std::map<pid_t, Path> bundles_by_process(const Path& state) {
    std::map<pid_t, Path> bundles;
    for (const Path& bundle :
         list_folder(state / "io.containerd.runtime.v2.task/k8s.io").value_or(std::vector<Path>())) {
        if (const auto pid = parse_integer<pid_t>(trim(read_file(bundle / "init.pid").value_or(""))))
            bundles[*pid] = bundle;
    }
    return bundles;
}

}  // namespace

std::vector<Container> containers_to_stop(const Path& containerd_socket) {
    std::vector<Container> containers;
    for (const Process& process : pod_processes(containerd_socket)) {
        if (process.role == Process::Role::container) containers.push_back({process});
    }
    const Path state = containerd_socket.parent_path();
    const Runtime runtime = runtime_of(state);
    if (containers.empty() || runtime.root.empty()) return containers;

    const auto rules = read_stop_rules(runtime.root, runtime.node_address);
    if (!rules) log::warning("the pods get no preStop hooks, and TERM: {}", rules.error().message);
    const std::map<pid_t, Path> bundles = bundles_by_process(state);
    for (Container& container : containers) {
        const auto bundle = bundles.find(container.process.pid);
        if (bundle == bundles.end()) continue;  // it was run in a container, with exec
        const std::string id = bundle->second.filename();
        if (const Result<> marked = mark_interrupted(runtime.root, id); !marked)
            log::warning("{}", marked.error().message);
        if (rules && rules->contains(id)) container.rules = rules->at(id);
        container.exec_prefix = {runc_of(bundle->second, container.process.parent), "--root", state / "runc/k8s.io",
                                 "exec", id};
    }
    return containers;
}

}  // namespace blackstart::containerd
