#pragma once

#include <functional>
#include <string>

#include "supervisor/control/protocol.hpp"
#include "units/kube/mirror.hpp"

namespace blackstart::network {

// A kubelet registers its Node only when it starts. This restarts it once the API says that there is none.
class Registration {
public:
    using Supervisor = std::function<Result<control::Reply>(const control::Request&)>;
    struct Options {
        Paths paths{};
        std::string node_name{};
        // Time for a node that `node remove` took out to hear of it. Pods outlive their Node by 40 s or more.
        Duration grace = 10s;
        Supervisor supervisor{};  // by default, the one of paths.run
    };

    Registration(io::Loop& loop, const kube::Api& api, Options options);

private:
    void on_change();
    void on_still_missing();
    bool restart_kubelet() const;

    Options options_;
    Duration wait_;  // grows while something keeps deleting the Node
    Instant last_restart_{};
    io::Timer timer_;
    kube::Mirror own_node_;
};

}  // namespace blackstart::network
