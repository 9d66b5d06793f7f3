#include "units/clients/versions/etcd_past.hpp"

#include "units/clients/bolt/bolt.hpp"
#include "units/clients/etcd/gateway.hpp"
#include "units/clients/versions/last_run.hpp"
#include "units/facts/facts.hpp"

namespace blackstart {
namespace {

constexpr Duration member_answer_deadline = 2s;

// A cluster calls itself 3.0 until it has heard from all of its members.
std::optional<Release> agreed_series(std::string_view version) {
    const auto release = Release::parse(version);
    if (!release || release->series() == Release{3, 0, 0}) return std::nullopt;
    return release->series();
}

std::vector<NodeRecord> other_members(const Facts& facts) {
    if (!facts.roster || !facts.enrolment || !facts.etcd || facts.etcd->phase == EtcdPhase::founding) return {};
    std::vector<NodeRecord> members = other_etcd_servers(*facts.roster, facts.enrolment->name);
    std::erase_if(members, [](const NodeRecord& server) { return server.unaware_of_reset; });
    for (NodeRecord& member : members) member.addresses = Strings(facts.peers.addresses_of(member));
    return members;
}

}  // namespace

// The database outranks our own record, which knows nothing of the other members, of a restore or of a rejoin.
EtcdPast read_etcd_past(const Paths& paths) {
    EtcdPast past{.last_run = Release::parse(read_last_run(paths, "etcd").version)};
    const auto bucket = bolt::read_bolt_bucket(paths.etcd_data() / "member/snap/db", "cluster");
    if (bucket && !bucket->is_null()) {
        past.cluster = agreed_series(string_at(*bucket, "/clusterVersion"));
    } else if (past.last_run && path_exists(paths.etcd_data() / "member/wal")) {
        past.cluster = past.last_run->series();
    }
    past.has_data = past.cluster.has_value();
    return past;
}

void ask_other_members(const Paths& paths, EtcdPast& past) {
    const auto take = [&](const std::string& node, const Json& answer) {
        if (const auto release = Release::parse(string_at(answer, "/etcdserver"))) past.others[node] = *release;
        if (!past.has_data) past.cluster = std::max(past.cluster, agreed_series(string_at(answer, "/etcdcluster")));
    };
    io::Loop loop;
    etcd::Gateway gateway(loop, [&] { return etcd::stored_credentials(paths); });
    size_t awaited = 0;
    for (const NodeRecord& member : other_members(load_facts(paths))) {
        if (member.addresses.empty()) continue;
        ++awaited;
        gateway.call({member.addresses.front(), etcd_client_port}, "/version", nullptr, member_answer_deadline,
                     [&, node = member.name](const Result<Json>& answer) {
                         if (answer) take(node, *answer);
                         if (--awaited == 0) loop.stop();
                     });
    }
    if (awaited > 0) loop.run();
}

}  // namespace blackstart
