#include "tests/unit/support/containerd_samples.hpp"
#include "tests/unit/support/snapshot_shelf.hpp"
#include "units/commands/version_guard/version_guard.hpp"
#include "units/facts/program_version.hpp"

namespace blackstart::testing {
namespace {

using namespace upkeep;

struct Upgrades {
    void install(const std::string& new_version) {
        version = new_version;
        must(write_file(program, std::string(++installs, 'x')));
    }

    // What was done before the start.
    std::string start() {
        Strings done;
        const auto ask = [&] {
            done.emplace_back("asked");
            return version;
        };
        const auto save = [&]() -> Result<Path> {
            done.emplace_back("saved");
            return shelf.save("before", christmas_noon, content);
        };
        const auto ask_others = [&](EtcdPast& past) {
            past.others = others;
            if (!past.has_data) past.cluster = others_cluster;
        };
        const auto outcome = guard_version(shelf.config, "etcd", program, {ask, ask_others, save});
        if (!outcome) done.emplace_back(outcome.error().code == refusal_code ? "refused" : "failed");
        reason = outcome ? "" : outcome.error().message;
        return join(done, " ");
    }

    bool admits(const std::string& new_version) {
        install(new_version);
        return !start().ends_with("refused");
    }

    // As etcd leaves its data.
    void set_cluster(const std::string& cluster) const {
        must(make_folders(member / "wal"));
        must(write_file(member / "snap/db", BoltImage::of({{"cluster", {{"clusterVersion", cluster}}}})));
    }

    Shelf shelf;
    Path program = shelf.scratch / "etcd", record = shelf.scratch / "data/server/versions/etcd.json";
    Path member = shelf.config.paths().etcd_data() / "member";
    std::string version, reason, content = sample_snapshot();
    std::map<std::string, Release> others;
    std::optional<Release> others_cluster;
    size_t installs = 0;
};

}  // namespace

TEST_CASE("only another version makes a snapshot, and the same file is not even asked") {
    Upgrades node;
    node.install("3.4.23");
    CHECK(node.start() == "asked saved");
    CHECK(node.start() == "");
    node.install("3.4.23");
    CHECK(node.start() == "asked");
    CHECK(node.start() == "");
    for (const char* version : {"3.5.16", "3.4.23", "", ""}) {
        node.install(version);
        CHECK(node.start() == "asked saved");
        CHECK(node.start() == "");
    }
    must(write_file(node.record, "torn"));
    CHECK(node.start() == "asked saved");
}

TEST_CASE("a failure is told once, and stays noted until a snapshot is saved") {
    Upgrades node;
    node.install("3.5.16");
    node.content = "garbage";
    CHECK(node.start() == "asked saved failed");
    CHECK(node.start() == "");
    CHECK(mentions(must(read_file(node.shelf.config.missed_note())), "etcd 3.5.16 starts with no snapshot"));
    must(node.shelf.save("on-demand", christmas_noon));
    CHECK_FALSE(path_exists(node.shelf.config.missed_note()));
}

TEST_CASE("where the version cannot be stored, restarts do not push out the snapshot") {
    for (const bool later_format : {false, true}) {
        Upgrades node;
        node.install("3.5.16");
        const Path obstacle = later_format ? node.record : node.record.parent_path();
        must(write_file(obstacle, R"({"format":2})"));
        CHECK(node.start() == "asked saved");
        CHECK(node.start() == "");
        CHECK(must(read_file(obstacle)) == R"({"format":2})");
    }
}

TEST_CASE_FIXTURE(Upgrades, "etcd moves one minor version at a time, and to 3.6 only from 3.5.26") {
    must(write_file(record, R"({"binary":"1:2:3.4","format":1,"version":"3.4.23"})"));
    set_cluster("3.4.0");
    install("3.6.5");
    CHECK(start() == "asked refused");
    CHECK(mentions(reason, "one minor version at a time; install etcd 3.5 (3.5.26 or later)"));
    CHECK(start() == "asked refused");

    CHECK(admits("3.5.16"));
    CHECK_FALSE(admits("3.6.5"));  // Another member still runs 3.4.
    set_cluster("3.5.0");
    CHECK_FALSE(admits("3.6.5"));
    CHECK(mentions(reason, "may only follow 3.5.26 or later, and 3.5.16 last ran here"));

    CHECK(admits("3.5.26"));
    others = {{"two", {3, 5, 25}}};
    CHECK_FALSE(admits("3.6.5"));
    CHECK(mentions(reason, "two runs 3.5.25"));
    others = {{"two", {3, 5, 30}}, {"three", {3, 6, 0}}};
    CHECK(start() == "asked saved");
    CHECK(start() == "");
    CHECK(admits("3.6.6"));
    CHECK_FALSE(admits("3.7.0"));
}

TEST_CASE_FIXTURE(Upgrades, "etcd goes back only as far as the cluster's version") {
    set_cluster("3.4.0");
    CHECK(admits("3.5.30"));
    CHECK(admits("3.4.23"));
    CHECK(admits("3.5.30"));
    set_cluster("3.5.0");
    CHECK(admits("3.5.16"));
    CHECK_FALSE(admits("3.4.23"));
    CHECK(mentions(reason, "does not go back to an earlier minor version; install etcd 3.5 again"));

    set_cluster("3.4.0");  // A snapshot from before the upgrade is restored.
    CHECK(start() == "asked saved");
    set_cluster("3.5.0");  // And then a later one, under the same program.
    CHECK(start() == "refused");
}

TEST_CASE_FIXTURE(Upgrades, "with the record lost or torn, the data decides") {
    set_cluster("3.5.0");
    SUBCASE("lost") {}
    SUBCASE("torn") {
        must(write_file(record, R"({"binary":"1:2)"));
    }
    CHECK_FALSE(admits("3.4.23"));
    CHECK_FALSE(admits("3.6.5"));
    CHECK(mentions(reason, "not known which release last ran here"));
    CHECK(admits("3.5.30"));
    CHECK(admits("3.6.5"));
}

TEST_CASE_FIXTURE(Upgrades, "with the database torn, the record decides") {
    set_cluster("3.5.0");
    CHECK(admits("3.5.30"));
    must(write_file(member / "snap/db", "garbage"));
    CHECK(start() == "");
    CHECK_FALSE(admits("3.4.23"));
    CHECK_FALSE(admits("3.7.0"));
}

TEST_CASE_FIXTURE(Upgrades, "a member with no data answers to its cluster, not to its own past") {
    set_cluster("3.6.0");
    CHECK(admits("3.6.5"));
    SUBCASE("set aside") {
        std::filesystem::remove_all(member);
    }
    SUBCASE("begun, but never joined") {
        must(write_file(member / "snap/db", BoltImage::of({{"cluster", Json::object()}})));
    }
    SUBCASE("replayed only to the cluster's founding") {
        set_cluster("3.0.0");
    }
    CHECK(admits("3.4.23"));
    others_cluster = Release{3, 5, 0};
    CHECK(start() == "refused");
    CHECK(mentions(reason, "no member may be older than its cluster; install etcd 3.5 here"));
    CHECK_FALSE(admits("3.7.0"));
    others = {{"two", {3, 5, 16}}};
    CHECK_FALSE(admits("3.6.5"));
    CHECK(admits("3.5.30"));
}

TEST_CASE_FIXTURE(Upgrades, "a joiner that lost power while it replayed the cluster's early log goes on") {
    others_cluster = Release{3, 6, 0};
    CHECK(admits("3.6.5"));
    set_cluster("3.4.0");
    CHECK(start() == "");
}

TEST_CASE("the version is found in what the programs print") {
    CHECK(version_in("etcd Version: 3.4.23\nGit SHA: Not provided\nGo Version: go1.19.8\n") == "3.4.23");
    CHECK(version_in("running etcd on unsupported architecture \"arm64\"\netcd Version: 3.6.0-rc.1\n") == "3.6.0-rc.1");
    CHECK(version_in("Kubernetes v1.34.3\n") == "1.34.3");
    CHECK(version_in("CoreDNS-1.8.4\nlinux/amd64, go1.16.4, 053c4d5\n") == "1.8.4");
    CHECK(version_in("containerd github.com/containerd/containerd/v2 v2.1.4 75cb2b7\n") == "2.1.4");
    CHECK(version_in("2026-12-25 14:21:29.307362 W | no\n") == "");
}

}  // namespace blackstart::testing
