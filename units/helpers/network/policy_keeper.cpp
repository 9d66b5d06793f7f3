#include "units/helpers/network/policy_keeper.hpp"

#include "units/facts/ingress.hpp"
#include "units/helpers/network/sysctls.hpp"

namespace blackstart::network {
namespace {

constexpr Duration table_check_interval = 30s, policy_retry = 2s, gate_interval = 200ms;
constexpr Duration save_spacing = 2s;  // for changes of pods, which a busy cluster has all the time
constexpr Duration tolerable_lag = 10s;

const kit::Collection all_policies{"/apis/networking.k8s.io/v1/networkpolicies", policy::summarize_policy};
const kit::Collection all_pods{.path = "/api/v1/pods", .summary = policy::summarize_pod, .longest_pause = 500ms};
const kit::Collection all_namespaces{
    .path = "/api/v1/namespaces", .summary = policy::summarize_namespace, .longest_pause = 500ms};

}  // namespace

PolicyKeeper::PolicyKeeper(kit::Helper& helper, Config config, PodNetwork& pod_network)
    : Routine(helper.routines),
      config_(std::move(config)),
      pod_network_(pod_network),
      store_(helper.paths, config_.containerd_socket.empty() ? config_.node_name : ""),
      state_(store_.load()),
      saved_(state_),
      gate_(helper, state_, *this),
      policies_(helper.api, all_policies, *this),
      pods_(helper.api, all_pods, *this),
      namespaces_(helper.api, all_namespaces, *this) {
    tables_.watch(helper.loop, [this] {
        enforced_.reset();
        wake();
    });
    pod_network.on_pass = [this] {
        if (state_.restricts()) wake();
    };
}

void PolicyKeeper::step() {
    learn();
    const Result<> enforced = with_context("cannot enforce NetworkPolicy", enforce());
    const Instant now = clock().now();
    const bool is_pressing = state_.policies != saved_.policies || gate_.is_waited_at();
    if (state_ != saved_ && (is_pressing || now >= next_save_)) {
        const Result<> saved = store_.save(state_);
        if (saved) saved_ = state_;
        next_save_ = now + save_spacing;
        save_failure_ = saved ? "" : saved.error().message;
    }
    set_warning("network-policy", sum_up(warnings()));
    const Result<> opened = gate_.open();
    gate_.let_through(enforced, awaited_namespaces());

    const Strings problems{enforced ? "" : enforced.error().message, opened ? "" : opened.error().message, lag()};
    Duration delay = state_.restricts() ? table_check_interval : 1h;
    if (!enforced || !opened || lagging_since_ || state_ != saved_) delay = policy_retry;
    rest(gate_.is_waited_at() ? gate_interval : delay, problems);
}

void PolicyKeeper::learn() {
    if (!policies_.current()) return;
    const bool has_policies = !policies_.objects().empty();
    pods_.want(has_policies);
    namespaces_.want(has_policies);
    const bool knows_pods = pods_.current() && namespaces_.current();
    // A first policy waits for the pods, or it would cut off those that it does not select.
    if (!knows_pods && state_.policies.empty()) return;
    state_.is_lost = false;
    state_.policies.clear();
    for (const auto& [key, summary] : policies_.objects()) state_.policies[key] = summary.get<policy::Policy>();
    if (!knows_pods) return;
    state_.namespaces.clear();
    for (const auto& [name, labels] : namespaces_.objects()) state_.namespaces[name] = labels.get<policy::Labels>();
    state_.pods.clear();
    for (const auto& entry : pods_.objects()) {
        if (!entry.second.is_null()) state_.pods.push_back(entry.second.get<policy::Pod>());
    }
}

Strings PolicyKeeper::awaited_namespaces() const {
    Strings spaces;
    for (const auto& entry : policies_.objects()) {
        if (policies_.current() && !state_.policies.contains(entry.first))
            spaces.push_back(entry.first.substr(0, entry.first.find('/')));
    }
    return spaces;
}

Strings PolicyKeeper::warnings() const {
    Strings found;
    if (!save_failure_.empty()) {
        found.push_back(
            "after a reboot with no server, this node's pods would be cut off, as it cannot store the "
            "NetworkPolicies: " +
            save_failure_);
    }
    for (const auto& [key, one] : state_.policies) {
        if (!policy::is_too_large(one)) continue;
        found.push_back(fmt::format("the NetworkPolicy {} allows nothing, as it has more than {} except entries", key,
                                    policy::most_exceptions));
    }
    if (state_.restricts() && config_.containerd_socket.empty()) {
        found.emplace_back(
            "with container-runtime-endpoint, a new pod does not wait for its NetworkPolicies, and after a reboot "
            "the pods are cut off until an apiserver answers");
    }
    return found;
}

std::vector<policy::UnitAsPod> PolicyKeeper::units() const {
    const policy::UnitAsPod dns{{.space = "kube-system",
                                 .labels = {{"k8s-app", "kube-dns"}},
                                 .addresses = config_.dns_addresses,
                                 .ports = {{"dns", "UDP", 53}, {"dns-tcp", "TCP", 53}}}};
    policy::UnitAsPod traefik{{.space = "kube-system",
                               .labels = traefik_labels(),
                               .ports = {{"web", "TCP", 8000}, {"websecure", "TCP", 8443}}},
                              {{8000, traefik_web_port}, {8443, traefik_websecure_port}}};
    for (const auto& [name, network] : pod_network_.topology().nodes) {
        if (!config_.has_traefik || !contains(pod_network_.apiservers(), name)) continue;
        for (const std::string& address : network.internal_addresses) traefik.pod.addresses.push_back(address);
        for (const Cidr& range : parse_each<Cidr>(network.pod_cidrs))
            traefik.sources.push_back(traefik_source(range).text());
    }
    return {dns, traefik};
}

Result<> PolicyKeeper::enforce() {
    if (!state_.restricts()) {
        enforced_.reset();
        if (!has_no_tables_) TRY(tables_.remove());
        has_no_tables_ = true;
        return {};
    }
    has_no_tables_ = false;
    Enforcement wanted{policy::grants_for(state_, config_.node_name, units()), pod_network_.pod_cidrs(),
                       parse_each<Cidr>(config_.cluster_cidrs),
                       config_.has_traefik && contains(pod_network_.apiservers(), config_.node_name)};
    const bool is_check_due = clock().now() >= next_check_;
    if (enforced_ == wanted && !is_check_due) return {};
    if (enforced_ != wanted || !tables_.are_intact()) {
        enforced_.reset();
        TRY(tables_.replace(policy_table(wanted)));
    }
    // Pods have link-local IPv6 addresses in any cluster, so both families must pass the rules.
    for (const bool v6 : {false, true}) TRY(with_context("br_netfilter", filter_bridged_traffic("/proc/sys/net", v6)));
    enforced_ = std::move(wanted);
    next_check_ = clock().now() + table_check_interval - 1s;
    return {};
}

// With no API, what was stored stays in force, which is no problem.
std::string PolicyKeeper::lag() {
    if (state_.is_lost) {
        return "this node's pods are cut off until an apiserver answers, as its stored NetworkPolicies are damaged";
    }
    if (!policies_.current() || (pods_.current() && namespaces_.current())) {
        lagging_since_.reset();
        return "";
    }
    if (!lagging_since_) lagging_since_ = clock().now();
    if (clock().now() - *lagging_since_ < tolerable_lag) return "";
    return "NetworkPolicy is not up to date: " + (pods_.current() ? namespaces_.problem() : pods_.problem());
}

Result<> stop_enforcing_policy(const Paths& paths) {
    PolicyStore(paths).forget();
    return TwinTables(policy_table_name).remove();
}

}  // namespace blackstart::network
