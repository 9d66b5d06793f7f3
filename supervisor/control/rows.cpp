#include "supervisor/control/rows.hpp"

#include <algorithm>

#include "supervisor/base/json.hpp"

namespace blackstart::control {

std::string painted(State state, const std::string& text, bool colour) {
    if (!colour) return text;
    constexpr int red = 31, green = 32, yellow = 33;
    const bool failing = state == State::backoff || state == State::degraded;
    return fmt::format("\x1b[{}m{}\x1b[0m", is_ready(state) ? green : failing ? red : yellow, text);
}

std::string description_of(const UnitStatus& row) {
    if (row.state != State::running) return printable(row.reason);
    const std::string running = fmt::format("pid {}, uptime {}", row.pid, format_uptime(row.uptime));
    return row.reason.empty() ? running : running + "; " + printable(row.reason);
}

std::string printable_lines(std::string_view text) {
    std::string shown;
    for (;;) {
        const size_t end = text.find_first_of("\n\t");
        shown += printable(text.substr(0, end));
        if (end == std::string_view::npos) return shown;
        shown += text[end];
        text.remove_prefix(end + 1);
    }
}

std::string format_uptime(Duration uptime) {
    const auto days = uptime / 24h;
    const std::string clock = fmt::format("{}:{:02}:{:02}", uptime % 24h / 1h, uptime % 1h / 1min, uptime % 1min / 1s);
    return days == 0 ? clock : fmt::format("{} day{}, {}", days, days == 1 ? "" : "s", clock);
}

std::string status_table(const std::vector<UnitStatus>& rows, bool colour) {
    std::string table;
    for (const UnitStatus& row : rows) {
        const std::string state = painted(row.state, fmt::format("{:<9}", state_name(row.state)), colour);
        table += fmt::format("{:<32} {} {}\n", printable(row.name), state, description_of(row));
    }
    return table;
}

std::string status_json(const std::string& node, const std::vector<UnitStatus>& rows) {
    Json units = Json::array();
    for (const UnitStatus& row : rows) {
        Json& unit = units.emplace_back();
        unit["name"] = row.name;
        unit["state"] = state_name(row.state);
        unit["pid"] = row.pid == 0 ? Json() : Json(row.pid);
        unit["restarts"] = row.restarts;
        unit["reason"] = printable(row.reason);
    }
    Json status;
    status["node"] = node;
    status["units"] = std::move(units);
    return to_text(status) + "\n";
}

std::string status_summary(const std::vector<UnitStatus>& rows) {
    const auto ready = std::count_if(rows.begin(), rows.end(), [](const auto& row) { return is_ready(row.state); });
    std::string summary = fmt::format("{} of {} running", ready, rows.size());
    const UnitStatus* telling = nullptr;  // a root cause, where there is one
    for (const UnitStatus& row : rows) {
        if (!is_ready(row.state) && (!telling || (!telling->causes.empty() && row.causes.empty()))) telling = &row;
    }
    if (telling) summary += printable(fmt::format("; {}: {}", telling->name, telling->reason));
    return summary;
}

}  // namespace blackstart::control
