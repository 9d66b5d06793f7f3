#pragma once

#include "certs/crypto.hpp"
#include "supervisor/base/text.hpp"
#include "tests/unit/support/support.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"

namespace blackstart::testing {

constexpr WallTime christmas_noon{1798200000s};  // 2026-12-25 12:00:00 UTC, a Friday

// Of bbolt's form, it has only the size and the magic number.
inline std::string sample_database(size_t pages = 2, const std::string& node_key = "own key") {
    std::string database(pages * 4096, 'd');
    database.replace(50, node_key.size(), node_key);
    const uint32_t magic = 0xED0CDAED;
    std::memcpy(database.data() + 16, &magic, sizeof magic);
    return database;
}

inline std::string sample_snapshot(size_t pages = 2, const std::string& node_key = "own key") {
    const std::string database = sample_database(pages, node_key);
    return database + certs::sha256(database);
}

// A node's folders, with a snapshot folder that is not there yet.
struct Shelf {
    Shelf() { must(store_fact(config.paths(), Roster{.servers = {{.name = "one", .key = "own key"}}})); }

    Result<Path> save(const std::string& name, WallTime time, const std::string& bytes = sample_snapshot()) const {
        return upkeep::save_snapshot(config, name, time, static_cast<int64_t>(bytes.size()),
                                     [&](const ByteSink& sink) { return sink(bytes); });
    }

    // Hidden ones too.
    std::string files() const {
        Strings names;
        for (const Path& path : must(list_folder(config.folder))) names.push_back(path.filename());
        return join(names, " ");
    }

    ScratchFolder scratch;
    SnapshotConfig config{.data_dir = scratch / "data",
                          .run_dir = scratch / "run",
                          .node_name = "one",
                          .folder = scratch / "snapshots",
                          .retention = 2,
                          .scheduled_name = "timed"};
};

}  // namespace blackstart::testing
