"""Hosts on which other programs have a say in the network."""

from __future__ import annotations

import shutil

from cluster import CONFIG, Cluster, Node, in_ci, lasts, service, web_pod
from lab import ip, wait_for
from shop import fetch, holds_for, names_config, outsider, pair, pod_on

# The sockets that dnsmasq opens by default.
WILDCARD_RESOLVER = """import socket, time
held = [socket.socket(type=kind) for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM)]
for each in held:
    each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    each.bind(("0.0.0.0", 53))
held[1].listen()
time.sleep(9999)
"""
TCP_QUERY = """import socket
query = bytes([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + b"\\x06server\\0\\0\\1\\0\\1"
link = socket.create_connection(("10.43.0.10", 53), 3)
link.sendall(bytes([0, len(query)]) + query)
print(socket.inet_ntoa(link.recv(512)[-4:]))
"""


def _reaches_web(server: Node, pod: str = "web") -> bool:
    url = "http://web.default.svc.cluster.local"
    return server.kubectl("exec", pod, "--", "timeout", "3", "wget", "-qO-", url) == "web\n"


def _with_web(server: Node, **spec: object) -> Node:
    server.apply(web_pod("web", **spec), service("web"))
    server.pod_ip("web")
    wait_for("a pod reaches a Service by name", lambda: _reaches_web(server), 45, 1)
    return server


@in_ci
@lasts(70)
def dns_is_shared_with_the_host(cluster: Cluster) -> None:
    server = _with_web(cluster.node("server", "all").boot())
    resolver = server.host.spawn("python3", "-c", WILDCARD_RESOLVER)
    holds_for("both resolvers run", lambda: resolver.poll() is None and _reaches_web(server), 3)
    assert server.host.must("python3", "-c", TCP_QUERY).strip() == server.ip

    server.host.write("/var/lib/site/Corefile", names_config("printer.lab.test", "192.0.2.7"))
    server.host.must("cp", shutil.which("coredns", path=cluster.path), "/var/lib/site")
    server.apply(pod_on("lan-dns", server, "/site/coredns -conf /site/Corefile &",
                        {"site": {"hostPath": {"path": "/var/lib/site"}}},
                        ports=[{"containerPort": 53, "hostPort": 53, "protocol": "UDP"}]))
    client = outsider(cluster)
    ask = ("busybox", "nslookup", "-type=a", "-timeout=1", "printer.lab.test", server.ip)
    wait_for("a pod serves the LAN", lambda: "192.0.2.7" in client.run(*ask).stdout, 60, 1)
    assert _reaches_web(server)

    server.host.must("nft", "-f-", stdin="""table inet own { chain input { type filter hook input priority 10;
        policy drop; iif lo accept; ct state established,related accept; }; }""")
    wait_for("why names the firewall", lambda: not _reaches_web(server) and "firewall keeps its pods from DNS; allow "
             "UDP 53" in server.ctl("why").stdout, 40, 1)
    server.host.must("nft", "add rule inet own input udp dport 53 accept")
    wait_for("a rule for port 53 mends it", lambda: _reaches_web(server) and "firewall" not in server.ctl("why").stdout,
             30, 1)


@lasts(80)
def what_others_undo_is_put_back(cluster: Cluster) -> None:
    server = cluster.node("server", "all").run_first("umask 077").boot()
    _with_web(server)
    client = outsider(cluster)
    user = web_pod("user", securityContext={"runAsUser": 1000})
    user["spec"]["containers"][0]["command"] = ["sleep", "9999"]
    server.apply(user, pod_on("port", server, ports=[{"containerPort": 8080, "hostPort": 8443}]))

    def all_works() -> bool:
        return fetch(client, f"http://{server.ip}:8443") == "port" and _reaches_web(server, "user")
    wait_for("all works at first", all_works, 60, 1)
    pods = server.host.must("pidof", "httpd")
    ports = "$(ls /sys/class/net | grep veth)"
    for harm in ("nft flush ruleset", "ip addr flush dev cni0", "ip link set cni0 down", "ip link del cni0",
                 f"for port in {ports}; do ip link set $port nomaster down; done"):
        server.host.must("sh", "-ec", harm)
        wait_for(f"all works after `{harm}`", all_works, 60, 1)
    assert server.host.must("pidof", "httpd") == pods
    server.host.must("sh", "-ec", f"for port in {ports}; do ip link del $port; done")
    wait_for("pods that lost their links get new ones", all_works, 90, 1)

    server.kubectl("delete", "pod", "port")
    wait_for("the port goes with its pod", lambda: "8443" not in server.host.must("iptables", "-tnat", "-S"), 30)


def ranges_avoid_the_hosts(cluster: Cluster) -> None:
    ip(cluster.name, "addr add 10.42.0.1/23 dev br0")
    server = cluster.node("server", "all")
    server.host.write(CONFIG, "kube-controller-manager-arg: [node-cidr-mask-size=16]\n")
    server.run_first("ip addr add 10.42.0.50/23 dev eth0; ip route add 10.43.8.0/24 via 10.42.0.1; "
                     "echo -n Till_1 >/proc/sys/kernel/hostname")
    _with_web(server.boot())
    assert server.ready_nodes() == {"till-1"} and server.pod_ip("web").startswith("10.142.")
    assert server.api("/api/v1/namespaces/default/services/web")["spec"]["clusterIP"].startswith("10.143.")
    assert "overlaps" not in server.ctl("why").stdout
    server.host.must("ip", "route", "add", "10.142.9.0/24", "via", "10.42.0.1")
    worker = cluster.node("worker", "agent", join=server).boot()
    worker.wait_why("other Nodes have all of cluster-cidr 10.142.0.0/16", seconds=60)
    server.wait_why("cluster-cidr 10.142.0.0/16 overlaps 10.142.9.0/24 on eth0", seconds=45)


@lasts(130)
def blocked_tunnel_is_named(cluster: Cluster) -> None:
    server, worker = pair(cluster)
    _with_web(server, nodeName=worker.name)
    worker.host.must("sh", "-ec", """ip link add wwan0 up type veth peer far; ip link set far up
        ip addr add 192.168.8.100/24 dev wwan0; ip route replace default via 192.168.8.1""")
    url = f"http://{server.pod_ip('web')}:8080"
    holds_for("a modem changes nothing",
              lambda: server.get(url) == "web" and "cannot" not in server.ctl("why").stdout, 12)

    block = ("INPUT", "-p", "udp", "--dport", "8472", "-j", "DROP")
    worker.host.must("iptables", "-I", *block, "-m", "length", "--length", "1200:")
    server.wait_why("pods here cannot reach those on worker: packets of 1450 bytes are lost", seconds=60)
    worker.host.must("iptables", "-I", *block)
    server.wait_why("pods here cannot reach those on worker: UDP 8472 is blocked", seconds=60)
    worker.wait_why("pods here cannot reach those on server: UDP 8472 is blocked")
    worker.host.must("iptables", "-F", "INPUT")
    wait_for("why is content", lambda: "cannot reach" not in server.ctl("why").stdout, 30, 1)
