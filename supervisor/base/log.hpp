#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

// Lines on standard error: with the time, or with a priority prefix where that is the journal.
namespace blackstart::log {

enum class Level { debug, info, warning, error };

void show_debug(bool shown);
void write(Level level, std::string_view line);
// From now on each line is also appended to this file, while that can be done. Call it before there are threads.
void copy_to(std::string file);

// An event is what an operator would want to find the next morning. It goes to whoever keeps the history, if anyone
// does. Set that before there are threads.
using EventSink = std::function<void(std::string_view kind, std::string_view text)>;
void send_events_to(EventSink sink);
void event(std::string_view kind, std::string_view text);

// Logs a warning, which is an event too.
template <class... Args>
void repair(fmt::format_string<Args...> format, Args&&... args) {
    const std::string line = fmt::format(format, std::forward<Args>(args)...);
    write(Level::warning, line);
    event("repair", line);
}

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace blackstart::log
