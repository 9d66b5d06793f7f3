// Faults that tests/simulation has found. Any change to the product gives its seeds other stories, so each is told
// here.
#include "tests/unit/support/support.hpp"
#include "tests/unit/units/helpers/membership/fake_site.hpp"

namespace blackstart::membership {
namespace {

// A second etcd node that etcd has as a learner, and that has not started it.
struct HalfJoined {
    HalfJoined() {
        founder.power_on();
        REQUIRE(site.settle() == "");
        joiner.power_on();
        const auto is_learner = [&] { return seat() && seat()->phase == EtcdPhase::learner; };
        for (const Instant limit = site.now + 1min; !is_learner();) REQUIRE(site.step(limit));
    }

    std::optional<EtcdSeat>& seat() { return joiner.node->local.seat; }

    void check_that_it_joins_afresh() {
        const std::string first_id = joiner.etcd_id;
        CHECK(site.settle() == "");
        CHECK(seat()->phase == EtcdPhase::voter);
        CHECK(seat()->member_id != first_id);
        CHECK(founder.etcd->members.size() == 2);
    }

    FakeSite site{1};
    FakeMachine &founder = site.add("etcd"), &joiner = site.add("etcd");
};

TEST_CASE_FIXTURE(HalfJoined, "a learner that is dropped just as it starts joins again by itself") {
    joiner.tend_etcd();
    REQUIRE(joiner.etcd);
    founder.etcd->members.pop_back();
    check_that_it_joins_afresh();
}

TEST_CASE_FIXTURE(HalfJoined, "an etcd that starts on a seat that was given up does not keep its node out") {
    joiner.tend_etcd();
    REQUIRE(joiner.etcd);
    REQUIRE(joiner.node->local.keep(seat(), new_seat(joiner.node->local, EtcdPhase::adding)));
    check_that_it_joins_afresh();
}

TEST_CASE_FIXTURE(HalfJoined, "data that is found without a seat is left for the operator to give up") {
    joiner.tend_etcd();
    founder.etcd->members.pop_back();
    joiner.disk.erase(fact_path<EtcdSeat>(joiner.node->local.paths));
    joiner.power_on();
    CHECK(site.settle() == "etcd2: " + std::string(no_longer_listed));
    CHECK(joiner.etcd);
}

TEST_CASE_FIXTURE(HalfJoined, "a second `etcd rejoin` leaves the new member alone") {
    const std::string id = seat()->member_id;
    bool begun = false;
    joiner.node->server->rejoiner->begin([&](const Result<>& outcome) { begun = outcome.has_value(); });
    CHECK(site.settle() == "");
    CHECK(begun);
    CHECK(seat()->member_id == id);
}

TEST_CASE("a member that another machine removes while it runs says so") {
    FakeSite site(1);
    FakeMachine &first = site.add("etcd"), &second = site.add("etcd"), &third = site.add("etcd");
    for (FakeMachine* machine : {&first, &second, &third}) machine->power_on();
    REQUIRE(site.settle() == "");
    std::erase_if(first.etcd->members, [&](const EtcdMember& member) { return member.id == third.etcd_id; });
    site.run_for(40s);
    CHECK(third.problem() == no_longer_listed);
}

TEST_CASE("the only etcd node moves while it runs, and the server that it joined through cannot record that") {
    FakeSite site(1);
    FakeMachine &plane = site.add("cp"), &member = site.add("etcd");
    member.leases_address = true;
    plane.power_on();
    member.power_on();
    REQUIRE(site.settle() == "");
    member.config.self.addresses = {"192.0.2.99"};
    site.run_for(10s);
    CHECK(site.settle() == "");
    CHECK(plane.node->local.registry->nodes.at("etcd2").addresses == Strings{"192.0.2.99"});
}

TEST_CASE("the first server moves before etcd exists, and hears of a peer that cannot record that") {
    FakeSite site(1);
    FakeMachine &first = site.add("cp"), &second = site.add("cp");
    first.leases_address = true;
    first.power_on();
    second.power_on();
    site.run_for(10s);
    first.config.self.addresses = {"192.0.2.99"};
    for (int turn = 0; turn < 50; ++turn) {
        first.node->local.hints[{second.address(), default_join_port}] = site.now;
        site.run_for(1s);
    }
    CHECK(first.node->local.registry->nodes.at("cp1").addresses == Strings{"192.0.2.99"});
}

TEST_CASE("a new node reaches a first server that has moved, through a peer that has only a hint of it") {
    FakeSite site(1);
    FakeMachine &first = site.add("cp"), &peer = site.add("cp"), &member = site.add("etcd", &peer);
    first.power_on();
    peer.power_on();
    site.run_for(10s);
    first.config.self.addresses = {"192.0.2.99"};  // Its membership is not told, so the roster stays as it was.
    member.power_on();
    for (int turn = 0; turn < 30 && !member.node->local.enrolment; ++turn) {
        peer.node->local.hints[{first.address(), default_join_port}] = site.now;
        site.run_for(100ms * turn);
    }
    CHECK(member.node->local.enrolment);
}

TEST_CASE("a request that has waited at one server does not undo the agent's later address") {
    FakeSite site(1);
    FakeMachine &server = site.add("all"), &agent = site.add("agent"), &gone = site.add("agent");
    site.add("cp");
    for (FakeMachine& machine : site.machines) machine.power_on();
    REQUIRE(site.settle() == "");
    const auto recorded = [&] { return server.node->local.registry->nodes.at("agent2").addresses; };

    gone.power_off();
    auto& held = site.held_kubelet_checks.emplace();
    agent.config.self.addresses = {gone.address()};
    agent.power_on();
    site.run_for(1s);
    REQUIRE(held.size() == 1);
    agent.config.self.addresses = {"192.0.2.99"};
    agent.power_on();
    site.run_for(5s);
    REQUIRE(recorded() == Strings{"192.0.2.99"});

    held.front()(fail("timed out"));
    site.run_for(10s);
    CHECK(recorded() == Strings{"192.0.2.99"});
}

TEST_CASE("an agent that returns to its address says so, though it never heard that its move was recorded") {
    FakeSite site(1);
    FakeMachine &server = site.add("all"), &agent = site.add("agent"), &gone = site.add("agent");
    agent.leases_address = true;
    for (FakeMachine& machine : site.machines) machine.power_on();
    REQUIRE(site.settle() == "");
    const auto recorded = [&] { return server.node->local.registry->nodes.at("agent2").addresses; };
    const Strings former = recorded();

    gone.power_off();
    auto& held = site.held_kubelet_checks.emplace();
    agent.config.self.addresses = {gone.address()};
    for (int seconds = 0; seconds < 60 && held.empty(); ++seconds) site.run_for(1s);
    REQUIRE(held.size() == 1);
    agent.side = 1;
    held.front()(fail("timed out"));
    site.run_for(10s);
    REQUIRE(recorded() == Strings{gone.address()});

    agent.config.self.addresses = former;
    site.run_for(60s);
    agent.side = 0;
    site.run_for(60s);
    CHECK(recorded() == former);
}

}  // namespace
}  // namespace blackstart::membership
