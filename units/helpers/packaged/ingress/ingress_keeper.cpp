#include "units/helpers/packaged/ingress/ingress_keeper.hpp"

#include <unistd.h>

#include "units/helpers/packaged/core/nodes.hpp"

namespace blackstart::packaged {
namespace {

constexpr Duration ingress_grace = 30s;  // A release that is installed anew has no Ingress for a moment.
constexpr Duration starting_ping_interval = 250ms, ping_interval = 2s;

constexpr const char* ingress_classes_path = "/apis/networking.k8s.io/v1/ingressclasses";
constexpr const char* system_services_path = "/api/v1/namespaces/kube-system/services";
constexpr const char* system_slices_path = "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices";

Json keep_nothing(const Json&) {
    return {};
}

// The user may edit ours, as to give it a pool or externalTrafficPolicy. Only a selector makes it another's.
Json summarize_traefik_service(const Json& service) {
    return {{"is_ours", string_at(service, "/metadata/labels/app.kubernetes.io~1managed-by") == kube::field_manager &&
                            json_at(service, "/spec/selector").empty()},
            {"version", string_at(service, "/metadata/resourceVersion")}};
}

Json summarize_traefik_slice(const Json& slice) {
    return {{"node", string_at(slice, "/endpoints/0/nodeName")},
            {"address", string_at(slice, "/endpoints/0/addresses/0")},
            {"version", string_at(slice, "/metadata/resourceVersion")}};
}

const kit::Collection all_ingresses{"/apis/networking.k8s.io/v1/ingresses", summarize_ingress};
const kit::Collection all_ingress_classes{ingress_classes_path, summarize_ingress_class};
const kit::Collection route_definition{.path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                                       .summary = keep_nothing,
                                       .field_selector = "metadata.name=ingressroutes.traefik.io"};
const kit::Collection all_routes{
    .path = "/apis/traefik.io/v1alpha1/ingressroutes", .summary = keep_nothing, .longest_pause = 5s};
const kit::Collection all_tcp_routes{
    .path = "/apis/traefik.io/v1alpha1/ingressroutetcps", .summary = keep_nothing, .longest_pause = 5s};
const kit::Collection traefik_service{
    .path = system_services_path, .summary = summarize_traefik_service, .field_selector = "metadata.name=traefik"};
const kit::Collection traefik_slices{
    .path = system_slices_path,
    .summary = summarize_traefik_slice,
    .label_selector = fmt::format("kubernetes.io/service-name=traefik,{}", our_label_selector)};

Json service_object() {
    Json service = our_object("v1", "Service", traefik_name, "kube-system");
    service["metadata"]["labels"].update(traefik_labels());
    service["spec"] = {{"type", "LoadBalancer"},
                       {"ipFamilyPolicy", "PreferDualStack"},
                       {"allocateLoadBalancerNodePorts", false},
                       {"ports", {{{"name", "web"}, {"port", 80}}, {{"name", "websecure"}, {"port", 443}}}}};
    return service;
}

std::string slice_name(const std::string& node_name, const IpAddress& address) {
    return fmt::format("traefik-{}-ipv{}", change_mark(node_name), address.v6 ? 6 : 4);
}

Json slice_object(const std::string& node_name, const IpAddress& address) {
    Json slice = our_object("discovery.k8s.io/v1", "EndpointSlice", slice_name(node_name, address), "kube-system");
    slice["metadata"]["labels"].update({{"kubernetes.io/service-name", traefik_name},
                                        {"endpointslice.kubernetes.io/managed-by", kube::field_manager}});
    slice["addressType"] = address.v6 ? "IPv6" : "IPv4";
    slice["endpoints"][0] = {
        {"addresses", {address.text()}}, {"nodeName", node_name}, {"conditions", {{"ready", true}}}};
    slice["ports"] = {{{"name", "web"}, {"port", traefik_web_port}},
                      {{"name", "websecure"}, {"port", traefik_websecure_port}}};
    return slice;
}

}  // namespace

IngressKeeper::IngressKeeper(kit::Helper& helper, Options options)
    : Controller(helper, "ingress"),
      options_(std::move(options)),
      ping_(helper.loop, {"127.0.0.1", traefik_ping_port}, {}),
      is_in_use_(path_exists(fact_path<IngressUse>(helper.paths))),
      last_wanted_(clock().now()),
      classes_(helper.api, all_ingress_classes, *this),
      ingresses_(helper.api, all_ingresses, *this),
      definitions_(helper.api, route_definition, *this),
      routes_(helper.api, all_routes, *this),
      tcp_routes_(helper.api, all_tcp_routes, *this),
      service_(helper.api, traefik_service, *this),
      slices_(helper.api, traefik_slices, *this),
      nodes_(helper.api, node_summaries, *this),
      providers_(helper.api, *this) {
    ingresses_.want(options_.enabled);
    definitions_.want(options_.enabled);
}

// Returns whether all that it needs is known.
bool IngressKeeper::gather() {
    if (!classes_.current() || !ingresses_.current() || !definitions_.current()) return false;
    routes_.want(!definitions_.objects().empty());
    tcp_routes_.want(!definitions_.objects().empty());
    const bool has_use = !ingresses_.objects().empty() || !routes_.objects().empty() || !tcp_routes_.objects().empty();
    const bool has_traces = is_in_use_ || classes_.objects().contains(traefik_name) || !service_.objects().empty() ||
                            !slices_.objects().empty();
    for (kit::OnDemand* watch : {&service_, &slices_, &nodes_}) watch->want(has_use || has_traces);
    providers_.want(has_use && !classes_.objects().contains(traefik_name));
    return routes_.current() && service_.current() && slices_.current() && nodes_.current() && providers_.current();
}

bool IngressKeeper::is_within_grace() const {
    return clock().now() - last_wanted_ < ingress_grace;
}

void IngressKeeper::step() {
    if (!gather()) {
        last_wanted_ = clock().now();
        return wait_for_api();
    }
    const auto& services = service_.objects();
    const IngressDemand demand =
        ingress_demand({.ingresses = ingresses_.objects(),
                        .classes = classes_.objects(),
                        .has_routes = !routes_.objects().empty() || !tcp_routes_.objects().empty(),
                        .has_other_traefik = !providers_.find(Provider::traefik).empty(),
                        .has_other_service = !services.empty() && services.begin()->second["is_ours"] == false});
    const Instant now = clock().now();
    if (demand.is_wanted) last_wanted_ = now;
    if (!is_in_use_) last_served_ = now;
    const bool may_linger = is_in_use_ && options_.enabled && !demand.must_yield;
    is_in_use_ = demand.is_wanted || (may_linger && is_within_grace());
    if (!is_in_use_ || !options_.runs_here) return act(demand, false);
    ping_.send({.target = "/ping"}, 3s,
               [this, demand](const Result<io::HttpResponse>& response) { act(demand, response && response->ok()); });
}

void IngressKeeper::act(const IngressDemand& demand, bool answers) {
    Result<> stored;
    if (is_in_use_)
        stored = store_fact(helper_.paths, IngressUse{demand.serves_classless, !definitions_.objects().empty()});
    if (!is_in_use_) ::unlink(fact_path<IngressUse>(helper_.paths).c_str());
    Requests requests;
    keep_objects(demand, requests);
    keep_endpoints(answers, requests);
    const bool is_starting = options_.runs_here && !answers && clock().now() - last_served_ < ingress_grace;
    write(std::move(requests), {warning(demand), stored ? "" : "Traefik cannot start: " + stored.error().message},
          !is_in_use_   ? (is_within_grace() ? ingress_grace : 1h)
          : is_starting ? starting_ping_interval
                        : ping_interval);
}

// Only a server that sees a use makes them, so that one which still lingers does not undo another's removal.
void IngressKeeper::keep_objects(const IngressDemand& demand, Requests& requests) const {
    const auto own_class = classes_.objects().find(traefik_name);
    const bool has_class = own_class != classes_.objects().end();
    const std::string class_path = fmt::format("{}/{}", ingress_classes_path, traefik_name);
    if (demand.is_wanted) {
        const Json wanted = traefik_class(demand.serves_classless);
        if (!has_class) requests.push_back(kube::create(ingress_classes_path, wanted));
        if (has_class && own_class->second["serves_classless"] != demand.serves_classless)
            requests.push_back(kube::merge_patch(class_path, {{"metadata", wanted["metadata"]}}));
        if (service_.objects().empty()) requests.push_back(kube::create(system_services_path, service_object()));
    }
    // A server that has just come may not have seen every route yet.
    if (is_in_use_ || (options_.enabled && !demand.must_yield && is_within_grace())) return;
    for (const auto& entry : service_.objects()) {
        if (entry.second["is_ours"] == true)
            requests.push_back(remove_version(fmt::format("{}/{}", system_services_path, traefik_name),
                                              string_at(entry.second, "/version")));
    }
    if (has_class && own_class->second["is_ours"] == true)
        requests.push_back(remove_version(class_path, string_at(own_class->second, "/version")));
}

// Each server adds only itself, and any takes out one whose Node is not ready.
void IngressKeeper::keep_endpoints(bool answers, Requests& requests) const {
    const std::string& own_name = helper_.common.node_name;
    const auto is_ready = [&](const std::string& name) {
        return nodes_.objects().contains(name) && nodes_.objects().at(name)["ready"] == true;
    };
    Strings own_keys;
    for (const IpAddress& address :
         parse_each<IpAddress>(answers && is_ready(own_name) ? options_.addresses : Strings{})) {
        const std::string name = slice_name(own_name, address);
        const auto found = slices_.objects().find(own_keys.emplace_back("kube-system/" + name));
        if (found == slices_.objects().end() || found->second["address"] != address.text())
            requests.push_back(
                kube::apply(fmt::format("{}/{}", system_slices_path, name), to_text(slice_object(own_name, address))));
    }
    for (const auto& [key, slice] : slices_.objects()) {
        const std::string node = string_at(slice, "/node");
        if (node == own_name ? !contains(own_keys, key) : !is_ready(node))
            requests.push_back(
                remove_version(system_slices_path + key.substr(key.find('/')), string_at(slice, "/version")));
    }
}

std::string IngressKeeper::warning(const IngressDemand& demand) {
    if (!slices_.objects().empty()) last_served_ = clock().now();
    if (!demand.is_wanted || clock().now() - last_served_ < ingress_grace) return "";
    return options_.runs_here ? "no server's Traefik answers, so no Ingress is served; see `supervisorctl why traefik`"
                              : "no Ingress is served: Traefik needs a server with a kubelet, and none answers";
}

}  // namespace blackstart::packaged
