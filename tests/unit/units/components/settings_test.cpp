#include "supervisor/base/json.hpp"
#include "tests/unit/units/components/sample_node.hpp"
#include "units/components/components.hpp"
#include "units/facts/resolvers.hpp"

namespace blackstart::testing {

TEST_CASE("a user's flag replaces ours, and the probe follows it") {
    SampleNode node = SampleNode().join();
    node.settings.scheduler_args = {"bind-address=0.0.0.0", "secure-port=1", "secure-port=9000"};
    node.settings.kubelet_args = {"healthz-port=0", "node-ip-like=x"};
    node.settings.kube_proxy_args = {"healthz-bind-address=192.0.2.1"};
    node.settings.etcd_args = {"initial-cluster-token=mine"};
    node.settings.kubelet_path = "/opt/my kubelet";
    CHECK(node.flag("scheduler", "secure-port") == "1 9000");
    CHECK(probed_endpoint(node.unit("scheduler")).text() == "127.0.0.1:9000");
    CHECK(probed_endpoint(node.unit("kube-proxy")).text() == "192.0.2.1:10256");
    CHECK_FALSE(node.unit("kubelet").probe);
    CHECK(node.flag("kubelet", "node-ip") == "192.0.2.1");
    CHECK(node.unit("kubelet").command.at(0) == "/opt/my kubelet");
    CHECK(node.flag("etcd", "initial-cluster-token") == "mine");
}

TEST_CASE("a user's kubelet config file does not open the kubelet") {
    SampleNode node = SampleNode().join();
    node.settings.kubelet_args = {"config=/etc/mine.yaml"};
    CHECK(node.flag("kubelet", "config").ends_with("/kubelet.json"));
    CHECK(node.flag("kubelet", "anonymous-auth") == "false");
    CHECK(node.flag("kubelet", "client-ca-file") == "/var/lib/blackstart/agent/tls/client-ca.crt");
}

TEST_CASE("anonymous requests reach only the health paths, and give way to flags that conflict") {
    SampleNode node = SampleNode().join();
    const Json config = must(parse_json(node.generated("apiserver", "authentication.json")));
    CHECK(to_text(config["anonymous"]["conditions"]) ==
          R"([{"path":"/healthz"},{"path":"/livez"},{"path":"/readyz"}])");

    node.settings.apiserver_args = {"oidc-issuer-url=https://id.test", "authorization-config=/etc/a.yaml"};
    CHECK(node.flag("apiserver", "authentication-config") == "");
    CHECK(node.flag("apiserver", "anonymous-auth") == "false");
    CHECK(node.flag("apiserver", "authorization-mode") == "");
    node.settings.apiserver_args = {"anonymous-auth=true"};
    CHECK(node.flag("apiserver", "authentication-config") == "");
    CHECK(node.flag("apiserver", "anonymous-auth") == "true");
}

TEST_CASE("kubelets have an authority of their own, and nothing signs with the servers'") {
    const SampleNode node = SampleNode().join();
    CHECK(node.flag("apiserver", "kubelet-certificate-authority").ends_with("/kubelet-ca.crt"));
    CHECK(node.flag("controller-manager", "cluster-signing-kubelet-serving-key-file").ends_with("/kubelet-ca.key"));
    CHECK(node.flag("controller-manager", "cluster-signing-kubelet-client-key-file").ends_with("/client-ca.key"));
    CHECK_FALSE(mentions(join(node.unit("controller-manager").command, " "), "server-ca.key"));
}

TEST_CASE("addresses") {
    SampleNode node = SampleNode().join();
    CHECK(node.flag("apiserver", "advertise-address") == "192.0.2.1");
    CHECK(node.flag("kubelet", "cloud-provider") == "");

    node.settings.node_external_ips = {address("2001:db8::7"), address("198.51.100.7")};
    CHECK(node.flag("apiserver", "advertise-address") == "198.51.100.7");
    CHECK(node.flag("kubelet", "cloud-provider") == "external");
    CHECK(leaves_addresses_to_addons(node.settings));
    node.settings.kubelet_args = {"cloud-provider=external"};
    CHECK_FALSE(leaves_addresses_to_addons(node.settings));

    node.settings.advertise_address = address("203.0.113.7");
    node.settings.bind_address = address("2001:db8::1");
    CHECK(node.flag("apiserver", "advertise-address") == "203.0.113.7");
    CHECK(node.flag("etcd", "listen-client-urls") == "https://127.0.0.1:2379,https://[2001:db8::1]:2379");
    CHECK(probed_endpoint(node.unit("apiserver")).text() == "[2001:db8::1]:6443");
    CHECK(mentions(node.generated("proxy", "backends.json"), "[2001:db8::1]:6443"));
}

TEST_CASE("a label that would crash the kubelet is left out, and shown") {
    SampleNode node = SampleNode().join();
    node.settings.node_labels = {"site=kubernetes.io", "topology.kubernetes.io/zone=a",
                                 "x.node.kubernetes.io/y=", "notk8s.io/a=b"};
    const std::string allowed = join(node.settings.node_labels, ",");
    CHECK(node.planned().notices.empty());
    node.settings.node_labels.insert(node.settings.node_labels.end(),
                                     {"node-role.kubernetes.io/worker=true", "k8s.io/a=b"});
    CHECK(node.flag("kubelet", "node-labels") == allowed);
    CHECK(mentions(node.planned().notices.at(0).reason,
                   "kubectl label node one node-role.kubernetes.io/worker=true k8s.io/a=b"));
}

TEST_CASE("containerd and the kubelet fit the host, and each other") {
    SampleNode node = SampleNode().join();
    const auto config_has = [&](std::string_view line) {
        return mentions(node.generated("containerd", "containerd.toml"), line);
    };
    CHECK(config_has("SystemdCgroup = false"));
    CHECK(config_has("restrict_oom_score_adj = false"));
    CHECK(config_has("conf_dir = \"/var/lib/blackstart/agent/cni/net.d\""));

    node.host.systemd = node.host.data_on_overlayfs = true;
    node.host.may_lower_oom_score = false;
    node.facts.roster->settings["flannel-backend"] = "none";
    CHECK(node.flag("kubelet", "cgroup-driver") == "systemd");
    CHECK(config_has("SystemdCgroup = true"));
    CHECK(config_has("restrict_oom_score_adj = true"));
    CHECK(config_has("snapshotter = \"native\""));
    CHECK(config_has("bin_dir = \"/opt/cni/bin\"\nconf_dir = \"/etc/cni/net.d\""));
    node.settings.kubelet_args = {"cgroup-driver=cgroupfs"};
    CHECK(config_has("SystemdCgroup = false"));

    node.host.missing_programs = {"runc", "iptables"};
    CHECK(node.unit("containerd").needs.at(0).advice == components_advice);
    CHECK(node.unit("kube-proxy").needs.at(0).advice == "install the package iptables");
}

TEST_CASE("only containerd and helm get the host's proxy") {
    SampleNode node = SampleNode().join();
    node.host.https_proxy = "http://proxy.test:3128";
    node.host.no_proxy = "a.test";
    CHECK(node.names_of([](const Unit& unit) { return unit.environment.contains("HTTPS_PROXY"); }) ==
          "addons containerd");
    CHECK(node.unit("containerd").environment.at("NO_PROXY") ==
          "a.test,localhost,.svc,.cluster.local,10.42.0.0/16,10.43.0.0/16");
}

TEST_CASE("users' text stays text") {
    SampleNode node = SampleNode().join();
    node.settings.data_dir = node.settings.run_dir = "/a \"b\"\\{$HOME}\n[c]";
    node.facts.roster->settings["cluster-domain"] = "a }\nimport /etc/passwd";
    CHECK(mentions(node.generated("containerd", "containerd.toml"),
                   R"(root = "/a \u0022b\u0022\u005C{$HOME}\u000A[c]/agent/containerd")"));
    CHECK(string_at(must(parse_json(node.generated("kubelet", ".kubeconfig"))), "/users/0/user/client-key") ==
          node.settings.data_dir / "agent/tls/kubelet-client.key");
    CHECK_FALSE(mentions(node.generated("coredns", "Corefile"), "HOME"));
    CHECK_FALSE(mentions(node.generated("coredns", "Corefile"), "import"));
    CHECK(lacks_a_fact(node.unit("coredns")));
}

TEST_CASE("registries.yaml becomes hosts files and credentials") {
    SampleNode node = SampleNode().join();
    node.settings.registries = {
        .mirrors = {{"docker.io", {"https://m.test:5000/", "http://n.test/v2/hub", "http://n.test/v2/hub"}},
                    {"*", {"http://all.test"}}},
        .configs = {{"m.test:5000", {.ca_file = "/ca.crt", .cert_file = "/c.crt", .key_file = "/c.key"}},
                    {"docker.io", {.username = "me", .password = "a\"b"}},
                    {"own.test", {.insecure_skip_verify = true}}}};
    const std::string pulls = "\ncapabilities = [\"pull\", \"resolve\"]\n";
    CHECK(node.generated("containerd", "/docker.io/hosts.toml") ==
          "[host]\n[host.\"https://m.test:5000/\"]" + pulls +
              "ca = \"/ca.crt\"\nclient = [[\"/c.crt\", \"/c.key\"]]\n" + "[host.\"http://n.test/v2/hub\"]" + pulls +
              "override_path = true\n");
    CHECK(node.generated("containerd", "/_default/hosts.toml") == "[host]\n[host.\"http://all.test\"]" + pulls);
    CHECK(node.generated("containerd", "/own.test/hosts.toml") ==
          "skip_verify = true\n[host]\n[host.\"http://all.test\"]" + pulls);
    const std::string config = node.generated("containerd", "containerd.toml");
    CHECK(mentions(config, "configs.\"registry-1.docker.io\".auth]\nusername = \"me\"\npassword = \"a\\u0022b\""));
    CHECK_FALSE(mentions(config, "m.test"));

    const Path before = node.unit("containerd").files.at(0).path;
    node.settings.registries.configs.erase("own.test");
    CHECK(node.unit("containerd").files.at(0).path != before);
}

TEST_CASE("pods never get a resolver on loopback, and CoreDNS never forwards to itself") {
    const ScratchFolder folder;
    must(write_file(folder / "stub", "# nameserver 192.0.2.9\r\n nameserver\t127.0.0.53 # stub\r\noptions edns0\r\n"));
    must(write_file(folder / "real", "nameserver 192.0.2.53\nnameserver 2001:db8::53"));
    must(write_file(folder / "announced", "nameserver fe80::1%eth0#router\n"));
    using Servers = std::vector<NameServer>;
    CHECK(name_servers_in(folder / "stub") == Servers{{address("127.0.0.53")}});
    CHECK(name_servers_in(folder / "real") == Servers{{address("192.0.2.53")}, {address("2001:db8::53")}});
    CHECK(name_servers_in(folder / "announced") == Servers{{address("fe80::1"), "eth0"}});
    CHECK(first_usable_in_pods({folder / "stub", folder / "real"}).starts_with("nameserver 192.0.2.53"));
    CHECK(first_usable_in_pods({folder / "stub", folder / "missing"}).empty());

    SampleNode node = SampleNode().join();
    node.host.pod_resolv_conf.clear();
    node.host.name_servers = {{address("10.43.0.10")}, {address("127.0.0.53")}};
    CHECK(node.flag("kubelet", "resolv-conf") == "/run/blackstart/generated/resolv.conf");
    CHECK(node.generated("kubelet", "resolv.conf") == "nameserver 10.43.0.10\n");
    CHECK(mentions(node.generated("coredns", "Corefile"), "forward . 127.0.0.53:53\n"));
    node.host.name_servers.clear();
    CHECK_FALSE(mentions(node.generated("coredns", "Corefile"), "forward"));
}

TEST_CASE("the host looks the same before and after the data folder is made") {
    const ScratchFolder folder;
    const Settings settings{.data_dir = folder / "data"};
    const HostFacts first = observe_host(settings);
    must(make_folders(folder / "data/agent/containerd"));
    CHECK(observe_host(settings) == first);
    CHECK(first.executable.filename() == "components_test");
}

}  // namespace blackstart::testing
