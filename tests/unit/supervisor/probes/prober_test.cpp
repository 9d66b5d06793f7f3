#include "supervisor/probes/prober.hpp"

#include <list>

#include "certs/certificate.hpp"
#include "supervisor/io/http_server.hpp"
#include "supervisor/io/reporter.hpp"
#include "tests/unit/support/run_until.hpp"
#include "tests/unit/support/support.hpp"

using namespace blackstart;
using namespace blackstart::testing;

namespace {

struct Bench {
    // "passed", "failed: REASON" or "silent: REASON"
    std::string ask(const decltype(Probe::check)& check, Duration timeout = 60s) {
        std::optional<ProbeResult> result;
        prober.probe({.probe = Probe{check, timeout}}, [&](const ProbeResult& answer) { result = answer; });
        REQUIRE_FALSE(result);
        run_until(loop, [&] { return result.has_value(); });
        if (result->kind == ProbeResult::Kind::passed) return std::string(trim("passed " + result->reason));
        return (result->kind == ProbeResult::Kind::silent ? "silent: " : "failed: ") + result->reason;
    }

    static Fd listening() { return must(io::listen_tcp(must(IpAddress::parse("127.0.0.1")), 0)); }
    static Endpoint endpoint_of(const Fd& socket) { return {"127.0.0.1", io::local_port(socket.get())}; }

    Endpoint serve(const io::HttpServer::Options& options = {}) {
        server.emplace(loop, listening(), options,
                       [this](const io::HttpRequest&, const io::HttpServer::Peer&,
                              const io::HttpServer::Respond& respond) { respond(response); });
        return {"127.0.0.1", server->port()};
    }

    ScratchFolder folder;
    io::Loop loop;
    Reaper reaper{loop};
    Surroundings surroundings;
    Prober prober{reaper, surroundings};
    io::HttpResponse response;
    std::optional<io::HttpServer> server;
};

io::TlsPem issued_by(const certs::Issuer& issuer, const certs::Subject& subject) {
    const auto key = must(certs::PrivateKey::generate());
    return {issuer.certificate().pem(), must(issuer.issue(subject, key.public_key(), wall_now() + 24h)).pem(),
            key.pem()};
}

}  // namespace

TEST_CASE_FIXTURE(Bench, "an HTTP probe passes on its status, and otherwise says what the page says") {
    HttpProbe probe{serve(), "/readyz?token=secret"};
    const std::string failed = "failed: " + probe.endpoint.text() + "/readyz: ";
    CHECK(ask(probe) == "passed");
    response = {.status = 500,
                .body = "[+]ping ok\n[-]etcd failed: reason withheld\n[-]disk failed: full\nreadyz check failed\n"};
    CHECK(ask(probe) == failed + "HTTP 500, failing: etcd, disk failed: full");
    response = {.status = 503, .body = R"({"health":"false"})"};
    CHECK(ask(probe) == failed + R"(HTTP 503: {"health":"false"})");
    response = {.status = 404, .body = "<html>\n...</html>"};
    CHECK(ask(probe) == failed + "HTTP 404");
    probe.expected_status = 404;
    CHECK(ask(probe) == "passed");
    response = {};
    CHECK(ask(probe) == failed + "HTTP 200");
}

TEST_CASE_FIXTURE(Bench, "a connection is kept only where the probe allows it") {
    Fd socket = listening();
    HttpProbe probe{endpoint_of(socket)};
    int status = 200;
    std::list<std::optional<io::Stream>> connections;
    const io::Listener listener(loop, std::move(socket), [&](Fd accepted) {
        auto& stream = connections.emplace_back();
        const auto answer = [&](std::string_view) {
            stream->write(fmt::format("HTTP/1.1 {} \r\nContent-Length: 0\r\n\r\n", status));
        };
        stream.emplace(loop, std::move(accepted), io::Stream::Handlers{.on_data = answer});
    });
    const auto connections_for_two = [&] {
        const size_t before = connections.size();
        for (int turn = 0; turn < 2; ++turn) CHECK((ask(probe) == "passed") == (status == 200));
        return connections.size() - before;
    };
    CHECK(connections_for_two() == 2);
    probe.connection_lifetime = 1h;
    CHECK(connections_for_two() == 1);
    connections.back().reset();
    CHECK(connections_for_two() == 1);
    probe.target = "/other";
    CHECK(connections_for_two() == 1);
    status = 500;
    CHECK(connections_for_two() == 0);
}

TEST_CASE_FIXTURE(Bench, "a port that is closed, or that never answers, is silent") {
    Fd socket = listening();
    const Endpoint endpoint = endpoint_of(socket);
    CHECK(ask(TcpProbe{endpoint}) == "passed");
    CHECK(ask(HttpProbe{endpoint}, 50ms).starts_with("silent: "));
    socket.reset();
    CHECK(ask(TcpProbe{endpoint}) == "silent: " + endpoint.text() + ": refused");
    CHECK(ask(HttpProbe{endpoint}) == "silent: " + endpoint.text() + "/: refused");
}

TEST_CASE_FIXTURE(Bench, "an HTTPS probe reads its files afresh, and no fault of TLS counts as silence") {
    const auto authority = must(certs::Issuer::create("ours")), other = must(certs::Issuer::create("theirs"));
    const auto serving = issued_by(authority, {.common_name = "server", .hosts = {"127.0.0.1"}, .server = true});
    const HttpProbe probe{serve({.tls = must(io::TlsContext::server(serving))}),
                          "/",
                          true,
                          folder / "ca",
                          folder / "crt",
                          folder / "key"};
    const auto install = [&](const certs::Issuer& trusted, const certs::Issuer& signer) {
        const auto client = issued_by(signer, {.common_name = "client", .client = true});
        must(write_file(probe.authority, trusted.certificate().pem()));
        must(write_file(probe.certificate, client.certificate));
        must(write_file(probe.key, client.key));
    };
    CHECK(ask(probe).starts_with("failed: probe: "));
    install(other, authority);
    CHECK(ask(probe) == "failed: " + probe.endpoint.text() + "/: wrong CA");
    install(authority, other);
    CHECK(ask(probe).starts_with("failed: "));
    install(authority, authority);
    CHECK(ask(probe) == "passed");
}

TEST_CASE_FIXTURE(Bench, "a report's words are the reason") {
    const Path socket = folder / "report";
    CHECK(ask(ReportProbe{socket}).starts_with("silent: "));
    CHECK(ask(SocketProbe{socket}).starts_with("silent: "));
    {
        const Fd hung = must(io::listen_unix(socket));
        CHECK(ask(SocketProbe{socket}) == "passed");
        CHECK(ask(ReportProbe{socket}, 50ms) == "silent: " + socket.string() + ": timed out");
    }
    const auto reporter = must(io::Reporter::listen(loop, socket));
    reporter->report("no apiserver: 192.0.2.1:6443 refused");
    CHECK(ask(ReportProbe{socket}) == "failed: no apiserver: 192.0.2.1:6443 refused");
    reporter->report("",
                     {{"skew", "a kubelet is newer"}, note("lone", "one server"), {"away", "b is off", "", "node/b"}});
    CHECK(ask(ReportProbe{socket}) == "passed warning: a kubelet is newer");
    reporter->report("");
    CHECK(ask(ReportProbe{socket}) == "passed");
}

TEST_CASE_FIXTURE(Bench, "an exec probe is judged by its status and output, and is silent only when it hangs") {
    CHECK(ask(ExecProbe{{PUPPET}}) == "passed");
    CHECK(ask(ExecProbe{{PUPPET, "say=cri ok"}, "ok"}) == "passed");
    CHECK(ask(ExecProbe{{PUPPET, "say=cri error"}, "ok"}) == "failed: probe: no \"ok\" in its output: cri error");
    CHECK(ask(ExecProbe{{PUPPET, "complain=no socket", "exit=1"}}) == "failed: probe: exit status 1: no socket");
    CHECK(ask(ExecProbe{{"no-such-program"}}).starts_with("failed: "));
    CHECK(ask(ExecProbe{{PUPPET, "hang"}}, 50ms) == "silent: probe: timed out after 50ms");
}

TEST_CASE_FIXTURE(Bench, "a file probe") {
    CHECK(ask(FileProbe{folder / "flag"}) == "failed: " + (folder / "flag").string() + " does not exist");
    must(write_file(folder / "flag", ""));
    CHECK(ask(FileProbe{folder / "flag"}) == "passed");
}
