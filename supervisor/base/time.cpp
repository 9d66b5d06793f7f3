#include "supervisor/base/time.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace blackstart {
namespace {

struct TimeUnit {
    std::string_view suffix;
    Duration length;
};
constexpr std::array<TimeUnit, 4> time_units{{{"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};
constexpr Duration longest_duration = 100 * 8760h;

std::tm calendar_time(WallTime time) {
    constexpr int64_t end_of_9999 = 253402300799;  // The library throws for a time that it cannot write.
    return fmt::gmtime(std::clamp<int64_t>(time.time_since_epoch() / 1s, 0, end_of_9999));
}

}  // namespace

Instant monotonic_now() {
    return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now());
}

WallTime wall_now() {
    return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

Result<Duration> parse_duration(std::string_view text) {
    if (text == "0") return 0ms;
    double total = 0;
    std::string_view rest = text;
    do {
        double count = 0;
        const auto number = std::from_chars(rest.data(), rest.data() + rest.size(), count, std::chars_format::fixed);
        rest.remove_prefix(number.ptr - rest.data());
        const auto suffix = rest.substr(0, rest.find_first_of("0123456789."));
        const auto* unit = std::find_if(time_units.begin(), time_units.end(),
                                        [&](const TimeUnit& known) { return known.suffix == suffix; });
        if (number.ec != std::errc() || !(count >= 0) || unit == time_units.end()) {
            return fail("\"{}\" is not a duration; write one like 500ms, 30s, 5m or 1h30m", text);
        }
        total += count * static_cast<double>(unit->length.count());
        rest.remove_prefix(suffix.size());
    } while (!rest.empty());
    if (total > static_cast<double>(longest_duration.count())) return fail("\"{}\" is over 100 years", text);
    return Duration(std::llround(total));
}

std::string format_time(WallTime time) {
    return fmt::format("{:%F %T} UTC", calendar_time(time));
}

std::string format_rfc3339(WallTime time) {
    return fmt::format("{:%FT%TZ}", calendar_time(time));
}

std::string format_duration(Duration duration) {
    std::string text;
    for (const auto& unit : time_units) {
        if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.suffix);
        duration %= unit.length;
    }
    return text.empty() ? "0s" : text;
}

}  // namespace blackstart
