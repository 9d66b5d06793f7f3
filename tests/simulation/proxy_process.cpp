#include "tests/simulation/proxy_process.hpp"

#include "tests/simulation/site.hpp"

namespace blackstart::simulation {
namespace {

constexpr Duration longest_hang = 4s;  // the proxy promises about two

Failure no_listener(const Machine* far) {
    return Failure(far ? Error{"refused", ECONNREFUSED} : Error{"timed out", ETIMEDOUT});
}

}  // namespace

ProxyProcess::ProxyProcess(Machine& machine, const Unit& unit)
    : Process(machine, unit), balancer_({.seed = machine.random()}) {
    ProxyProcess::take_live_files(unit);
    notice_local_death();
}

// The balancer does not look after the only backend on its own host, whose kernel tells the client.
void ProxyProcess::notice_local_death() {
    if (connection_ && machine_at(connection_->host) == &machine_) {
        const Process* backend = machine_.listener(connection_->port);
        if (!backend || backend->pid != connection_->far_pid) disconnect();
        set_alarm(balancer_.next_wake());
    }
    after(1s, [this] { notice_local_death(); });
}

void ProxyProcess::take_live_files(const Unit& unit) {
    if (list_ == unit.files.at(0).content) return;
    list_ = unit.files.at(0).content;
    const auto backends = proxy::parse_backend_list(list_);
    if (!backends) return machine_.site.violate("the plan's backends cannot be read: " + backends.error().message);
    balancer_.set_list(*backends, machine_.now());
    set_alarm(balancer_.next_wake());
}

Machine* ProxyProcess::machine_at(const std::string& host) const {
    return static_cast<Machine*>(machine_.host_at(host));
}

bool ProxyProcess::serves() const {
    const Machine* far = connection_ ? machine_at(connection_->host) : nullptr;
    Process* backend = far ? far->listener(connection_->port) : nullptr;
    return backend && backend->pid == connection_->far_pid && backend->health();
}

Result<> ProxyProcess::check() {
    if (balancer_.any_serves()) return {};
    return Failure({"no backend passes"});
}

void ProxyProcess::ring() {
    for (const proxy::Action& action : balancer_.advance(machine_.now())) perform(action);
    set_alarm(balancer_.next_wake());
}

void ProxyProcess::perform(const proxy::Action& action) {
    using Kind = proxy::Action::Kind;
    const bool ours = connection_ && connection_->target == action.target;
    if (action.kind == Kind::announce) machine_.site.note(&machine_, "proxy: {}", action.text);
    if (action.kind == Kind::check) check_backend(action.target);
    if (action.kind == Kind::look && ours) look();
    if (action.kind == Kind::reconsider) connect();
    if (action.kind == Kind::drop) ++drops_[action.target];
    if (action.kind == Kind::drop && ours) {
        machine_.site.note(&machine_, "proxy: drops {}", action.text);
        disconnect();
    }
}

void ProxyProcess::check_backend(proxy::TargetId id) {
    const proxy::Target* target = balancer_.find(id);
    if (!target) return;
    const Machine* far = machine_at(target->place.backend.endpoint.host);
    Process* backend = far ? far->listener(target->place.port()) : nullptr;
    Result<> outcome = backend ? backend->health() : no_listener(far);
    const Duration takes = !far ? 2s : machine_.site.up_to(outcome ? 30ms : 500ms);
    after(takes, [this, id, drops = drops_[id], outcome = std::move(outcome)] {
        if (drops != drops_[id]) return;
        balancer_.checked(id, outcome, machine_.now());
        if (outcome) connect();
        set_alarm(balancer_.next_wake());
    });
}

// A kernel that no longer knows the connection resets it.
void ProxyProcess::look() {
    const Instant now = machine_.now();
    if (const Machine* far = machine_at(connection_->host)) {
        const Process* backend = far->listener(connection_->port);
        if (!backend || backend->pid != connection_->far_pid) return disconnect();
        connection_->heard = now;
    }
    if (now - connection_->heard > longest_hang) {
        machine_.site.violate(fmt::format("a client hangs: {} keeps it on {}", machine_.name(), connection_->host));
    }
    balancer_.looked(connection_->target, {.quiet = now - connection_->heard}, now);
}

void ProxyProcess::connect() {
    const Instant now = machine_.now();
    for (std::vector<proxy::TargetId> tried; !connection_;) {
        const auto id = balancer_.choose(tried, now);
        if (!id) return;
        tried.push_back(*id);
        const Endpoint endpoint = balancer_.find(*id)->place.backend.endpoint;
        const Machine* far = machine_at(endpoint.host);
        const Process* backend = far ? far->listener(endpoint.port) : nullptr;
        balancer_.dialled(*id, backend ? Result<>() : no_listener(far), now);
        if (backend) connection_ = Connection{*id, endpoint.host, endpoint.port, backend->pid, now};
        if (!backend) balancer_.release(*id, false);
    }
}

void ProxyProcess::disconnect() {
    balancer_.release(connection_->target, true);
    connection_.reset();
    connect();
}

}  // namespace blackstart::simulation
