#include "supervisor/runtime/port_watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <variant>

#include "supervisor/engine/digest.hpp"
#include "supervisor/process/identity.hpp"

namespace blackstart {
namespace {

constexpr Duration port_look_interval = 1s;
// After this long the unit is tried anyway: a file that we know nothing of may have given it another port.
constexpr Duration longest_port_wait = 1min;
constexpr int passes_to_settle = 3;  // by then a unit has opened its ports

std::optional<Port> probed_port(const Unit& unit) {
    if (!unit.probe) return std::nullopt;
    Endpoint endpoint;
    if (const auto* http = std::get_if<HttpProbe>(&unit.probe->check)) endpoint = http->endpoint;
    if (const auto* tcp = std::get_if<TcpProbe>(&unit.probe->check)) endpoint = tcp->endpoint;
    if (endpoint.port == 0) return std::nullopt;
    return Port{.address = IpAddress::parse(endpoint.host).value_or(IpAddress{}), .number = endpoint.port};
}

// A wrapper may run its program in another session.
bool belongs_to(pid_t pid, pid_t leader) {
    for (; leader != 0 && pid > 1; pid = parent_of(pid)) {
        if (::getsid(pid) == leader) return true;
    }
    return false;
}

// A process hides its descriptors from us where it has ended, or has more privileges than we.
bool shows_descriptors(pid_t pid) {
    std::error_code hidden;
    return !std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", pid), hidden).empty();
}

}  // namespace

std::string PortWatch::stranger_at(const Port& port, pid_t leader) {
    const Instant now = monotonic_now();
    if (stranger_ && stranger_->listener.port.overlaps(port) && now < next_look_) return stranger_->text;
    next_look_ = now + port_look_interval;
    const auto known = std::exchange(stranger_, std::nullopt);
    std::vector<Listener> listeners = list_listeners("/proc", port.udp);
    std::erase_if(listeners, [&](const Listener& listener) { return !listener.port.overlaps(port); });
    const auto is_leaders = [&](const Listener& listener) { return holds_socket("/proc", leader, listener); };
    bool own = std::any_of(listeners.begin(), listeners.end(), is_leaders);
    for (auto listener = listeners.begin(); !own && listener != listeners.end(); ++listener) {
        const bool same = known && known->listener.inode == listener->inode &&
                          (known->pid == 0 || holds_socket("/proc", known->pid, *listener));
        const pid_t pid = same ? known->pid : find_holder("/proc", *listener);
        own = pid == 0 ? is_running(leader) && !shows_descriptors(leader) : belongs_to(pid, leader);
        stranger_ = {*listener, pid, fmt::format("{} is held by {}", port.text(), describe_holder("/proc", pid))};
    }
    if (own) {
        owned_ = port;
        stranger_.reset();
    }
    return stranger_ ? stranger_->text : "";
}

ProbeResult PortWatch::judge(const Unit& unit, pid_t leader, ProbeResult result, const Output& output) {
    const bool passed = result.kind == ProbeResult::Kind::passed;
    // A starting unit fails many probes a second, and a look costs more than one of those.
    if (!passed && !stranger_ && monotonic_now() < next_look_) return result;
    if (const auto reported = port_said_to_be_in_use(result.reason)) {
        if (const std::string held = stranger_at(*reported, leader); !held.empty()) result.reason += "; " + held;
        return result;
    }
    const auto port = probed_port(unit);
    const bool watched = port && unit.probe->own_port;
    if (watched && owned_ != port) {
        const std::string held = stranger_at(*port, leader);
        if (!held.empty()) return {ProbeResult::Kind::failed, held};
    }
    if (!passed) return result;
    if (const std::string held = watched ? note_on(leader, output) : ""; !held.empty()) {
        result.reason = "warning: " + held;
        result.findings.push_back({"port-taken", held});
    }
    passes_ = std::min(passes_ + 1, passes_to_settle);
    return result;
}

// Some programs run on without a lesser port, such as that of their metrics, and keep trying for it.
std::string PortWatch::note_on(pid_t leader, const Output& output) {
    if (passes_ < passes_to_settle) lacking_ = port_said_to_be_in_use(output());
    const std::string held = lacking_ ? stranger_at(*lacking_, leader) : "";
    if (held.empty()) lacking_.reset();
    return held;
}

std::string PortWatch::explain_death(const Unit& unit, pid_t leader, std::string_view output) {
    auto port = port_said_to_be_in_use(output);
    if (port && port->number == 0) port = probed_port(unit);
    next_look_ = {};
    std::string held = port ? stranger_at(*port, leader) : "";
    // One that ran well without the port has died of something else, and must not wait for it.
    if (held.empty() || passes_ == passes_to_settle) return "";
    awaited_ = port;
    awaited_by_ = definition_digest(unit);
    awaited_until_ = monotonic_now() + longest_port_wait;
    return held;
}

std::optional<Obstacle> PortWatch::obstacle(const Unit& unit) {
    const bool waits = awaited_ && monotonic_now() < awaited_until_ && awaited_by_ == definition_digest(unit);
    const std::string held = waits ? stranger_at(*awaited_, 0) : "";
    if (!held.empty()) return Obstacle{"address already in use: " + held, "stop that, or move it to another port"};
    awaited_.reset();
    return std::nullopt;
}

void PortWatch::started() {
    *this = {};
    next_look_ = monotonic_now() + port_look_interval;
}

}  // namespace blackstart
