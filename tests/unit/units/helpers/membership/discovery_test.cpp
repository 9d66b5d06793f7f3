#include "tests/unit/support/support.hpp"
#include "tests/unit/units/helpers/membership/fake_site.hpp"

namespace blackstart::membership {
namespace {

struct LeasedSite : FakeSite {
    LeasedSite() : FakeSite(1) {
        for (FakeMachine& machine : machines) {
            machine.leases_address = true;
            machine.power_on();
        }
        REQUIRE(settle() == "");
    }
    void move_server() {
        server.config.self.addresses = {"192.0.2.200"};
        server.power_on();
        run_for(40s);
    }
    std::string question(const std::string& nonce) const {
        return testing::must(
            seal_datagram({nonce}, discovery_key(agent.node->local.enrolment.value().client_authority)));
    }

    FakeMachine &server = add("all"), &agent = add("agent");
};

TEST_CASE_FIXTURE(LeasedSite, "an agent finds its only server at a new address, and asks only while it is lost") {
    move_server();
    CHECK(agent.problem() == "");
    CHECK(agent.node->local.roster.value().servers.front().addresses == Strings{"192.0.2.200"});
    broadcasts = 0;
    run_for(5min);
    CHECK(broadcasts == 0);
    server.power_off();
    run_for(10min);
    CHECK(broadcasts > 50);
    CHECK(broadcasts < 90);
}

TEST_CASE_FIXTURE(LeasedSite, "discovery can be turned off at either end") {
    SUBCASE("the agent") {
        agent.config.discovers = false;
    }
    SUBCASE("the server") {
        server.config.discovers = false;
    }
    agent.power_on();
    move_server();
    CHECK(testing::mentions(agent.problem(), "no server"));
}

TEST_CASE_FIXTURE(LeasedSite, "a hint is called first, however many polls went before it, but not for ever") {
    LocalNode& local = agent.node->local;
    ServerFinder finder(local);
    const Endpoint old{"192.0.2.1", 1}, other{"192.0.2.2", 1}, hinted{"192.0.2.3", 1};
    const auto first_called = [&] {
        Endpoint called;
        const auto answer = [&](const Endpoint& address, const Then<>& then) {
            called = address;
            then({});
        };
        finder.run({old, other, hinted}, ServerFinder::Start::after_last_good, answer, [](const Result<>&) {});
        return called;
    };
    local.hints.clear();
    for (int poll = 0; poll < 30; ++poll) first_called();
    local.hints[hinted] = now;
    for (int poll = 0; poll < 7; ++poll) CHECK(first_called() == hinted);
    CHECK(first_called() == old);
    CHECK(first_called() == other);
}

TEST_CASE_FIXTURE(LeasedSite, "a server answers only its own cluster, and only so often") {
    Discovery& discovery = server.node->discovery;
    CHECK(discovery.hear(testing::must(seal_datagram({"1"}, discovery_key("another cluster's")))).empty());
    CHECK(agent.node->discovery.hear(question("1")).empty());
    CHECK_FALSE(testing::mentions(discovery.hear(question("1")), server.address()));
    int answers = 0;
    for (int number = 0; number < 500; ++number)
        answers += discovery.hear(question(std::to_string(number))).empty() ? 0 : 1;
    CHECK(answers == 99);
}

}  // namespace
}  // namespace blackstart::membership
