"""A host on the LAN that is no node reaches published ports, and nothing else."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import CONFIG, DATA, Cluster, Node, boot, service, web_pod
from lab import Host, wait_for

RANGES = ("10.42.0.0/16", "fd42::/56", "10.43.0.0/16", "fd43::/112")
CLUSTER_IPS, DNS = ["10.43.0.80", "fd43::80"], ["10.43.0.10", "fd43::a"]
EXTERNAL_IP, BALANCER_IP = "10.77.0.201", "10.77.0.202"
STRANGER = "10.77.0.13"

Probes = dict[str, list[str]]


def _get(address: str, port: int) -> list[str]:
    return ["curl", "-sf", "-m2", f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"]


def _lookup(server: str) -> list[str]:
    return ["timeout", "2", "busybox", "nslookup", "-type=a", "shop.default.svc.cluster.local", server]


def _answered(host: Host, probes: Probes) -> set[str]:
    with ThreadPoolExecutor(len(probes)) as pool:
        statuses = pool.map(lambda command: host.run(*command).returncode, probes.values())
    return {name for name, status in zip(probes, statuses) if status == 0}


def _expect_open(host: Host, probes: Probes) -> None:
    wait_for(f"{host.name} reaches {sorted(probes)}", lambda: _answered(host, probes) == set(probes), 60)


def _expect_closed(host: Host, probes: Probes, when: str) -> None:
    answered = _answered(host, probes)
    assert not answered, f"{when}, a stranger reaches {sorted(answered)}"


def _route_through(stranger: Host, node: Node) -> None:
    for target in (*RANGES, EXTERNAL_IP, BALANCER_IP):
        stranger.must("ip", "route", "replace", target, "via", node.host.ip6 if ":" in target else node.ip)


def _shop() -> dict[str, Any]:
    front = service("shop")
    front["spec"].update(type="LoadBalancer", ipFamilyPolicy="RequireDualStack", clusterIPs=CLUSTER_IPS,
                         clusterIP=CLUSTER_IPS[0], externalIPs=[EXTERNAL_IP])
    front["spec"]["ports"][0]["nodePort"] = 30080
    return front


def _site(cluster: Cluster, backend: str) -> tuple[Node, Node, Host, Probes]:
    """The agent runs the static pod `shop`. Returns the stranger's ways to what is not published."""
    cluster.ipv6 = True
    server = cluster.node("server", "all", f"--flannel-backend={backend}", f"--cluster-cidr={','.join(RANGES[:2])}",
                          f"--service-cidr={','.join(RANGES[2:])}")
    agent = cluster.node("agent", "agent", join=server)
    stranger = cluster.host("stranger").boot_idle()
    assert stranger.ip == STRANGER
    pod = web_pod("shop")
    pod["spec"]["containers"][0]["ports"] = [{"containerPort": 8080, "hostPort": 8081}]
    agent.host.write(f"{DATA}/agent/pod-manifests/shop.json", json.dumps(pod))
    for node in (server, agent):
        node.argv.append(f"--node-ip={node.ip},{node.host.ip6}")
    boot(server, agent)
    agent.wait_units("network", seconds=180)
    server.apply(_shop())
    assert server.kubectl("patch", "service", "shop", "--subresource=status", "--type=merge", "-p",
                          json.dumps({"status": {"loadBalancer": {"ingress": [{"ip": BALANCER_IP}]}}}))
    server.pod_ip("shop-agent")
    pods = [entry["ip"] for entry in server.api("/api/v1/namespaces/default/pods/shop-agent")["status"]["podIPs"]]
    private = {**{f"the pod at {address}": _get(address, 8080) for address in pods},
               **{f"the ClusterIP {address}": _get(address, 80) for address in CLUSTER_IPS},
               **{f"DNS at {address}": _lookup(address) for address in DNS}}
    for node in (server, agent):
        _expect_open(node.host, private)
    return server, agent, stranger, private


def _expect_only_published(stranger: Host, private: Probes, server: Node, agent: Node) -> None:
    for node in (server, agent):
        _route_through(stranger, node)
        _expect_closed(stranger, private, f"through {node.name}")
        _expect_open(stranger, {"NodePort": _get(node.ip, 30080), "IPv6 NodePort": _get(node.host.ip6, 30080),
                                "externalIP": _get(EXTERNAL_IP, 80), "load balancer": _get(BALANCER_IP, 80),
                                "hostPort": _get(agent.ip, 8081), "IPv6 hostPort": _get(agent.host.ip6, 8081)})


def _trust(server: Node, ranges: str) -> None:
    server.host.write(CONFIG, f"trusted-cidr: [{ranges}]\n")
    server.host.must("supervisorctl", "update", seconds=120)


def strangers_and_vxlan(cluster: Cluster) -> None:
    """Neither a route nor a tunnel leads in: not after a firewall's reload, and not while a node boots alone."""
    server, agent, stranger, private = _site(cluster, "vxlan")
    _expect_only_published(stranger, private, server, agent)

    pod = server.pod_ip("shop-agent")
    mac = agent.host.must("cat", "/sys/class/net/blackstart.vx/address").strip()
    stranger.must("ip", "-batch", "-", stdin=f"""link add vx type vxlan id 42 remote {agent.ip} dstport 8472
        link set vx up
        neigh add {pod} lladdr {mac} dev vx
        route add {pod} dev vx src {stranger.ip} table 42
        rule add to {pod} sport 20000-20999 table 42\n""")
    private["the pod, by a tunnel"] = [*_get(pod, 8080), "--local-port", "20000-20999"]
    _expect_closed(stranger, private, "with a tunnel")

    # This also shows that each probe can succeed.
    _trust(server, f"{stranger.ip}, '{stranger.ip6}/128'")
    _expect_open(stranger, private)
    _trust(server, "")
    wait_for("the stranger is out again", lambda: not _answered(stranger, private), 60)

    # The helper is frozen, so that no repair can hide a gap.
    agent.host.must("supervisorctl", "signal", "STOP", "network")
    agent.host.must("nft", "flush", "ruleset")
    _expect_closed(stranger, private, "after `nft flush ruleset`")
    agent.host.must("supervisorctl", "signal", "CONT", "network")
    wait_for("the table is back", lambda: agent.host.run("nft", "list", "table", "inet", "blackstart").stdout, 45, 1)
    agent.host.must("supervisorctl", "stop", "network")
    agent.host.must("iptables-restore", stdin="*filter\n:FORWARD ACCEPT [0:0]\nCOMMIT\n")
    _expect_closed(stranger, private, "with the helper stopped, after iptables-restore")

    server.power_off()
    agent.reboot()
    while_booting = {name: [*command[:2], "-m0.3", *command[3:]] for name, command in private.items() if "pod" in name}

    def pod_runs() -> bool:
        _expect_closed(stranger, while_booting, "in a boot with no API")
        return agent.get(f"http://{pod}:8080") == "shop"
    wait_for("the pod runs at its old address", pod_runs, 90, 0)
    _expect_closed(stranger, private, "after a boot with no API")


def strangers_and_host_gw(cluster: Cluster) -> None:
    """Nodes are known by their addresses, also when they have others or change them. A made-up pod is no pod."""
    server, agent, stranger, private = _site(cluster, "host-gw")
    # The kernel prefers the newest of equal addresses, which the agent does not know as the server's.
    server.host.must("ip", "address", "add", "fd77::99/64", "dev", "eth0", "nodad")
    _expect_open(server.host, private)
    _expect_only_published(stranger, private, server, agent)

    # As the agent's router, the stranger would get the answers to a pod's address that no node has.
    stranger.must("ip", "address", "add", "10.42.200.1/32", "dev", "lo")
    agent.host.must("ip", "route", "add", "10.42.200.0/24", "via", stranger.ip)
    as_pod = {"the pod, as a pod": [*_get(server.pod_ip("shop-agent"), 8080), "--interface", "10.42.200.1"]}
    _expect_closed(stranger, as_pod, "from the pod range")
    _trust(server, "10.42.200.0/24")
    _expect_open(stranger, as_pod)

    server.apply(web_pod("till", nodeName=server.name))
    till = {"the server's pod": _get(server.pod_ip("till"), 8080)}
    before = agent.ip
    agent.power_off()
    agent.host.renumber(77)
    agent.argv[-1] = f"--node-ip={agent.ip},{agent.host.ip6}"
    agent.boot().wait_units("network", "kubelet", seconds=90)
    _expect_open(agent.host, till)
    _route_through(stranger, server)
    stranger.must("ip", "address", "add", f"{before}/24", "dev", "eth0")
    heir = {name: [*command, "--interface", before] for name, command in till.items()}
    _expect_closed(stranger, heir, "at a node's old address")


def killall_removes_the_guard(cluster: Cluster) -> None:
    node = cluster.node("server", "all")
    node.start()
    node.wait_units("network", seconds=120)
    assert "inet blackstart" in node.host.must("nft", "list", "tables")
    node.host.must("blackstart", "killall", seconds=120)
    assert "blackstart" not in node.host.must("nft", "list", "tables")
