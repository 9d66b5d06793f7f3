#include "units/helpers/health/object_watch.hpp"

#include "supervisor/base/text.hpp"
#include "units/clients/kube/api.hpp"
#include "units/helpers/health/pod_troubles.hpp"
#include "units/helpers/packaged/balancer/services.hpp"

namespace blackstart::health {
namespace {

// Returns why it has no node. One that is gated is meant to wait.
Json summarize_unbound_pod(const Json& pod) {
    if (kube::is_being_deleted(pod) || !array_at(pod, "/spec/schedulingGates").empty()) return {};
    for (const Json& condition : array_at(pod, "/status/conditions")) {
        const std::string message = string_at(condition, "/message");
        // What follows says only that no other pod can make way.
        if (string_at(condition, "/type") == "PodScheduled")
            return shortened(message.substr(0, std::min(message.find(" no new claims"), message.find(" preemption:"))),
                             400);
    }
    return fmt::format("no scheduler named {} has looked at it", string_at(pod, "/spec/schedulerName"));
}

Json summarize_pending_claim(const Json& claim) {
    if (string_at(claim, "/status/phase") == "Bound" || kube::is_being_deleted(claim)) return {};
    return {{"class", string_at(claim, "/spec/storageClassName")},
            {"provisioner", string_at(claim, "/metadata/annotations/volume.kubernetes.io~1storage-provisioner")}};
}

// Returns its class. Some controllers go by an annotation, with no IngressClass, and not all publish an address.
Json summarize_pending_ingress(const Json& ingress) {
    if (!array_at(ingress, "/status/loadBalancer/ingress").empty() ||
        json_at(ingress, "/metadata/annotations").contains("kubernetes.io/ingress.class")) {
        return {};
    }
    return string_at(ingress, "/spec/ingressClassName");
}

Json nothing_of(const Json&) {
    return {};
}

const kit::Collection unbound_pods{
    .path = "/api/v1/pods", .summary = summarize_unbound_pod, .field_selector = "spec.nodeName=,status.phase=Pending"};
const kit::Collection pending_claims{"/api/v1/persistentvolumeclaims", summarize_pending_claim};
const kit::Collection pending_ingresses{"/apis/networking.k8s.io/v1/ingresses", summarize_pending_ingress};
const kit::Collection storage_class_names{"/apis/storage.k8s.io/v1/storageclasses", nothing_of};
const kit::Collection ingress_class_names{"/apis/networking.k8s.io/v1/ingressclasses", nothing_of};

bool has_any(const kit::Subscription& subscription) {
    const auto& objects = subscription.objects();
    return std::any_of(objects.begin(), objects.end(), [](const auto& one) { return !one.second.is_null(); });
}

}  // namespace

ObjectWatch::ObjectWatch(kit::Helper& helper, Duration patience)
    : Routine(helper.routines, {.first_problem = ""}),
      patience_(patience),
      nodes_(helper.api, packaged::node_summaries, *this),
      pods_(helper.api, unbound_pods, *this),
      balancers_(helper.api, packaged::load_balancers, *this),
      claims_(helper.api, pending_claims, *this),
      ingresses_(helper.api, pending_ingresses, *this),
      storage_classes_(helper.api, storage_class_names, *this),
      ingress_classes_(helper.api, ingress_class_names, *this) {
    for (kit::Subscription* busy : {&nodes_, &pods_}) busy->gather_for(patience / 40);
}

// What the API has said before an outage may no longer be so.
void ObjectWatch::step() {
    seen_before_ = std::exchange(seen_since_, {});
    next_look_ = 1h;
    storage_classes_.want(has_any(claims_));
    ingress_classes_.want(has_any(ingresses_));
    Findings findings;
    if (nodes_.current()) look_at_nodes(findings);
    if (pods_.current()) look_at_pods(findings);
    if (balancers_.current()) look_at_balancers(findings);
    if (claims_.current() && storage_classes_.current()) look_at_claims(findings);
    if (ingresses_.current() && ingress_classes_.current()) look_at_ingresses(findings);
    set_findings(std::move(findings));
    rest(next_look_);
}

// It goes by our own clock, as the one that dated an object may be wrong.
bool ObjectWatch::has_lasted(const std::string& subject) {
    const Instant now = clock().now();
    const auto before = seen_before_.find(subject);
    const Instant since = seen_since_[subject] = before == seen_before_.end() ? now : before->second;
    if (now - since >= patience_) return true;
    next_look_ = std::min(next_look_, since + patience_ - now);
    return false;
}

void ObjectWatch::look_at_nodes(Findings& findings) {
    for (const auto& [name, node] : nodes_.objects()) {
        if (json_at(node, "/ready") == true || !has_lasted("node/" + name)) continue;
        findings.push_back({"node-not-ready",
                            fmt::format("the Node {} is not Ready{}", name, string_at(node, "/unready")),
                            fmt::format("run `supervisorctl why` on {0}; if it is no node of ours any more, run "
                                        "`kubectl delete node {0}`",
                                        name),
                            "node/" + name});
    }
}

void ObjectWatch::look_at_pods(Findings& findings) {
    std::map<std::string, Strings> by_reason;
    for (const auto& [name, reason] : pods_.objects()) {
        if (reason.is_string() && has_lasted("pod/" + name)) by_reason[reason.get<std::string>()].push_back(name);
    }
    for (const auto& [reason, names] : by_reason) {
        findings.push_back({"pod-unscheduled", fmt::format("no node takes {}: {}", some_of(names), reason),
                            "mend what the pod asks for, or make room for it", "pod/" + names.front()});
    }
}

void ObjectWatch::look_at_balancers(Findings& findings) {
    for (const auto& [name, service] : balancers_.objects()) {
        if (json_at(service, "/lacks_address") != true || !has_lasted("service/" + name)) continue;
        findings.push_back({"service-unserved", fmt::format("the LoadBalancer {} gets no address", name),
                            json_at(service, "/is_balanced") == true
                                ? "free its ports on a node, enable servicelb, or see to the provider that you run"
                                : "install the provider of its loadBalancerClass, or make it anew with no class",
                            "service/" + name});
    }
}

// A claim of a class that waits for its first pod has no provisioner yet, and is no fault.
void ObjectWatch::look_at_claims(Findings& findings) {
    for (const auto& [name, claim] : claims_.objects()) {
        const std::string wanted = string_at(claim, "/class"), provisioner = string_at(claim, "/provisioner");
        const bool has_class = storage_classes_.objects().contains(wanted);
        if (claim.is_null() || (has_class && provisioner.empty()) || !has_lasted("claim/" + name)) continue;
        const std::string reason = has_class        ? fmt::format("the provisioner {} makes none", provisioner)
                                   : wanted.empty() ? "it has no class, and no volume fits it"
                                                    : "there is no StorageClass " + wanted;
        findings.push_back({"claim-unserved", fmt::format("the claim {} gets no volume: {}", name, reason),
                            "give it a class whose provisioner runs, or make a volume for it", "claim/" + name});
    }
}

void ObjectWatch::look_at_ingresses(Findings& findings) {
    const auto& classes = ingress_classes_.objects();
    for (const auto& [name, ingress] : ingresses_.objects()) {
        const std::string wanted = string_at(ingress, "");
        if (ingress.is_null() || (wanted.empty() ? !classes.empty() : classes.contains(wanted))) continue;
        if (!has_lasted("ingress/" + name)) continue;
        findings.push_back({"ingress-unserved",
                            fmt::format("nothing serves the Ingress {}: there is no IngressClass{}", name,
                                        wanted.empty() ? "" : " " + wanted),
                            "install that controller, or enable traefik and use its class", "ingress/" + name});
    }
}

}  // namespace blackstart::health
