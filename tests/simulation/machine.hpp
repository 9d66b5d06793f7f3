#pragma once

#include "tests/simulation/disk.hpp"
#include "tests/simulation/init.hpp"
#include "tests/simulation/witness.hpp"
#include "tests/unit/membership/fake_network.hpp"

namespace blackstart::simulation {

class Site;

// A disk, an address and a clock; while it has power, a supervisor. It is also its membership's World.
class Machine : public membership::FakeHost {
public:
    Machine(Site& its_site, Settings its_settings, const std::string& address);

    void power_on();
    void power_off();
    void take_address(const std::string& address);

    const std::string& name() const { return settings.node_name; }
    const std::string& peer_url() const { return peer_url_; }
    Process* listener(uint16_t port) const { return on() ? init->listener(port) : nullptr; }

    bool on() const override { return init && disk.powered(); }
    const std::string& address() const override { return address_; }
    WallTime calendar_time() override;
    Result<std::string> read(const Path& path) override;
    Result<> write(const Path& path, std::string_view content, mode_t mode) override;
    Result<> move(const Path& from, const Path& to) override;
    bool exists(const Path& path) override;
    std::vector<membership::HostAddress> host_addresses() override;
    void check_apiserver(const Endpoint& endpoint, membership::Then<> then) override;

    Site& site;
    const Settings settings;
    const Paths paths;
    Disk disk;
    Witness witness;
    std::function<void()> on_power_loss;
    std::unique_ptr<Init> init;

private:
    bool listens_on(uint16_t port) override { return listener(port) != nullptr; }
    std::optional<Result<Json>> ask_etcd(const std::string& path, const Json& body) override;

    std::string address_, peer_url_;
};

}  // namespace blackstart::simulation
