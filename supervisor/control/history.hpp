#pragma once

#include <vector>

#include "supervisor/base/files.hpp"
#include "supervisor/base/json.hpp"
#include "supervisor/base/time.hpp"

namespace blackstart::control {

struct Event {
    int64_t time = 0;  // in seconds since 1970
    std::string kind{}, text{};
    int64_t until = 0;     // where it took time, and has ended
    bool is_open = false;  // It goes on.
};
JSON_FIELDS(Event, time, kind, text, until, is_open)

// What has happened to a node, across its boots.
struct History {
    static constexpr size_t most_events = 300, longest_text = 300;

    int format = 1;
    std::vector<Event> events{};
    std::string running_in{};  // the boot of a supervisor that has not stopped

    // Past the limit, the oldest of the commonest kind goes, so that a unit that flaps does not push the boots out.
    Event& add(WallTime time, std::string_view kind, std::string_view text);
};
JSON_FIELDS(History, format, events, running_in)

// A file that is missing or damaged is an empty history. One of a later release fails, and must be left as it is.
Result<History> load_history(const Path& file);
Result<> store_history(const Path& file, const History& history);

std::string history_text(const std::vector<Event>& events);
std::string history_json(const std::string& node, const std::vector<Event>& events);

// From now on, this process's log::event() calls go to the supervisor of that run folder.
void send_events_to_supervisor(const Path& run_dir);

}  // namespace blackstart::control
