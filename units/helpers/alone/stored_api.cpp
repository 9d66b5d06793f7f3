#include "units/helpers/alone/stored_api.hpp"

#include <algorithm>

#include "supervisor/base/address.hpp"
#include "units/clients/kube/api.hpp"
#include "units/facts/load_balancers.hpp"
#include "units/helpers/alone/pod_needs.hpp"
#include "units/helpers/alone/tokens.hpp"

namespace blackstart::alone {
namespace {

Json status_object(int code, const char* reason, const std::string& message) {
    return {{"apiVersion", "v1"}, {"kind", "Status"}, {"status", "Failure"},
            {"code", code},       {"reason", reason}, {"message", message}};
}

// With each request on a new connection, the proxy chooses again for each.
Answer with_body(std::string body, int status = 200) {
    return {.response = {status, {{"content-type", "application/json"}, {"connection", "close"}}, std::move(body)}};
}

Answer refusal(int code, const char* reason, const std::string& message) {
    return with_body(to_text(status_object(code, reason, message)), code);
}

// It has no Retry-After, on which a client would try ten more times.
Answer unavailable(const std::string& why = "no apiserver answers, and this node runs alone") {
    return refusal(503, "ServiceUnavailable", why);
}

Answer held_answer() {
    return {.kind = Answer::Kind::hold};
}

// A pod with no status has the kubelet send its whole status, and not only what differs.
std::string without_status(const std::string& text) {
    Json pod = parse_json(text).value_or(Json::object());
    if (pod.is_object()) pod["status"] = Json::object();
    return to_text(pod);
}

// kube-proxy and the pods in the host's network take the node's address from its Node.
std::string at_addresses(const std::string& text, const Strings& own) {
    Json node = parse_json(text).value_or(Json());
    if (own.empty() || !json_at(node, "/status").is_object()) return text;
    Json addresses = Json::array();
    for (const std::string& address : own) addresses.push_back({{"type", "InternalIP"}, {"address", address}});
    for (const Json& entry : array_at(node, "/status/addresses")) {
        if (string_at(entry, "/type") != "InternalIP") addresses.push_back(entry);
    }
    node["status"]["addresses"] = addresses;
    return to_text(node);
}

// The status may be from a moment when this node, or its pod, was not ready. It also has the address of that time.
std::string balanced_here(const std::string& text, const std::string& node_name, const Strings& own) {
    if (text.find(balancer_condition_type) == std::string::npos) return text;
    Json service = parse_json(text).value_or(Json());
    const bool is_ours = contains(balancer_nodes(service), node_name);
    if (!is_ours || !json_at(service, "/status/loadBalancer").is_object()) return text;
    Json ingress = array_at(service, "/status/loadBalancer/ingress");
    for (const std::string& address : own) {
        const Json entry{{"ip", address}, {"ipMode", "VIP"}};
        if (!contains(ingress, entry)) ingress.push_back(entry);
    }
    service["status"]["loadBalancer"]["ingress"] = ingress;
    return to_text(service);
}

LiveEndpoints::PodState state_in(const Json& status) {
    LiveEndpoints::PodState state;
    state.ready = kube::is_ready_in(status);
    for (const Json& entry : array_at(status, "/podIPs")) {
        if (const std::string address = string_at(entry, "/ip"); IpAddress::parse(address))
            state.addresses.push_back(address);
    }
    return state;
}

}  // namespace

std::string watch_event(std::string_view type, std::string_view object) {
    return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

std::string expiry_event() {
    return watch_event("ERROR", to_text(status_object(410, "Expired", "an apiserver answers again")));
}

StoredApi::StoredApi(Objects objects, Options options)
    : objects_(std::move(objects)),
      options_(std::move(options)),
      endpoints_(objects_, options_.node_name, options_.has_rebooted) {}

Result<> StoredApi::review() {
    if (!objects_.contains("pods") || !objects_.contains("services") ||
        !objects_.contains(key_of("nodes", "", options_.node_name))) {
        return fail("what is stored is incomplete");
    }
    pods_ = TRY(pods_to_serve(objects_, options_.kubelet, options_.node_name, options_.has_rebooted));
    return {};
}

Answer StoredApi::answer(Client client, const io::HttpRequest& request) {
    const Target target = Target::parse(request.target);
    const bool is_get = request.method == "GET", is_kubelet = client == Client::kubelet;
    if (is_get && target.path.starts_with('/') && objects_.contains(target.path))
        return with_body(objects_.at(target.path));
    if (is_kubelet && request.method == "POST" && target.resource == "serviceaccounts" && target.subresource == "token")
        return give_token(request);
    if (is_kubelet && request.method == "PATCH" && target.resource == "pods" && target.subresource == "status")
        return take_status(target, request);
    // A refusal of these would only fill the logs, and a 404 for the CSINode would kill the kubelet.
    if (request.method == "POST" && target.resource == "nodes")
        return {.kind = Answer::Kind::hold, .is_registration = true};
    if (target.resource == "csinodes" || target.resource == "servicecidrs") return held_answer();
    // After refusals the kubelet would pause for up to 7 s, and so be heard that much later.
    if (target.resource == "leases") return held_answer();

    for (const Resource& resource : resources()) {
        if (!is_get || resource.name != target.resource || resource.version != target.version ||
            !target.subresource.empty())
            continue;
        if (std::count(resource.readers.begin(), resource.readers.end(), client) == 0) {
            return refusal(403, "Forbidden", fmt::format("this client may not read {}", resource.name));
        }
        return target.name.empty() ? list_or_watch(resource, target) : get(resource, target);
    }
    return unavailable();
}

std::optional<std::string> StoredApi::served(const std::string& key) const {
    const Objects& source = key.starts_with("pods/")             ? pods_.served
                            : endpoints_.altered().contains(key) ? endpoints_.altered()
                                                                 : objects_;
    const auto found = source.find(key);
    if (found == source.end()) return std::nullopt;
    if (key.starts_with("services/")) return balanced_here(found->second, options_.node_name, options_.own_addresses);
    return key.starts_with("nodes/") ? at_addresses(found->second, options_.own_addresses) : found->second;
}

Answer StoredApi::get(const Resource& resource, const Target& target) const {
    const auto text = served(key_of(resource.name, target.space, target.name));
    if (!text)
        return unavailable(
            fmt::format("this node runs alone, and has not stored {} \"{}\"", resource.name, target.name));
    if (text->empty()) return refusal(404, "NotFound", fmt::format("{} \"{}\" not found", resource.name, target.name));
    return with_body(resource.name == "pods" ? without_status(*text) : *text);
}

Answer StoredApi::list_or_watch(const Resource& resource, const Target& target) {
    // The client then falls back to a list.
    if (target.parameter("sendInitialEvents") == "true")
        return refusal(422, "Invalid", "sendInitialEvents is not supported");
    const auto selector = Selector::parse(target.parameter("labelSelector"), target.parameter("fieldSelector"));
    if (!selector) return refusal(400, "BadRequest", selector.error().message);
    // A client that names another version, or none, has had a real list. It knows more than the store.
    const std::string version = target.parameter("resourceVersion");
    const bool knows_no_more = version == "0" || version == stored_version;
    if (target.parameter("watch") == "true" || target.parameter("watch") == "1")
        return watch(resource, *selector, knows_no_more);
    if (!knows_no_more) return held_answer();

    if (const Result<> sound = resource.name == "pods" ? review() : Result<>(); !sound)
        return unavailable(sound.error().message);
    const std::string only = key_of(resource.name, target.space, selector->only_name());
    if (!objects_.contains(resource.is_listed ? std::string(resource.name) : only))
        return unavailable(fmt::format("this node runs alone, and has not stored {}", only));
    std::string body =
        fmt::format(R"({{"apiVersion":"{}","kind":"{}List","metadata":{{"resourceVersion":"{}"}},"items":[)",
                    resource.version, resource.kind, stored_version);
    const std::string prefix = !resource.is_listed    ? only
                               : target.space.empty() ? fmt::format("{}/", resource.name)
                                                      : key_of(resource.name, target.space, "");
    for (const auto& entry : starting_with(objects_, prefix)) {
        const std::string text = served(entry.first).value_or("");
        if (!text.empty() && selector->matches(text)) body.append(body.ends_with('[') ? "" : ",").append(text);
    }
    return with_body(body + "]}");
}

// Even a client with a real cache gets the corrected slices, as it would else go on sending to pods that are down.
Answer StoredApi::watch(const Resource& resource, const Selector& selector, bool has_stored_state) const {
    Answer answer = with_body("");
    answer.kind = Answer::Kind::watch;
    answer.has_stored_state = has_stored_state;
    if (resource.name != "endpointslices") return answer;
    answer.of_slices = selector;
    answer.has_stored_state = true;
    for (const auto& slice : endpoints_.altered()) {
        if (selector.matches(slice.second)) answer.response.body += watch_event("MODIFIED", slice.second);
    }
    return answer;
}

Answer StoredApi::give_token(const io::HttpRequest& request) const {
    const auto need = parse_token_request(request);
    if (!need) return refusal(400, "BadRequest", need.error().message);
    const auto token = objects_.find(need->key());
    if (token == objects_.end()) return unavailable("this node runs alone, and has not stored that token");
    return with_body(to_text(token_answer(*need, token->second, wall_now())), 201);
}

// The API gets the status after the hand-back, as the kubelet sends whatever differs from the pod that it has listed.
Answer StoredApi::take_status(const Target& target, const io::HttpRequest& request) {
    Json pod = object_at(pods_.served, key_of("pods", target.space, target.name));
    const Json patch = parse_json(request.body).value_or(Json());
    const std::string uid = string_at(pod, "/metadata/uid");
    if (uid.empty() || uid != string_at(patch, "/metadata/uid") || !json_at(patch, "/status").is_object())
        return unavailable();
    const bool had_finished = has_finished(pod);
    pod["status"] = patch["status"];
    options_.on_slices_change(endpoints_.set_pod(uid, state_in(pod["status"])));
    // An evicted pod that always restarts may run again after a reboot, as no controller is there to replace it.
    if (has_finished(pod) && !had_finished && string_at(pod, "/spec/restartPolicy") != "Always" && !is_mirror(pod)) {
        const Json status = json_at(parse_json(stored_form(resource_named("pods"), pod)).value_or(Json()), "/status");
        objects_[finished_prefix + uid] = to_text(status);
        options_.on_pod_finish(uid, status);
    }
    return with_body(to_text(pod));
}

}  // namespace blackstart::alone
