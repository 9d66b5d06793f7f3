#pragma once

#include <sys/types.h>

#include <vector>

#include "supervisor/base/files.hpp"

namespace blackstart::containerd {

struct Process {
    enum class Role {
        shim,
        sandbox,    // holds the pod's namespaces; where it is their init, its end kills the rest
        container,  // a container's first process, or one that was run in it with exec
        descendant,
    };
    pid_t pid = 0, parent = 0;
    uint64_t started = 0;  // tells it from a later process with its PID
    Role role = Role::descendant;
};

// Every live shim of that containerd and all below it, parents first. Asks only the kernel, so containerd may be dead.
std::vector<Process> pod_processes(const Path& containerd_socket);

bool is_alive(const Process& process);

// Never reaches a stranger that has taken its PID.
void send_signal(const Process& process, int signal);

}  // namespace blackstart::containerd
