#include "tests/unit/units/components/sample_node.hpp"
#include "units/facts/etcd_peers.hpp"
#include "units/facts/lease_rules.hpp"

namespace blackstart::testing {
namespace {

using lease::Move;

lease::Candidate candidate(const std::string& name, const Strings& servers, Version version, const char* boot = "b1") {
    Roster roster{.version = version};
    for (const std::string& server : servers) {
        roster.servers.push_back(server_record(server, "192.0.2.1"));
        roster.servers.back().key = "key of " + server;
    }
    return lease::candidate_of("kube-scheduler", roster, name, boot);
}

}  // namespace

TEST_CASE("a claim yields only to its own server, to a restore, and to a roster that has dropped its holder") {
    const lease::Lease claim = lease::claim_of(candidate("a", {"a"}, {1, 5}));
    CHECK(before_start(candidate("a", {"a"}, {1, 5}, "b2"), claim) == Move::claim);
    CHECK(before_start(candidate("a", {"a", "b"}, {1, 6}, "b2"), claim) == Move::free);
    CHECK(before_start(candidate("b", {"a", "b"}, {1, 6}), claim) == Move::refuse);
    CHECK(after_stop(candidate("b", {"a", "b"}, {1, 6}), claim) == Move::leave);
    CHECK(before_start(candidate("b", {"b", "c"}, {1, 4}), claim) == Move::refuse);
    CHECK(before_start(candidate("b", {"b"}, {1, 7}), claim) == Move::claim);
    CHECK(before_start(candidate("b", {"a", "b"}, {least_reset_generation, 6}), claim) == Move::free);
}

TEST_CASE("an elected holder is freed only by its own server in the same boot, whatever the hosts are named") {
    const lease::Candidate own = candidate("a", {"a", "b"}, {1, 6});
    const lease::Lease held{own.hostname + "_1234", 15};
    CHECK(before_start(own, held) == Move::free);
    CHECK(after_stop(own, held) == Move::free);
    CHECK(before_start(candidate("a", {"a", "b"}, {1, 6}, "b2"), held) == Move::leave);
    CHECK(before_start(candidate("b", {"a", "b"}, {1, 6}), held) == Move::leave);
    CHECK(before_start(candidate("b", {"b"}, {1, 7}), held) == Move::outwait);
    CHECK(before_start(candidate("a", {"a"}, {1, 7}), {"a_1234", 15}) == Move::outwait);
    CHECK(candidate(std::string(253, 'a'), {}, {}).hostname.size() == 64);
}

TEST_CASE("only a lone server is spared its elections, and the user's flags win") {
    SampleNode node;
    node.join();
    node.facts.etcd->peer_url = identity_url(node.facts.roster->servers.at(0).key);
    const auto has = [&](const char* unit, const char* word) { return contains(node.unit(unit).command, word); };
    CHECK(has("scheduler", "--leader-elect=false"));
    CHECK(has("etcd", "--election-timeout=250"));
    CHECK(node.unit("scheduler").preparation_must_succeed);

    SUBCASE("a second server") {
        node.facts.roster->servers.push_back(server_record("two", "192.0.2.2"));
        CHECK_FALSE(has("controller-manager", "--leader-elect=false"));
        CHECK(has("scheduler", "--leader-elect-renew-deadline=8s"));
        CHECK(has("etcd", "--election-timeout=2000"));
    }
    SUBCASE("an earlier release could still take over") {
        node.facts.etcd->peer_url = "https://192.0.2.1:2380";
    }
    SUBCASE("the user's flags") {
        node.settings.scheduler_args = {"leader-elect-lease-duration=30s"};
        node.settings.etcd_args = {"heartbeat-interval=100"};
        CHECK(has("controller-manager", "--leader-elect=false"));
        CHECK_FALSE(has("scheduler", "--leader-elect-renew-deadline=8s"));
        CHECK_FALSE(mentions(join(node.unit("etcd").command, " "), "election-timeout"));
    }
    CHECK_FALSE(has("scheduler", "--leader-elect=false"));
}

}  // namespace blackstart::testing
