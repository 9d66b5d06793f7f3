#pragma once

#include "units/facts/facts.hpp"
#include "units/helpers/kit/routine.hpp"
#include "units/helpers/membership/core/config.hpp"
#include "units/helpers/membership/core/kept_files.hpp"
#include "units/helpers/membership/core/protocol.hpp"
#include "units/helpers/membership/core/registry_index.hpp"
#include "units/helpers/membership/core/renewal.hpp"
#include "units/helpers/membership/core/secrets.hpp"
#include "units/helpers/membership/core/world.hpp"

namespace blackstart::membership {

// Removals that this server knew of, and that a restored registry lacks.
struct CarriedRemovals {
    static constexpr std::string_view file_name = "carried-removals.json";
    std::map<std::string, std::string> names{};  // by key

    bool operator==(const CarriedRemovals&) const = default;
};
JSON_FIELDS(CarriedRemovals, names)

// What this node knows of itself and its cluster. Each fact is on disk before it is in here, and every change wakes
// the routines.
class LocalNode {
public:
    LocalNode(World& its_world, MembershipConfig its_config);

    World& world;
    const MembershipConfig config;
    const Paths paths;
    KeptFiles files;
    kit::RoutineGroup routines;

    std::optional<Enrolment> enrolment;
    std::optional<Roster> roster;
    std::optional<Registry> registry;
    std::optional<ClusterSecrets> secrets;
    std::optional<EtcdSeat> seat;
    std::optional<OwnAddresses> own;
    std::optional<KnownNames> names;
    std::optional<CertificateLifetime> lifetime;
    std::optional<KnownPeers> peers;
    std::optional<RepairsSeen> repairs_seen;
    std::optional<TrustInUse> trust_in_use;
    std::optional<CarriedRemovals> carried;
    // The version that the roster names, where `secrets` is still another. It waits for this server's turn.
    std::optional<ClusterSecrets> next_secrets;
    std::optional<certs::PrivateKey> node_key;
    RotationRequest rotation;

    // VoteGuard keeps these two. A doubted node may be a copy, so it leaves the recorded addresses to the original.
    std::optional<History> history;
    bool doubted = false;

    // Where servers have lately said that they are, and when. None of it is proven.
    std::map<Endpoint, Instant> hints;

    // These come from the server that answered last.
    std::optional<SigningTerms> terms;
    SelfReport report;  // goes with each poll

    template <class Fact>
    Result<> keep(std::optional<Fact>& slot, const Fact& fact) {
        if (slot == fact) return {};
        TRY(files.put(fact_path<Fact>(paths), encode_stored(fact), 0600));
        slot = fact;
        wake_all();
        return {};
    }

    // These two keep only what is newer.
    Result<> learn(const Roster& heard);
    Result<> learn(const Registry& heard);
    Result<> learn_of_removal();

    // These need a registry. None takes longer for a larger one, but after a change that came by another way.
    const RegistryIndex& index();
    const NodeRecord* node_with_key(const std::string& key);
    // Takes over the head and the nodes of a part of the registry, in which only agents have changed. etcd has them, so
    // the file may follow later: it is written once a sixteenth of it is new, or by store_agents().
    Result<> learn_agents(const Registry& part);
    Result<> store_agents();

    // Loads the node key, or makes it. Either of its two copies mends the other.
    enum class IfLost { refuse, replace };  // replace: for a caller that binds the name to the new key
    Result<> establish_key(IfLost if_lost = IfLost::refuse);

    // An agent has no registry to make its roster from.
    Path roster_copy() const { return paths.agent() / "roster-copy.json"; }

    // What certificates are dated by. A clock that nothing steers may be years behind, so a peer's later time counts.
    WallTime signing_time() const;
    // This is set where this clock can be believed. A certificate that ends later was dated by a wrong one.
    std::optional<WallTime> latest_end() const;

    const std::string& key_fingerprint() const { return fingerprint_; }
    bool active() const { return enrolment && !enrolment->removed && node_key && own; }
    NodeRecord description() const;
    bool has_current_secrets() const { return secrets && roster && secrets->trust.id == roster->trust.id; }
    bool is_caught_up() const { return world.read(caught_up_marker(paths)) == caught_up_text(roster); }
    bool is_removed(const std::string& key) const;
    // The PEM of the server or the client authorities that the cluster trusts now.
    std::string trusted(Authority server_or_client) const;
    Endpoint own_join_address() const { return {local_host(config.bind_address), config.self.join_port}; }
    Duration certificate_lifetime() const { return std::chrono::seconds(config.certificate_seconds); }

    // The configured token, from its file where one is named; nothing where none is given.
    Result<std::optional<Token>> configured_token(const std::string& text, const std::string& file) const;

    // A call with this node's identity.
    Result<JoinCall> join_call(std::string_view path, Json body) const;

    // What stands in the way, from all routines; empty when all is well.
    std::string problem() const;
    void wake_all() { routines.wake_all(); }

    // This is set where a fact comes from a later release. Nothing may then be written.
    const std::string& unusable() const { return unusable_; }

private:
    template <class Fact>
    void load(std::optional<Fact>& slot, const Path& from = {});
    Failure key_is_lost(const Path& first, const Path& second) const;

    std::string fingerprint_, unusable_;
    std::optional<RegistryIndex> index_;
    Version indexed_;
    size_t unstored_agents_ = 0;
};

// Any change of the node's facts wakes it.
class Routine : public kit::Routine {
public:
    explicit Routine(LocalNode& local) : kit::Routine(local.routines), local_(local) {}

protected:
    LocalNode& local_;
};

}  // namespace blackstart::membership
