#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "supervisor/base/result.hpp"

namespace blackstart {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;  // monotonic
using WallTime = std::chrono::sys_seconds;

Instant monotonic_now();
WallTime wall_now();

// Takes Go's form, which Kubernetes users know: "250ms", "1.5s", "1h30m".
Result<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);
std::string format_time(WallTime time);     // "2026-12-31 03:12:05 UTC"
std::string format_rfc3339(WallTime time);  // "2026-12-31T03:12:05Z"

}  // namespace blackstart
