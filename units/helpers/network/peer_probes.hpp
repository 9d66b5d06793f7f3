#pragma once

#include "units/helpers/kit/helper.hpp"
#include "units/helpers/network/echo.hpp"
#include "units/helpers/network/layout.hpp"

namespace blackstart::network {

// Tests the tunnel to the other nodes, a few at a time, and says what stands in its way.
class PeerProbes : public kit::Routine {
public:
    PeerProbes(kit::Helper& helper, Config config, const Topology& topology);

private:
    enum class Verdict { works, drops_large_packets, blocks_tunnel, is_silent };
    struct Probe {
        std::string node{};
        uint16_t beside = 0, small = 0, large = 0;  // The first goes beside the tunnel.
    };
    struct Fault {
        Verdict verdict{};
        Instant since{};
    };

    void step() override;
    Strings choose_peers();
    Result<Probe> send(const std::string& node, const Layout& layout);
    void judge(const std::vector<Probe>& probes, int pod_mtu);

    io::Loop& loop_;
    Config config_;
    const Topology& topology_;
    kit::Subscription nodes_;
    std::optional<EchoRound> round_;
    std::string last_probed_;
    std::map<std::string, Fault> faults_;
};

}  // namespace blackstart::network
