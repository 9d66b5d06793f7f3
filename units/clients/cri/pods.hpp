#pragma once

#include <functional>
#include <map>

#include "supervisor/base/files.hpp"
#include "supervisor/base/time.hpp"

// What the container runtime has, through the interface that the kubelet uses. It needs no API and no kubelet.
namespace blackstart::cri {

struct Container {
    enum class State { created, running, exited, unknown };

    State state = State::unknown;
    uint64_t restarts = 0;
    WallTime started{};
    int exit_status = 0;
    std::string reason{}, message{};  // such as OOMKilled, and the runtime's own words
};

struct Pod {
    std::string space{}, name{};
    bool has_sandbox = false;                       // The latest one runs.
    WallTime created{};                             // that sandbox
    std::map<std::string, Container> containers{};  // the latest of each name
};
using Pods = std::map<std::string, Pod>;  // by UID

// Blocks for some seconds at most. A container's details take a call each, so only `wanted` pods are returned.
Result<Pods> list_pods(const Path& socket, const std::function<bool(const std::string& uid)>& wanted);

}  // namespace blackstart::cri
