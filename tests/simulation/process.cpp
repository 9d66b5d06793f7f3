#include "tests/simulation/process.hpp"

#include "tests/simulation/etcd_process.hpp"
#include "tests/simulation/proxy_process.hpp"
#include "tests/simulation/site.hpp"

namespace blackstart::simulation {
namespace {

class MembershipProcess : public Process {
public:
    MembershipProcess(Machine& machine, const Unit& unit) : Process(machine, unit), config_(unit.files.at(0).content) {}
    ~MembershipProcess() override { machine_.end_membership(); }

private:
    Result<> start() override {
        machine_.site.acting = &machine_;
        machine_.node =
            std::make_unique<membership::NodeMembership>(machine_, TRY(from_json_text<MembershipConfig>(config_)));
        return {};
    }
    Result<> check() override {
        std::string problem = machine_.node->local.problem();
        return problem.empty() ? Result<>() : Failure({std::move(problem)});
    }

    std::string config_;
};

// Well while its connection through a local proxy leads to a backend that is well.
class ProxyClient : public Process {
public:
    ProxyClient(Machine& machine, const Unit& unit, std::string proxy, uint16_t own_port = 0)
        : Process(machine, unit), proxy_(std::move(proxy)) {
        port_ = own_port;
    }

private:
    Result<> check() override {
        const Process* proxy = machine_.init->process(proxy_);
        if (proxy && proxy->serves()) return {};
        return Failure({"has no answer through " + proxy_});
    }

    std::string proxy_;
};

}  // namespace

void Task::after(Duration delay, std::function<void()> event) {
    machine_.site.after(delay, [this, alive = std::weak_ptr(alive_), event = std::move(event)] {
        if (!alive.expired() && machine_.on()) event();
    });
}

void Task::set_alarm(Instant when) {
    when = std::max(when, machine_.now());
    if (when >= alarm_) return;
    alarm_ = when;
    after(when - machine_.now(), [this, when] {
        if (alarm_ != when) return;
        alarm_ = Instant::max();
        ring();
    });
}

Process::Process(Machine& machine, const Unit& unit) : Task(machine), pid(++machine.site.last_pid), name_(unit.name) {
    for (const std::string& word : unit.command) {
        const size_t path = word.find("=/");
        if (path != std::string::npos && (word.ends_with(".crt") || word.ends_with(".key"))) {
            credentials_.push_back(word.substr(path + 1));
        }
    }
    after(machine.site.up_to(200ms), [this] {
        const auto outcome = read_credentials().and_then([this] { return start(); });
        outcome ? void(started_ = true) : exit(outcome.error().message);
    });
}

Result<> Process::read_credentials() {
    for (const std::string& path : credentials_) {
        const std::string pem = TRY(machine_.read(path));
        if (!certs::Certificate::from_pem(pem) && !certs::PrivateKey::from_pem(pem)) return fail("{} is torn", path);
    }
    return {};
}

void Process::exit(const std::string& why) {
    after(0ms, [this, why] { machine_.init->end(std::string(name_), why); });
}

std::unique_ptr<Process> spawn(Machine& machine, const Unit& unit) {
    const std::string& name = unit.name;
    if (name == "membership") return std::make_unique<MembershipProcess>(machine, unit);
    if (name == "etcd-peers") return std::make_unique<RelayProcess>(machine, unit);
    if (name == "etcd") return std::make_unique<EtcdProcess>(machine, unit);
    if (name == "proxy" || name == "etcd-proxy") return std::make_unique<ProxyProcess>(machine, unit);
    if (name == "network" || name == "addons") return std::make_unique<ProxyClient>(machine, unit, "proxy");
    if (name == "controller-manager" || name == "scheduler") return std::make_unique<ElectedProcess>(machine, unit);
    if (name == "apiserver") {
        return std::make_unique<ProxyClient>(machine, unit, "etcd-proxy", machine.settings.https_listen_port);
    }
    return std::make_unique<Process>(machine, unit);
}

std::string flag_of(const Unit& unit, std::string_view name) {
    const std::string prefix = fmt::format("--{}=", name);
    for (const Strings* words : {&unit.command, &unit.bootstrap_arguments}) {
        for (const std::string& word : *words) {
            if (word.starts_with(prefix)) return word.substr(prefix.size());
        }
    }
    return "";
}

}  // namespace blackstart::simulation
