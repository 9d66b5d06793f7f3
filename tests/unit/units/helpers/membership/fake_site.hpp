#pragma once

#include <list>

#include "tests/unit/units/helpers/membership/fake_etcd.hpp"
#include "tests/unit/units/helpers/membership/fake_network.hpp"

namespace blackstart::membership {

class FakeSite;

// A machine that runs the real membership logic, and etcd whenever the plan would.
class FakeMachine : public FakeHost {
public:
    FakeMachine(FakeSite& site, MembershipConfig its_config);

    void power_on();
    void power_off();
    bool on() const override { return node && writes_until_cut != 0; }
    const std::string& address() const override { return config.self.addresses.front(); }
    std::string problem() const { return node->local.problem(); }
    void tend_etcd();

    MembershipConfig config;
    std::map<Path, std::string> disk;
    int writes_until_cut = -1;  // the power fails just after that many
    bool founding_gets_stuck = false;
    bool leases_address = false;  // membership is not told it, and so follows a change while it runs
    FakeEtcd* etcd = nullptr;     // whose data is on the disk
    std::string etcd_id;

    Result<std::string> read(const Path& path) override;
    Result<> write(const Path& path, std::string_view content, mode_t mode) override;
    Result<> move(const Path& from, const Path& to) override;
    Result<> remove(const Path&) override { return {}; }
    bool exists(const Path& path) override;
    void check_kubelet(const Endpoint& kubelet, const std::string& name, Then<> then) override;
    std::vector<HostAddress> host_addresses() override { return {{"eth0", *IpAddress::parse(address()), true}}; }

private:
    bool listens_on(uint16_t port) override;
    std::optional<Result<Json>> ask_etcd(const std::string& path, const Json& body) override;

    FakeSite& site_;
};

class FakeSite : public FakeNetwork {
public:
    using FakeNetwork::FakeNetwork;

    // The role is "all", "etcd", "cp" or "agent". The first machine founds, and the rest join through `through`.
    FakeMachine& add(const std::string& role, const FakeMachine* through = nullptr);
    void run_for(Duration time);
    // Runs until no machine that is on reports a problem; else returns their problems.
    std::string settle();

    std::list<FakeMachine> machines;
    std::list<FakeEtcd> clusters;
    std::optional<std::vector<Then<>>> held_kubelet_checks;  // once set, no such check ends by itself
};

}  // namespace blackstart::membership
