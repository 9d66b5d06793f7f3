#pragma once

#include <functional>

#include "supervisor/base/files.hpp"

// A snapshot is etcd's database followed by its SHA-256, either plain or in gzip. What these functions write has
// mode 0600, is synced, and appears whole or not at all.
namespace blackstart {

using ByteSink = std::function<Result<>(std::string_view)>;
using ByteSource = std::function<Result<>(const ByteSink&)>;

// A failure names the file, and says whether it is cut short, damaged or no snapshot at all.
Result<> verify_snapshot(const Path& snapshot);

// Whether its database holds those bytes, in as much of it as can be read.
bool snapshot_holds(const Path& snapshot, std::string_view text);

// Makes the file that etcd's tools restore. Writes nothing for a snapshot that fails verify_snapshot().
Result<> unpack_snapshot(const Path& snapshot, const Path& plain);

// Writes the plain snapshot that `source` gives to `draft`, reads that back to verify it, and only then names it
// `path`.
Result<> write_snapshot(const Path& path, const Path& draft, bool compressed, const ByteSource& source);

// Makes a plain snapshot of `member/snap/db`, which after a power cut lacks etcd's last 30 s of writes. Fails with
// EWOULDBLOCK while an etcd has the file open.
Result<> snapshot_stopped_database(const Path& database, const Path& plain);

// Streams the snapshot that snapshot_stopped_database() would write.
Result<> read_stopped_database(const Path& database, const ByteSink& sink);

}  // namespace blackstart
