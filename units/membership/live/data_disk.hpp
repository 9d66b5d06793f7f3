#pragma once

#include <optional>

#include "supervisor/io/reporter.hpp"
#include "units/facts/paths.hpp"

// A disk that fails to mount leaves an empty folder, which must not pass for a new node's.
namespace blackstart::membership {

// The mount point of `folder` or of a folder above it that `fstab` lists and `mounts` lacks.
std::optional<Path> missing_mount(const Path& folder, const Path& fstab, const Path& mounts);

// Returns at once, with nothing, where the disk is there or the folder holds a node. Else it waits for the disk, and
// returns what the operator must be told from then on.
std::string wait_for_data_disk(io::Loop& loop, io::Reporter& reporter, const Paths& paths);

}  // namespace blackstart::membership
