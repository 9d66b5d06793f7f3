#include "units/helpers/membership/live/join_listener.hpp"

#include "certs/crypto.hpp"
#include "supervisor/base/descriptor_limit.hpp"

namespace blackstart::membership {
namespace {

// The limit allows one long-poll for each node of the largest cluster that Kubernetes supports, and as many again.
size_t raise_connection_limit() {
    constexpr size_t wanted = 10000, for_other_uses = 128;
    const size_t files = raise_descriptor_limit();
    return std::min(wanted, files - std::min(files / 2, for_other_uses));
}

}  // namespace

JoinListener::JoinListener(io::Loop& loop, LocalNode& local, JoinService& service, Egress* egress)
    : Routine(local), loop_(loop), service_(service), egress_(egress) {
    on_distrust_ = [this](int socket) {
        const auto source = io::peer_address(socket);
        if (source) service_.turned_away.distrusted_by(source->text(), local_.world.now());
    };
    finder_ = [this](std::string_view identity, int socket) -> Result<std::optional<std::string>> {
        const auto names_it = [&](const TokenKeys& keys) {
            return certs::equal_in_constant_time(keys.identity, identity);
        };
        const Match match = TRY(match_token(io::peer_address(socket).value_or(IpAddress{}), names_it));
        if (match.first == Proof::none) return std::nullopt;
        return match.second.pre_shared;
    };
}

void JoinListener::step() {
    if (!local_.secrets || !local_.world.exists(local_.paths.identity(Identity::join_serving).certificate)) {
        return rest();
    }
    conclude(with_context("join service", listen()));
}

Result<> JoinListener::listen() {
    const KeyPairFiles files = local_.paths.identity(Identity::join_serving);
    const io::TlsPem pem = TRY(io::read_tls_files({.certificate = files.certificate, .key = files.key}));
    if (server_ && pem == served_) return {};
    const io::TlsContext context = TRY(join_server_context(pem, finder_));
    watch_distrust(context, on_distrust_);
    if (server_) {
        server_->use_tls(context);
    } else {
        const std::string& bound = local_.config.bind_address;
        const IpAddress address = TRY(IpAddress::parse(bound.empty() ? "::" : bound));
        Fd socket = TRY(io::listen_tcp(address, local_.config.self.join_port));
        server_.emplace(
            loop_, std::move(socket),
            io::HttpServer::Options{.tls = context, .connection_limit = raise_connection_limit()},
            [this](const auto& request, const auto& peer, const auto& respond) { handle(request, peer, respond); });
    }
    served_ = pem;
    return {};
}

Result<JoinListener::Match> JoinListener::match_token(const IpAddress& source,
                                                      const std::function<bool(const TokenKeys&)>& test) {
    if (!attempts_.allows(source, local_.world.now())) {
        return refuse(refusal::not_now, "too many wrong tokens have come from {}", source.text());
    }
    for (const Proof proof : {Proof::server_token, Proof::agent_token}) {
        const ClusterSecrets& secrets = *local_.secrets;
        const auto keys =
            TRY(local_.world.keys_of(proof == Proof::server_token ? secrets.server_secret : secrets.agent_secret));
        if (test(keys)) return Match{proof, keys};
    }
    attempts_.count_failure(source, local_.world.now());
    service_.turned_away.refused(source.text(), "wrong token", local_.world.now());
    return Match{Proof::none, {}};
}

void JoinListener::handle(const io::HttpRequest& request, const io::HttpServer::Peer& peer,
                          const JoinService::Respond& respond) {
    Caller caller{used_pre_shared_key(peer.tls_session), peer_certificate(peer.tls_session), Proof::none, peer.address};
    if (const auto shown = request.headers.find("authorization"); shown != request.headers.end()) {
        const auto match = match_token(peer.address.value_or(IpAddress{}), [&](const TokenKeys& keys) {
            const auto expected = token_proof(peer.tls_session, keys);
            return expected && certs::equal_in_constant_time(*expected, shown->second);
        });
        if (!match) return respond(refusal_response(match.error()));
        if (match->first == Proof::none) return respond(refusal_response({"wrong token", refusal::unauthorised}));
        caller.token = match->first;
    }
    if (request.target != tunnel_path || !egress_) return service_.handle(request, caller, respond);
    const Result<NodeRecord> node = service_.node_of(caller);
    if (!node) return respond(refusal_response(node.error()));
    const auto offer = from_json_text<TunnelRequest>(request.body);
    if (!offer) return respond(refusal_response({offer.error().message, refusal::malformed}));
    egress_->take_offer(*node, *offer, peer.exchange, respond);
}

}  // namespace blackstart::membership
