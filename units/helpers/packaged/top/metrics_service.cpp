#include "units/helpers/packaged/top/metrics_service.hpp"

#include "units/helpers/network/wiring.hpp"
#include "units/helpers/packaged/core/nodes.hpp"

namespace blackstart::packaged {
namespace {

// Only root can listen below 1024, so nobody else can answer in our place.
constexpr uint16_t metrics_port = 446;
constexpr const char* metrics_name = "blackstart-metrics";
constexpr const char* registrations_path = "/apis/apiregistration.k8s.io/v1/apiservices";
constexpr const char* registration_name = "v1beta1.metrics.k8s.io";
constexpr Duration metrics_check_interval = 30s, metrics_repair_interval = 5min;
constexpr Duration wait_for_reinstall = 10min;  // Helm does not install over an APIService of ours.

Json summarize_registration(const Json& registration) {
    return {{"is_ours", string_at(registration, "/spec/service/name") == metrics_name},
            {"uid", string_at(registration, "/metadata/uid")}};
}

const kit::Collection metrics_registration{.path = registrations_path,
                                           .summary = summarize_registration,
                                           .field_selector = fmt::format("metadata.name={}", registration_name)};

// Its fields are those that metrics-server's manifest sets, so that the latter can be applied over it.
Json registration_object() {
    Json registration = our_object("apiregistration.k8s.io/v1", "APIService", registration_name);
    registration["spec"] = {
        {"group", "metrics.k8s.io"},     {"version", "v1beta1"},
        {"groupPriorityMinimum", 100},   {"versionPriority", 100},
        {"insecureSkipTLSVerify", true}, {"service", {{"namespace", "kube-system"}, {"name", metrics_name}}}};
    return registration;
}

// By path. Kubernetes 1.33 reads the Endpoints, and 1.34 the slice.
std::map<std::string, Json> backend_objects(const IpAddress& address) {
    const char* family = address.v6 ? "IPv6" : "IPv4";
    const Json ports = Json::array({{{"name", "https"}, {"port", metrics_port}}});
    Json service = our_object("v1", "Service", metrics_name, "kube-system");
    service["spec"]["ports"][0] = {{"name", "https"}, {"port", 443}, {"targetPort", metrics_port}};
    Json endpoints = our_object("v1", "Endpoints", metrics_name, "kube-system");
    endpoints["metadata"]["labels"]["endpointslice.kubernetes.io/skip-mirror"] = "true";
    endpoints["subsets"][0] = {{"addresses", Json::array({{{"ip", address.text()}}})}, {"ports", ports}};
    Json slice = our_object("discovery.k8s.io/v1", "EndpointSlice", metrics_name, "kube-system");
    slice["metadata"]["labels"].update({{"kubernetes.io/service-name", metrics_name},
                                        {"endpointslice.kubernetes.io/managed-by", kube::field_manager}});
    slice.update({{"addressType", family}, {"ports", ports}});
    slice["endpoints"][0] = {{"addresses", {address.text()}}, {"conditions", {{"ready", true}}}};
    const auto path = [](const char* group, const char* resource) {
        return fmt::format("{}/v1/namespaces/kube-system/{}/{}", group, resource, metrics_name);
    };
    return {{path("/api", "services"), service},
            {path("/api", "endpoints"), endpoints},
            {path("/apis/discovery.k8s.io", "endpointslices"), slice}};
}

Result<> hold_address(const std::vector<IpAddress>& addresses) {
    network::Kernel kernel(TRY(network::Netlink::open()));
    return network::hold_on_loopback(kernel, network::LoopbackUse::resource_metrics, addresses);
}

}  // namespace

MetricsService::MetricsService(kit::Helper& helper, bool enabled, const IpAddress& address)
    : Controller(helper, "resource-metrics"),
      enabled_(enabled),
      address_(address),
      registration_(helper.api, metrics_registration, *this),
      nodes_(helper.api, node_summaries, *this),
      api_(helper, nodes_) {
    nodes_.want(enabled);
}

// The front proxy's authority signs only the certificate with which apiservers call.
Result<> MetricsService::listen() {
    TRY(hold_address({address_}));
    const KeyPairFiles own = helper_.paths.identity(Identity::apiserver_serving);
    const io::TlsPem pem = TRY(
        io::read_tls_files({helper_.paths.authority(Authority::front_proxy).certificate, own.certificate, own.key}));
    if (server_ && pem == pem_) return {};
    const io::TlsContext tls = TRY(io::TlsContext::server(pem));
    if (!server_) {
        Fd socket = TRY(io::listen_tcp(address_, metrics_port));
        server_.emplace(helper_.loop, std::move(socket), io::HttpServer::Options{.connection_limit = 64},
                        [this](const io::HttpRequest& request, const io::HttpServer::Peer&,
                               const io::HttpServer::Respond& respond) { api_.answer(request, respond); });
    }
    server_->use_tls(tls);
    pem_ = pem;
    return {};
}

Result<> MetricsService::stop_listening() {
    server_.reset();
    return hold_address({});
}

void MetricsService::step() {
    const Instant now = clock().now();
    const auto& found = registration_.objects();
    const bool is_registered = !found.empty() && found.begin()->second["is_ours"] == true;
    if (!found.empty() && !is_registered) left_to_another_until_ = now + wait_for_reinstall;
    const bool serves = enabled_ && (is_registered || now >= left_to_another_until_);
    // This does not wait for the API, which checks its APIServices as it starts.
    const Result<> listening = serves ? listen() : stop_listening();
    if (!registration_.current()) return rest(listening ? metrics_check_interval : 1s);

    std::vector<io::HttpRequest> requests;
    const bool offers = serves && listening;
    // A server that cannot listen takes it out only once, as another that can would put it back.
    const bool withdraws = is_registered && !offers && (!enabled_ || !has_withdrawn_);
    has_withdrawn_ = !offers && (has_withdrawn_ || withdraws);
    if (withdraws) {
        requests.push_back(kube::remove(fmt::format("{}/{}", registrations_path, registration_name),
                                        string_at(found.begin()->second, "/uid")));
    }
    if (offers ? !is_registered || now >= next_repair_ : withdraws) {
        for (const auto& [path, object] : backend_objects(address_)) {
            requests.push_back(offers ? kube::apply(path, to_text(object)) : io::HttpRequest{"DELETE", path});
        }
        next_repair_ = now + metrics_repair_interval;
    }
    if (offers && !is_registered) requests.push_back(kube::create(registrations_path, registration_object()));
    write(std::move(requests),
          {listening ? "" : "`kubectl top` and autoscaling have no metrics: " + listening.error().message},
          enabled_ ? metrics_check_interval : 1h);
}

void MetricsService::withdraw(const std::function<void()>& then) {
    const auto& found = registration_.objects();
    if (!registration_.current() || found.empty() || found.begin()->second["is_ours"] == false) return then();
    helper_.api.send(kube::remove(fmt::format("{}/{}", registrations_path, registration_name),
                                  string_at(found.begin()->second, "/uid")),
                     [then](const Result<Json>&) { then(); });
}

}  // namespace blackstart::packaged
