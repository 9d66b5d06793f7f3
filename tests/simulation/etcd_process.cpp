#include "tests/simulation/etcd_process.hpp"

namespace blackstart::simulation {

RelayProcess::RelayProcess(Machine& machine, const Unit& unit) : Process(machine, unit) {
    port_ = etcd_relay_port;
    RelayProcess::take_live_files(unit);
}

void RelayProcess::take_live_files(const Unit& unit) {
    routes = from_json_text<decltype(routes)>(unit.files.back().content).value();
}

EtcdProcess::EtcdProcess(Machine& machine, const Unit& unit)
    : Process(machine, unit),
      folder_(flag_of(unit, "data-dir")),
      member_name_(flag_of(unit, "name")),
      peer_url_(flag_of(unit, "initial-advertise-peer-urls")),
      initial_cluster_(flag_of(unit, "initial-cluster")),
      founds_(flag_of(unit, "initial-cluster-state") == "new") {
    port_ = etcd_client_port;
    // A write that a power cut broke off may have landed all the same.
    const auto certificate = machine.read(flag_of(unit, "cert-file")).and_then(certs::Certificate::from_pem);
    if (certificate) machine.etcd_hosts = certificate->subject().hosts;
}

EtcdProcess::~EtcdProcess() {
    if (!cluster_) return;
    std::erase(cluster_->processes, this);
    cluster_->running.clear();
    for (const EtcdProcess* other : cluster_->processes) cluster_->running.insert(other->id_);
}

// Each side's certificate must name what the other sees of it: the URL's host, and the caller's address.
EtcdProcess* EtcdProcess::dial(const std::string& peer_url) const {
    const auto names = [](const Machine& machine, const std::string& host) {
        return std::count(machine.etcd_hosts.begin(), machine.etcd_hosts.end(), host) > 0;
    };
    const size_t host_at = peer_url.find("//") + 2;
    const std::string host = peer_url.substr(host_at, peer_url.rfind(':') - host_at);
    const auto* relay = static_cast<RelayProcess*>(machine_.listener(etcd_relay_port));
    const bool relayed = relay && relay->routes.contains(host);
    const auto* far = static_cast<Machine*>(machine_.host_at(relayed ? relay->routes.at(host) : host));
    if (!far || !names(*far, host) || !names(machine_, machine_.address())) return nullptr;
    return static_cast<EtcdProcess*>(far->listener(etcd_client_port));
}

// A connection in either direction carries a pair's messages.
bool EtcdProcess::hears(EtcdProcess& other) {
    const membership::EtcdMember *own = cluster_->find(id_), *its = cluster_->find(other.id_);
    return own && its && (dial(its->peer_url) == &other || other.dial(own->peer_url) == this);
}

Result<> EtcdProcess::start() {
    const Path log = folder_ / "member/wal/log";
    if (!machine_.exists(log)) TRY(founds_ ? found() : join_peers());
    const Strings fields = split(TRY(machine_.read(log)), ' ');
    if (fields.size() != 3) return fail("its log is torn");
    cluster_ = &*std::next(machine_.site.clusters.begin(), std::stoi(fields[0]));
    id_ = fields[1];
    cluster_->started.insert(id_);
    cluster_->processes.push_back(this);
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
        const std::string url = entry.substr(entry.find('=') + 1);
        given.insert(url);
        const EtcdProcess* etcd = dial(url);
        if (etcd && !cluster) cluster = etcd->cluster_;
    }
    if (!cluster) return fail("cannot fetch cluster info from peer urls");
    std::string id;
    for (const membership::EtcdMember& each : cluster->members) {
        listed.insert(each.peer_url);
        if (each.peer_url == peer_url_) id = each.id;
    }
    if (given != listed || id.empty()) return fail("error validating peerURLs");
    if (cluster->started.contains(id))
        machine_.site.violate(machine_.name() + " starts an etcd member without its log");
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
    const bool has_quorum = check().has_value();
    if (path.ends_with("/status") && !last_seen_.empty()) {
        return Json{{"header", {{"revision", std::to_string(machine_.site.raft.length_of(log()))}}}};
    }
    if (has_quorum) return apply(path, body);
    // It serves nothing until it has once had a quorum. After that, it lists the members from its own memory.
    if (last_seen_.empty()) return std::nullopt;
    if (path.ends_with("/list")) return EtcdCluster::member_list(last_seen_);
    // A change whose caller has given up may still be made.
    if (path != "/health" && !path.ends_with("/range")) {
        after(machine_.site.up_to(5s), [this, path, body] { (void)apply(path, body); });
    }
    return std::nullopt;
}

void EtcdProcess::replicate_from_leader() {
    for (EtcdProcess* each : cluster_->processes) machine_.site.raft.write_through(*each);
}

Result<Json> EtcdProcess::apply(const std::string& path, const Json& body) {
    Site& site = machine_.site;
    // A change of members is an entry of the log, which brings a learner up to date before it has a vote.
    if (path.ends_with("/promote") || path.ends_with("/remove")) replicate_from_leader();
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
