#include "units/components/components.hpp"
#include "units/components/etcd_advice.hpp"
#include "units/components/flags.hpp"
#include "units/components/snapshots.hpp"

namespace blackstart {
namespace {

constexpr uint16_t etcd_metrics_port = 2381;

std::string etcd_url(std::string_view scheme, const std::string& host, uint16_t port) {
    return fmt::format("{}://{}", scheme, Endpoint{host, port}.text());
}

// Loopback is always among them: etcd-proxy, membership and the probe use it.
std::string etcd_listeners(const Node& node, std::string_view scheme, uint16_t port) {
    const auto address = node.only_address();
    if (!address) return etcd_url(scheme, "0.0.0.0", port);
    std::string urls = etcd_url(scheme, "127.0.0.1", port);
    if (address->text() != "127.0.0.1") urls += "," + etcd_url(scheme, address->text(), port);
    return urls;
}

// A lone member waits out its election timeout at each start, for nobody. Among several, the timeout must outlast a
// slow sync. etcd refuses two values that do not fit, so a user who sets one keeps its default for the other.
Flags::List raft_timing(const Node& node) {
    const Strings& given = node.settings.etcd_args;
    if (given_flag(given, "heartbeat-interval") || given_flag(given, "election-timeout")) return {};
    const bool is_lone = node.other_etcd_servers().empty();
    return {{"heartbeat-interval", is_lone ? "50" : "200"}, {"election-timeout", is_lone ? "250" : "2000"}};
}

// etcd 3.4, 3.5 and 3.6 all take these.
Flags etcd_flags(const Node& node, const EtcdSeat& seat) {
    const Strings& addresses = node.facts.own.addresses;
    Flags flags(
        node.settings.etcd_args,
        {{"name", seat.member_name},
         {"data-dir", node.paths.etcd_data()},
         {"listen-client-urls", etcd_listeners(node, "https", etcd_client_port)},
         {"listen-peer-urls", etcd_listeners(node, "https", etcd_peer_port)},
         {"listen-metrics-urls", node.settings.etcd_expose_metrics ? etcd_listeners(node, "http", etcd_metrics_port)
                                                                   : etcd_url("http", "127.0.0.1", etcd_metrics_port)},
         {"advertise-client-urls", etcd_url("https", addresses.empty() ? "" : addresses.front(), etcd_client_port)},
         {"enable-grpc-gateway", "true"},
         {"pre-vote", "true"},         // a member that returns does not depose the leader
         {"snapshot-count", "10000"},  // bounds the log in memory, and its replay at boot
         {"logger", "zap"},
         {"log-outputs", "stderr"}});
    // A write is safe once it is in the log, which is always synced. The database only follows, and a commit to it
    // costs several times as much of the disk.
    flags.add({{"backend-batch-interval", "30s"}, {"backend-batch-limit", "256"}});
    flags.add(raft_timing(node));
    const KeyPairFiles serving = node.paths.identity(Identity::etcd_serving);
    for (const std::string side : {"", "peer-"}) {
        flags.add({{side + "cert-file", serving.certificate},
                   {side + "key-file", serving.key},
                   {side + "trusted-ca-file", node.paths.authority(Authority::etcd).certificate},
                   {side + "client-cert-auth", "true"}});
    }
    return flags;
}

// etcd reads these only while its folder is empty.
Strings etcd_bootstrap(const Node& node, const EtcdSeat& seat) {
    return Flags(node.settings.etcd_args,
                 {{"initial-advertise-peer-urls", seat.peer_url},
                  {"initial-cluster", seat.initial_cluster},
                  {"initial-cluster-state", seat.phase == EtcdPhase::founding ? "new" : "existing"},
                  {"initial-cluster-token", seat.cluster_token}})
        .own_arguments();
}

// The list is empty where etcd may run.
std::vector<Need> etcd_holds(const Node& node, const EtcdSeat& seat) {
    if (seat.phase == EtcdPhase::adding || seat.phase == EtcdPhase::retired) {
        return {missing_fact("a seat in the etcd cluster", "membership")};
    }
    if (!seat.superseded(node.facts.roster)) {
        if (!node.facts.clearance || !node.facts.clearance->barred) return {};
        return {missing_fact("data that the other members can trust", "membership")};
    }
    if (seat.phase == EtcdPhase::leaving) return {missing_fact("a seat in the etcd cluster", "membership")};
    return {missing_fact("a new seat, as the cluster was reset on another server", "",
                         "run `blackstart etcd rejoin`, which sets this member's old data aside")};
}

std::vector<Need> etcd_needs(const Node& node, const EtcdSeat& seat) {
    const auto& certificates = node.facts.certificates;
    const bool has_voted = seat.has_voted();
    std::vector<Need> needs;
    // A voter does not wait for the roster: a lone server that has lost it finds it again in etcd.
    if (!has_voted || node.facts.own.addresses.empty() || !certificates.contains(Identity::etcd_serving) ||
        !certificates.contains(Identity::etcd_client)) {
        needs = node.needs_credentials({Identity::etcd_serving, Identity::etcd_client});
    }
    if (needs.empty()) needs = etcd_holds(node, seat);
    if (needs.empty() && has_voted) {
        // A voter that forgot its log could elect a leader that lacks acknowledged writes.
        needs.push_back(file(node.paths.etcd_data() / "member/wal", "", advice_for_lost_etcd_data(node)));
        // A voter whose disk was copied or rolled back could elect such a leader too.
        if (!node.facts.clearance && count_voters(node.other_etcd_servers()) > 0) {
            needs.push_back(missing_fact("another member's word that its data is current", "membership"));
        }
    }
    if (needs.empty() && seat.phase == EtcdPhase::learner && !node.other_etcd_servers().empty())
        needs.push_back(ready("etcd-peers"));
    return needs;
}

}  // namespace

Unit etcd_unit(const Node& node) {
    const EtcdSeat seat = node.facts.etcd.value_or(EtcdSeat{.member_name = node.name});
    const KeyPairFiles client = node.paths.identity(Identity::etcd_client);
    Unit unit{.name = "etcd",
              .command = etcd_flags(node, seat).command(node.settings.etcd_path, "etcd"),
              .inherit_environment = false,
              .bootstrap_arguments = etcd_bootstrap(node, seat),
              .needs = etcd_needs(node, seat),
              .probe = health_probe({.endpoint = {"127.0.0.1", etcd_client_port},
                                     .target = "/health",
                                     .tls = true,
                                     .authority = node.paths.authority(Authority::etcd).certificate,
                                     .certificate = client.certificate,
                                     .key = client.key}),
              .restart_when_silent = false,
              .held = !etcd_holds(node, seat).empty(),
              .install_advice = components_advice};
    if (seat.phase == EtcdPhase::voter) unit.advice_on_failure = advice_for_damaged_etcd_data(node);
    unit.explained_by = {"etcd-peers"};
    if (has_serving_seat(node)) unit.explained_by.emplace_back("etcd-upkeep");  // etcd-upkeep tells of alarms
    guard_upgrades(node, unit);
    unit.probe->interval = 15s;  // On etcd 3.4, each check is a write to every member's log.
    unit.probe->timeout = slow_disk_patience;
    unit.probe->tolerance = unit.probe->interval + slow_etcd_tolerance;
    // Without this, 3.4 refuses to run on ARM.
    if (node.host.architecture != "amd64") unit.environment["ETCD_UNSUPPORTED_ARCH"] = node.host.architecture;
    return unit;
}

}  // namespace blackstart
