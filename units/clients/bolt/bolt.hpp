#pragma once

#include "supervisor/base/json.hpp"

namespace blackstart::bolt {

// The error code of a file that is proven torn, as against one that could not be read or judged.
constexpr int torn_code = EBADMSG;

constexpr size_t short_bolt_value = 512;

// Checks every page that a bbolt database uses, and returns its buckets as nested objects; a longer value is null.
// A missing or empty file, which bbolt makes anew, is null. It takes no lock, so it fails with EAGAIN where the
// database changes all the while.
Result<Json> read_bolt(const Path& file, size_t longest_value = short_bolt_value);

// Reads the pages of one outermost bucket alone. Returns null where the file or that bucket is missing.
Result<Json> read_bolt_bucket(const Path& file, const std::string& name);

}  // namespace blackstart::bolt
