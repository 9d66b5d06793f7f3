#include "tests/simulation/etcd_process.hpp"

namespace blackstart::simulation {

EtcdProcess::EtcdProcess(Machine& machine, const Unit& unit)
    : Process(machine, unit),
      folder_(flag_of(unit, "data-dir")),
      member_name_(flag_of(unit, "name")),
      peer_url_(flag_of(unit, "initial-advertise-peer-urls")),
      initial_cluster_(flag_of(unit, "initial-cluster")),
      founds_(flag_of(unit, "initial-cluster-state") == "new") {
    port_ = etcd_client_port;
}

EtcdProcess::~EtcdProcess() {
    if (cluster_) cluster_->running.erase(id_);
}

Result<> EtcdProcess::start() {
    const Path log = folder_ / "member/wal/log";
    if (!machine_.exists(log)) TRY(founds_ ? found() : join_peers());
    const Strings fields = split(TRY(machine_.read(log)), ' ');
    if (fields.size() != 3) return fail("its log is torn");
    cluster_ = &*std::next(machine_.site.clusters.begin(), std::stoi(fields[0]));
    id_ = fields[1];
    cluster_->homes[id_] = &machine_;
    cluster_->running.insert(id_);
    return {};
}

// The first member reaches the log a moment after the log exists. Killed between the two, etcd never elects.
Result<> EtcdProcess::found() {
    EtcdCluster& cluster = machine_.site.clusters.emplace_back();
    machine_.site.note(&machine_, "etcd: begins cluster {}", machine_.site.clusters.size());
    port_ = 0;
    after(machine_.site.up_to(200ms), [this, &cluster] {
        cluster.members = {{"1", member_name_, peer_url_}};
        port_ = etcd_client_port;
    });
    return create_log(cluster, "1");
}

Result<> EtcdProcess::join_peers() {
    std::set<std::string> given, listed;
    EtcdCluster* cluster = nullptr;
    for (const std::string& entry : split(initial_cluster_, ',')) {
        const membership::EtcdMember peer{.peer_url = entry.substr(entry.find('=') + 1)};
        given.insert(peer.peer_url);
        const auto* far = static_cast<Machine*>(machine_.host_at(peer.host()));
        const auto* etcd = far ? dynamic_cast<EtcdProcess*>(far->listener(etcd_client_port)) : nullptr;
        if (etcd && !cluster) cluster = etcd->cluster_;
    }
    if (!cluster) return fail("cannot fetch cluster info from peer urls");
    std::string id;
    for (const membership::EtcdMember& each : cluster->members) {
        listed.insert(each.peer_url);
        if (each.peer_url == peer_url_) id = each.id;
    }
    if (given != listed || id.empty()) return fail("error validating peerURLs");
    if (cluster->homes.contains(id)) machine_.site.violate(machine_.name() + " starts an etcd member without its log");
    return create_log(*cluster, id);
}

Result<> EtcdProcess::create_log(EtcdCluster& cluster, const std::string& id) {
    size_t index = 0;
    for (auto each = machine_.site.clusters.begin(); &*each != &cluster; ++each) ++index;
    TRY(machine_.write(folder_ / "member/wal.tmp/log", fmt::format("{} {} end", index, id), 0600));
    return machine_.move(folder_ / "member/wal.tmp", folder_ / "member/wal");
}

Result<> EtcdProcess::check() {
    membership::EtcdMember* self = cluster_->find(id_);
    if (!self && !cluster_->members.empty()) exit("the member has been permanently removed from the cluster");
    if (!self || !cluster_->has_quorum(*self)) return Failure({"no leader"});
    self->name = member_name_;
    last_seen_ = cluster_->members;
    return {};
}

std::optional<Result<Json>> EtcdProcess::answer(const std::string& path, const Json& body) {
    if (check()) return apply(path, body);
    // It serves nothing until it has once had a quorum. After that, it lists the members from its own memory.
    if (last_seen_.empty()) return std::nullopt;
    if (path.ends_with("/list")) return EtcdCluster::member_list(last_seen_);
    // A change whose caller has given up may still be made.
    if (path != "/health" && !path.ends_with("/range")) {
        after(machine_.site.up_to(5s), [this, path, body] { (void)apply(path, body); });
    }
    return std::nullopt;
}

Result<Json> EtcdProcess::apply(const std::string& path, const Json& body) {
    Site& site = machine_.site;
    auto outcome = cluster_->answer(id_, path, body);
    if (!outcome || path == "/health" || path.ends_with("/range") || path.ends_with("/list")) return outcome;
    site.note(&machine_, "etcd: {}", path);
    last_seen_ = cluster_->members;
    const auto in_use = [](const EtcdCluster& each) { return !each.keys.empty() || each.members.size() > 1; };
    if (std::count_if(site.clusters.begin(), site.clusters.end(), in_use) > 1) {
        site.violate("two clusters: a second etcd is in use, on " + machine_.name());
    }
    return outcome;
}

}  // namespace blackstart::simulation
