#include "units/helpers/packaged/core/report.hpp"

#include "units/helpers/packaged/core/nodes.hpp"

namespace blackstart::packaged {
namespace {

constexpr const char* report_annotation = "blackstart/report";

}  // namespace

NodeReport report_in(const Json& node) {
    return from_json_text<NodeReport>(string_map_at(node, "/metadata/annotations")[report_annotation])
        .value_or(NodeReport{});
}

Reporter::Reporter(kit::Helper& helper, kit::ApiAccess& as_kubelet, NodeReport first)
    : Routine(helper.routines, {.first_problem = ""}),
      as_kubelet_(as_kubelet),
      path_("/api/v1/nodes/" + helper.common.node_name),
      wanted_(std::move(first)),
      collection_{.path = "/api/v1/nodes",
                  .summary = summarize_node,
                  .field_selector = "metadata.name=" + helper.common.node_name},
      own_node_(helper.api, collection_, *this) {}

const Json& Reporter::summary() const {
    static const Json none = NodeSummary{};
    return own_node_.objects().empty() ? none : own_node_.objects().begin()->second;
}

NodeReport Reporter::published() const {
    return summary().get<NodeSummary>().report;
}

Strings Reporter::addresses() const {
    return summary().get<NodeSummary>().addresses;
}

void Reporter::step() {
    if (!is_current()) return rest();
    if (std::exchange(seen_, summary()) != summary()) on_change();
    const NodeReport present = published();
    if (keeps_ports)
        std::tie(wanted_.free_ports, wanted_.taken_ports) = std::tie(present.free_ports, present.taken_ports);
    if (present == wanted_) {
        set_findings({});
        return rest();
    }
    const Json patch{{"metadata", {{"annotations", {{report_annotation, to_text(wanted_)}}}}}};
    as_kubelet_.send(kube::merge_patch(path_, patch), [this](const Result<Json>& patched) {
        const bool is_refused = !patched && patched.error().code != EHOSTDOWN && patched.error().code != ENOENT;
        set_warning(
            "node-report",
            is_refused ? "load balancers and new volumes wait for this node's report: " + patched.error().message : "");
        rest(2s);
    });
}

}  // namespace blackstart::packaged
