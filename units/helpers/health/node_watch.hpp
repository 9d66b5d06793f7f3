#pragma once

#include "units/helpers/health/node_troubles.hpp"
#include "units/helpers/health/pod_troubles.hpp"
#include "units/helpers/kit/worker.hpp"
#include "units/helpers/packaged/core/report.hpp"

namespace blackstart::health {

// Tells what keeps this node from running its pods. While all is well, it costs a look at the size of a log.
class NodeWatch : public kit::Routine {
public:
    struct Options {
        Strings kubelet_logs{};  // The kubelet writes to any of these.
        Path kubelet_root{}, runtime_socket{};
    };

    NodeWatch(kit::Helper& helper, const packaged::Reporter& own_node, Options options);

private:
    void step() override;
    void publish();

    kit::Helper& helper_;
    const packaged::Reporter& own_node_;
    Options options_;
    std::vector<LogFollower> logs_;
    NodeTroubles node_;
    PodTroubles pods_;
    cri::Pods running_;
    std::optional<ListedTroubles> listed_;
    kit::Worker worker_;
};

}  // namespace blackstart::health
