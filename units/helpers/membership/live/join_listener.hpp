#pragma once

#include "supervisor/io/http_server.hpp"
#include "units/helpers/membership/join/attempt_limit.hpp"
#include "units/helpers/membership/join/join_service.hpp"
#include "units/helpers/membership/live/token_tls.hpp"
#include "units/helpers/membership/tunnel/egress.hpp"

namespace blackstart::membership {

// Puts the join service on its port, and tells it what each connection has proven.
class JoinListener : public Routine {
public:
    JoinListener(io::Loop& loop, LocalNode& local, JoinService& service, Egress* egress = nullptr);

    uint16_t port() const { return server_ ? server_->port() : 0; }

private:
    void step() override;
    Result<> listen();
    void handle(const io::HttpRequest& request, const io::HttpServer::Peer& peer, const JoinService::Respond& respond);

    // The token whose keys pass the test; a failure where the source has failed too often to be heard.
    using Match = std::pair<Proof, TokenKeys>;
    Result<Match> match_token(const IpAddress& source, const std::function<bool(const TokenKeys&)>& test);

    io::Loop& loop_;
    JoinService& service_;
    Egress* egress_;
    AttemptLimit attempts_;
    KeyFinder finder_;
    OnDistrust on_distrust_;
    io::TlsPem served_;
    std::optional<io::HttpServer> server_;
};

}  // namespace blackstart::membership
