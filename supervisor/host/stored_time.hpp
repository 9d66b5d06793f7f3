#pragma once

#include <optional>

#include "supervisor/base/files.hpp"
#include "supervisor/base/time.hpp"

// A time that has certainly passed, kept on disk for hosts that wake with a wrong clock.
namespace blackstart::host {

// Fails with ENOENT where none was stored, and with ENOTSUP for a later format.
Result<WallTime> read_stored_time(const Path& file);

// The wall clock, if the kernel says that NTP or the like steers it.
std::optional<WallTime> synchronised_now();

// The stored time follows a synchronised clock, and otherwise advances by uptime alone, so that one wild jump of
// the clock cannot poison it.
class TimeKeeper {
public:
    TimeKeeper(Path file, WallTime earliest, Instant now);

    WallTime reckon(Instant now, std::optional<WallTime> synchronised);

    // Writes only when the file is damaged or out by an hour or more, to spare flash memory.
    Result<> store_if_stale(WallTime time);
    Result<> store(WallTime time);

private:
    Path file_;
    WallTime on_disk_{}, known_{};
    Instant known_at_;
    bool later_format_ = false, was_written_ = false;
};

}  // namespace blackstart::host
