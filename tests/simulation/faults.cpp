#include "tests/simulation/faults.hpp"

namespace blackstart::simulation {
namespace {

template <class Predicate>
size_t count_machines(const Site& site, Predicate holds) {
    return std::count_if(site.machines.begin(), site.machines.end(),
                         [&](const Machine& machine) { return std::invoke(holds, machine.settings); });
}

}  // namespace

Faults::Faults(Site& site, bool joins_by_name)
    : site_(site), joins_by_name_(joins_by_name), pace_(site.one_in(32) ? 10 : 1) {
    for (Machine& machine : site.machines) {
        machine.on_power_loss = [this, &machine] {
            ++tally["power cuts"];
            boot_later(machine);
        };
    }
}

void Faults::count(const Machine* victim, const std::string& kind, const std::string& detail) {
    ++tally[kind];
    site_.note(victim, "FAULT: {} {}", kind, detail);
}

void Faults::boot_in_any_order() {
    // A site often begins as one server, which then works with no election.
    if (site_.one_in(4)) {
        site_.machines.front().power_on();
        site_.run_for(site_.up_to(8s));
    }
    for (Machine& machine : site_.machines) boot_later(machine);
}

void Faults::boot_later(Machine& machine) {
    site_.after(site_.up_to(site_.one_in(4) ? 5s * pace_ : 1s), [this, &machine] {
        if (storming_ && !machine.init && site_.one_in(3)) cut_while_writing(machine);
        machine.power_on();
    });
}

void Faults::storm() {
    storming_ = true;
    for (size_t left = 2 + site_.below(2 + site_.machines.size()); left > 0; --left) {
        site_.run_for(site_.up_to(2s * pace_));
        strike();
    }
    site_.run_for(site_.up_to(4s * pace_));
}

void Faults::strike() {
    Machine& machine = any_machine();
    const size_t roll = site_.below(16);
    if (roll < 3) {
        site_.note(&machine, "FAULT: the power fails");
        machine.power_off();
    } else if (roll < 7) {
        cut_while_writing(machine);
    } else if (roll < 8) {
        count(nullptr, "blackouts");
        for (Machine& each : site_.machines) each.power_off();
    } else if (roll < 12) {
        partition();
    } else if (roll < 14) {
        if (machine.on()) machine.init->kill_any();
        tally["kills"] += machine.on();
    } else if (roll < 15) {
        step_clock(machine);
    } else {
        change_address(machine);
    }
}

// A file takes three steps. A server stores some 60 files at first, and one or two at each step after that.
void Faults::cut_while_writing(Machine& machine) {
    const size_t reach = site_.one_in(3) ? 240 : machine.exists(machine.paths.facts()) ? 12 : 30;
    machine.disk.steps_until_cut = 1 + site_.below(reach);
}

void Faults::partition() {
    const size_t sides = 2 + site_.below(2);
    std::string drawn;
    for (Machine& machine : site_.machines) {
        machine.side = site_.below(sides);
        drawn += fmt::format("{}:{} ", machine.name(), machine.side);
    }
    for (Machine& copy : site_.copies) copy.side = site_.below(sides);
    count(nullptr, "partitions", drawn);
    site_.after(site_.up_to(8s * pace_), [this, number = ++partitions_] {
        if (number != partitions_) return;
        site_.note(nullptr, "the partition ends");
        for (Machine& machine : site_.machines) machine.side = 0;
        for (Machine& copy : site_.copies) copy.side = 0;
    });
}

void Faults::step_clock(Machine& machine) {
    constexpr std::array<int, 4> days{-25'000, -1, 300, 4'000};
    machine.clock_error = 24h * days[site_.below(days.size())];
    machine.clock_steered = false;
    count(&machine, "clock steps", fmt::format("to {} days off", machine.clock_error / 24h));
}

// A node that has not joined yet knows only the address or the name that it was given.
void Faults::change_address(Machine& machine) {
    const bool may_be_found = formed_ || joins_by_name_ || site_.machines.size() == 1;
    if (machine.settings.is_server() && !(may_be_found && may_need_peers_)) return;
    if (machine.settings.is_server() && !formed_) may_need_peers_ = false;
    machine.take_address(fmt::format("192.0.2.{}", 100 + ++addresses_given_));
    count(&machine, "new addresses", machine.address());
    if (site_.one_in(2)) machine.power_off();
}

// The router is replaced. Each machine gets a new address or another's, at once or when it next boots.
void Faults::change_all_addresses() {
    Strings pool;
    for (const Machine& machine : site_.machines)
        pool.push_back(site_.one_in(2) ? machine.address() : fmt::format("192.0.2.{}", 100 + ++addresses_given_));
    count(nullptr, "changes of all addresses");
    for (Machine& machine : site_.machines) {
        std::swap(pool[site_.below(pool.size())], pool.back());
        machine.take_address(pool.back());
        pool.pop_back();
        if (site_.one_in(2)) machine.power_off();
    }
}

void Faults::strike_formed_cluster() {
    formed_ = may_need_peers_ = true;
    if (site_.one_in(4)) return change_all_addresses();
    Machine& machine = any_machine();
    const size_t members = machine.settings.runs_etcd() ? count_machines(site_, &Settings::runs_etcd) : 0;
    if (members >= 2 && !site_.one_in(members == 2 ? 2 : 5)) {
        may_need_peers_ = false;
        const size_t roll = site_.below(members == 2 ? 2 : 6);
        if (roll == 0) swap_addresses();
        if (roll == 1) move_to_new_boards(machine);
        if (roll == 2) copy_disk(machine);
        if (roll == 3) roll_back_disk(machine);
        if (roll == 4) reset_stale_member(machine);
        if (roll == 5) lose_etcd_data(machine);
        return;
    }
    site_.one_in(3) ? change_address(machine) : damage_file(machine);
}

void Faults::change_trust() {
    formed_ = true;
    may_need_peers_ = false;
    if (site_.one_in(2)) remove_agent();
    rotate();
    // A rotation of the authorities outlasts one storm.
    for (size_t left = site_.below(4); left > 0; --left) {
        storm();
        if (site_.one_in(2)) rotate();
        site_.run_for(site_.up_to(20s));
    }
}

void Faults::damage_file(Machine& machine) {
    const Paths& paths = machine.paths;
    const KeyPairFiles some = paths.identity(static_cast<Identity>(site_.below(identity_rows().size())));
    const KeyPairFiles authority = paths.authority(all_authorities[site_.below(all_authorities.size())]);
    std::vector<Path> files{fact_path<Enrolment>(paths),
                            fact_path<Roster>(paths),
                            fact_path<Registry>(paths),
                            fact_path<EtcdSeat>(paths),
                            fact_path<OwnAddresses>(paths),
                            fact_path<membership::ClusterSecrets>(paths),
                            paths.trusted_clients(),
                            paths.identity(Identity::node).key,
                            some.certificate,
                            some.key,
                            authority.certificate,
                            authority.key};
    std::erase_if(files, [&](const Path& path) { return !machine.exists(path); });
    if (files.empty()) return;
    const Path& path = files[site_.below(files.size())];
    if (!site_.one_in(3)) machine.power_off();
    const std::string whole = machine.read(path).value_or("");
    const Strings remains{"", whole.substr(0, whole.size() / 2), "\xff garbage"};
    const Disk::Mount mount(machine.disk);
    (void)write_file(path, remains[site_.below(remains.size())], 0600);
    machine.witness.damaged(path);
    may_need_peers_ = false;
    count(&machine, "damaged files", path);
}

void Faults::lose_etcd_data(Machine& machine) {
    machine.power_off();
    (void)machine.move(machine.paths.etcd_data(), "/lost");
    may_need_peers_ = false;
    count(&machine, "losses of etcd's data");
}

void Faults::end() {
    site_.note(nullptr, "the faults stop");
    storming_ = false;
    ++partitions_;
    for (Machine& copy : site_.copies) copy.power_off();
    for (Machine& machine : site_.machines) {
        machine.side = 0;
        machine.clock_error = {};
        machine.clock_steered = site_.one_in(2);
        machine.disk.steps_until_cut = -1;
        machine.power_on();
    }
}

// The one command that is ever typed, and only where data was lost, or a copy took the seat of a machine that was away.
void Faults::do_as_advised() {
    rewrite_secrets();
    for (Machine& machine : site_.machines) {
        if (!machine.node) continue;
        const bool lost = machine.exists("/lost") && machine.init->advises("etcd", "etcd rejoin");
        const auto& history = machine.node->local.history;
        const bool was_copied = !site_.copies.empty() && site_.copies.back().name() == machine.name();
        // A copy may also be turned off between giving up the old seat and taking a new one.
        const bool is_unseated =
            was_copied && machine.init->describe("membership").find(membership::no_longer_listed) != std::string::npos;
        const bool replaced =
            is_unseated || (!site_.copies.empty() && history && history->bar == membership::Bar::copy);
        if (!lost && !replaced) continue;
        machine.node->server->rejoiner->begin([this, &machine](const Result<>& begun) {
            site_.note(&machine, "blackstart etcd rejoin: {}", begun ? "begun" : begun.error().message);
        });
    }
}

}  // namespace blackstart::simulation
