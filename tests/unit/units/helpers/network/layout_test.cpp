#include "tests/unit/units/helpers/network/samples.hpp"
#include "units/helpers/network/cni.hpp"
#include "units/helpers/network/firewall.hpp"
#include "units/helpers/network/sysctls.hpp"

namespace blackstart::testing {
namespace {

using namespace network;

Strings routes_of(const Layout& layout) {
    Strings lines;
    for (const Route& route : layout.routes) lines.push_back(route.destination.text() + " " + route.gateway.text());
    return lines;
}

TEST_CASE_FIXTURE(TwoNodes, "two nodes agree on each other's end of the tunnel") {
    const Layout of_a = layout();
    config.node_name = "b";
    const Layout of_b = layout();
    CHECK(routes_of(of_a) == Strings{"10.42.1.0/24 10.42.1.0", "fd42:0:0:1::/64 fd42:0:0:1::"});
    CHECK(of_a.tunnel->remotes == std::set<Neighbour>{{*of_b.tunnel->local, of_b.tunnel->mac}});
    CHECK(of_b.tunnel->remotes == std::set<Neighbour>{{address("192.0.2.1"), of_a.tunnel->mac}});
    for (const IpAddress& inside : of_b.tunnel->addresses)
        CHECK(of_a.tunnel->gateways.contains({inside, of_b.tunnel->mac}));
    CHECK(of_a.problems.empty());
}

TEST_CASE("a pod CIDR's MAC is its own, and the same in every release") {
    CHECK(tunnel_mac(cidr("10.42.7.0/24")) == Mac{0x02, 0xb5, 10, 42, 7, 0});
    CHECK(tunnel_mac(cidr("fd42:0:0:7::/64")) == Mac{0x02, 0xb5, 0xfd, 0x42, 0, 7});
    for (size_t last = 2; last < 16; ++last) {
        std::set<Mac> macs;
        for (unsigned number = 0; number < 4096; ++number) {
            Cidr range = cidr("fd42:1:2:3:4:5:6:7/128");
            range.network.bytes[last - 1] = number >> 8;
            range.network.bytes[last] = number & 0xff;
            macs.insert(tunnel_mac(range));
        }
        CHECK(macs.size() == 4096);
    }
}

TEST_CASE_FIXTURE(TwoNodes, "pods' MTU leaves room for the tunnel's headers") {
    CHECK(layout().pod_mtu == 1450);
    std::swap(config.cluster_cidrs[0], config.cluster_cidrs[1]);
    CHECK(layout().pod_mtu == 1430);
    CHECK(layout().tunnel->remotes.begin()->address == address("2001:db8::2"));
    topology.link_mtu = 1280;
    CHECK(layout().pod_mtu == 1280);
    topology.link_mtu = 9000;
    config.backend = Backend::host_gw;
    CHECK(layout().pod_mtu == 9000);
}

TEST_CASE_FIXTURE(TwoNodes, "host-gw routes each family by the node's own address, and none does nothing") {
    config.backend = Backend::host_gw;
    CHECK(routes_of(layout()) == Strings{"10.42.1.0/24 192.0.2.2", "fd42:0:0:1::/64 2001:db8::2"});
    CHECK_FALSE(layout().tunnel);
    topology.nodes["b"].internal_addresses.pop_back();
    CHECK(routes_of(layout()) == Strings{"10.42.1.0/24 192.0.2.2"});
    CHECK(layout().problems == Strings{"Node b has no IPv6 address; give it one with node-ip"});
    config.backend = Backend::none;
    CHECK(layout().routes.empty());
    CHECK(layout().pod_cidrs.empty());
}

TEST_CASE_FIXTURE(TwoNodes, "flannel-external-ip uses the external address of each node that has one") {
    config.use_external_addresses = true;
    CHECK(layout().tunnel->remotes.begin()->address == address("203.0.113.2"));
    CHECK(layout().tunnel->local == address("192.0.2.1"));
}

TEST_CASE_FIXTURE(TwoNodes, "a Node with a pod CIDR that cannot be its own gets no route, and harms no other") {
    const Strings before = routes_of(layout());
    for (const char* claimed : {"0.0.0.0/0", "192.0.2.0/24", "10.42.0.128/25", "10.42.1.0/24", "10.42.0.0/16"}) {
        topology.nodes["c"] = {{claimed}, {"192.0.2.3"}, {}};
        CHECK(routes_of(layout()) == before);
        CHECK(layout().tunnel->remotes.size() == 1);
        REQUIRE(layout().problems.size() == 1);
        CHECK(mentions(layout().problems[0], claimed));
    }
    for (const NodeNetwork& unfinished : {NodeNetwork{{}, {"192.0.2.3"}, {}}, NodeNetwork{{"10.42.3.0/24"}, {}, {}}}) {
        topology.nodes["c"] = unfinished;
        CHECK(routes_of(layout()) == before);
        CHECK(layout().problems.empty());
    }
}

TEST_CASE("a Node gives its pod CIDRs and addresses, also before its cloud provider has") {
    Json node = must(parse_json(R"({
        "metadata": {"annotations": {"alpha.kubernetes.io/provided-node-ip": "192.0.2.9,2001:db8::9"}},
        "spec": {"podCIDRs": ["10.42.1.0/24"]},
        "status": {"addresses": [{"type": "Hostname", "address": "b"}, {"type": "InternalIP", "address": "192.0.2.2"},
                                 {"type": "ExternalIP", "address": "203.0.113.2"}]}})"));
    CHECK(network_of(node) == NodeNetwork{{"10.42.1.0/24"}, {"192.0.2.2"}, {"203.0.113.2"}});
    node.erase("status");
    CHECK(network_of(node).internal_addresses == Strings{"192.0.2.9", "2001:db8::9"});
    CHECK(network_of(Json("nonsense")) == NodeNetwork{});
}

TEST_CASE_FIXTURE(TwoNodes,
                  "a node whose Node is deleted keeps its pod CIDR until it is another's, or it has a new one") {
    const NodeNetworks& known = topology.nodes;
    const NodeNetwork fresh{{"10.42.5.0/24"}, {"192.0.2.1"}, {}};
    CHECK(carry_over(known, {}, "a") == NodeNetworks{{"a", known.at("a")}});
    CHECK(carry_over(known, {{"a", {}}}, "a") == NodeNetworks{{"a", known.at("a")}});
    CHECK(carry_over(known, {{"a", fresh}}, "a") == NodeNetworks{{"a", fresh}});
    CHECK(carry_over(known, {{"c", known.at("a")}}, "a") == NodeNetworks{{"c", known.at("a")}});
}

TEST_CASE_FIXTURE(TwoNodes, "the topology is stored apart from the facts, with a version") {
    const ScratchFolder folder;
    const Paths paths{folder / "data", folder / "run"};
    CHECK(load_topology(paths).error().code == ENOENT);
    must(store_topology(paths, topology));
    CHECK(must(load_topology(paths)) == topology);
    CHECK_FALSE(path_exists(paths.facts()));
    must(write_file(paths.agent() / "pod-network.json", R"({"format": 2})"));
    CHECK(load_topology(paths).error().code == ENOTSUP);
}

TEST_CASE_FIXTURE(TwoNodes,
                  "the CNI config appears once the plugins and a pod CIDR are there, and goes with the CIDR") {
    const ScratchFolder folder;
    config.data_dir = folder / "data";
    config.run_dir = folder / "run";
    config.cni_plugins = folder / "cni";
    const Path file = folder / "data/agent/cni/net.d/10-blackstart.conflist";
    for (const char* plugin : {"bridge", "host-local", "loopback"}) must(write_file(folder / "cni" / plugin, ""));
    CHECK(mentions(error_of(publish_cni_config(layout(), config)), "portmap is missing; run `blackstart-comp"));
    CHECK_FALSE(path_exists(file));

    must(write_file(folder / "cni/portmap", ""));
    must(publish_cni_config(layout(), config));
    const Json written = must(read_json_file<Json>(file));
    CHECK(written["plugins"].size() == 2);
    CHECK(json_at(written, "/plugins/0/mtu") == 1450);
    CHECK(string_at(written, "/plugins/0/ipam/ranges/1/0/subnet") == "fd42::/64");
    CHECK(string_at(written, "/plugins/0/ipam/dataDir").starts_with(config.run_dir));
    CHECK(string_at(written, "/plugins/0/ipam/type") == "host-local");
    config.containerd_socket = "/run/ours.sock";
    CHECK(string_at(cni_config(layout(), config, false), "/plugins/0/ipam/type") == "blackstart-ipam");

    must(publish_cni_config({}, config));
    CHECK_FALSE(path_exists(file));
}

TEST_CASE("firewall rules add a hook only where there is none, and masquerade only when asked") {
    const std::string first = firewall_rules(cidr("10.42.0.0/16"), true, {"10.43.0.10", "fd43::a"}, {});
    CHECK(mentions(first, "-i cni0 -d 10.43.0.10 -p udp --dport 53 -j ACCEPT"));
    CHECK_FALSE(mentions(first, "fd43"));
    CHECK(mentions(first, "-A FORWARD -j"));
    CHECK(mentions(first, "-A POSTROUTING -j"));
    CHECK(first.find("-s 10.42.0.0/16 -d 10.42.0.0/16 -j RETURN") < first.find("MASQUERADE"));
    const std::string again = firewall_rules(cidr("fd42::/56"), false, {}, {true, true, true});
    for (const char* absent : {"-A INPUT", "-A FORWARD", "-A POSTROUTING", "MASQUERADE"})
        CHECK_FALSE(mentions(again, absent));
}

TEST_CASE("a host that starts to forward IPv6 goes on hearing its routers, and no others") {
    const ScratchFolder net;
    const Path conf = net / "ipv6/conf";
    must(write_file(conf / "all/forwarding", "0\n"));
    must(write_file(conf / "eth0/accept_ra", "1\n"));
    must(write_file(conf / "eth1/accept_ra", "0\n"));
    must(write_file(conf / "default/accept_ra", "1\n"));
    must(enable_forwarding(net.path(), true));
    CHECK(must(read_file(conf / "all/forwarding")) == "1\n");
    CHECK(must(read_file(conf / "eth0/accept_ra")) == "2\n");
    CHECK(must(read_file(conf / "eth1/accept_ra")) == "0\n");
    CHECK(must(read_file(conf / "default/accept_ra")) == "1\n");
    CHECK(filter_bridged_traffic(net.path(), true).error().code == ENOENT);
}

}  // namespace
}  // namespace blackstart::testing
