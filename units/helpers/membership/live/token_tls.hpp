#pragma once

#include <functional>

#include "certs/certificate.hpp"
#include "supervisor/io/tls.hpp"
#include "units/helpers/membership/core/token.hpp"

// How a token is shown without being sent: as a TLS 1.3 pre-shared key, or as a MAC over the session.
namespace blackstart::membership {

// Finishes a handshake only with a server that has the same key. It must outlive its connections.
class PreSharedClient {
public:
    static Result<std::unique_ptr<PreSharedClient>> make(TokenKeys keys);
    const io::TlsContext& context() const { return context_; }

private:
    io::TlsContext context_;
    TokenKeys keys_;
};

// The pre-shared key with that identity; nothing, to go on without one; or a failure, to end the handshake.
using KeyFinder = std::function<Result<std::optional<std::string>>(std::string_view identity, int socket)>;

// Takes pre-shared keys, and any client certificate, as the join service judges those itself. The finder must
// outlive the context.
Result<io::TlsContext> join_server_context(const io::TlsPem& pem, const KeyFinder& finder);

// Calls back for each client that asks for a join service, and then refuses our certificate. The callback must outlive
// the context.
using OnDistrust = std::function<void(int socket)>;
void watch_distrust(const io::TlsContext& context, const OnDistrust& callback);

bool used_pre_shared_key(SSL* session);
std::optional<certs::Certificate> peer_certificate(SSL* session);

// The proof is for the Authorization header. It is bound to this one session (RFC 9266), so it is of no use to a relay.
Result<std::string> token_proof(SSL* session, const TokenKeys& keys);

}  // namespace blackstart::membership
