#include "tests/simulation/convergence.hpp"

#include "tests/simulation/etcd_process.hpp"
#include "units/helpers/membership/etcd/registry_keys.hpp"

namespace blackstart::simulation {
namespace {

std::string amiss_in_etcd(const Site& site, const EtcdCluster& etcd) {
    size_t wanted = 0;
    for (const Machine& machine : site.machines) wanted += machine.settings.runs_etcd();
    if (etcd.members.size() != wanted) return fmt::format("etcd has {} members, not {}", etcd.members.size(), wanted);
    for (const membership::EtcdMember& each : etcd.members) {
        if (each.learner || !etcd.running.contains(each.id)) {
            return fmt::format("etcd's member at {} is no running voter", each.peer_url);
        }
    }
    for (EtcdProcess* each : etcd.processes) {
        if (!site.raft.has_every_acknowledged_write(each->log())) return each->host_name() + " lacks the last write";
    }
    return "";
}

bool is_removed(const Machine& machine) {
    return machine.node && machine.node->local.enrolment && machine.node->local.enrolment->removed;
}

// A node that was not removed trusts just what the cluster does, and is trusted by that.
std::string amiss_in_trust(Machine& machine, const Registry& registry) {
    const membership::LocalNode& local = machine.node->local;
    const Trust& trust = registry.head.trust;
    if (machine.settings.is_server()) {
        if (!local.has_current_secrets()) return "its secrets are not the cluster's";
        if (machine.read(fact_path<Bans>(machine.paths)).and_then(decode_fact<Bans>).value_or(Bans{}) !=
            bans_of(registry))
            return "its apiserver does not refuse the removed";
    }
    if (trust.steps.authorities == 0) return "";
    if (machine.read(machine.paths.trusted_servers()) != trust.servers ||
        machine.read(machine.paths.trusted_clients()) != trust.clients)
        return "it trusts other authorities than the cluster";
    const auto signer = certs::Certificate::from_pem(trust.clients);
    for (const Identity identity :
         {Identity::kubelet_client, Identity::kube_proxy, Identity::coredns, Identity::network}) {
        const auto held =
            machine.read(machine.paths.identity(identity).certificate).and_then(certs::Certificate::from_pem);
        if (!held || !held->signed_by(signer.value())) return "it is locked out by a certificate of an old authority";
    }
    return "";
}

std::string amiss_on(Machine& machine, const Registry& registry) {
    const membership::LocalNode& local = machine.node->local;
    const auto record = registry.nodes.find(machine.name());
    if (record == registry.nodes.end() || record->second.key != local.key_fingerprint()) {
        return "the registry does not bind its name to its key";
    }
    if (record->second.addresses != Strings{machine.address()}) return "the registry has its old address";
    if (record->second.etcd_voter != machine.settings.runs_etcd()) return "the registry does not have it as a voter";
    if (local.roster != registry.roster()) return "its roster is not etcd's";
    if (machine.settings.is_server() && local.registry != registry) return "its registry is not etcd's";
    if (const std::string lost = machine.witness.lost_identity(); !lost.empty()) return lost + " is not as it was";
    if (std::string amiss = amiss_in_trust(machine, registry); !amiss.empty()) return amiss;
    for (const Identity identity : {Identity::kubelet_client, Identity::kubelet_serving}) {
        const auto held =
            machine.read(machine.paths.identity(identity).certificate).and_then(certs::Certificate::from_pem);
        if (!held || held->not_after() <= machine.site.true_time()) return "its kubelet lacks a valid certificate";
        const Strings hosts = held->subject().hosts;
        if (!hosts.empty() && std::count(hosts.begin(), hosts.end(), machine.address()) == 0) {
            return "its kubelet's certificate lacks its address";
        }
    }
    return "";
}

}  // namespace

std::string what_is_amiss(Site& site) {
    for (const Machine& machine : site.machines) {
        if (is_removed(machine)) continue;
        if (!machine.on() || !machine.node || !machine.init->all_ready()) return "units are not ready";
        if (!machine.init->process("proxy")->serves()) return machine.name() + " cannot reach the API";
    }
    for (const auto& [program, election] : site.elections) {
        if (election.working.empty())
            return fmt::format("no {} works: its Lease is held by {}", program, election.lease.holder);
    }
    const auto holds_keys = [](const EtcdCluster& each) { return !each.keys.empty(); };
    const auto etcd = std::find_if(site.clusters.begin(), site.clusters.end(), holds_keys);
    if (etcd == site.clusters.end()) return "no etcd holds the registry";
    if (std::string amiss = amiss_in_etcd(site, *etcd); !amiss.empty()) return amiss;
    const auto stored = etcd->answer(etcd->members.front().id, "/v3/kv/range", membership::registry_query())
                            .and_then(membership::decode_registry);
    if (!stored) return "etcd: " + stored.error().message;
    const Registry& registry = stored->registry;
    if (registry.nodes.size() + registry.removed.size() != site.machines.size())
        return "the registry has another number of nodes";
    if (registry.head.trust.authority_stage != AuthorityStage::settled ||
        registry.head.trust.encryption_stage != EncryptionStage::settled)
        return "a rotation is under way";
    for (Machine& machine : site.machines) {
        if (is_removed(machine) && registry.removed.contains(machine.node->local.key_fingerprint())) continue;
        const std::string amiss = amiss_on(machine, stored->registry);
        if (!amiss.empty()) return machine.name() + ": " + amiss;
    }
    return "";
}

void try_removed_keys(Site& site) {
    for (Machine& agent : site.machines) {
        if (!agent.node || !agent.node->local.node_key) continue;
        const membership::LocalNode& local = agent.node->local;
        for (Machine& server : site.machines) {
            if (!server.node || !server.node->server || !server.node->local.is_removed(local.key_fingerprint()))
                continue;
            const auto certificate = certs::Certificate::from_pem(local.join_call({}, {}).value().certificate).value();
            for (const std::string_view path : {membership::enrol_path, membership::roster_path}) {
                const std::string body = to_text(membership::EnrolRequest{local.description()});
                server.node->server->service.handle({"POST", std::string(path), {}, body},
                                                    {false, certificate, membership::Proof::server_token},
                                                    [&site](const io::HttpResponse& answer) {
                                                        if (answer.ok()) site.violate("a removed node gets in");
                                                    });
            }
        }
    }
}

std::string unready_units(const Site& site) {
    std::string rows;
    for (const Machine& machine : site.machines) {
        if (!machine.init) continue;
        for (const auto& row : machine.init->describe_unready()) rows += fmt::format("\n  {}: {}", machine.name(), row);
    }
    return rows;
}

}  // namespace blackstart::simulation
