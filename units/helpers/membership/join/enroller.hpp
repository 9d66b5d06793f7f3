#pragma once

#include "units/helpers/membership/core/server_finder.hpp"
#include "units/helpers/membership/credentials/agent_certificates.hpp"
#include "units/helpers/membership/credentials/secrets_rescue.hpp"
#include "units/settings/first_start.hpp"

namespace blackstart::membership {

// Founds a cluster or joins one. From then on it tells the cluster what changes here, and fetches what is lacking:
// an agent's certificates, or a server's secrets.
class Enroller : public Routine {
public:
    explicit Enroller(LocalNode& local) : Routine(local), finder_(local), certificates_(local), rescue_(local) {}

private:
    // One round of asking servers.
    struct Application {
        EnrolRequest request{};
        std::optional<Token> token{};
    };

    void step() override;
    Result<std::optional<Application>> prepare();
    Result<> restore_from_files();
    Result<> found(FirstStart start, const std::optional<Token>& token);
    Result<> enrol_from_secrets();
    bool cluster_knows(const NodeRecord& self) const;
    std::vector<Endpoint> servers_to_ask() const;

    void ask_servers(const Application& application);
    void apply_to(const Endpoint& server, const Application& application, const Then<>& then);
    void send(const Endpoint& server, const JoinCall& call, const Application& application, const Then<>& then);
    Result<> take(const io::HttpResponse& response, const JoinCall& call, const Application& application);

    ServerFinder finder_;
    AgentCertificates certificates_;
    SecretsRescue rescue_;
    Roster referred_;  // the roster from a server that could not admit us itself
    std::vector<Endpoint> referred_hints_;
    std::optional<NodeRecord> announced_;
    std::string unrecorded_;
    std::optional<Instant> ipv4_awaited_until_;
};

}  // namespace blackstart::membership
