#include "proxy/proxy.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <utility>

#include "proxy/tcp.hpp"
#include "supervisor/base/log.hpp"

namespace blackstart::proxy {
namespace {

constexpr size_t problems_shown = 16;
constexpr int accepted_in_a_turn = 16;

// It must not wait for the kernel's entropy at boot, and need not be secret.
uint32_t spreading_seed() {
    return std::chrono::steady_clock::now().time_since_epoch().count();
}

}  // namespace

Result<std::unique_ptr<Proxy>> Proxy::start(io::Loop& loop, const Options& options, Report report) {
    Fd epoll(::epoll_create1(EPOLL_CLOEXEC));
    if (!epoll) return fail_errno("epoll_create1");
    return std::make_unique<Proxy>(loop, std::move(epoll), options, std::move(report));
}

Proxy::Proxy(io::Loop& loop, Fd epoll, Options options, Report report)
    : loop_(loop),
      options_(std::move(options)),
      report_(std::move(report)),
      balancer_({.checks = options_.check.kind != CheckOptions::Kind::none,
                 .tolerance = options_.check.tolerance,
                 .seed = spreading_seed(),
                 .own_address = options_.address,
                 .own_port = options_.port}),
      poller_(loop, std::move(epoll)),
      checker_(loop, options_.check,
               [this](TargetId id, const Result<>& outcome) {
                   balancer_.checked(id, outcome, monotonic_now());
                   schedule();
               }),
      wake_(loop),
      listen_again_(loop),
      shared_{.loop = loop,
              .poller = poller_,
              .balancer = balancer_,
              .hold = options_.hold,
              // Without checks, only the clients' own attempts can find that a backend is back.
              .retry_pause = options_.check.kind == CheckOptions::Kind::none ? 100ms : 1000ms,
              .on_event = [this] { schedule(); },
              .on_end = [this](uint64_t number) { connections_.erase(number); }} {
    if (!options_.backends_file.empty()) list_file_.emplace(loop, options_.backends_file, [this] { apply_list(); });
    if (!options_.stand_in.empty()) {
        stand_in_exists_ = path_exists(options_.stand_in);
        stand_in_watch_.emplace(loop, options_.stand_in.parent_path(), [this] {
            stand_in_exists_ = path_exists(options_.stand_in);
            follow_stand_in();
        });
    }
    apply_list();
    listen();
}

void Proxy::listen() {
    const auto open = [this](std::optional<io::Listener>& listener, uint16_t port, bool takes_stand_in) {
        if (listener) return;
        Result<Fd> socket = io::listen_tcp(options_.address, port);
        if (!socket) {
            listen_problem_ = socket.error().message;
            return;
        }
        listener.emplace(
            loop_, std::move(*socket), [this, takes_stand_in](Fd client) { admit(std::move(client), takes_stand_in); },
            accepted_in_a_turn);
    };
    listen_problem_.clear();
    if (!options_.stand_in.empty()) open(stand_in_listener_, options_.stand_in_port, true);
    open(listener_, options_.port, false);
    if (listen_problem_.empty()) return;
    listen_again_.start(500ms, [this] {
        listen();
        advance();
    });
}

void Proxy::admit(Fd client, bool takes_stand_in) {
    const uint64_t number = ++admitted_;
    connections_.try_emplace(connections_.end(), number, shared_, number, std::move(client), takes_stand_in)
        ->second.start();
}

// A backend that has not been checked yet may be well, so it keeps the stand-in out too.
void Proxy::follow_stand_in() {
    const bool takes_over = stand_in_exists_ && balancer_.all_fail();
    const bool took_over = !std::exchange(shared_.stand_in, takes_over ? options_.stand_in : Path()).empty();
    if (takes_over && !took_over) each_connection(&Connection::turn_to_stand_in);
    if (!answer_marked_ && !options_.answered_marker.empty() && balancer_.any_answers())
        answer_marked_ = write_file(options_.answered_marker, "").has_value();
    if (marked_ || options_.served_marker.empty() || !(takes_over || balancer_.any_passes())) return;
    marked_ = write_file(options_.served_marker, "").has_value();
}

void Proxy::apply_list() {
    BackendList list = options_.backends;
    if (list_file_) list.insert(list.end(), list_file_->backends().begin(), list_file_->backends().end());
    balancer_.set_list(std::move(list), monotonic_now());
    schedule();
}

void Proxy::schedule() {
    if (balancer_.next_wake() >= wake_at_) return;
    wake_at_ = balancer_.next_wake();
    const Instant now = monotonic_now();
    wake_.start(std::max(wake_at_, now) - now, [this] { advance(); });
}

void Proxy::advance() {
    for (const Action& action : balancer_.advance(monotonic_now())) perform(action);
    std::erase_if(knocks_, [this](const auto& entry) {
        const Target* target = balancer_.find(entry.first);
        return target == nullptr || target->connected == 0 || !target->silence.suspected();
    });
    follow_stand_in();
    if (const std::string current = problem(); current != std::exchange(reported_, current)) report_(current);
    wake_at_ = Instant::max();
    schedule();
}

void Proxy::perform(const Action& action) {
    const TargetId id = action.target;
    const Target* target = balancer_.find(id);
    switch (action.kind) {
        case Action::Kind::resolve:
            return resolve(action.text);
        case Action::Kind::check:
            if (target != nullptr) checker_.start(id, target->place);
            return;
        case Action::Kind::look: {
            const Hearing hearing = hear(id);
            return balancer_.looked(id, hearing, monotonic_now());
        }
        case Action::Kind::knock:
            if (target == nullptr) return;
            if (auto socket = io::start_connect(target->place.address, target->place.port())) {
                knocks_[id].push_back(std::move(*socket));
            }
            return;
        case Action::Kind::drop:
            return drop(id, action.text);
        case Action::Kind::announce:
            return log::info("{} {}", options_.noun, action.text);
        case Action::Kind::reconsider:
            return each_connection(&Connection::reconsider);
    }
}

void Proxy::resolve(const std::string& host) {
    lookups_.erase(host);
    lookups_.try_emplace(host, loop_, host, [this, host](Result<std::vector<IpAddress>> answer) {
        balancer_.resolved(host, std::move(answer), monotonic_now());
        schedule();
        lookups_.erase(std::string(host));
    });
}

// The clients' own connections are the witnesses: they cost the backend nothing, and are what is at stake. One
// is enough while it is answered, and each unanswered look calls one more. Knocks are a second opinion, which owes
// nothing to any one socket's state.
Hearing Proxy::hear(TargetId id) {
    const std::vector<Fd>& knocks = knocks_[id];
    if (std::any_of(knocks.begin(), knocks.end(), [](const Fd& knock) { return answered(knock.get()); })) return {};
    const Target* target = balancer_.find(id);
    int witnesses_wanted = 1 + (target != nullptr ? target->silence.unanswered_looks() : 0);
    Hearing all{.quiet = Duration::max(), .asked = false};
    for (auto& [number, connection] : connections_) {
        const std::optional<Hearing> one = connection.relays_to(id) ? connection.hear() : std::nullopt;
        if (!one) continue;
        all = {std::min(all.quiet, one->quiet), std::max(all.round_trip, one->round_trip), all.asked || one->asked};
        if (one->asked && witnesses_wanted-- > 0) connection.serve_as_witness();
        if (Silence::is_recent(all)) break;
    }
    return all;
}

void Proxy::drop(TargetId id, const std::string& why) {
    checker_.cancel(id);
    const size_t before = connections_.size();
    each_connection([id](Connection& connection) { connection.leave(id); });
    if (const size_t closed = before - connections_.size(); closed > 0) {
        log::warning("closed {} connection{} to {} {}", closed, closed == 1 ? "" : "s", options_.noun, why);
    }
}

// The visit may end the connection.
void Proxy::each_connection(const std::function<void(Connection&)>& visit) {
    for (auto entry = connections_.begin(); entry != connections_.end();) visit((entry++)->second);
}

std::vector<BackendStatus> Proxy::backends() const {
    std::vector<BackendStatus> all;
    for (const auto& [id, target] : balancer_.targets()) {
        const Endpoint address{target.place.address.text(), target.place.port()};
        all.push_back({address.text(), target.health.serves(), target.connected});
    }
    return all;
}

std::string Proxy::problem() const {
    if (!listen_problem_.empty()) return listen_problem_;
    if (balancer_.any_serves()) return "";
    Strings problems = balancer_.problems();
    if (const size_t count = problems.size(); count > problems_shown) {
        problems.resize(problems_shown);
        problems.push_back(fmt::format("and {} more", count - problems_shown));
    }
    if (list_file_ && !list_file_->problem().empty()) problems.push_back(list_file_->problem());
    return printable(
        fmt::format("no {}: {}", options_.noun, problems.empty() ? "none is known" : join(problems, ", ")));
}

}  // namespace blackstart::proxy
