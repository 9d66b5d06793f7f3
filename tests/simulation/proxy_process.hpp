#pragma once

#include "proxy/balancer.hpp"
#include "tests/simulation/process.hpp"

namespace blackstart::simulation {

// The real balancer, and one client that keeps its connection for as long as it is let, as client-go does.
class ProxyProcess : public Process {
public:
    ProxyProcess(Machine& machine, const Unit& unit);

    void take_live_files(const Unit& unit) override;
    bool serves() const override;

private:
    struct Connection {
        proxy::TargetId target = 0;
        std::string host{};
        uint16_t port = 0;
        int far_pid = 0;
        Instant heard{};
    };

    Result<> check() override;
    void ring() override;
    void perform(const proxy::Action& action);
    void check_backend(proxy::TargetId id);
    void look();
    void notice_local_death();
    void connect();
    void disconnect();
    Machine* machine_at(const std::string& host) const;

    proxy::Balancer balancer_;
    std::string list_;
    std::map<proxy::TargetId, int> drops_;  // each cancels a check
    std::optional<Connection> connection_;
};

}  // namespace blackstart::simulation
