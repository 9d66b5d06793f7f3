#pragma once

#include <list>

#include "supervisor/io/http_client.hpp"
#include "supervisor/io/http_server.hpp"
#include "units/helpers/membership/core/local_node.hpp"
#include "units/helpers/membership/tunnel/splice.hpp"
#include "units/helpers/membership/tunnel/tunnel.hpp"

namespace blackstart::membership {

// Serves the apiserver's egress selector. It connects directly, but to a kubelet that this server cannot reach, for
// which it uses that node's tunnel.
class Egress : public Routine {
public:
    Egress(io::Loop& loop, LocalNode& local) : Routine(local), loop_(loop) {}

    // `node` is the caller, as its key proves.
    void take_offer(const NodeRecord& node, const TunnelRequest& offer, const io::HttpServer::Exchange& exchange,
                    const io::HttpServer::Respond& respond);

private:
    struct Way {
        std::string key{};
        uint16_t port = 0;
        std::string address{};
        bool is_direct = false;
        std::optional<Tunnel> tunnel{};
        std::optional<io::HttpClient> probe{};
        Instant next_probe{};
    };
    struct Call {
        std::optional<io::Dial> dial{};
        std::optional<Splice> splice{};
    };

    void step() override;
    Result<> listen();
    void probe(Way& way, const std::string& name, const std::function<void()>& then);
    bool is_contested(const std::string& name, const Way& way) const;
    void connect(const Endpoint& target, const io::HttpServer::Exchange& exchange,
                 const io::HttpServer::Respond& respond);
    void dial(const Endpoint& target, const io::HttpServer::Exchange& exchange, const io::HttpServer::Respond& respond);

    io::Loop& loop_;
    std::optional<io::HttpServer> server_;
    io::ClientTls kubelet_tls_;
    std::map<std::string, Way> ways_;  // by the node's name
    Lingering lingering_{loop_};
    std::list<Call> calls_;
};

}  // namespace blackstart::membership
