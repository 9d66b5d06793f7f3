#include "units/clients/containerd/stop_pods.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <list>
#include <thread>

#include "supervisor/base/log.hpp"
#include "supervisor/base/remove_tree.hpp"
#include "supervisor/host/detach_mounts.hpp"
#include "units/clients/containerd/containers.hpp"

namespace blackstart {
namespace {

using containerd::Process;

constexpr Duration pod_kill_deadline = 2s, time_to_kill = 1s;
constexpr Duration limit_with_no_supervisor = 56s;  // what the supervisor would give, under systemd

// Leaves in `processes` those that outlive the deadline.
void await_end(std::vector<Process>& processes, Instant deadline) {
    for (;;) {
        std::erase_if(processes, [](const Process& process) { return !containerd::is_alive(process); });
        if (processes.empty() || monotonic_now() >= deadline) return;
        std::this_thread::sleep_for(10ms);
    }
}

void stop_containers(const Path& containerd_socket, Duration limit) {
    const Instant deadline = monotonic_now() + limit;
    io::Loop loop;
    std::list<containerd::ContainerStop> stops;
    for (containerd::Container& container : containerd::containers_to_stop(containerd_socket)) {
        stops.emplace_back(loop, std::move(container), deadline - monotonic_now());
    }
    io::Timer poll(loop);
    poll.repeat(20ms, [&] {
        stops.remove_if([](const containerd::ContainerStop& stop) { return stop.done(); });
        if (stops.empty()) loop.stop();
    });
    if (!stops.empty()) loop.run();
}

// The supervisor says how long it lets us run, and the killing must fit in that too.
Duration usual_limit() {
    const char* given = std::getenv("BLACKSTART_HOOK_LIMIT");
    return parse_duration(given ? given : "").value_or(limit_with_no_supervisor) - time_to_kill;
}

// Shims go last, as only below a live shim can a process that forked meanwhile still be found.
Result<> kill_pod_processes(const Path& containerd_socket) {
    const auto is_shim = [](const Process& process) { return process.role == Process::Role::shim; };
    const Instant deadline = monotonic_now() + pod_kill_deadline;
    for (;;) {
        std::vector<Process> victims = containerd::pod_processes(containerd_socket);
        if (victims.empty()) return {};
        const bool late = monotonic_now() >= deadline;
        if (!late && !std::all_of(victims.begin(), victims.end(), is_shim)) std::erase_if(victims, is_shim);
        for (const auto& victim : victims) containerd::send_signal(victim, SIGKILL);
        await_end(victims, late ? monotonic_now() + 200ms : deadline);
        if (late && !victims.empty()) return fail("{} processes of pods outlived KILL", victims.size());
    }
}

// Secrets and tokens are in tmpfs, and go with their mounts. Users' own data, such as an emptyDir, stays.
Result<> erase_what_the_api_gave(const Path& kubelet_root) {
    Strings problems = host::detach_mounts({kubelet_root / "pods"});
    for (const Path& pod : list_folder(kubelet_root / "pods").value_or(std::vector<Path>{})) {
        for (std::string& left : remove_tree(pod / "volumes/kubernetes.io~configmap")) {
            problems.push_back(std::move(left));
        }
    }
    if (!problems.empty()) return fail("{}", join(problems, "; "));
    return {};
}

constexpr std::string_view usage =
    "Usage: blackstart stop-pods --address CONTAINERD-SOCKET [--grace LIMIT] [--erase KUBELET-ROOT]";

int stop_pods_usage(std::string_view problem) {
    fmt::print(stderr, "{}\n{}\n", problem, usage);
    return 2;
}

}  // namespace

Result<> stop_pods(const Path& containerd_socket, Duration limit) {
    stop_containers(containerd_socket, limit);
    return kill_pod_processes(containerd_socket);
}

int stop_pods_main(const Strings& arguments) {
    Path socket, erased;
    Duration limit = usual_limit();
    for (size_t index = 0; index < arguments.size(); index += 2) {
        const std::string& option = arguments[index];
        if (option == "--help" || option == "-h") {
            fmt::print("{}\n", usage);
            return 0;
        }
        if (option != "--address" && option != "--grace" && option != "--erase")
            return stop_pods_usage("unknown option " + printable(option));
        if (index + 1 == arguments.size()) return stop_pods_usage(option + " needs a value");
        if (option == "--address") {
            socket = arguments[index + 1];
        } else if (option == "--erase") {
            erased = arguments[index + 1];
        } else if (const auto parsed = parse_duration(arguments[index + 1])) {
            limit = *parsed;
        } else {
            return stop_pods_usage("--grace: " + parsed.error().message);
        }
    }
    if (socket.empty()) return stop_pods_usage("--address is missing");
    auto stopped = stop_pods(socket, limit);
    if (stopped && !erased.empty()) stopped = erase_what_the_api_gave(erased);
    if (!stopped) log::error("{}", stopped.error().message);
    return stopped ? 0 : 1;
}

}  // namespace blackstart
