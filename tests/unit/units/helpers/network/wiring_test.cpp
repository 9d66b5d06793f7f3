#include "units/helpers/network/wiring.hpp"

#include <algorithm>

#include "tests/unit/support/run_until.hpp"
#include "tests/unit/units/helpers/network/own_network.hpp"
#include "units/helpers/network/firewall.hpp"
#include "units/helpers/network/guard.hpp"
#include "units/helpers/network/service_routes.hpp"

// Against the real kernel, each case in a network namespace of its own. They need root.
namespace blackstart::testing {
namespace {

using namespace network;

struct OwnNetwork : TwoNodes {
    Kernel kernel = enter_new_network();

    std::string problems() { return join(wire(kernel, layout()), "; "); }
    static std::string state() {
        return output_of(
            "ip -4 route; ip -6 route show proto 177; ip neigh show nud permanent; bridge fdb | grep dst; :");
    }
};

TEST_SUITE("kernel" * doctest::skip(::geteuid() != 0)) {
    TEST_CASE_FIXTURE(OwnNetwork, "the tunnel follows its peers") {
        REQUIRE(problems().empty());
        const std::string device = output_of("ip -d addr show blackstart.vx");
        for (const char* part :
             {"mtu 1450", "local 192.0.2.1", "dstport 8472", "02:b5:0a:2a:00:00", "10.42.0.0/32", "fd42::/128"}) {
            CHECK_MESSAGE(mentions(device, part), device);
        }
        for (const char* part :
             {"10.42.1.0/24 via 10.42.1.0 dev blackstart.vx", "fd42:0:0:1::/64 via fd42:0:0:1:: dev blackstart.vx",
              "10.42.1.0 dev blackstart.vx lladdr 02:b5:0a:2a:01:00",
              "02:b5:0a:2a:01:00 dev blackstart.vx dst 192.0.2.2"}) {
            CHECK_MESSAGE(mentions(state(), part), state());
        }
        topology.nodes["b"].internal_addresses = {"198.51.100.7"};
        CHECK(problems().empty());
        CHECK(mentions(state(), "dst 198.51.100.7"));
        CHECK_FALSE(mentions(state(), "dst 192.0.2.2"));
        topology.nodes.erase("b");
        CHECK(problems().empty());
        CHECK_FALSE(mentions(state(), "blackstart.vx"));
    }

    TEST_CASE_FIXTURE(OwnNetwork, "a second pass changes nothing, and a pass mends any damage") {
        SUBCASE("vxlan") {}
        SUBCASE("over IPv6") {
            std::swap(config.cluster_cidrs[0], config.cluster_cidrs[1]);
        }
        SUBCASE("behind NAT") {
            config.use_external_addresses = true;
            topology.nodes["a"].external_addresses = {"203.0.113.1"};
        }
        REQUIRE(problems().empty());
        const std::string whole = state();
        const int index = must(find_link(kernel, tunnel_name))->index;
        REQUIRE(problems().empty());
        CHECK(must(find_link(kernel, tunnel_name))->index == index);
        for (const char* damage : {"ip link set blackstart.vx down", "ip link del blackstart.vx",
                                   "ip route flush proto 177", "ip neigh flush dev blackstart.vx nud permanent",
                                   "ip link set blackstart.vx address 02:00:00:00:00:01"}) {
            output_of(damage);
            CHECK(problems().empty());
            Strings before = split(whole, '\n'), after = split(state(), '\n');
            std::sort(before.begin(), before.end());
            std::sort(after.begin(), after.end());
            CHECK_MESSAGE(join(after, "\n") == join(before, "\n"), damage);
        }
    }

    TEST_CASE_FIXTURE(OwnNetwork, "a change of backend leaves nothing behind, and spares others' routes") {
        output_of("ip route add 10.42.9.0/24 via 192.0.2.9");
        const std::string bare = state();
        REQUIRE(problems().empty());
        config.backend = Backend::host_gw;
        topology.nodes["far"] = {{"10.42.2.0/24"}, {"198.51.100.7"}, {}};
        CHECK(mentions(problems(), "198.51.100.7, the node of 10.42.2.0/24; host-gw needs all nodes on one subnet"));
        CHECK(mentions(state(), "10.42.1.0/24 via 192.0.2.2 dev eth0"));
        CHECK(mentions(state(), "fd42:0:0:1::/64 via 2001:db8::2 dev eth0"));
        CHECK_FALSE(must(find_link(kernel, tunnel_name)));
        config.backend = Backend::none;
        CHECK(problems().empty());
        CHECK(state() == bare);
    }

    TEST_CASE_FIXTURE(OwnNetwork, "a new pod CIDR takes the old one's gateway off the bridge") {
        output_of("ip link add cni0 type bridge && ip addr add 10.42.0.1/24 dev cni0");
        REQUIRE(problems().empty());
        CHECK(mentions(output_of("ip addr"), "10.42.0.1/24"));
        topology.nodes["a"].pod_cidrs = {"10.42.5.0/24"};
        CHECK(problems().empty());
        CHECK_FALSE(mentions(output_of("ip addr"), "10.42.0."));
        CHECK(mentions(output_of("ip addr"), "10.42.5.0/32"));
    }

    TEST_CASE_FIXTURE(OwnNetwork, "DNS addresses come and go, and the operator's stay") {
        output_of("ip addr add 10.9.9.9/32 dev lo");
        must(hold_on_loopback(kernel, LoopbackUse::dns,
                              {address("10.43.0.10"), address("fd43::a"), address("10.9.9.9")}));
        const std::string held = output_of("ip addr show lo");
        CHECK_MESSAGE(mentions(held, "10.43.0.10/32 metric 177 scope host"), held);
        CHECK_MESSAGE(mentions(held, "fd43::a/128"), held);
        CHECK_MESSAGE(mentions(held, "deprecated"), held);
        must(hold_on_loopback(kernel, LoopbackUse::dns, {}));
        const std::string left = output_of("ip addr show lo");
        CHECK_FALSE(mentions(left, "10.43.0.10"));
        CHECK_FALSE(mentions(left, "fd43::a"));
        CHECK(mentions(left, "10.9.9.9"));
    }

    TEST_CASE_FIXTURE(OwnNetwork, "a Service range has a route only while its family has no default route") {
        config.service_cidrs = {"10.43.0.0/16", "fd43::/112"};
        const auto routes = [&] {
            must(route_services(kernel, config));
            REQUIRE(problems().empty());
            return output_of("(ip -4 route; ip -6 route) | grep 'proto 177' | grep -v via | cut -d' ' -f1-3");
        };
        CHECK(routes() == "10.43.0.0/16 dev eth0\nfd43::/112 dev eth0\n");
        CHECK(mentions(output_of("ip route get 10.43.0.1"), "src 192.0.2.1"));
        output_of("ip route add default via 192.0.2.254");
        CHECK(routes() == "fd43::/112 dev eth0\n");
        output_of("ip -6 route add default via 2001:db8::ff");
        CHECK(routes().empty());

        output_of("ip route del default && ip addr add 198.51.100.1/24 dev eth1");
        CHECK(routes() == "10.43.0.0/16 dev eth0\n");
        config.own_addresses = {"198.51.100.1"};
        config.service_cidrs = {"10.96.0.0/12"};
        CHECK(routes() == "10.96.0.0/12 dev eth1\n");
        output_of("ip route add 10.96.0.0/12 via 192.0.2.9");
        CHECK(routes() == "10.96.0.0/12 dev eth1\n");
        CHECK(mentions(output_of("ip route get 10.96.0.1"), "via 192.0.2.9"));
    }

    TEST_CASE_FIXTURE(OwnNetwork, "an address that the host lacks is named until it comes") {
        config.own_addresses = {"198.51.100.1"};
        CHECK(mentions(error_of(check_own_address(kernel, config)), "198.51.100.1"));
        output_of("ip addr add 198.51.100.1/24 dev eth1");
        CHECK(check_own_address(kernel, config).has_value());
    }

    TEST_CASE_FIXTURE(OwnNetwork, "the MTU is that of flannel-iface, else of the link with the node's address") {
        CHECK(must(link_mtu(kernel, config)) == 1400);
        config.own_addresses = {"198.51.100.1"};
        CHECK_FALSE(must(link_mtu(kernel, config)));
        config.interface = "eth1";
        CHECK(must(link_mtu(kernel, config)) == 1500);
    }

    TEST_CASE_FIXTURE(OwnNetwork, "one of the guard's tables outlasts a flush, and the other the guard") {
        Admission admission{.pods = {cidr("10.42.0.0/16"), cidr("fd42::/56")},
                            .trusted = {cidr("10.0.0.0/8"), cidr("10.1.0.1/32"), cidr("11.0.0.0/8"), cidr("::/0")},
                            .sources = {address("192.0.2.1")}};
        for (uint32_t node = 0; node < 6000; ++node)
            admission.trusted.push_back({cidr("198.18.0.0/15").at(2 * node), 32});
        const std::string list = "nft list table inet blackstart";
        {
            Guard guard;
            must(guard.enforce(admission));
            const std::string rules = output_of(list), with_handles = output_of("nft -a list ruleset");
            for (const char* part :
                 {"10.0.0.0/7,", "198.18.46.222", "{ ::/0 }", "ip6 daddr fd42::/56 drop", "to 192.0.2.1"}) {
                CHECK_MESSAGE(mentions(rules, part), std::string(part));
            }
            must(guard.enforce(admission));
            CHECK(output_of("nft -a list ruleset") == with_handles);
            output_of("nft flush ruleset");
            CHECK(output_of("nft list tables") == "table inet blackstart_owned\n");
            must(guard.enforce(admission));
            output_of("nft flush table inet blackstart");
            must(guard.enforce(admission));
            CHECK(output_of(list) == rules);
        }
        CHECK(output_of("nft list tables") == "table inet blackstart\n");
        for (int pass = 0; pass < 2; ++pass) must(remove_guard());
        CHECK(output_of("nft list tables").empty());
    }

    TEST_CASE_FIXTURE(OwnNetwork, "the guard hears of damage to its table as it happens") {
        const Admission admission{.pods = {cidr("10.42.0.0/16")}};
        io::Loop loop;
        Guard guard;
        int alarms = 0;
        guard.watch(loop, [&] { ++alarms; });
        for (const char* damage : {"nft flush ruleset", "nft flush table inet blackstart"}) {
            must(guard.enforce(admission));
            output_of("nft add table inet another");
            const Instant quiet_until = monotonic_now() + 50ms;
            run_until(loop, [&] { return monotonic_now() > quiet_until; });
            CHECK(std::exchange(alarms, 0) == 0);
            output_of(damage);
            run_until(loop, [&] { return std::exchange(alarms, 0) > 0; });
        }
    }

    TEST_CASE_FIXTURE(OwnNetwork, "iptables takes our rules, any number of times, beside others'") {
        output_of("iptables -A FORWARD -s 198.51.100.0/24 -j DROP");
        io::Loop loop;
        for (int pass = 0; pass < 2; ++pass) {
            bool done = false;
            kit::Helper helper(loop, Json::object());
            helper.routines.on_progress = [&] { done = true; };
            Firewall firewall(helper, config);
            run_until(loop, [&] { return done; });
            CHECK(firewall.problem().empty());
        }
        CHECK(output_of("iptables -S FORWARD") ==
              "-P FORWARD ACCEPT\n-A FORWARD -s 198.51.100.0/24 -j DROP\n-A FORWARD -j BLACKSTART-FORWARD\n");
        CHECK(output_of("iptables -t nat -S | grep -c MASQUERADE") == "2\n");
        CHECK(mentions(output_of("ip6tables -S"), "-s fd42::/56 -j ACCEPT"));
        CHECK_FALSE(mentions(output_of("ip6tables -t nat -S"), "MASQUERADE"));
    }
}

}  // namespace
}  // namespace blackstart::testing
