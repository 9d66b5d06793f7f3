#pragma once

#include "supervisor/engine/status.hpp"

// What `why` says of the rows. The history, the metrics and a node's word to its servers say the same.
namespace blackstart::control {

struct UnitFinding {
    std::string unit{};
    Finding finding{};
};

// The findings of `asked`, or of all. Warnings come before notes.
std::vector<UnitFinding> findings_of(const std::vector<UnitStatus>& rows, const Strings& asked = {});
size_t count_warnings(const std::vector<UnitFinding>& findings);

std::string state_line(const UnitStatus& row);  // "etcd is WAITING: needs a seat"

// Follows each of `asked`, or every unit that is not ready, through `rows` to its root causes. The findings follow.
std::string explain_why(const std::vector<UnitStatus>& rows, const Strings& asked, bool colour);
std::string why_json(const std::string& node, const std::vector<UnitStatus>& rows, const Strings& asked);

}  // namespace blackstart::control
