#include "units/components/plan.hpp"

#include <algorithm>
#include <set>

#include "supervisor/base/oom_score.hpp"
#include "units/components/components.hpp"
#include "units/components/unit_table.hpp"

namespace blackstart {
namespace {

Unit unit_of(const UnitRow& row, const Node& node) {
    Unit unit = row.describe ? row.describe(node) : node.helper(std::string(row.name), Json::object());
    // Killing one of these frees little, and takes the site's API or its pods with it.
    if (row.essential || unit.is_helper) unit.oom_score = oom_score_of_essential_unit;
    unit.timer_slack = row.timer_slack;
    if (row.has_tight_heap) unit.environment["GOGC"] = node.host.gogc.empty() ? "50" : node.host.gogc;
    // A restore replaces the API's objects, which a client that holds a cache would never notice.
    const auto& roster = node.facts.roster;
    if (roster && roster->version.follows_reset() && (row.identity || row.restarts_after_restore)) {
        unit.revision += fmt::format(" {}", roster->version.generation);
    }
    // These read the authorities and the keys only as they start.
    const TrustSteps& trust = node.facts.trust;
    if (trust.authorities > 0 && (row.identity || row.reads_authorities))
        unit.revision += fmt::format(" trust {}", trust.authorities);
    if (row.stops_at_removal() && node.facts.enrolment && node.facts.enrolment->removed) {
        unit.held = true;
        unit.needs = {missing_fact("a place in the cluster, from which this node was removed", "membership")};
    }
    return unit;
}

void order_units(std::vector<Unit>& units) {
    std::vector<Tier> tiers;
    tiers.reserve(units.size());
    for (const Unit& unit : units) tiers.push_back(find_unit_row(unit.name)->tier);
    for (size_t own = 0; own < units.size(); ++own) {
        const std::set<std::string> asked(units[own].after.begin(), units[own].after.end());
        units[own].after.clear();
        for (size_t other = 0; other < units.size(); ++other) {
            if (asked.contains(units[other].name) || tiers[other] < tiers[own])
                units[own].after.push_back(units[other].name);
        }
    }
}

std::vector<Notice> notices_of(const Node& node) {
    const Strings refused = refused_node_labels(node.settings);
    if (refused.empty() || node.settings.disable_agent) return {};
    return {{"node-label", fmt::format("a kubelet may not set {0}; take it out of node-label, and run: kubectl label "
                                       "node {1} {0}",
                                       join(refused, " "), node.certified_name())}};
}

}  // namespace

Plan plan(const Settings& settings, const Facts& facts, const HostFacts& host) {
    const Node node(settings, facts, host);
    Plan planned{.notices = notices_of(node)};
    for (const UnitRow& row : unit_rows()) {
        if (row.is_wanted(node)) planned.units.push_back(unit_of(row, node));
    }
    watch_versions(node, planned.units);
    keep_metrics_off_taken_port(node, planned.units);
    order_units(planned.units);
    return planned;
}

}  // namespace blackstart
