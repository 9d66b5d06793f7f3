#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <csignal>

#include "supervisor/base/fd.hpp"
#include "tests/unit/support/snapshot_shelf.hpp"
#include "units/clients/etcd/blocking_gateway.hpp"

namespace blackstart::testing {
using namespace upkeep;

TEST_CASE("a saved snapshot is private, and unpacks to what etcd sent") {
    for (const bool compress : {false, true}) {
        Shelf shelf;
        shelf.config.compress = compress;
        const std::string sent = sample_snapshot(100);
        const Path saved = must(shelf.save("a", christmas_noon, sent));
        CHECK(shelf.files() == std::string("a-one-20261225T120000Z.db") + (compress ? ".gz" : ""));
        CHECK((std::filesystem::file_size(saved) < sent.size()) == compress);
        CHECK(std::filesystem::status(saved).permissions() == static_cast<std::filesystem::perms>(0600));
        must(unpack_snapshot(saved, shelf.scratch / "plain"));
        CHECK((must(read_file(shelf.scratch / "plain")) == sent));

        shelf.config.compress = false;
        CHECK(must(shelf.save("a", christmas_noon)).filename() == "a-one-20261225T120001Z.db");
    }
}

TEST_CASE("what does not verify is never saved or unpacked, and the message says why") {
    const std::string sound = sample_snapshot();
    std::string flipped = sound;
    flipped[5000] ^= 1;
    const std::pair<std::string, std::string> cases[]{{"", "is empty"},
                                                      {sound.substr(0, 5000), "cut short"},
                                                      {sample_database(), "has no checksum"},
                                                      {sound + "\n", "bytes added"},
                                                      {flipped, "checksum does not match"},
                                                      {"PK\3\4 and so on", "zip archive"},
                                                      {std::string(999, 'x'), "not an etcd snapshot"}};
    for (const auto& bad : cases) {
        Shelf shelf;
        CHECK_MESSAGE(mentions(error_of(shelf.save("a", christmas_noon, bad.first)), bad.second), bad.second);
        shelf.config.compress = true;
        CHECK_FALSE(shelf.save("a", christmas_noon, bad.first));
        CHECK(shelf.files() == "");
        must(write_file(shelf.scratch / "bad", bad.first));
        CHECK_FALSE(unpack_snapshot(shelf.scratch / "bad", shelf.scratch / "plain"));
        CHECK_FALSE(path_exists(shelf.scratch / "plain"));
    }
}

TEST_CASE("a compressed snapshot that is cut anywhere fails") {
    Shelf shelf;
    shelf.config.compress = true;
    const Path saved = must(shelf.save("a", christmas_noon));
    for (size_t size = std::filesystem::file_size(saved); size-- > 0;) {
        std::filesystem::resize_file(saved, size);
        CHECK_MESSAGE(!verify_snapshot(saved), size);
    }
}

TEST_CASE("a save in progress does not count, and what a cut leaves of it is removed") {
    const Shelf shelf;
    std::string draft;
    const auto broken = save_snapshot(shelf.config, "a", christmas_noon, 0, [&](const ByteSink& sink) -> Result<> {
        TRY(sink(sample_snapshot()));
        draft = shelf.files();
        CHECK(must(list_snapshots(shelf.config.folder)).empty());
        return fail("connection reset");
    });
    CHECK(error_of(broken) == "connection reset");
    CHECK(shelf.files() == "");

    must(write_file(Path(shelf.config.folder) / draft, "half"));
    must(remove_drafts(shelf.config));
    CHECK(shelf.files() == "");
    must(write_file(Path(shelf.config.folder) / draft, "half"));
    const Path saved = must(shelf.save("a", christmas_noon));
    CHECK(shelf.files() == saved.filename());
}

TEST_CASE("a save that does not fit is refused at once, and a write that fails leaves nothing") {
    const Shelf shelf;
    const auto unasked = [](const ByteSink&) -> Result<> { return fail("etcd was asked"); };
    CHECK(mentions(error_of(save_snapshot(shelf.config, "a", christmas_noon, INT64_MAX / 2, unasked)), "make room"));

    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{5000, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small);
    const auto saved = shelf.save("a", christmas_noon);
    ::setrlimit(RLIMIT_FSIZE, &usual);
    CHECK(mentions(error_of(saved), "File too large"));
    CHECK(shelf.files() == "");
}

TEST_CASE("pruning keeps the newest of one name and node, and touches nothing else") {
    Shelf shelf;
    const Path folder = shelf.config.folder;
    for (const char* name : {"a-one-1700000000", "a-one-20200101T000000Z.db.bak", "a-one-20200101T000000Z.db.zip",
                             "a-one-20201301T000000Z.db", "a-one-2020111T000000Z.db", "a-one-2-20200101T000000Z.db",
                             "a-two-20200101T000000Z.db", "b-one-20200101T000000Z.db", "notes"}) {
        must(write_file(folder / name, sample_snapshot()));
    }
    must(make_folders(folder / "a-one-20200102T000000Z.db"));
    std::filesystem::create_symlink("notes", folder / "a-one-20200103T000000Z.db");
    std::vector<Path> ours;
    for (int hour = 0; hour < 4; ++hour) {
        shelf.config.compress = hour % 2 == 0;
        ours.push_back(must(shelf.save("a", christmas_noon + hour * 1h)));
    }
    shelf.config.retention = 0;
    CHECK(must(prune_snapshots(shelf.config, "a", christmas_noon + 4h)).empty());
    shelf.config.retention = 2;
    CHECK(must(prune_snapshots(shelf.config, "a", christmas_noon + 4h)) == std::vector{ours[1], ours[0]});
    CHECK(must(list_folder(folder)).size() == 13);
}

TEST_CASE("another cluster's snapshots under the same name are neither pruned nor counted") {
    Shelf shelf;
    std::vector<Path> saved;
    saved.reserve(8);
    for (int hour = 0; hour < 8; ++hour) {
        shelf.config.compress = hour % 4 < 2;
        saved.push_back(
            must(shelf.save("a", christmas_noon + hour * 1h, sample_snapshot(2, hour % 2 ? "another" : "own key"))));
    }
    CHECK(must(prune_snapshots(shelf.config, "a", christmas_noon + 9h)) == std::vector{saved[2], saved[0]});
    std::filesystem::remove(fact_path<Roster>(shelf.config.paths()));
    CHECK_FALSE(prune_snapshots(shelf.config, "a", christmas_noon + 9h));
    CHECK(must(list_folder(shelf.config.folder)).size() == 6);
}

TEST_CASE("damaged snapshots never push out the last good one") {
    Shelf shelf;
    shelf.config.retention = 1;
    std::vector<Path> saved;
    saved.reserve(4);
    for (int hour = 0; hour < 4; ++hour) saved.push_back(must(shelf.save("a", christmas_noon + hour * 1h)));
    for (const int index : {2, 3}) std::filesystem::resize_file(saved[index], 100);
    CHECK(must(prune_snapshots(shelf.config, "a", christmas_noon + 4h)) == std::vector{saved[0]});
    std::filesystem::resize_file(saved[1], 100);
    CHECK(must(prune_snapshots(shelf.config, "a", christmas_noon + 4h)).empty());
}

TEST_CASE("snapshots dated by a wild clock do not outlast those that follow") {
    const Shelf shelf;
    const auto save_and_prune = [&](WallTime time) {
        must(prune_snapshots(shelf.config, "a", time, must(shelf.save("a", time))));
    };
    for (const auto hours : {500000h, 500001h, 0h, 1h}) save_and_prune(christmas_noon + hours);
    CHECK(shelf.files() == "a-one-20261225T120000Z.db a-one-20261225T130000Z.db");
    save_and_prune(christmas_noon - 10min);
    CHECK(shelf.files() == "a-one-20261225T115000Z.db a-one-20261225T130000Z.db");
}

TEST_CASE("a stopped database makes a snapshot, and one in use does not") {
    const ScratchFolder scratch;
    must(write_file(scratch / "db", sample_database()));
    must(snapshot_stopped_database(scratch / "db", scratch / "copy"));
    CHECK((must(read_file(scratch / "copy")) == sample_snapshot()));
    const Fd held(::open((scratch / "db").c_str(), O_RDONLY | O_CLOEXEC));
    REQUIRE(::flock(held.get(), LOCK_EX) == 0);
    CHECK(mentions(error_of(snapshot_stopped_database(scratch / "db", scratch / "second")), "in use"));
    CHECK(must(list_folder(scratch.path())).size() == 2);
}

TEST_CASE("the gateway's stream is decoded however it is cut up") {
    const std::string stream = R"({"result":{"remaining_bytes":"3","blob":"YWJj"}})"
                               "\n"
                               R"({"result":{"blob":"ZA==","version":"3.6.0"}})"
                               "\n";
    std::string decoded;
    const ByteSink keep = [&](std::string_view bytes) {
        decoded += bytes;
        return Result<>();
    };
    for (size_t piece = 1; piece <= stream.size(); ++piece) {
        etcd::SnapshotDecoder decoder;
        for (size_t at = 0; at < stream.size(); at += piece) must(decoder.feed(stream.substr(at, piece), keep));
        CHECK(std::exchange(decoded, "") == "abcd");
    }
    CHECK(error_of(etcd::SnapshotDecoder().feed("{\"error\":{\"message\":\"closing\"}}\n", keep)) ==
          "etcd broke off: closing");
    CHECK_FALSE(etcd::SnapshotDecoder().feed("<html>\n", keep));
    CHECK_FALSE(etcd::SnapshotDecoder().feed("{\"result\":{\"blob\":\"!\"}}\n", keep));
}

}  // namespace blackstart::testing
