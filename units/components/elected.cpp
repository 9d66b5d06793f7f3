#include "units/components/elected.hpp"

#include "units/facts/etcd_peers.hpp"
#include "units/facts/lease_job.hpp"

namespace blackstart {

namespace {

// An elected one gives up after this long without its API. One that went on would judge nodes by stale caches.
constexpr Duration renew_deadline = 10s;

// The scheduler's config file may have a say in the election too.
bool has_own_election(const Strings& given_flags) {
    return std::any_of(given_flags.begin(), given_flags.end(), [](const std::string& text) {
        const std::string name = replace_all(Argument::parse(text).name, "_", "-");
        return name.starts_with("leader-elect") || name == "config" || name == "kubeconfig" || name == "master";
    });
}

// A release of data format 1 would wait on a claim for ever. A member at its identity URL has left that format.
bool cannot_go_back(const Node& node) {
    const auto is_own = [&](const NodeRecord& server) { return identity_url(server.key) == node.facts.etcd->peer_url; };
    return node.facts.etcd && node.facts.roster &&
           std::any_of(node.facts.roster->servers.begin(), node.facts.roster->servers.end(), is_own);
}

}  // namespace

Unit elected_unit(const Node& node, const Elected& elected, Flags flags) {
    const GeneratedFile kubeconfig = node.kubeconfig(elected.client);
    const KeyPairFiles serving = node.paths.identity(elected.serving);
    flags.add({{"kubeconfig", kubeconfig.path},
               {"authentication-kubeconfig", kubeconfig.path},
               {"authorization-kubeconfig", kubeconfig.path},
               {"authentication-skip-lookup", "true"},  // the authority is on this disk
               {"client-ca-file", node.paths.trusted_clients()},
               {"tls-cert-file", serving.certificate},
               {"tls-private-key-file", serving.key},
               {"bind-address", "127.0.0.1"},
               {"secure-port", std::to_string(elected.port)},
               {"profiling", "false"}});
    std::vector<Need> needs = node.needs_credentials({elected.client, elected.serving});
    needs.push_back(ready("proxy"));
    const std::string program = "kube-" + elected.name;
    lease::Job job{
        lease::candidate_of(program, node.facts.roster.value_or(Roster{}), node.certified_name(), node.host.boot),
        node.paths.data, elected.client, node.api_proxy().port, flags.listener("bind-address", "secure-port").text()};
    const bool is_ours_to_tune = !has_own_election(elected.given_flags);
    job.candidate.is_sole = job.candidate.is_sole && cannot_go_back(node) && is_ours_to_tune;
    if (is_ours_to_tune)
        flags.add(job.candidate.is_sole ? Flags::List{{"leader-elect", "false"}} : elected.election_flags);
    return {.name = elected.name,
            .command = flags.command(elected.chosen_program, program),
            .inherit_environment = false,
            .files = {kubeconfig},
            .revision = node.revision_of({elected.client}),
            .needs = needs,
            .after = {"apiserver"},  // It frees its Lease through that, once it has stopped.
            .probe = health_probe(
                {.endpoint = flags.listener("bind-address", "secure-port"), .target = "/healthz", .tls = true}),
            // A new server or a restore changes it, and from then on the proxy may lead to another's API.
            .stops_when_outdated = true,
            .outlasts_needs = job.candidate.is_sole ? std::optional(renew_deadline) : std::nullopt,
            .stop_timeout = 3s,
            .before_start = {node.host.executable, "lease", "take", "--", to_text(job)},
            .preparation_must_succeed = true,
            .after_stop = {node.host.executable, "lease", "free", "--", to_text(job)},
            .hostname = job.candidate.hostname,
            .install_advice = kubernetes_advice(program)};
}

}  // namespace blackstart
