#include "tests/unit/snapshots/shelf.hpp"
#include "units/facts/program_version.hpp"
#include "units/snapshots/version_guard.hpp"

namespace blackstart::testing {
namespace {

using namespace snapshots;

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
        if (!guard_version(shelf.config, "etcd", program, {ask, save})) done.emplace_back("failed");
        return join(done, " ");
    }

    Shelf shelf;
    Path program = shelf.scratch / "etcd", record = shelf.scratch / "data/server/versions/etcd.json";
    std::string version, content = sample_snapshot();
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

TEST_CASE("the version is found in what the programs print") {
    CHECK(version_in("etcd Version: 3.4.23\nGit SHA: Not provided\nGo Version: go1.19.8\n") == "3.4.23");
    CHECK(version_in("running etcd on unsupported architecture \"arm64\"\netcd Version: 3.6.0-rc.1\n") == "3.6.0-rc.1");
    CHECK(version_in("Kubernetes v1.34.3\n") == "1.34.3");
    CHECK(version_in("CoreDNS-1.8.4\nlinux/amd64, go1.16.4, 053c4d5\n") == "1.8.4");
    CHECK(version_in("containerd github.com/containerd/containerd/v2 v2.1.4 75cb2b7\n") == "2.1.4");
    CHECK(version_in("2026-12-25 14:21:29.307362 W | no\n") == "");
}

}  // namespace blackstart::testing
