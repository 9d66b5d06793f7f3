#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <optional>

#include "supervisor/base/fd.hpp"
#include "units/clients/etcd/blocking_gateway.hpp"
#include "units/clients/etcd/hashes.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/etcd_upkeep/room.hpp"

namespace blackstart::upkeep {
namespace {

// A board with no clock wakes up to an hour behind the last time that it knew.
constexpr Duration clock_slack = 2h;

std::string ending_for(WallTime time) {
    return fmt::format("-{:%Y%m%dT%H%M%SZ}.db", fmt::gmtime(time.time_since_epoch().count()));
}

Result<Fd> take_turn(const SnapshotConfig& config) {
    TRY(make_folders(config.run_folder(), 0700));
    Fd lock(::open(config.run_folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock || ::flock(lock.get(), LOCK_EX) != 0) return fail_errno("lock {}", config.run_folder());
    return lock;
}

// All drafts of a node have one name, so that interrupted saves cannot pile up, and nodes that share a folder keep
// apart.
Path draft_of(const SnapshotConfig& config) {
    return Path(config.folder) / fmt::format(".unfinished-snapshot-{}", config.node_name);
}

Path unused_path(const SnapshotConfig& config, const std::string& name, WallTime time) {
    for (;; time += 1s) {
        const std::string plain = Path(config.folder) / (config.series(name) + ending_for(time));
        if (!path_exists(plain) && !path_exists(plain + ".gz")) return config.compress ? plain + ".gz" : plain;
    }
}

// Where the members cannot be compared, as with no quorum, a snapshot is better than none.
Result<> check_against_peers(const SnapshotConfig& config, const etcd::MemberStatus& source) {
    etcd::BlockingGateway gateway(config.paths());
    Result<HashComparison> comparison;
    const auto call = [&](const Endpoint& member, const std::string& path, const Json& body, const auto& then) {
        then(gateway.call(member, path, body, path == etcd_hash_path ? etcd_hash_deadline : 5s));
    };
    compare_hashes(call, config.etcd(), [&](Result<HashComparison> outcome) { comparison = std::move(outcome); });
    if (!comparison || comparison->verdict() == HashComparison::Verdict::same) return {};
    (void)write_file(config.paths().hash_check_request(), std::to_string(monotonic_now().time_since_epoch().count()),
                     0600);
    if (comparison->agrees_with_majority(source.id)) return {};
    return fail("etcd's members hold different data, and this copy may be the damaged one; see `supervisorctl why`");
}

}  // namespace

std::optional<Snapshot> read_snapshot_name(std::string_view name) {
    if (name.ends_with(".gz")) name.remove_suffix(3);
    const size_t dash = name.rfind('-');
    if (dash == std::string_view::npos || dash == 0 || name.starts_with('.')) return std::nullopt;
    const std::string ending(name.substr(dash));
    std::tm fields{};
    if (::strptime(ending.c_str(), "-%Y%m%dT%H%M%SZ.db", &fields) == nullptr) return std::nullopt;
    const WallTime taken{std::chrono::seconds(::timegm(&fields))};
    if (ending_for(taken) != ending) return std::nullopt;
    return Snapshot{.series = std::string(name.substr(0, dash)), .taken = taken};
}

Result<std::string> own_node_key(const SnapshotConfig& config) {
    for (const NodeRecord& server : TRY(load_fact<Roster>(config.paths())).servers) {
        if (server.name == config.node_name && !server.key.empty()) return server.key;
    }
    return fail("the roster does not list {}, so its snapshots cannot be told from another cluster's",
                config.node_name);
}

void put_newest_first(std::vector<Snapshot>& series, WallTime now) {
    std::stable_sort(series.begin(), series.end(), [](const auto& a, const auto& b) { return a.taken > b.taken; });
    // One that is dated ahead was taken before the clock went back; else it would outlast all that follow it.
    std::stable_partition(series.begin(), series.end(), [&](const auto& it) { return it.taken <= now + clock_slack; });
}

Result<std::vector<Snapshot>> list_snapshots(const Path& folder) {
    std::vector<Snapshot> found;
    for (const Path& path : TRY(list_folder(folder))) {
        auto snapshot = read_snapshot_name(path.filename().native());
        struct stat status {};
        if (!snapshot || ::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
        snapshot->path = path;
        snapshot->size = status.st_size;
        found.push_back(std::move(*snapshot));
    }
    std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.taken < b.taken; });
    return found;
}

Result<Path> save_snapshot(const SnapshotConfig& config, const std::string& name, WallTime now, int64_t expected_size,
                           const ByteSource& source) {
    const Fd turn = TRY(take_turn(config));
    TRY(make_folders(config.folder, 0700));
    ::unlink(draft_of(config).c_str());
    const auto has_room = [&](int64_t bytes) { return check_room(config.folder, bytes, config.paths().etcd_data()); };
    TRY(has_room(config.compress ? 0 : expected_size));

    Path path = unused_path(config, name, now);
    TRY(write_snapshot(path, draft_of(config), config.compress, [&](const ByteSink& sink) {
        size_t unchecked = 0;
        return source([&](std::string_view bytes) -> Result<> {
            unchecked += bytes.size();
            if (unchecked >= mebibyte) TRY(has_room(static_cast<int64_t>(std::exchange(unchecked, 0))));
            return sink(bytes);
        });
    }));
    ::unlink(config.missed_note().c_str());
    return path;
}

Result<Path> save_from_etcd(const SnapshotConfig& config, const std::string& name, WallTime now) {
    etcd::BlockingGateway gateway(config.paths());
    const etcd::MemberStatus status(TRY(gateway.call(config.etcd(), etcd::MemberStatus::path, Json::object(), 30s)));
    if (status.corrupt) return fail("etcd has the alarm CORRUPT, and a copy of it would push out a sound snapshot");
    TRY(check_against_peers(config, status));
    return save_snapshot(config, name, now, status.size,
                         [&](const ByteSink& sink) { return gateway.fetch_snapshot(config.etcd(), sink); });
}

Result<std::vector<Path>> prune_snapshots(const SnapshotConfig& config, const std::string& name, WallTime now,
                                          const Path& just_saved) {
    std::vector<Path> removed;
    if (config.retention == 0) return removed;
    auto series = TRY(list_snapshots(config.folder));
    std::erase_if(series, [&](const Snapshot& snapshot) { return snapshot.series != config.series(name); });
    if (series.size() <= config.retention) return removed;
    const std::string key = TRY(own_node_key(config));
    std::erase_if(series, [&](const Snapshot& snapshot) { return !snapshot_holds(snapshot.path, key); });
    put_newest_first(series, now);
    std::stable_partition(series.begin(), series.end(), [&](const auto& it) { return it.path == just_saved; });

    size_t kept = 0;
    for (const Snapshot& snapshot : series) {
        if (kept < config.retention) {
            if (kept > 0 || snapshot.path == just_saved || verify_snapshot(snapshot.path)) ++kept;
            continue;
        }
        if (::unlink(snapshot.path.c_str()) != 0 && errno != ENOENT) return fail_errno("remove {}", snapshot.path);
        removed.push_back(snapshot.path);
    }
    return removed;
}

Result<> remove_drafts(const SnapshotConfig& config) {
    if (!path_exists(draft_of(config))) return {};
    const Fd turn = TRY(take_turn(config));
    if (::unlink(draft_of(config).c_str()) != 0 && errno != ENOENT) return fail_errno("remove {}", draft_of(config));
    return {};
}

}  // namespace blackstart::upkeep
