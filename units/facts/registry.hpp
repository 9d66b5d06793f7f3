#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "supervisor/base/address.hpp"
#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"

// Who belongs to the cluster. These are stored, and sent in the join protocol: fields may be added, never changed.
namespace blackstart {

constexpr uint16_t etcd_client_port = 2379;
constexpr uint16_t etcd_peer_port = 2380;

// A reset takes the time for its generation, so that it outranks earlier resets that its snapshot knows nothing of.
constexpr uint64_t least_reset_generation = 1'000'000'000;

struct Version {
    uint64_t generation = 0, revision = 0;

    bool follows_reset() const { return generation >= least_reset_generation; }
    auto operator<=>(const Version&) const = default;
};
JSON_FIELDS(Version, generation, revision)

// The authorities are replaced in these stages. Each begins once the nodes have taken up the one before.
enum class AuthorityStage { settled, trusting, signing, refreshing };
NLOHMANN_JSON_SERIALIZE_ENUM(AuthorityStage, {{AuthorityStage::settled, "settled"},
                                              {AuthorityStage::trusting, "trusting"},
                                              {AuthorityStage::signing, "signing"},
                                              {AuthorityStage::refreshing, "refreshing"}})

enum class EncryptionStage { settled, adding, rewriting };
NLOHMANN_JSON_SERIALIZE_ENUM(EncryptionStage, {{EncryptionStage::settled, "settled"},
                                               {EncryptionStage::adding, "adding"},
                                               {EncryptionStage::rewriting, "rewriting"}})

// How many stages there have been of each kind. Units restart when these change.
struct TrustSteps {
    uint64_t authorities = 0, encryption = 0;

    bool operator==(const TrustSteps&) const = default;
};
JSON_FIELDS(TrustSteps, authorities, encryption)

// The public half of one version of the cluster's secrets. It is empty until something has been rotated.
struct Trust {
    std::string id{};
    TrustSteps steps{};
    AuthorityStage authority_stage = AuthorityStage::settled;
    EncryptionStage encryption_stage = EncryptionStage::settled;
    std::string encryption_key_name{};  // of the key that writes
    std::string servers{}, clients{};   // PEM, with the authority that signs first
    // The founding authorities go on naming the cluster when they are no longer trusted.
    std::string founding_servers{}, founding_clients{};

    bool operator==(const Trust&) const = default;
};
JSON_FIELDS(Trust, id, steps, authority_stage, encryption_stage, encryption_key_name, servers, clients,
            founding_servers, founding_clients)

// What a removed server knows, and has not been replaced since.
struct Exposure {
    bool server_token = false, agent_token = false, authorities = false, encryption_key = false;

    bool operator==(const Exposure&) const = default;
};
JSON_FIELDS(Exposure, server_token, agent_token, authorities, encryption_key)

struct NodeRecord {
    std::string name{};
    std::string key{};  // the fingerprint of the key that the name is bound to
    bool server = false, etcd = false, apiserver = false;
    Strings addresses{}, external_addresses{};
    std::string advertise_address{};
    uint16_t api_port = 0, join_port = 0;
    // Its kubelet leaves the Node's addresses to addons, which alone can add an ExternalIP.
    bool publish_addresses = false;
    std::map<std::string, std::string> settings{};  // the cluster-wide settings that this server gives
    bool relays_peers = false;                      // it can reach etcd's members at their identity URLs
    bool etcd_voter = false;
    bool leaving = false;             // its removal has begun
    bool unaware_of_reset = false;    // a server that may still be serving the cluster as it was before
    bool rotates = false;             // its release can follow a rotation
    bool carries_key = false;         // its client certificates name its key
    bool has_own_encryption = false;  // its apiserver has the user's config, and not our key
    Strings idle_leases{};            // those whose program this server does not run
    TrustSteps taken_up{};            // its units run with these; an agent has only the authorities'

    // The internal addresses come first, and none repeats.
    Strings all_addresses() const;
    bool operator==(const NodeRecord&) const = default;
};
JSON_FIELDS(NodeRecord, name, key, server, etcd, apiserver, addresses, external_addresses, advertise_address, api_port,
            join_port, publish_addresses, settings, relays_peers, etcd_voter, leaving, unaware_of_reset, rotates,
            carries_key, taken_up, has_own_encryption, idle_leases)

// What every node stores.
struct Roster {
    Version version{};
    std::vector<NodeRecord> servers{};
    std::map<std::string, std::string> settings{};
    uint64_t repairs = 0;
    Trust trust{};

    bool operator==(const Roster&) const = default;
};
JSON_FIELDS(Roster, version, servers, settings, repairs, trust)

struct RegistryHead {
    Version version{};
    uint64_t roster_revision = 0;  // agents come and go without waking every long-poll
    std::map<std::string, std::string> settings{};
    std::string keeper{};            // the key of the founder, whose disk is the registry until etcd exists
    std::string founding_grant{};    // the key of the one node that may found etcd
    bool founded_encrypted = false;  // etcd has never held a Secret in the clear
    uint64_t repairs = 0;            // how many members have been replaced for serving damaged data
    Trust trust{};
    Exposure exposed{};
    Strings evicted{};  // the latest removed keys, whose nodes' Pods are to be deleted

    bool operator==(const RegistryHead&) const = default;
};
JSON_FIELDS(RegistryHead, version, roster_revision, settings, keeper, founding_grant, founded_encrypted, repairs, trust,
            exposed, evicted)

// What every server stores: a copy of our keys in etcd.
struct Registry {
    RegistryHead head{};
    std::map<std::string, NodeRecord> nodes{};     // by name
    std::map<std::string, std::string> removed{};  // key to the name that it had

    Roster roster() const;
    bool operator==(const Registry&) const = default;
};
JSON_FIELDS(Registry, head, nodes, removed)

}  // namespace blackstart
