#pragma once

#include <string>
#include <vector>

#include "supervisor/engine/status.hpp"

// How the rows are shown. Whatever a child has said is made printable here.
namespace blackstart::control {

std::string printable_lines(std::string_view text);  // keeps line ends and tabs
std::string format_uptime(Duration uptime);          // "0:02:10", "3 days, 1:00:00"

std::string painted(State state, const std::string& text, bool colour);
std::string description_of(const UnitStatus& row);
std::string status_table(const std::vector<UnitStatus>& rows, bool colour);
std::string status_json(const std::string& node, const std::vector<UnitStatus>& rows);

// Returns a line such as "6 of 9 running; proxy: no apiserver"
std::string status_summary(const std::vector<UnitStatus>& rows);

}  // namespace blackstart::control
