#include "units/helpers/alone/api_server.hpp"

#include <unistd.h>

#include "supervisor/base/descriptor_limit.hpp"
#include "units/helpers/alone/serving_tls.hpp"

namespace blackstart::alone {

ApiServer::~ApiServer() {
    withdraw();
}

Result<> ApiServer::offer() {
    if (offered_) return {};
    if (!http_) {
        raise_descriptor_limit();  // The kubelet watches each ConfigMap and Secret on a connection of its own.
        io::TlsContext tls = TRY(stand_in_context(paths_));
        Fd socket = TRY(io::listen_unix(own_socket()));
        http_.emplace(loop_, std::move(socket),
                      io::HttpServer::Options{.tls = std::move(tls), .body_limit = mebibyte, .connection_limit = 4096},
                      [this](const auto&... words) { serve(words...); });
    }
    // It gets its name by a rename, which the proxy notices at once.
    const Path draft = own_socket().concat(".new");
    ::unlink(draft.c_str());
    if (::link(own_socket().c_str(), draft.c_str()) != 0) return fail_errno("link {}", draft);
    TRY(move_path(draft, paths_.stand_in_socket()));
    offered_ = true;
    return {};
}

void ApiServer::withdraw() {
    offered_ = false;
    ::unlink(paths_.stand_in_socket().c_str());
}

void ApiServer::serve(const io::HttpRequest& request, const io::HttpServer::Peer& peer,
                      const io::HttpServer::Respond& respond) {
    // It was on its way at the hand-back.
    if (!offered_) return peer.exchange.close();
    const std::optional<Client> client = client_of(paths_, peer.tls_session);
    if (!client) return respond({401, {{"connection", "close"}}, ""});
    Answer answer = api_.answer(*client, request);
    if (answer.kind == Answer::Kind::respond) return respond(answer.response);
    if (answer.kind == Answer::Kind::watch) peer.exchange.begin(answer.response);
    std::erase_if(open_, [](const OpenRequest& each) { return !each.exchange.is_open(); });
    open_.push_back({peer.exchange, answer.has_stored_state, std::move(answer.of_slices), answer.is_registration,
                     answer.kind == Answer::Kind::hold ? respond : io::HttpServer::Respond{}});
}

void ApiServer::announce_slices(const Strings& keys) {
    for (const std::string& key : keys) {
        const std::string& slice = api_.endpoints().altered().at(key);
        for (const OpenRequest& request : open_) {
            if (request.of_slices && request.of_slices->matches(slice))
                request.exchange.write(watch_event("MODIFIED", slice));
        }
    }
}

void ApiServer::release(bool slices_too, bool registration_too) {
    for (OpenRequest& request : open_) {
        if ((request.of_slices && !slices_too) || (request.is_registration && !registration_too)) continue;
        // A client whose connection was only closed would wait for a second.
        if (const auto respond = std::exchange(request.respond, {}))
            respond({503, {{"retry-after", "0"}, {"connection", "close"}}, ""});
        if (request.has_stored_state) request.exchange.write(expiry_event());
        request.exchange.close();
    }
}

bool ApiServer::has_open_requests() {
    std::erase_if(open_, [](const OpenRequest& each) { return !each.exchange.is_open(); });
    return !open_.empty();
}

}  // namespace blackstart::alone
