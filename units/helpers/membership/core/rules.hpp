#pragma once

#include "units/facts/registry.hpp"

// These say how the registry may change. All are pure: each returns the registry as it should become, or a refusal.
namespace blackstart::membership {

// The codes that refusals carry.
namespace refusal {
constexpr int malformed = EINVAL;
constexpr int unauthorised = EACCES;
constexpr int unknown = ENOENT;
constexpr int conflict = EEXIST;
constexpr int removed = EKEYREVOKED;
constexpr int not_now = EAGAIN;
}  // namespace refusal

template <class... Args>
Failure refuse(int code, fmt::format_string<Args...> format, Args&&... args) {
    return Failure(Error{fmt::format(format, std::forward<Args>(args)...), code});
}

constexpr size_t most_nodes = 6000;  // past what Kubernetes supports; so many still fit one answer from etcd

// These are ordered: each allows all that the ones before it do.
enum class Proof { none, node_certificate, agent_token, server_token };

const NodeRecord* find_by_key(const Registry& registry, const std::string& key);

// The registry of a new cluster.
Result<Registry> found_registry(const NodeRecord& founder, const std::vector<Cidr>& host_ranges = {});

// For a key that no node of the registry has.
Registry with_ban(Registry registry, const std::string& key, const std::string& name);

bool has_only_ipv6(const NodeRecord& node);

// Binds a new name, or updates what a known node says of itself. `applicant.key` must be proven by the caller.
Result<Registry> admit(Registry registry, NodeRecord applicant, Proof proof);

// Frees the name and bans the key. A founding grant that it held passes to the next etcd node that asks.
Result<Registry> expel(Registry registry, const std::string& name);

// What the holder of the founding grant stores in its new etcd.
Registry first_in_etcd(const Registry& granted);

// Leaves `survivor` the only voter. It takes its name over from a machine that is lost, and the other servers stay.
Result<Registry> after_reset(const Registry& before, const NodeRecord& survivor, uint64_t generation);

// Gives a changed registry its version.
Registry stamped(Registry after, const Registry& before);

// "cluster-cidr is A here, but B in the cluster" for each given value that differs.
Strings disagreements(const std::map<std::string, std::string>& given,
                      const std::map<std::string, std::string>& cluster);

// Whether etcd keeps its quorum without one voter, given how many of the others are healthy.
Result<> check_quorum_without(const std::string& name, size_t other_voters, const Strings& unhealthy_others);

}  // namespace blackstart::membership
