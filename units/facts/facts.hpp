#pragma once

#include <map>
#include <optional>

#include "units/facts/custom_dns.hpp"
#include "units/facts/etcd_peers.hpp"
#include "units/facts/ingress.hpp"
#include "units/facts/paths.hpp"
#include "units/facts/registry.hpp"
#include "units/facts/stored.hpp"
#include "units/facts/trust.hpp"

// What the membership helper has learned. Each type is one file in Paths::facts().
namespace blackstart {

// This node belongs to a cluster.
struct Enrolment {
    static constexpr std::string_view file_name = "enrolment.json";
    std::string name{};
    std::string server_authority{}, client_authority{};  // PEM, as at the founding; the roster has their successors
    bool removed = false;

    bool operator==(const Enrolment&) const = default;
};
JSON_FIELDS(Enrolment, name, server_authority, client_authority, removed)

struct OwnAddresses {
    static constexpr std::string_view file_name = "addresses.json";
    Strings addresses{};          // one, or one of each family
    std::string link{};           // the interface that this node keeps to, whatever takes the default route
    bool is_link_shared = false;  // That interface has been seen to reach the cluster.

    bool operator==(const OwnAddresses&) const = default;
};
JSON_FIELDS(OwnAddresses, addresses, link, is_link_shared)

// The apiserver knows a kubelet only by its address and port. So where a node of another site has this node's address,
// this kubelet moves to a port of its own.
struct KubeletPort {
    static constexpr std::string_view file_name = "kubelet-port.json";
    static constexpr uint16_t usual = 10250;
    uint16_t port = usual;

    bool operator==(const KubeletPort&) const = default;
};
JSON_FIELDS(KubeletPort, port)

// The last good answers for the names in `server`.
struct KnownNames {
    static constexpr std::string_view file_name = "names.json";
    std::map<std::string, Strings> addresses{};

    bool operator==(const KnownNames&) const = default;
};
JSON_FIELDS(KnownNames, addresses)

enum class EtcdPhase {
    adding,    // about to be added as a learner; etcd must not run
    founding,  // runs as a new cluster, which no client may use yet
    learner,
    voter,    // from here on, an empty data folder is a fault
    leaving,  // is to rejoin; runs until the others have dropped it, as they may need its vote for that
    retired,  // dropped; etcd must not run, and its data is to be set aside
};
NLOHMANN_JSON_SERIALIZE_ENUM(EtcdPhase, {{EtcdPhase::adding, "adding"},
                                         {EtcdPhase::founding, "founding"},
                                         {EtcdPhase::learner, "learner"},
                                         {EtcdPhase::voter, "voter"},
                                         {EtcdPhase::leaving, "leaving"},
                                         {EtcdPhase::retired, "retired"}})

// This node's place in etcd.
struct EtcdSeat {
    static constexpr std::string_view file_name = "etcd.json";
    EtcdPhase phase = EtcdPhase::adding;
    std::string member_name{}, peer_url{};
    std::string initial_cluster{}, cluster_token{};
    std::string cluster_id{}, member_id{};
    uint64_t generation = 0;  // the roster's, when the seat was taken
    uint64_t revision = 0;    // the registry's, likewise

    // This is the generation of a seat that was lost together with the roster.
    static constexpr uint64_t unknown_generation = UINT64_MAX;

    bool has_voted() const { return phase == EtcdPhase::voter || phase == EtcdPhase::leaving; }

    // The cluster was reset on another server, so this member belongs to an etcd that must serve nobody.
    bool superseded(const std::optional<Roster>& roster) const {
        return roster && roster->version.follows_reset() && generation < roster->version.generation;
    }
    bool serves_clients(const std::optional<Roster>& roster) const {
        return phase == EtcdPhase::voter && !superseded(roster);
    }
    bool operator==(const EtcdSeat&) const = default;
};
JSON_FIELDS(EtcdSeat, phase, member_name, peer_url, initial_cluster, cluster_token, cluster_id, member_id, generation,
            revision)

template <>
inline constexpr std::string_view stored_name<Roster> = "roster.json";
template <>
inline constexpr std::string_view stored_name<Registry> = "registry.json";

// This node's Node is cordoned. The network helper keeps this, to register it so again if it is deleted.
struct Cordon {
    static constexpr std::string_view file_name = "cordon.json";
    Json node{};  // what to create

    bool operator==(const Cordon&) const = default;
};
JSON_FIELDS(Cordon, node)

struct Facts {
    std::optional<Enrolment> enrolment{};
    std::optional<Roster> roster{};
    std::optional<EtcdSeat> etcd{};
    OwnAddresses own{};
    KnownNames names{};
    std::map<Identity, std::string> certificates{};  // those on disk, each with a mark that changes at renewal
    bool cordoned = false;
    KnownPeers peers{};
    std::optional<Clearance> clearance{};  // only one that is about the data which etcd has now
    bool alone = false;                    // The node runs on stored state.
    bool api_served = false;               // An apiserver or the stand-in has been there in this boot.
    bool api_answered = false;  // This server's proxy has had an answer in this boot, if only that it is not ready.
    std::optional<IngressUse> ingress{};
    CustomDns custom_dns{};
    KubeletPort kubelet{};
    TrustSteps trust{};
    bool is_caught_up = false;
    Bans bans{};
};

// A file that is missing or damaged counts as it was `before`, or as unknown: membership mends it, and meanwhile no
// unit should restart.
Facts load_facts(const Paths& paths, const Facts& before = {});

}  // namespace blackstart
