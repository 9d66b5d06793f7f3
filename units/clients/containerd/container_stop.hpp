#pragma once

#include <optional>

#include "supervisor/io/http_client.hpp"
#include "supervisor/io/tool.hpp"
#include "units/clients/containerd/pod_processes.hpp"
#include "units/clients/containerd/stop_rules.hpp"

namespace blackstart::containerd {

struct Container {
    Process process{};
    StopRules rules{};
    Strings exec_prefix{};  // with a command after it, this runs that command in the container
};

// Stops one container as the kubelet does: its preStop hook, its stop signal, and KILL when its grace period is over.
// All of it is done within `limit`.
class ContainerStop {
public:
    ContainerStop(io::Loop& loop, Container container, Duration limit);

    bool done() const { return killed_ || !is_alive(container_.process); }

private:
    void run(const ExecHook& hook, Duration deadline);
    void run(const HttpHook& hook, Duration deadline);
    void run(const SleepHook& hook, Duration deadline);
    void after_hook(const Result<>& outcome);
    void kill();

    io::Loop& loop_;
    Container container_;
    Instant began_ = monotonic_now();
    Duration limit_;
    io::Timer timer_;
    io::Tool exec_;
    std::optional<io::HttpClient> http_;
    bool killed_ = false;
};

}  // namespace blackstart::containerd
