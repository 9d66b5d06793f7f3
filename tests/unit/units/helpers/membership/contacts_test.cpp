#include "units/helpers/membership/join/contacts.hpp"

#include "tests/unit/support/support.hpp"
#include "units/helpers/membership/join/turned_away.hpp"

namespace blackstart::testing {
namespace {

struct WatchedSite {
    WatchedSite() {
        for (const char* name : {"a", "b", "c"})
            registry.nodes[name] = {.name = name, .server = true, .etcd_voter = true};
        registry.nodes["worker"] = {.name = "worker"};
        warnings_after(0s, {});
    }

    std::string warnings_after(Duration span, const Strings& heard, size_t silent_peers = 0) {
        now += span;
        for (const std::string& name : heard) contacts.hear(name, now);
        Strings said;
        for (const Finding& finding : bounded(contacts.judge({registry, "a", silent_peers, true, now, WallTime(1h)})))
            said.push_back(finding.code + " " + finding.subject);
        return join(said, ", ");
    }

    Registry registry;
    membership::Contacts contacts;
    Instant now{10h};
};

}  // namespace

TEST_CASE_FIXTURE(WatchedSite, "a node is away after a missed round, and later while a peer may have heard it") {
    CHECK(warnings_after(45s, {"a", "b", "c"}) == "");
    CHECK(warnings_after(10s, {"a", "b", "c"}, 1) == "");
    CHECK(warnings_after(0s, {}) == "node-away node/worker");
    CHECK(warnings_after(55s, {"a", "b", "worker"}) == "node-away node/c, quorum-at-risk quorum");
    contacts.hear("c", {.problem = "etcd is STOPPED", .lacks_etcd = true}, now);
    CHECK(warnings_after(1s, {}) == "node-problem node/c, quorum-at-risk quorum");
}

TEST_CASE_FIXTURE(WatchedSite, "etcd's members are not counted while one that was joining is away") {
    registry.nodes["c"].etcd = true;
    registry.nodes["c"].etcd_voter = false;
    CHECK(warnings_after(1s, {"a", "b", "c", "worker"}) == "two-members ");
    CHECK(warnings_after(2min, {"a", "b", "worker"}) == "node-away node/c");
}

TEST_CASE_FIXTURE(WatchedSite, "no agent is away while it may be polling a server of an older release") {
    contacts.excuse_silence(now + 10min);
    CHECK(warnings_after(10min, {"a", "b", "c"}) == "");
    CHECK(warnings_after(1min, {"a", "b", "c"}) == "node-away node/worker");
}

TEST_CASE_FIXTURE(WatchedSite, "a contact that two servers pass back and forth gets no younger") {
    membership::Contacts peer;
    contacts.hear("worker", {.problem = std::string(9000, '\x1b')}, now);
    for (int turn = 0; turn < 100; ++turn, now += 1s) {
        peer.merge(contacts.tell(Duration::max(), now + 300ms), now);
        contacts.merge(peer.tell(Duration::max(), now + 300ms), now);
    }
    const membership::ToldContact told = contacts.tell(Duration::max(), now).at("worker");
    CHECK(told.age_ms == 100'000);
    CHECK(told.report.problem.size() < 600);
    CHECK_FALSE(mentions(told.report.problem, "\x1b"));
}

TEST_CASE("only a caller that insists is named, and a wrong token is no other cluster") {
    membership::TurnedAway callers;
    Instant now(1h);
    callers.refused("192.0.2.1", "a passer-by", now);
    for (int turn = 0; turn < 4; ++turn, now += 2s) {
        callers.refused("192.0.2.2", "wrong token", now);
        callers.distrusted_by("192.0.2.2", now);
        callers.distrusted_by("192.0.2.3", now);
    }
    const Findings findings = callers.findings(now);
    REQUIRE(findings.size() == 2);
    CHECK(findings[0].message == "192.0.2.2 is being turned away: wrong token");
    CHECK(findings[1].code == "foreign-node");
    CHECK(callers.findings(now + 30s).empty());
}

}  // namespace blackstart::testing
