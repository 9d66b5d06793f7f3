#include "units/helpers/packaged/balancer/balancer.hpp"

#include "units/facts/load_balancers.hpp"

namespace blackstart::packaged {
namespace {

Json summarize_slice(const Json& slice) {
    std::set<std::string> nodes;
    for (const Json& endpoint : array_at(slice, "/endpoints")) {
        if (json_at(endpoint, "/conditions/ready") != false) nodes.insert(string_at(endpoint, "/nodeName"));
    }
    return {{"service", string_at(slice, "/metadata/namespace") + "/" +
                            string_at(slice, "/metadata/labels/kubernetes.io~1service-name")},
            {"nodes", nodes}};
}

const kit::Collection all_services{"/api/v1/services", summarize_service};
const kit::Collection all_slices{"/apis/discovery.k8s.io/v1/endpointslices", summarize_slice};

io::HttpRequest status_patch(const std::string& key, const ServiceSummary& service, const Placement& placement) {
    Json patch{{"metadata", {{"resourceVersion", service.version}}}};
    Json& conditions = patch["status"]["conditions"] = service.other_conditions;
    if (!placement.nodes.empty()) {
        conditions.push_back({{"type", balancer_condition_type},
                              {"status", "True"},
                              {"lastTransitionTime", service.created},
                              {"reason", reason_for(placement.addresses)},
                              {"message", join(placement.nodes, ",")}});
    }
    if (service.served_by.empty()) {
        Json& ingress = patch["status"]["loadBalancer"]["ingress"];
        for (const std::string& address : placement.addresses) ingress.push_back({{"ip", address}, {"ipMode", "VIP"}});
    }
    return kube::merge_patch("/api/v1/namespaces/" + replace_all(key, "/", "/services/") + "/status", patch);
}

}  // namespace

Balancer::Balancer(kit::Helper& helper, bool enabled)
    : Controller(helper, "load-balancer"),
      enabled_(enabled),
      balancers_(helper.api, load_balancers, *this),
      services_(helper.api, all_services, *this),
      nodes_(helper.api, node_summaries, *this),
      slices_(helper.api, all_slices, *this),
      providers_(helper.api, *this) {}

BalancerInput Balancer::input() const {
    BalancerInput input{summaries_as<ServiceSummary>(services_.objects()), summaries_as<NodeSummary>(nodes_.objects())};
    for (const auto& entry : slices_.objects()) {
        Strings& nodes = input.nodes_with_pods[string_at(entry.second, "/service")];
        for (const std::string& node : strings_at(entry.second, "/nodes")) nodes.push_back(node);
    }
    input.other_provider = providers_.find(Provider::load_balancer);
    return input;
}

void Balancer::step() {
    if (!balancers_.current()) return wait_for_api();
    auto services = summaries_as<ServiceSummary>(balancers_.objects());
    std::erase_if(services, [](const auto& entry) { return !entry.second.is_balanced; });
    const bool has_work = enabled_ && !services.empty();
    services_.want(has_work);
    nodes_.want(has_work);
    providers_.want(has_work);
    slices_.want(has_work &&
                 std::any_of(services.begin(), services.end(), [](const auto& one) { return one.second.is_local; }));
    if (!services_.current() || !nodes_.current() || !providers_.current() || !slices_.current()) return wait_for_api();

    const BalancerInput seen = input();
    std::map<std::string, Placement> placements = place_balancers(seen);
    std::vector<io::HttpRequest> requests;
    Strings warnings;
    // The two watches of Services may differ for a moment, and a write must go by the one that it was decided on.
    for (const auto& [key, service] : has_work ? seen.services : services) {
        const Placement& placement = placements[key];
        warnings.push_back(placement.warning);
        const bool is_right = service.nodes == placement.nodes &&
                              (!service.served_by.empty() || service.addresses == placement.addresses);
        if (!is_right) requests.push_back(status_patch(key, service, placement));
    }
    write(std::move(requests), warnings);
}

}  // namespace blackstart::packaged
