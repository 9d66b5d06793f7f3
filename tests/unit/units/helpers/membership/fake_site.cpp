#include "tests/unit/units/helpers/membership/fake_site.hpp"

namespace blackstart::membership {

FakeMachine::FakeMachine(FakeSite& site, MembershipConfig its_config)
    : FakeHost(site), config(std::move(its_config)), site_(site) {}

void FakeMachine::power_on() {
    power_off();
    MembershipConfig told = config;
    if (leases_address) told.self.addresses.clear();
    node = std::make_unique<NodeMembership>(*this, told);
}

void FakeMachine::power_off() {
    end_membership();
    writes_until_cut = -1;
    if (etcd) etcd->running.erase(etcd_id);
}

void FakeMachine::tend_etcd() {
    const auto& seat = on() ? node->local.seat : std::nullopt;
    if (etcd) etcd->running.erase(etcd_id);
    if (!seat || seat->phase == EtcdPhase::adding || seat->phase == EtcdPhase::retired) return;
    if (node->local.enrolment.value_or(Enrolment{}).removed) return;
    if (node->local.history && node->local.history->bar != Bar::none) return;
    if (!etcd && seat->phase == EtcdPhase::founding) {
        etcd = &site_.clusters.emplace_back();
        etcd_id = "1";
        if (!std::exchange(founding_gets_stuck, false)) etcd->members = {{etcd_id, seat->member_name, seat->peer_url}};
    }
    for (FakeEtcd& cluster : site_.clusters) {
        EtcdMember* awaited = etcd || seat->phase != EtcdPhase::learner ? nullptr : cluster.find(seat->member_id);
        if (!awaited || split(seat->initial_cluster, ',').size() != cluster.members.size()) continue;
        awaited->name = seat->member_name;
        etcd = &cluster;
        etcd_id = awaited->id;
    }
    if (etcd) etcd->running.insert(etcd_id);
}

Result<std::string> FakeMachine::read(const Path& path) {
    if (!disk.contains(path)) return Failure({fmt::format("{}: no such file", path), ENOENT});
    return disk[path];
}

Result<> FakeMachine::write(const Path& path, std::string_view content, mode_t) {
    if (writes_until_cut == 0) return fail("the power is off");
    if (writes_until_cut > 0 && read(path) != std::string(content)) --writes_until_cut;
    disk[path] = content;
    return {};
}

// etcd's data is all that is ever moved, and its folder is a disk of its own.
Result<> FakeMachine::move(const Path& from, const Path& to) {
    if (from.filename() == "etcd") return Failure({"it is a mount point", EBUSY});
    if (from.parent_path() != to.parent_path()) return Failure({"it is on another disk", EXDEV});
    etcd = nullptr;
    disk.erase(node->local.paths.etcd_history());
    return {};
}

bool FakeMachine::exists(const Path& path) {
    return disk.contains(path) || (etcd && path.native().find("db/etcd/member") != std::string::npos);
}

bool FakeMachine::listens_on(uint16_t port) {
    return port == etcd_client_port && etcd && etcd->running.contains(etcd_id);
}

std::optional<Result<Json>> FakeMachine::ask_etcd(const std::string& path, const Json& body) {
    return etcd->answer(etcd_id, path, body);
}

void FakeMachine::check_kubelet(const Endpoint& kubelet, const std::string& name, Then<> then) {
    if (!site_.held_kubelet_checks) return FakeHost::check_kubelet(kubelet, name, std::move(then));
    site_.held_kubelet_checks->push_back(std::move(then));
}

FakeMachine& FakeSite::add(const std::string& role, const FakeMachine* through) {
    const size_t number = machines.size() + 1;
    MembershipConfig config{.data_dir = "/data",
                            .run_dir = "/run",
                            .self = {.name = fmt::format("{}{}", role, number),
                                     .server = role != "agent",
                                     .etcd = role == "all" || role == "etcd",
                                     .apiserver = role == "all" || role == "cp",
                                     .addresses = {fmt::format("192.0.2.{}", number)},
                                     .join_port = default_join_port},
                            .certificate_seconds = 8760h / 1s,
                            .cluster_init = machines.empty(),
                            .token = "the token",
                            .kubeconfig_paths = {"/kubeconfig"}};
    if (!machines.empty()) {
        config.servers = {(through ? through : &machines.front())->config.self.addresses.front() + ":9345"};
    }
    return machines.emplace_back(*this, config);
}

void FakeSite::run_for(Duration time) {
    for (const Instant end = now + time; now < end;) {
        const Instant tick = now + 100ms;
        while (step(tick)) continue;
        for (FakeMachine& machine : machines) machine.tend_etcd();
    }
}

std::string FakeSite::settle() {
    Strings problems;
    for (int round = 0; round < 60; ++round) {
        run_for(3s);
        problems.clear();
        for (const FakeMachine& machine : machines) {
            if (!machine.on() || machine.problem().empty()) continue;
            problems.push_back(machine.config.self.name + ": " + machine.problem());
        }
        if (problems.empty()) break;
    }
    return join(problems, "\n");
}

}  // namespace blackstart::membership
