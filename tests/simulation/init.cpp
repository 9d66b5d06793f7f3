#include "tests/simulation/init.hpp"

#include "tests/simulation/site.hpp"

namespace blackstart::simulation {

Init::Init(Machine& machine)
    : Task(machine),
      boot_(++machine.site.last_pid),
      engine_([this](const std::string& path) { return run_files_.contains(path) || machine_.exists(path); },
              machine.random()),
      watched_(machine.paths.fact_folders(machine.settings.is_server())) {
    after(0ms, [this] { replan(); });
}

void Init::file_changed(std::string_view path) {
    machine_.site.note(&machine_, "stores {}", path);
    const auto holds_it = [&](const Path& folder) { return folder.native() == path.substr(0, path.rfind('/')); };
    if (replanning_ || std::none_of(watched_.begin(), watched_.end(), holds_it)) return;
    replanning_ = true;
    after(machine_.site.up_to(400ms), [this] { replan(); });
}

void Init::replan() {
    const HostFacts host{.boot = std::to_string(boot_),
                         .executable = "/bin/blackstart",
                         .cni_plugins = "/cni",
                         .architecture = "amd64",
                         .pod_resolv_conf = "\n"};
    replanning_ = false;
    const Disk::Mount mount(machine_.disk);
    if (!planner_) {
        LoadedSettings loaded{.settings = machine_.settings};
        loaded.last_good_record = setting::encode_last_good({});
        loaded.data_dir_without_files = machine_.settings.data_dir;
        planner_.emplace(
            machine_.settings.kind, Strings{}, loaded,
            PlannerHost{[host](const Settings&) { return HostFacts(host); }, [this] { return machine_.now(); }});
    }
    // The real supervisor then runs itself again.
    if (planner_->outdated()) {
        planner_.reset();
        return replan();
    }
    Plan planned = planner_->plan();
    if (!machine_.on()) return;  // The planner writes files too, and so may meet a power cut.
    units_.clear();
    for (const Unit& unit : planned.units) {
        units_.push_back(unit.name);
        if (Process* running = process(unit.name)) running->take_live_files(unit);
    }
    if (const auto applied = engine_.apply(std::move(planned.units)); !applied) {
        return machine_.site.violate("the engine refuses the plan: " + applied.error().message);
    }
    settle();
}

void Init::settle() {
    while (const auto action = engine_.next(machine_.now())) perform(*action);
    if (const auto deadline = engine_.next_deadline()) set_alarm(*deadline);
}

void Init::perform(const Action& action) {
    const std::string& name = action.unit;
    switch (action.kind) {
        case Action::Kind::launch:
            if (process(name)) return machine_.site.violate(name + " runs twice on " + machine_.name());
            processes_[name] = spawn(machine_, *engine_.unit(name));
            // It makes its marks in its first pass, with or without an API.
            if (name == "network")
                process(name)->after(machine_.site.up_to(200ms), [this] { provide_files("network"); });
            return engine_.launched(name, process(name)->pid, machine_.now());
        case Action::Kind::prepare:
            return prepare(*engine_.unit(name));
        case Action::Kind::signal:
            return process(name)->after(machine_.site.up_to(100ms), [this, name] { end(name, "stopped"); });
        case Action::Kind::probe:
            return probe(name);
        case Action::Kind::run_hook:
            return engine_.hook_finished(name);
        case Action::Kind::clean_up:
            hooks_[name] =
                std::make_unique<LeaseProcess>(machine_, engine_.unit(name)->after_stop, [this, name](const Exit&) {
                    hooks_.erase(name);
                    engine_.hook_finished(name);
                    settle();
                });
            return;
        case Action::Kind::announce:
            return announce(action);
    }
}

void Init::prepare(const Unit& unit) {
    const std::string name = unit.name;
    if (unit.before_start.at(1) == "lease") {
        processes_[name] = std::make_unique<LeaseProcess>(machine_, unit.before_start,
                                                          [this, name](const Exit& exit) { end(name, exit); });
    } else {
        processes_[name] = std::make_unique<Process>(machine_, Unit{.name = name});
        process(name)->after(machine_.site.up_to(50ms), [this, name] { end(name, "done"); });
    }
    engine_.preparing(name, process(name)->pid, machine_.now());
}

// One that is not well is slow to say so, which also spares most of the polling.
void Init::probe(const std::string& unit) {
    Process* probed = process(unit);
    if (probed->health()) return engine_.probed(unit, {}, machine_.now());
    probed->after(100ms + machine_.site.up_to(300ms), [this, probed, unit] {
        const auto health = probed->health();
        const ProbeResult result =
            health ? ProbeResult{} : ProbeResult{ProbeResult::Kind::failed, health.error().message};
        engine_.probed(unit, result, machine_.now());
        settle();
    });
}

void Init::announce(const Action& action) {
    machine_.site.note(&machine_, "{} {} {}", action.unit, state_name(action.state), action.reason);
    if (action.unit == "kubelet") machine_.witness.kubelet_is(is_ready(action.state));
    if (!is_ready(action.state)) {
        unready_.insert(action.unit);
        return;
    }
    unready_.erase(action.unit);
    provide_files(action.unit);
}

// A helper that has become ready has made the marks that others wait for.
void Init::provide_files(const std::string& unit) {
    for (const std::string& other : units_) {
        for (const Need& need : engine_.unit(other)->needs) {
            if (need.kind != Need::Kind::file || need.provider != unit || unit == "membership") continue;
            if (need.subject.starts_with(machine_.paths.run.native())) {
                run_files_.insert(need.subject);
            } else {
                (void)machine_.write(need.subject, "", 0644);  // fails only with the power
            }
        }
    }
}

void Init::end(const std::string& unit, const std::string& why) {
    end(unit, Exit{false, why});
}

void Init::end(const std::string& unit, const Exit& exit) {
    processes_.erase(unit);
    engine_.exited(unit, exit, machine_.now());
    settle();
}

void Init::kill_any() {
    if (processes_.empty()) return;
    const bool vital = machine_.site.one_in(2);
    std::string unit = std::next(processes_.begin(), machine_.site.below(processes_.size()))->first;
    if (vital) unit = process("etcd") && machine_.site.one_in(2) ? "etcd" : "membership";
    if (!process(unit)) return;
    machine_.site.note(&machine_, "FAULT: {} is killed", unit);
    machine_.witness.unit_killed();
    end(unit, "killed");
}

Process* Init::process(const std::string& unit) const {
    const auto found = processes_.find(unit);
    return found == processes_.end() ? nullptr : found->second.get();
}

Process* Init::listener(uint16_t port) const {
    for (const auto& named : processes_) {
        if (named.second->port() == port) return named.second.get();
    }
    return nullptr;
}

bool Init::advises(const std::string& unit, std::string_view command) const {
    const UnitStatus status = engine_.status(unit, machine_.now()).value_or(UnitStatus{});
    return join(status.advice, " ").find(command) != std::string::npos;
}

std::string Init::describe(const std::string& unit) const {
    const UnitStatus status = engine_.status(unit, machine_.now()).value_or(UnitStatus{});
    return fmt::format("{} {} {}", unit, state_name(status.state), status.reason);
}

Strings Init::describe_unready() const {
    Strings rows;
    for (const std::string& unit : unready_) rows.push_back(describe(unit));
    return rows;
}

}  // namespace blackstart::simulation
