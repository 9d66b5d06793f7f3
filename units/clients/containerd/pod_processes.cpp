#include "units/clients/containerd/pod_processes.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <map>
#include <optional>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/process/identity.hpp"

namespace blackstart::containerd {
namespace {

Path proc_entry(pid_t pid, std::string_view name) {
    return fmt::format("/proc/{}/{}", pid, name);
}

std::optional<Process> read_process(pid_t pid) {
    const ProcessStat stat = read_process_stat(pid).value_or(ProcessStat{});
    if (!stat.running) return std::nullopt;
    return Process{.pid = pid, .parent = stat.parent, .started = stat.start_ticks};
}

// A node in a container on this host has the same socket path, but another PID namespace.
bool shares_our_pids(pid_t pid) {
    std::error_code ignored;
    return std::filesystem::read_symlink(proc_entry(pid, "ns/pid"), ignored) ==
           std::filesystem::read_symlink("/proc/self/ns/pid", ignored);
}

bool is_shim_of(pid_t pid, const Path& containerd_socket) {
    const Strings words = split(read_file(proc_entry(pid, "cmdline")).value_or(""), '\0');
    const Strings address{"-address", containerd_socket};
    return !words.empty() && Path(words[0]).filename().native().starts_with("containerd-shim") &&
           std::search(words.begin(), words.end(), address.begin(), address.end()) != words.end() &&
           shares_our_pids(pid);
}

Process::Role role_below(const Process& parent, pid_t pid) {
    if (parent.role != Process::Role::shim) return Process::Role::descendant;
    // A pod's shim runs in its sandbox's bundle.
    const auto sandbox = parse_integer<pid_t>(trim(read_file(proc_entry(parent.pid, "cwd/init.pid")).value_or("")));
    return sandbox == pid ? Process::Role::sandbox : Process::Role::container;
}

}  // namespace

std::vector<Process> pod_processes(const Path& containerd_socket) {
    std::vector<Process> found;
    std::multimap<pid_t, Process> by_parent;
    for (const auto& entry : list_folder("/proc").value_or(std::vector<Path>{})) {
        const auto pid = parse_integer<pid_t>(entry.filename().native());
        auto process = pid ? read_process(*pid) : std::nullopt;
        if (!process) continue;
        if (is_shim_of(*pid, containerd_socket)) {
            process->role = Process::Role::shim;
            found.push_back(*process);
        } else {
            by_parent.emplace(process->parent, *process);
        }
    }
    // A shim is a subreaper, so nothing that a container starts leaves its tree.
    for (size_t index = 0; index < found.size(); ++index) {
        while (auto child = by_parent.extract(found[index].pid)) {
            child.mapped().role = role_below(found[index], child.mapped().pid);
            found.push_back(child.mapped());
        }
    }
    return found;
}

bool is_alive(const Process& process) {
    const auto now = read_process(process.pid);
    return now && now->started == process.started;
}

void send_signal(const Process& process, int signal) {
    const Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0)));
    if (handle && is_alive(process)) ::syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0);
}

}  // namespace blackstart::containerd
