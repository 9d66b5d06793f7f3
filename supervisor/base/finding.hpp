#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

namespace blackstart {

// Something that a unit has seen to be wrong, and that does not keep it from being ready.
struct Finding {
    std::string code{};  // never changes, so that an alert can rest on it
    std::string message{}, advice{};
    // What it is about, such as "node/till", where that is not the unit itself. Of two units that speak of one
    // subject, only the first is heard.
    std::string subject{};
    bool is_note = false;  // It is standing advice, and no warning.

    bool operator==(const Finding&) const = default;
};
using Findings = std::vector<Finding>;

void to_json(nlohmann::json& json, const Finding& finding);
void from_json(const nlohmann::json& json, Finding& finding);

inline Finding note(std::string code, std::string message, std::string advice = {}) {
    return {std::move(code), std::move(message), std::move(advice), "", true};
}

// Pods and other nodes choose much of this text. So it is made printable and short, and only the first few of each
// code stay. Repeats go, and so do those with no message.
Findings bounded(const Findings& findings);

}  // namespace blackstart
