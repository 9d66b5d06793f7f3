#include "proxy/backend_list.hpp"
#include "supervisor/engine/graph.hpp"
#include "tests/unit/units/components/sample_node.hpp"

namespace blackstart::testing {
namespace {

bool any_unit(const Unit&) {
    return true;
}

// What the engine restarts a unit for.
Unit restart_relevant(Unit unit) {
    std::erase_if(unit.files, [](const GeneratedFile& file) { return file.live; });
    return {unit.name,      unit.command, unit.environment, unit.inherit_environment,
            unit.directory, unit.user,    unit.files,       unit.revision};
}

// Of the units that could run before the change.
std::string restarted(const SampleNode& before, const SampleNode& after) {
    return before.names_of([&](const Unit& unit) {
        return !lacks_a_fact(unit) && restart_relevant(unit) != restart_relevant(after.unit(unit.name));
    });
}

std::string backends_of(const SampleNode& node, std::string_view unit) {
    Strings listed;
    for (const auto& backend : must(proxy::parse_backend_list(node.generated(unit, "backends.json")))) {
        listed.push_back(fmt::format("{}@{}", backend.endpoint.text(), backend.rank));
    }
    return join(listed, " ");
}

SampleNode node_of_role(unsigned role) {
    SampleNode node;
    Settings& settings = node.settings;
    settings.kind = role & 1 ? NodeKind::agent : NodeKind::server;
    settings.disable_etcd = role & 2;
    settings.disable_apiserver = role & 4;
    settings.disable_controller_manager = settings.disable_scheduler = role & 8;
    settings.disable_agent = (role & 16) && settings.is_server();
    if (role & 32) settings.container_runtime_endpoint = "/run/other.sock";
    return node;
}
constexpr unsigned role_count = 64;

}  // namespace

TEST_CASE("each role has its own units") {
    const auto units = [](unsigned role) { return node_of_role(role).join().names_of(any_unit); };
    CHECK(units(0) ==
          "addons alone apiserver containerd controller-manager coredns etcd etcd-proxy etcd-upkeep images kube-proxy "
          "kubelet membership network proxy scheduler");
    CHECK(units(1) == "alone containerd coredns images kube-proxy kubelet membership network proxy");
    CHECK(units(4 | 8) ==
          "alone containerd coredns etcd etcd-upkeep images kube-proxy kubelet membership network proxy");
    CHECK(units(2 | 16) == "addons apiserver controller-manager etcd-proxy membership proxy scheduler");
    CHECK(units(1 | 32) == "alone coredns kube-proxy kubelet membership network proxy");

    SampleNode agent = node_of_role(1).join();
    agent.facts.roster->settings["disable-kube-proxy"] = agent.facts.roster->settings["disable-coredns"] = "true";
    CHECK(agent.names_of(any_unit) == "alone containerd images kubelet membership network proxy");
}

TEST_CASE("every role's plan is sound, and stops the kubelet, the pods, the rest and etcd in that order") {
    for (unsigned role = 0; role < 2 * role_count; ++role) {
        CAPTURE(role);
        SampleNode node = node_of_role(role);
        if (role >= role_count) node.join();
        const std::vector<Unit> units = node.planned().units;
        const auto order = start_order(units);
        REQUIRE_MESSAGE(order, order.error().message);
        for (const auto& unit : units) {
            CHECK_FALSE(unit.inherit_environment);
            if (role >= role_count) CHECK_FALSE((lacks_a_fact(unit) || unit.held));
            const std::set<std::string> after(unit.after.begin(), unit.after.end());
            if (node.settings.runs_etcd() && unit.name != "etcd") CHECK(after.contains("etcd"));
            if (unit.name == "containerd")
                CHECK(after.size() == units.size() - 3);  // all but itself, images and kubelet
            if (unit.name == "kubelet" && !(role & 32)) CHECK(after.contains("containerd"));
        }
    }
}

TEST_CASE("an unjoined node runs what needs no cluster, and joining restarts none of it") {
    for (const unsigned role : {0U, 1U}) {
        const SampleNode fresh = node_of_role(role);
        for (const auto* name : {"membership", "containerd", "images"}) CHECK_FALSE(lacks_a_fact(fresh.unit(name)));
        CHECK(fresh.unit("kubelet").needs.at(0).provider == "membership");
        SampleNode joined = node_of_role(role).join();
        if (role == 1) {
            joined.facts.roster->settings =
                with_shared_defaults({{"cluster-cidr", "10.8.0.0/16"}, {"cluster-domain", "a.test"}});
            CHECK(joined.flag("kubelet", "cluster-domain") == "a.test");
        }
        CHECK(restarted(fresh, joined) == "");
    }
}

TEST_CASE("whichever fact comes last, a unit that ran without it is not restarted") {
    const SampleNode whole = SampleNode().join();
    for (size_t index = 0; index < identity_rows().size() + 4; ++index) {
        CAPTURE(index);
        SampleNode partial = whole;
        partial.facts.certificates.erase(static_cast<Identity>(index));
        if (index == identity_rows().size()) partial.facts.roster.reset();
        if (index == identity_rows().size() + 1) partial.facts.own = {};
        if (index == identity_rows().size() + 2) partial.facts.etcd.reset();
        if (index == identity_rows().size() + 3) partial.facts.enrolment.reset();
        CHECK(restarted(partial, whole) == "");
    }
}

TEST_CASE("a joined kubelet needs only its own disk and containerd") {
    const std::vector<Need> expected{
        ready("containerd"), file("/var/lib/blackstart/agent/containerd/blackstart/first-import-done", "images"),
        file("/run/blackstart/network-guard", "network"), file("/run/blackstart/alone/authorities.crt", "alone")};
    CHECK(node_of_role(1).join().unit("kubelet").needs == expected);
}

TEST_CASE("servers come and go without a restart") {
    for (unsigned role = 0; role < 8; ++role) {
        SampleNode before = node_of_role(role).join();
        before.facts.roster->servers.push_back(server_record("two", "192.0.2.2"));
        SampleNode after = before;
        after.facts.roster->version.revision += 1;
        after.facts.roster->servers.back() = server_record("three", "2001:db8::3");
        after.facts.names.addresses["api.test"] = {"192.0.2.9"};
        CHECK(restarted(before, after) == "");
        CHECK(backends_of(before, "proxy") != backends_of(after, "proxy"));
    }
}

TEST_CASE("resolvers that come late restart CoreDNS alone") {
    const SampleNode after = SampleNode().join();
    SampleNode before = after;
    before.host.name_servers.clear();
    before.host.pod_resolv_conf.clear();
    CHECK(restarted(before, after) == "coredns");
    CHECK(after.generated("kubelet", "resolv.conf") == "nameserver 192.0.2.53\n");
}

TEST_CASE("the first API of a boot restarts nothing, and gives CoreDNS the cluster's names") {
    const SampleNode before = node_of_role(1).join();
    SampleNode after = before;
    after.facts.api_served = true;
    CHECK(restarted(before, after) == "");
    CHECK(before.generated("coredns", "Corefile").find("kubernetes") == std::string::npos);
    CHECK(after.generated("coredns", "Corefile").find("kubernetes cluster.local") != std::string::npos);
}

TEST_CASE("with alone-after: never, the kubelet has nothing to do with the stand-in") {
    SampleNode node = node_of_role(1).join();
    CHECK(node.generated("kubelet", "kubelet-client.kubeconfig").find(":6447") != std::string::npos);
    node.settings.alone_after = "never";
    CHECK(node.generated("kubelet", "kubelet-client.kubeconfig").find(":6444") != std::string::npos);
    CHECK(node.names_of(any_unit) == "containerd coredns images kube-proxy kubelet membership network proxy");
}

TEST_CASE("a renewal restarts only a unit that cannot reload") {
    const SampleNode before = SampleNode().join();
    const auto renewing = [&](Identity identity) {
        SampleNode after = before;
        after.facts.certificates[identity] = "2";
        return restarted(before, after);
    };
    CHECK(renewing(Identity::kubelet_client) == "alone kubelet");
    CHECK(renewing(Identity::scheduler) == "scheduler");
    CHECK(renewing(Identity::apiserver_serving) == "");
    CHECK(renewing(Identity::etcd_serving) == "");
    CHECK(renewing(Identity::etcd_client) == "");
}

TEST_CASE("etcd follows its seat") {
    SampleNode node = SampleNode().join();
    const SampleNode voter = node;
    const Need log = voter.unit("etcd").needs.at(0);
    CHECK(log.subject == "/var/lib/blackstart/server/db/etcd/member/wal");
    CHECK_FALSE(voter.unit("etcd").restart_when_silent);
    CHECK(voter.flag("etcd", "initial-cluster-state") == "existing");
    CHECK(voter.flag("etcd", "advertise-client-urls") == "https://192.0.2.1:2379");
    CHECK(backends_of(voter, "etcd-proxy") == "127.0.0.1:2379@0");

    for (const EtcdPhase phase : {EtcdPhase::founding, EtcdPhase::learner}) {
        node.facts.etcd->phase = phase;
        node.facts.etcd->initial_cluster += ",two=https://192.0.2.2:2380";
        CHECK(node.flag("etcd", "initial-cluster-state") == (phase == EtcdPhase::founding ? "new" : "existing"));
        CHECK(node.unit("etcd").needs.empty());
        CHECK(backends_of(node, "etcd-proxy") == "");
        CHECK(restarted(node, voter) == "");
    }
    node.facts.etcd->member_name = "one-2";
    CHECK(restarted(node, voter) == "etcd");

    node.facts.etcd->phase = EtcdPhase::adding;
    CHECK(node.unit("etcd").held);
    node.facts.etcd.reset();
    CHECK(node.unit("etcd").held);
    CHECK(node.unit("etcd").needs.at(0).provider == "membership");
}

TEST_CASE("the advice for lost or damaged etcd data is the way back that its peers allow") {
    SampleNode node = SampleNode().join();
    for (const char* way : {"--cluster-reset-restore-path", "stop two, run `blackstart server --cluster-reset`",
                            "run `blackstart etcd rejoin` to take a new copy"}) {
        const Unit etcd = node.unit("etcd");
        CHECK(mentions(etcd.needs.at(0).advice, way));
        CHECK(mentions(etcd.advice_on_failure.at("walpb: "), way));
        auto& servers = node.facts.roster->servers;
        servers.push_back(server_record(servers.size() == 1 ? "two" : "three", "192.0.2.2"));
    }
}

TEST_CASE("after a reset elsewhere, a server holds its etcd and restarts all that cached the API") {
    SampleNode before = SampleNode().join();
    before.facts.roster->servers.push_back(server_record("two", "192.0.2.2"));
    before.facts.roster->servers.push_back(server_record("three", "192.0.2.3"));
    SampleNode after = before;
    after.facts.roster->version.generation = least_reset_generation;
    NodeRecord& unaware = after.facts.roster->servers.back();
    unaware.etcd_voter = false;
    unaware.unaware_of_reset = true;

    CHECK(after.names_of([](const Unit& unit) { return unit.held; }) == "etcd");
    CHECK(mentions(after.unit("etcd").needs.at(0).advice, "blackstart etcd rejoin"));
    CHECK(backends_of(after, "etcd-proxy") == "192.0.2.2:2379@1");
    CHECK(backends_of(after, "proxy") == "127.0.0.1:6443@0 192.0.2.2:6443@1");
    CHECK(restarted(before, after) ==
          "addons alone apiserver controller-manager coredns kube-proxy kubelet membership network scheduler");
}

TEST_CASE("a removed server holds its control plane, and says why") {
    SampleNode node = SampleNode().join();
    node.facts.enrolment->removed = true;
    CHECK(node.names_of([](const Unit& unit) { return unit.held; }) ==
          "addons apiserver controller-manager etcd etcd-proxy etcd-upkeep kubelet scheduler");
    CHECK(node.unit("stop-pods").one_shot);
    CHECK(node.unit("proxy").explained_by == Strings{"membership"});
    CHECK(mentions(node.unit("apiserver").needs.at(0).subject, "removed"));
}

TEST_CASE("the proxies rank their backends") {
    SampleNode node = SampleNode().join();
    NodeRecord two = server_record("two", "192.0.2.2"), etcd_only = server_record("three", "192.0.2.3");
    two.external_addresses = {"198.51.100.2"};
    two.etcd_voter = false;
    etcd_only.apiserver = false;
    node.facts.roster->servers.insert(node.facts.roster->servers.end(), {two, etcd_only});
    node.settings.servers = {{"192.0.2.3", 9345}, {"203.0.113.1", 9345}, {"api.test", 9345}, {"unknown.test", 9345}};
    node.facts.names.addresses = {{"api.test", {"192.0.2.2", "203.0.113.2"}}, {"dropped.test", {"203.0.113.3"}}};
    CHECK(backends_of(node, "proxy") ==
          "127.0.0.1:6443@0 192.0.2.2:6443@1 198.51.100.2:6443@2 203.0.113.1:6443@3 203.0.113.2:6443@3");
    CHECK(backends_of(node, "etcd-proxy") == "127.0.0.1:2379@0 192.0.2.3:2379@1");
}

TEST_CASE("cluster settings of a later release stop nothing, and start nothing on a guess") {
    SampleNode node = node_of_role(1).join();
    node.facts.roster->settings["flannel-backend"] = "carrier-pigeon";
    CHECK(mentions(node.unit("kubelet").needs.at(0).subject, "carrier-pigeon"));
    CHECK_FALSE(lacks_a_fact(node.unit("containerd")));
}

TEST_CASE("no secret is in a command or an environment, or in a file that others can read") {
    SampleNode node = SampleNode().join();
    node.settings.token = "hush-token";
    node.settings.agent_token = "hush-agent";
    node.settings.etcd_s3 = true;
    node.settings.etcd_s3_secret_key = "hush-s3";
    node.settings.registries.configs["a.test"] = {.username = "me", .password = "hush-password"};
    for (const auto& unit : node.planned().units) {
        CHECK_FALSE(mentions(join(unit.command, " ") + join(unit.bootstrap_arguments, " "), "hush"));
        CHECK_FALSE(mentions(to_text(unit.environment), "hush"));
        for (const auto& file : unit.files) CHECK((file.mode == 0600 || !mentions(file.content, "hush")));
    }
    CHECK(mentions(node.generated("containerd", "containerd.toml"), "hush-password"));
}

}  // namespace blackstart::testing
