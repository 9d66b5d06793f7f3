// Usage: bench_agents [--enrol] COUNT, as root on a server.
// Adds that many agents to the server's registry, each with a key of its own, and has them follow the roster on
// loopback. SIGUSR1 changes the roster in etcd, as another server would. Prints "SECONDS WHAT" for each change, and
// each time that the last agent has connected or heard. With --enrol, the agents only join, with the token, and a line
// is printed at the start and after each thousand.
#include <csignal>
#include <cstdio>
#include <deque>
#include <list>

#include "supervisor/base/backoff.hpp"
#include "supervisor/base/descriptor_limit.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/membership/core/protocol.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/core/secrets.hpp"
#include "units/helpers/membership/credentials/subjects.hpp"
#include "units/helpers/membership/etcd/registry_keys.hpp"
#include "units/helpers/membership/live/live_world.hpp"

namespace blackstart::membership {
namespace {

void tell(std::string_view what) {
    const std::chrono::duration<double> now = monotonic_now().time_since_epoch();
    fmt::print("{:.3f} {}\n", now.count(), what);
    std::fflush(stdout);
}

class Tally {
public:
    explicit Tally(size_t agents) : agents_(agents) {}

    void count(const std::string& what) {
        if (++counts_[what] % agents_ == 0) tell(what);
    }

private:
    size_t agents_;
    std::map<std::string, size_t> counts_;
};

// Real agents have a processor each. Ours share one, and would all miss their own deadlines if they shook hands at
// once, so one connects in each turn of the loop.
class Turnstile {
public:
    explicit Turnstile(io::Loop& loop) : turn_(loop) {}

    void pass(std::function<void()> connect) {
        waiting_.push_back(std::move(connect));
        if (waiting_.size() == 1) await_turn();
    }

private:
    void await_turn() {
        turn_.start(1ms, [this] {
            waiting_.front()();
            waiting_.pop_front();
            if (!waiting_.empty()) await_turn();
        });
    }

    io::Timer turn_;
    std::deque<std::function<void()>> waiting_;
};

// Keeps RosterFollower's pace and LiveWorld's deadlines, without their disk: thousands of real ones would measure
// their own work, not the server's.
class Agent {
public:
    Agent(io::Loop& loop, const io::TlsContext& tls, Tally& tally, Turnstile& turnstile, uint32_t seed)
        : tally_(tally),
          turnstile_(turnstile),
          client_(loop, {"127.0.0.1", default_join_port}, join_client_options(tls)),
          backoff_(100ms, 3s, seed),
          pause_(loop) {
        connect();
    }

private:
    void connect() {
        turnstile_.pass([this] { poll(); });
    }

    void poll() {
        const io::HttpRequest request{"POST", std::string(roster_path), {}, to_text(RosterRequest{known_, in_touch_})};
        client_.send(request, in_touch_ ? 45s : 10s, [this](const Result<io::HttpResponse>& response) {
            const auto answer = response.and_then(read_answer);
            if (answer && !in_touch_) tally_.count("connected");
            in_touch_ = answer.has_value();
            if (answer) learn(from_json_value<Version>(json_at(*answer, "/roster/version")).value_or(known_));
            pause_.start(answer ? 100ms : backoff_.next(), [this] { in_touch_ ? poll() : connect(); });
        });
    }

    void learn(const Version& version) {
        backoff_.reset();
        const Version before = std::exchange(known_, version);
        if (before != Version{} && before != version) tally_.count("heard");
    }

    Tally& tally_;
    Turnstile& turnstile_;
    io::HttpClient client_;
    Backoff backoff_;
    io::Timer pause_;
    Version known_;
    bool in_touch_ = false;
};

// The head comes last, so the server reads the whole change at once.
Result<> store_in_etcd(const Paths& paths, Registry& registry, const Registry& changed) {
    constexpr size_t batch = 100;
    const Registry before = std::exchange(registry, stamped(changed, registry));
    const std::vector<Json> writes = registry_writes(before, registry);
    io::Loop loop;
    LiveWorld world(loop, paths);
    for (size_t first = 0; first < writes.size(); first += batch) {
        const std::vector<Json> some(writes.begin() + first, writes.begin() + std::min(first + batch, writes.size()));
        Result<Json> outcome;
        world.call_etcd({"127.0.0.1", etcd_client_port}, "/v3/kv/txn", {{"success", some}}, [&](Result<Json> answer) {
            outcome = std::move(answer);
            loop.stop();
        });
        loop.run();
        TRY(outcome);
    }
    return {};
}

Registry with_another_server(Registry registry) {
    const std::string name = fmt::format("server{}", registry.head.version.revision);
    registry.nodes[name] = {.name = name, .key = name, .server = true, .addresses = {"127.0.0.2"}, .join_port = 9};
    return registry;
}

Result<JoinCall> application_of(size_t number, const ClusterSecrets& secrets, const TokenKeys& token) {
    const auto key = TRY(certs::PrivateKey::generate());
    EnrolRequest request{.node = {.name = fmt::format("agent{}", number),
                                  .addresses = {fmt::format("198.18.{}.{}", number / 256, number % 256)}}};
    for (const Identity identity : agent_identities())
        request.public_keys[std::string(name_of(identity))] = key.public_key().pem();
    return JoinCall{.path = enrol_path,
                    .body = request,
                    .authority = secrets.pem_of(Authority::server).certificate,
                    .certificate = TRY(certs::self_signed("blackstart:applicant", key)).pem(),
                    .key = key.pem(),
                    .token = token};
}

Result<> enrol(size_t count) {
    constexpr size_t at_once = 8;
    const Paths paths{.data = "/var/lib/blackstart"};
    const auto secrets = TRY(load_fact<ClusterSecrets>(paths));
    io::Loop loop;
    LiveWorld world(loop, paths);
    const TokenKeys token = TRY(world.keys_of(secrets.agent_secret));
    size_t begun = 0, done = 0;
    Result<> outcome;
    std::function<void()> begin_next = [&] {
        if (begun == count) return;
        world.call_server({"127.0.0.1", default_join_port}, application_of(begun++, secrets, token).value(),
                          [&](const Result<io::HttpResponse>& response) {
                              if (const auto answer = response.and_then(read_answer); !answer)
                                  outcome = Failure(answer.error());
                              if (++done % 1000 == 0) tell("enrolled");
                              done == count || !outcome ? loop.stop() : begin_next();
                          });
    };
    tell("begun");
    for (size_t turn = 0; turn < at_once; ++turn) begin_next();
    loop.run();
    return outcome;
}

Result<> simulate(size_t count) {
    const Paths paths{.data = "/var/lib/blackstart"};
    const auto secrets = TRY(load_fact<ClusterSecrets>(paths));
    const auto issuer = TRY(secrets.issuer(signer_of(Identity::node)));
    Registry registry = TRY(load_fact<Registry>(paths));
    Registry with_agents = registry;
    std::vector<io::TlsContext> identities;
    for (size_t number = 0; number < count; ++number) {
        const auto key = TRY(certs::PrivateKey::generate());
        const NodeRecord node{.name = fmt::format("agent{}", number),
                              .key = key.public_key().fingerprint(),
                              .addresses = {fmt::format("198.18.{}.{}", number / 256, number % 256)}};
        const auto issued = TRY(issuer.issue(subject_of(Identity::node, node), key.public_key(), wall_now() + 24h));
        const io::TlsPem pem{secrets.pem_of(Authority::server).certificate, issued.pem(), key.pem()};
        identities.push_back(TRY(io::TlsContext::client(pem)));
        with_agents.nodes[node.name] = node;
    }
    TRY(store_in_etcd(paths, registry, with_agents));

    raise_descriptor_limit();
    io::Loop loop;
    const io::SignalWatch change(loop, SIGUSR1, [&] {
        const Result<> stored = store_in_etcd(paths, registry, with_another_server(registry));
        tell(stored ? "changed" : stored.error().message);
    });
    Tally tally(count);
    Turnstile turnstile(loop);
    std::list<Agent> agents;
    for (const io::TlsContext& tls : identities) agents.emplace_back(loop, tls, tally, turnstile, agents.size() + 1);
    loop.run();
    return {};
}

}  // namespace
}  // namespace blackstart::membership

int main(int count, char** words) {
    using namespace blackstart;
    const bool enrols = count == 3 && std::string_view(words[1]) == "--enrol";
    const auto agents = count == 2 || enrols ? parse_integer<size_t>(words[count - 1]) : std::nullopt;
    const Result<> outcome = agents ? (enrols ? membership::enrol : membership::simulate)(*agents)
                                    : fail("usage: bench_agents [--enrol] COUNT");
    if (!outcome) fmt::print(stderr, "{}\n", outcome.error().message);
    return outcome ? 0 : 1;
}
