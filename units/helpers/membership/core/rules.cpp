#include "units/helpers/membership/core/rules.hpp"

#include <algorithm>
#include <set>

#include "units/facts/etcd_peers.hpp"
#include "units/helpers/membership/core/free_ranges.hpp"
#include "units/settings/cluster_settings.hpp"

namespace blackstart::membership {
namespace {

constexpr size_t most_addresses = 8;

bool is_node_name(const std::string& name) {
    return is_host_name(name) && !name.ends_with('.') &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos;
}

Result<> check_description(const NodeRecord& node) {
    if (!is_node_name(node.name)) {
        return refuse(refusal::malformed, "\"{}\" cannot name a Node; set node-name", node.name.substr(0, 80));
    }
    if (node.addresses.empty() || node.addresses.size() + node.external_addresses.size() > most_addresses) {
        return refuse(refusal::malformed, "a node has from 1 to {} addresses", most_addresses);
    }
    for (const Strings& group : {node.addresses, node.external_addresses, node.all_addresses()}) {
        for (const auto& address : group) {
            if (const auto parsed = IpAddress::parse(address); !parsed) {
                return refuse(refusal::malformed, "{}", parsed.error().message);
            }
        }
    }
    return {};
}

// An agent's record must not reach the roster, or steer a cluster-wide setting.
NodeRecord without_server_claims(const NodeRecord& node) {
    return {.name = node.name,
            .key = node.key,
            .addresses = node.addresses,
            .external_addresses = node.external_addresses,
            .publish_addresses = node.publish_addresses,
            .rotates = node.rotates,
            .carries_key = node.carries_key,
            .taken_up = {node.taken_up.authorities}};
}

// A setting follows the servers that give it, once they all agree. It returns to its default when the last of them
// stops giving it, but not when that server leaves.
void follow_servers(Registry& registry, const SharedValues& given_before, const SharedValues& given_now) {
    SharedValues next = registry.head.settings;
    // A cluster from an earlier release has not stored the keys that came later.
    const SharedValues in_force = with_shared_defaults(registry.head.settings);
    for (const auto& [key, present] : in_force) {
        if (!may_change(key, present) || (!given_before.contains(key) && !given_now.contains(key))) continue;
        std::set<std::string> wishes;
        for (const auto& [name, node] : registry.nodes) {
            if (const auto wish = node.settings.find(key); wish != node.settings.end()) wishes.insert(wish->second);
        }
        if (wishes.empty()) next.erase(key);
        if (wishes.size() == 1) next[key] = *wishes.begin();
    }
    if (resolve_cluster_settings(next)) registry.head.settings = with_shared_defaults(next);
}

Result<> check_identity(const Registry& registry, const NodeRecord& applicant, Proof proof) {
    if (registry.removed.contains(applicant.key)) return refuse(refusal::removed, "this node was removed");
    const NodeRecord* known = find_by_key(registry, applicant.key);
    if (!known && proof == Proof::none) return refuse(refusal::unauthorised, "this node's key is unknown here");
    if (known && known->name != applicant.name) {
        return refuse(refusal::conflict, "this node's key belongs to the node {}; was its disk copied?", known->name);
    }
    if (!known && registry.nodes.contains(applicant.name)) {
        return refuse(refusal::conflict,
                      "name taken: another machine is {0}. Set node-name or, if that one is gone for good, run "
                      "`blackstart node remove {0}` on a server",
                      applicant.name);
    }
    if (!known && !applicant.server && registry.nodes.size() >= most_nodes) {
        return refuse(refusal::conflict, "the cluster has its limit of {} nodes", most_nodes);
    }
    if (applicant.server && !(known && known->server) && proof != Proof::server_token) {
        return refuse(refusal::unauthorised, "wrong token: a server needs the server token");
    }
    return {};
}

Result<> check_new_etcd_node(const Registry& registry, const NodeRecord& applicant) {
    for (const auto& [name, node] : registry.nodes) {
        if (!node.etcd) continue;
        if (node.relays_peers && !applicant.relays_peers) {
            return refuse(refusal::conflict,
                          "this release cannot reach the cluster's etcd members; upgrade blackstart here");
        }
        if (identity_address(node.key) == identity_address(applicant.key)) {
            return refuse(refusal::conflict,
                          "this node's key gives it the same address in etcd as {}; stop blackstart and move its data "
                          "folder aside, which makes a new key",
                          name);
        }
    }
    return {};
}

}  // namespace

bool has_only_ipv6(const NodeRecord& node) {
    const std::vector<IpAddress> addresses = parse_each<IpAddress>(node.addresses);
    return !addresses.empty() &&
           std::all_of(addresses.begin(), addresses.end(), [](const auto& one) { return one.v6; });
}

const NodeRecord* find_by_key(const Registry& registry, const std::string& key) {
    for (const auto& [name, node] : registry.nodes) {
        if (node.key == key) return &node;
    }
    return nullptr;
}

Result<Registry> found_registry(const NodeRecord& founder, const std::vector<Cidr>& host_ranges) {
    const SharedValues settings = with_free_ranges(founder.settings, has_only_ipv6(founder), host_ranges);
    const ClusterSettings cluster = TRY(resolve_cluster_settings(settings));
    const Registry empty{.head = {.settings = with_shared_defaults(settings),
                                  .keeper = founder.key,
                                  .founded_encrypted = cluster.secrets_encryption}};
    return stamped(TRY(admit(empty, founder, Proof::server_token)), empty);
}

Result<Registry> admit(Registry registry, NodeRecord applicant, Proof proof) {
    if (!applicant.server) applicant = without_server_claims(applicant);
    TRY(check_description(applicant));
    TRY(check_identity(registry, applicant, proof));

    const Trust& trust = registry.head.trust;
    if (!applicant.rotates && (applicant.server ? !trust.id.empty() : trust.steps.authorities > 0))
        return refuse(refusal::conflict, "this release cannot follow the cluster's rotations; upgrade blackstart here");

    const NodeRecord before = registry.nodes[applicant.name];
    if (before.leaving) return refuse(refusal::not_now, "this node is being removed");
    if (before.etcd && !applicant.etcd) {
        return refuse(refusal::conflict, "{0} is an etcd member; to give that up, run `blackstart node remove {0}`",
                      applicant.name);
    }
    if (const Strings differences = disagreements(applicant.settings, registry.head.settings);
        !before.server && !differences.empty()) {
        return refuse(refusal::conflict, "{}", join(differences, "; "));
    }
    if (applicant.etcd && !before.etcd) TRY(check_new_etcd_node(registry, applicant));
    applicant.etcd_voter = before.etcd_voter;
    applicant.leaving = applicant.unaware_of_reset = false;
    registry.nodes[applicant.name] = applicant;
    if (before.settings != applicant.settings) follow_servers(registry, before.settings, applicant.settings);
    if (applicant.etcd && !registry.head.keeper.empty() && registry.head.founding_grant.empty()) {
        registry.head.founding_grant = applicant.key;
    }
    return registry;
}

Result<Registry> expel(Registry registry, const std::string& name) {
    const auto found = registry.nodes.find(name);
    if (found == registry.nodes.end()) return refuse(refusal::unknown, "no node is named {}", name);
    const std::string key = found->second.key;
    if (key == registry.head.keeper) return refuse(refusal::conflict, "{} holds the roster until etcd exists", name);
    if (key == registry.head.founding_grant) registry.head.founding_grant.clear();
    if (found->second.server) registry.head.exposed = {true, true, true, true};
    registry.nodes.erase(found);
    return with_ban(std::move(registry), key, name);
}

Registry with_ban(Registry registry, const std::string& key, const std::string& name) {
    constexpr size_t most_evicted = 100;
    if (!registry.removed.emplace(key, name).second) return registry;
    Strings& evicted = registry.head.evicted;
    evicted.push_back(key);
    if (evicted.size() > most_evicted) evicted.erase(evicted.begin());
    return registry;
}

Registry first_in_etcd(const Registry& granted) {
    Registry first = granted;
    for (auto& [name, node] : first.nodes) node.etcd_voter = node.key == granted.head.founding_grant;
    first.head.keeper.clear();
    first.head.founding_grant.clear();
    // The generation is above whatever the founder's disk says, and above any etcd that a removed grantee founded
    // unseen.
    first.head.version.generation = 1 + granted.removed.size();
    return stamped(first, granted);
}

Result<Registry> after_reset(const Registry& before, const NodeRecord& survivor, uint64_t generation) {
    Registry registry = before;
    const auto namesake = before.nodes.find(survivor.name);
    if (namesake != before.nodes.end() && namesake->second.key != survivor.key) {
        registry = TRY(expel(registry, survivor.name));
    }
    if (const NodeRecord* known = find_by_key(registry, survivor.key); !known || !known->etcd) {
        registry = TRY(admit(registry, survivor, Proof::server_token));
    }
    for (auto& [name, node] : registry.nodes) {
        node.etcd_voter = node.key == survivor.key;
        node.unaware_of_reset = node.server && !node.etcd_voter;
        node.leaving = node.leaving && !node.etcd_voter;
    }
    registry.head.version.generation = generation;
    return stamped(registry, before);
}

Registry stamped(Registry after, const Registry& before) {
    after.head.version.revision = before.head.version.revision + 1;
    if (after.roster() != before.roster()) after.head.roster_revision = after.head.version.revision;
    return after;
}

Strings disagreements(const SharedValues& given, const SharedValues& cluster) {
    Strings found;
    for (const auto& [key, value] : given) {
        const auto theirs = cluster.find(key);
        if (theirs == cluster.end() || theirs->second == value || !must_match(key)) continue;
        found.push_back(fmt::format("{} is {} here, but {} in the cluster", key, value, theirs->second));
    }
    return found;
}

Result<> check_quorum_without(const std::string& name, size_t other_voters, const Strings& unhealthy_others) {
    if (other_voters == 0) return refuse(refusal::conflict, "{} is the only etcd member", name);
    if (other_voters - unhealthy_others.size() > other_voters / 2) return {};
    return refuse(refusal::conflict, "without {}, etcd would lose its quorum, as it cannot count on {}", name,
                  join(unhealthy_others, " or "));
}

}  // namespace blackstart::membership
