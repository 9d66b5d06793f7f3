#include "units/helpers/membership/live/live_world.hpp"

#include <fmt/chrono.h>
#include <grp.h>
#include <sys/stat.h>

#include "supervisor/host/stored_time.hpp"
#include "units/clients/etcd/hashes.hpp"
#include "units/helpers/membership/credentials/subjects.hpp"
#include "units/helpers/membership/live/interfaces.hpp"
#include "units/helpers/membership/live/token_tls.hpp"
#include "units/helpers/network/host_ranges.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration handshake_deadline = 10s;
constexpr Duration etcd_deadline = 10s;  // On a slow disk, a read may wait for most of that.

// A running server renews its certificate, so the fault is in one of the two clocks.
Error with_own_date(Error error) {
    if (error.code != EKEYEXPIRED) return error;
    error.message = fmt::format(
        "has a certificate that has expired by this node's clock, which says {:%F}; set the "
        "clock that is wrong",
        fmt::gmtime(wall_now().time_since_epoch().count()));
    return error;
}

// A kept connection would otherwise hide a wrong clock, which the kubelet meets at its next handshake.
bool outlived_its_certificate(SSL* session) {
    const auto certificate = session ? peer_certificate(session) : std::nullopt;
    return certificate && certificate->not_after() < wall_now();
}

struct JoinExchange {
    std::unique_ptr<PreSharedClient> pre_shared;
    std::optional<io::HttpClient> client;
};

}  // namespace

template <class Operation>
std::pair<std::optional<Operation>*, std::function<void()>> LiveWorld::hold() {
    const auto operation = std::make_shared<std::optional<Operation>>();
    const auto place = in_progress_.insert(in_progress_.end(), operation);
    return {operation.get(), [this, place] { in_progress_.erase(place); }};
}

WallTime LiveWorld::calendar_time() {
    return std::max(
        {wall_now(), certs::build_time(), host::read_stored_time(paths_.stored_time()).value_or(WallTime{})});
}

bool LiveWorld::clock_is_steered() {
    return host::synchronised_now().has_value();
}

Result<TokenKeys> LiveWorld::keys_of(const std::string& secret) {
    if (!token_keys_.contains(secret)) token_keys_.emplace(secret, TRY(TokenKeys::derive(secret)));
    return token_keys_.at(secret);
}

Result<> LiveWorld::write(const Path& path, std::string_view content, mode_t mode) {
    return write_file(path, content, mode);
}

Result<> LiveWorld::set_group(const Path& path, const std::string& group) {
    const struct group* named = ::getgrnam(group.c_str());
    const auto id = named ? named->gr_gid : parse_integer<gid_t>(group);
    if (!id) return fail("there is no group named {}", group);
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0 && status.st_gid == *id) return {};
    if (::chown(path.c_str(), -1, *id) != 0) return fail_errno("{}", path);
    return {};
}

std::vector<HostAddress> LiveWorld::host_addresses() {
    return list_host_addresses();
}

std::vector<Cidr> LiveWorld::host_ranges() {
    return network::ranges_in_use();
}

Result<> LiveWorld::remove(const Path& folder) {
    std::error_code error;
    std::filesystem::remove_all(folder, error);
    if (error) return fail("cannot remove {}: {}", folder, error.message());
    return {};
}

Strings LiveWorld::hardware_addresses(const Strings& own_addresses) {
    Strings own_interfaces;
    for (const HostAddress& host : list_host_addresses()) {
        if (std::count(own_addresses.begin(), own_addresses.end(), host.address.text()) > 0) {
            own_interfaces.push_back(host.interface_name);
        }
    }
    return list_hardware_addresses("/sys/class/net", own_interfaces);
}

void LiveWorld::resolve(const std::string& name, Then<Strings> then) {
    const auto held = hold<io::Lookup>();
    held.first->emplace(loop_, name, [release = held.second, then](const Result<std::vector<IpAddress>>& answer) {
        release();
        if (!answer) return then(Failure(answer.error()));
        Strings addresses;
        for (const IpAddress& address : *answer) addresses.push_back(address.text());
        then(addresses);
    });
}

void LiveWorld::knock(const Endpoint& endpoint, Then<> then) {
    const auto held = hold<io::Dial>();
    held.first->emplace(loop_, endpoint, 1s, [release = held.second, then](const Result<Fd>& socket) {
        release();
        then(socket.map([](const Fd&) {}));
    });
}

void LiveWorld::check_apiserver(const Endpoint& endpoint, Then<> then) {
    const KeyPairFiles admin = paths_.identity(Identity::admin);
    const auto tls = io::TlsContext::client(io::TlsFiles{paths_.trusted_servers(), admin.certificate, admin.key});
    if (!tls) return after(0ms, [then, error = tls.error()] { then(Failure(error)); });
    const auto held = hold<io::HttpClient>();
    io::HttpClient& client = held.first->emplace(
        loop_, endpoint,
        io::HttpClient::Options{.tls = *tls, .server_name = "kubernetes", .connect_timeout = join_connect_timeout});
    client.send({.target = "/readyz"}, 3s, [release = held.second, then](const Result<io::HttpResponse>& response) {
        release();
        if (!response) return then(Failure(response.error()));
        then(response->ok() ? Result<>() : fail("not ready"));
    });
}

void LiveWorld::check_kubelet(const Endpoint& endpoint, const std::string& name, Then<> then) {
    const auto tls = io::TlsContext::client(io::TlsFiles{paths_.authority(Authority::kubelet).certificate});
    if (!tls) return after(0ms, [then, error = tls.error()] { then(Failure(error)); });
    const auto held = hold<io::HttpClient>();
    held.first->emplace(loop_, endpoint, io::HttpClient::Options{.tls = *tls, .server_name = name})
        .connect(join_connect_timeout, [release = held.second, then](const Result<>& answered) {
            release();
            then(answered);
        });
}

// A handshake costs a server many times what an answer does.
void LiveWorld::poll_server(const Endpoint& server, const JoinCall& call, const Then<io::HttpResponse>& then) {
    const auto changed = poller_tls_.follow({call.authority, call.certificate, call.key});
    if (!changed) return after(0ms, [then, error = changed.error()] { then(Failure(error)); });
    if (*changed || !poller_ || poller_->endpoint() != server || outlived_its_certificate(poller_->tls_session())) {
        poller_.emplace(loop_, server, join_client_options(*poller_tls_.context()));
    }
    const auto ask = [this, call, then](const Result<>& connected) {
        if (!connected) return then(Failure(with_own_date(connected.error())));
        poller_->send(join_request(call), call.deadline, then);
    };
    poller_->tls_session() ? ask({}) : poller_->connect(handshake_deadline, ask);
}

void LiveWorld::call_server(const Endpoint& server, const JoinCall& call, Then<io::HttpResponse> then) {
    if (call.is_poll && !call.authority.empty()) return poll_server(server, call, then);
    const auto held = hold<JoinExchange>();
    JoinExchange& exchange = held.first->emplace();
    const auto finish = [release = held.second, then](Result<io::HttpResponse> outcome) {
        release();
        then(std::move(outcome));
    };
    const bool pre_shared = call.authority.empty();
    const auto context = [&]() -> Result<io::TlsContext> {
        if (!pre_shared) return io::TlsContext::client(io::TlsPem{call.authority, call.certificate, call.key});
        if (!call.token) return fail("cannot be verified without a token");
        exchange.pre_shared = TRY(PreSharedClient::make(*call.token));
        return exchange.pre_shared->context();
    }();
    if (!context) return after(0ms, [finish, error = context.error()] { finish(Failure(error)); });

    io::HttpClient& client = exchange.client.emplace(loop_, server, join_client_options(*context));
    client.connect(handshake_deadline, [&client, call, pre_shared, finish](const Result<>& connected) {
        if (pre_shared &&
            (connected ? !used_pre_shared_key(client.tls_session()) : connected.error().code == EKEYREJECTED)) {
            return finish(Failure({"wrong token", ENOKEY}));
        }
        if (!connected) return finish(Failure(with_own_date(connected.error())));
        io::HttpRequest request = join_request(call);
        if (call.token && !pre_shared) {
            const auto proof = token_proof(client.tls_session(), *call.token);
            if (!proof) return finish(Failure(proof.error()));
            request.headers["authorization"] = *proof;
        }
        client.send(request, call.deadline, finish);
    });
}

Result<io::TlsPem> LiveWorld::etcd_credentials() const {
    return etcd_pem_ ? *etcd_pem_ : etcd::stored_credentials(paths_);
}

void LiveWorld::call_etcd(const Endpoint& member, const std::string& path, const Json& body, Then<Json> then) {
    etcd_.call(member, path, body, path == etcd_hash_path ? etcd_hash_deadline : etcd_deadline, then);
}

}  // namespace blackstart::membership
