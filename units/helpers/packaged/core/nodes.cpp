#include "units/helpers/packaged/core/nodes.hpp"

namespace blackstart::packaged {

Json summarize_node(const Json& node) {
    NodeSummary summary{.labels = string_map_at(node, "/metadata/labels"), .report = report_in(node)};
    for (const char* type : {"ExternalIP", "InternalIP"}) {
        for (const Json& entry : array_at(node, "/status/addresses")) {
            const auto address = IpAddress::parse(string_at(entry, "/address"));
            if (address && string_at(entry, "/type") == type) summary.addresses.push_back(address->text());
        }
    }
    for (const Json& condition : array_at(node, "/status/conditions")) {
        const std::string type = string_at(condition, "/type");
        const bool holds = string_at(condition, "/status") == "True";
        if (holds && contains(Strings{"DiskPressure", "MemoryPressure", "PIDPressure"}, type))
            summary.pressures.push_back(type);
        if (type != "Ready") continue;
        summary.ready = holds;
        if (!holds) {
            summary.unready = shortened(fmt::format(" since {}: {}", string_at(condition, "/lastTransitionTime"),
                                                    string_at(condition, "/message")),
                                        400);
        }
    }
    return summary;
}

}  // namespace blackstart::packaged
