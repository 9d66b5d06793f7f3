#pragma once

#include "units/helpers/packaged/core/report.hpp"

namespace blackstart::packaged {

struct NodeSummary {
    std::map<std::string, std::string> labels{};
    Strings addresses{};  // The external ones come first.
    bool ready = false;
    std::string unready{};  // since when and why, as words that follow "is not Ready"
    Strings pressures{};    // the conditions of that kind which hold
    NodeReport report{};
};
JSON_FIELDS(NodeSummary, labels, addresses, ready, unready, pressures, report)

Json summarize_node(const Json& node);

inline const kit::Collection node_summaries{"/api/v1/nodes", summarize_node};

// Reads a mirror's summaries as the type that they were made from.
template <class Summary>
std::map<std::string, Summary> summaries_as(const kube::Mirror::Objects& objects) {
    std::map<std::string, Summary> summaries;
    for (const auto& entry : objects) {
        if (!entry.second.is_null()) summaries.emplace(entry.first, entry.second.get<Summary>());
    }
    return summaries;
}

}  // namespace blackstart::packaged
