#pragma once

#include <list>

#include "supervisor/io/http_server.hpp"
#include "units/facts/paths.hpp"
#include "units/helpers/alone/stored_api.hpp"

namespace blackstart::alone {

// Serves a StoredApi on the socket to which the proxy relays.
class ApiServer {
public:
    ApiServer(io::Loop& loop, Paths paths, StoredApi& api) : loop_(loop), paths_(std::move(paths)), api_(api) {}
    ~ApiServer();
    ApiServer(const ApiServer&) = delete;
    ApiServer& operator=(const ApiServer&) = delete;

    // The proxy sends clients here only while the socket is offered.
    Result<> offer();
    void withdraw();

    void announce_slices(const Strings& keys);

    // Ends the requests that are open, so that their clients turn to the real API.
    void release(bool slices_too, bool registration_too);
    bool has_open_requests();

private:
    struct OpenRequest {
        io::HttpServer::Exchange exchange{};
        bool has_stored_state = false;
        std::optional<Selector> of_slices{};
        bool is_registration = false;
        io::HttpServer::Respond respond{};  // A watch has none.
    };

    void serve(const io::HttpRequest& request, const io::HttpServer::Peer& peer,
               const io::HttpServer::Respond& respond);
    Path own_socket() const { return paths_.stand_in_authorities().replace_filename("api.sock"); }

    io::Loop& loop_;
    Paths paths_;
    StoredApi& api_;
    std::optional<io::HttpServer> http_;
    std::list<OpenRequest> open_;
    bool offered_ = false;
};

}  // namespace blackstart::alone
