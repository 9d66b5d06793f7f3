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

}  // namespace
}  // namespace blackstart::membership
