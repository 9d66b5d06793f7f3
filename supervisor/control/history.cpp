#include "supervisor/control/history.hpp"

#include <algorithm>
#include <map>

#include "supervisor/base/log.hpp"
#include "supervisor/control/call.hpp"

namespace blackstart::control {

Event& History::add(WallTime time, std::string_view kind, std::string_view text) {
    if (events.size() >= most_events) {
        std::map<std::string, size_t> counts;
        for (const Event& event : events) ++counts[event.kind];
        events.erase(std::max_element(events.begin(), events.end(), [&](const Event& left, const Event& right) {
            return std::pair(!left.is_open, counts[left.kind]) < std::pair(!right.is_open, counts[right.kind]);
        }));
    }
    return events.emplace_back(
        Event{time.time_since_epoch() / 1s, shortened(printable(kind), 40), shortened(printable(text), longest_text)});
}

Result<History> load_history(const Path& file) {
    const Json stored = read_json_file<Json>(file).value_or(Json());
    if (integer_at(stored, "/format") > History{}.format)
        return fail("{} is from a later release, and is left as it is", file);
    return from_json_value<History>(stored).value_or(History{});
}

Result<> store_history(const Path& file, const History& history) {
    return write_file(file, to_text(history), 0600);
}

std::string history_text(const std::vector<Event>& events) {
    const auto moment = [](int64_t seconds) { return WallTime(std::chrono::seconds(seconds)); };
    std::string text;
    for (const Event& event : events) {
        std::string extent = event.is_open ? " (goes on)" : "";
        if (event.until != 0) extent = fmt::format(" (until {})", format_time(moment(event.until)));
        text +=
            printable(fmt::format("{}  {:12}  {}{}", format_time(moment(event.time)), event.kind, event.text, extent));
        text += '\n';
    }
    return text;
}

std::string history_json(const std::string& node, const std::vector<Event>& events) {
    Json listed = Json::array();
    for (const Event& event : events) {
        listed.push_back({{"time", event.time},
                          {"kind", event.kind},
                          {"text", event.text},
                          {"until", event.until == 0 ? Json() : Json(event.until)},
                          {"ongoing", event.is_open}});
    }
    return to_text({{"node", node}, {"events", listed}}) + "\n";
}

void send_events_to_supervisor(const Path& run_dir) {
    log::send_events_to([run_dir](std::string_view kind, std::string_view text) {
        (void)call(run_dir, {.verb = "event", .kind = std::string(kind), .text = std::string(text)}, 1s);
    });
}

}  // namespace blackstart::control
