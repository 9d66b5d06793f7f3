#include "units/helpers/metrics/helper.hpp"

#include "supervisor/io/http_server.hpp"
#include "units/helpers/metrics/exposition.hpp"

namespace blackstart {
namespace {

// However often it is asked, it bothers the supervisor and the disk no more than this.
constexpr Duration reading_lifetime = 1s;

class MetricsServer : public kit::Routine {
public:
    MetricsServer(kit::Helper& helper, MetricsConfig config)
        : Routine(helper.routines), loop_(helper.loop), config_(std::move(config)) {}

private:
    // A failure is only a warning: the node works without its metrics.
    void step() override {
        if (server_) return rest();
        auto socket = IpAddress::parse(config_.address).and_then([&](const IpAddress& address) {
            return io::listen_tcp(address, config_.port);
        });
        set_warning("metrics-address", socket ? "" : "serves nothing yet: " + socket.error().message);
        if (!socket) return rest(2s);
        server_.emplace(loop_, std::move(*socket),
                        io::HttpServer::Options{.body_limit = kibibyte, .connection_limit = 64},
                        [this](const io::HttpRequest& request, const io::HttpServer::Peer&,
                               const io::HttpServer::Respond& respond) { respond(answer(request)); });
        rest();
    }

    io::HttpResponse answer(const io::HttpRequest& request) {
        if (request.target.substr(0, request.target.find('?')) != "/metrics") {
            return {404, {{"content-type", "text/plain"}}, "The metrics are at /metrics.\n"};
        }
        if (request.method != "GET") return {405, {{"allow", "GET"}}, ""};
        if (monotonic_now() >= stale_at_) {
            text_ = metrics::exposition_of(metrics::take_readings(loop_, config_));
            stale_at_ = monotonic_now() + reading_lifetime;
        }
        return {200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, text_};
    }

    io::Loop& loop_;
    MetricsConfig config_;
    std::string text_;
    Instant stale_at_ = Instant::min();
    std::optional<io::HttpServer> server_;
};

}  // namespace

Result<> run_metrics(kit::Helper& helper) {
    MetricsServer server(helper, TRY(helper.config<MetricsConfig>()));
    return helper.run();
}

}  // namespace blackstart
