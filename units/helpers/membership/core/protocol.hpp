#pragma once

#include "supervisor/io/http.hpp"
#include "units/facts/registry.hpp"
#include "units/helpers/membership/core/history.hpp"

// The join protocol: JSON over HTTPS. Fields may be added; any other change needs a new version in the path.
namespace blackstart::membership {

constexpr int protocol_version = 1;
constexpr uint16_t default_join_port = 9345;
constexpr uint16_t default_api_port = 6443;

constexpr std::string_view authority_path = "/v1/authority";  // only under the token's pre-shared key
constexpr std::string_view enrol_path = "/v1/enrol";
constexpr std::string_view roster_path = "/v1/roster";
constexpr std::string_view tunnel_path = "/v1/tunnel";
constexpr std::string_view nodes_path = "/v1/nodes";        // servers only
constexpr std::string_view contacts_path = "/v1/contacts";  // servers only
constexpr std::string_view greet_path = "/v1/greet";        // between etcd servers
constexpr std::string_view remove_path = "/v1/remove";      // servers only
constexpr std::string_view secrets_path = "/v1/secrets";    // only for a server that the registry has
constexpr std::string_view rotate_path = "/v1/rotate";      // only from the server itself
constexpr std::string_view rejoin_path = "/v1/rejoin";      // only from the server itself

// Refuses a path of another version, by name.
Result<> check_protocol_version(std::string_view path);

// Joins, renews, and announces a change: all are "this is who I am, and what I lack".
struct EnrolRequest {
    NodeRecord node{};
    std::map<std::string, std::string> public_keys{};  // to be certified, by identity
    std::string agent_token_digest{};                  // from a joining server that sets one
};
JSON_FIELDS(EnrolRequest, node, public_keys, agent_token_digest)

// An agent renews by the signer's clock and lifetime, as its own may be wrong.
struct SigningTerms {
    int64_t time = 0, certificate_seconds = 0;
    int64_t latest_end = 0;  // where set, a certificate that ends later was dated by a clock since put right
};
JSON_FIELDS(SigningTerms, time, certificate_seconds, latest_end)

struct EnrolAnswer {
    Roster roster{};
    std::string client_authority{};
    std::map<std::string, std::string> certificates{};
    std::string unrecorded{};      // why the registry does not yet show what the node said
    Registry registry{};           // for servers
    std::string sealed_secrets{};  // for servers that proved the server token
};
JSON_FIELDS(EnrolAnswer, roster, client_authority, certificates, unrecorded, registry, sealed_secrets)

// How a node says that it is. Nothing is decided by this: it is only shown.
struct SelfReport {
    std::map<std::string, std::string> versions{};  // by program
    std::string problem{};                          // the first that `why` names there, once it has lasted
    bool lacks_etcd = false;                        // Its member has not been ready for as long.

    bool operator==(const SelfReport&) const = default;
};
JSON_FIELDS(SelfReport, versions, problem, lacks_etcd)

// When a server has last heard of a node. It is told as an age, so that no clocks are compared.
struct ToldContact {
    int64_t age_ms = 0;
    SelfReport report{};
};
JSON_FIELDS(ToldContact, age_ms, report)
using ToldContacts = std::map<std::string, ToldContact>;  // by name

struct RosterRequest {
    Version known{};
    bool wait = false;  // waits up to half a minute for a newer roster
    Roster own{};       // from a server, for one that has lost sight of etcd and would never hear of it otherwise
    SelfReport report{};
};
JSON_FIELDS(RosterRequest, known, wait, own, report)

struct RosterAnswer {
    Roster roster{};
    SigningTerms terms{};
};
JSON_FIELDS(RosterAnswer, roster, terms)

// A node offers this connection as the way to its kubelet.
struct TunnelRequest {
    std::string server{};  // the key of the one that it is meant for, as a balancer may lead to any
    std::string address{};
    uint16_t kubelet_port = 0;
};
JSON_FIELDS(TunnelRequest, server, address, kubelet_port)

// The ports to which a kubelet may move. They follow from its node's key, so that no node can choose another's.
std::vector<uint16_t> spare_kubelet_ports(const std::string& node_key);

struct TunnelAnswer {
    // Where this is 0, the connection now carries HTTP/2, with the node as its server. Otherwise the node is to
    // ask again after so many seconds.
    uint32_t again_after = 0;
    bool is_port_taken = false;  // by another node with the same address; there is then no tunnel
};
JSON_FIELDS(TunnelAnswer, again_after, is_port_taken)

enum class Rotation { none, server_token, agent_token, authorities, encryption_key, enable_encryption };
NLOHMANN_JSON_SERIALIZE_ENUM(Rotation, {{Rotation::none, "none"},
                                        {Rotation::server_token, "server_token"},
                                        {Rotation::agent_token, "agent_token"},
                                        {Rotation::authorities, "authorities"},
                                        {Rotation::encryption_key, "encryption_key"},
                                        {Rotation::enable_encryption, "enable_encryption"}})

// With `none`, it only asks how far things are.
struct RotateRequest {
    Rotation what = Rotation::none;
    std::string secret{};  // a token of the operator's choice
};
JSON_FIELDS(RotateRequest, what, secret)

struct RotationProgress {
    Trust trust{};
    Exposure exposed{};
    bool is_current = false;  // This server's files are those of `trust`.
    bool encrypts = false, is_rewritten = false;
    Strings awaited_for_authorities{}, awaited_for_encryption{};  // nodes
    Strings left_behind{};  // They are taken to be off, and catch up when they return.
};
JSON_FIELDS(RotationProgress, trust, exposed, is_current, encrypts, is_rewritten, awaited_for_authorities,
            awaited_for_encryption, left_behind)

enum class Standing {
    no_data,   // it has no seat, or none that it can use
    holder,    // it takes its history to be the member's
    claimant,  // it has a member's data, and may not vote with it
};
NLOHMANN_JSON_SERIALIZE_ENUM(Standing, {{Standing::no_data, "no_data"},
                                        {Standing::holder, "holder"},
                                        {Standing::claimant, "claimant"}})

// What etcd servers tell each other of themselves. It needs no quorum. An empty one only asks.
struct Greeting {
    std::string instance{};  // new at each start of membership
    Strings addresses{};
    Standing standing = Standing::no_data;
    History history{};
    bool arrived = false;         // it is in another machine, and has had no quorum since
    bool waits = false;           // its etcd starts once another member answers
    bool compare_hashes = false;  // it has seen a member's data differ
};
JSON_FIELDS(Greeting, instance, addresses, standing, history, arrived, waits, compare_hashes)

// What a server knows of the seat whose key greets it. The two flags are for a caller that does not hold that seat.
struct Testimony {
    HistoryPoint seen{};
    bool occupied = false;  // the holder has been heard since the caller appeared
    bool vacant = false;    // it has been called for some time, and has not answered
};
JSON_FIELDS(Testimony, seen, occupied, vacant)

struct GreetingAnswer {
    std::string key{};
    Greeting greeting{};
    Testimony testimony{};
};
JSON_FIELDS(GreetingAnswer, key, greeting, testimony)

// A server that cannot admit a node just now names the servers that might.
io::HttpResponse refusal_response(const Error& refusal, const Roster& others = {}, const Strings& hints = {});

// The body of a success, or the refusal with its code.
Result<Json> read_answer(const io::HttpResponse& response);

}  // namespace blackstart::membership
