"""DHCP hands out new addresses."""

from __future__ import annotations

import json
import time
from datetime import datetime, timezone

from cluster import CONFIG, DATA, Cluster, Node, alone, boot, in_ci, lasts, web_pod
from etcd_checks import wait_whole
from lab import wait_for
from written import Writer, check_writes


def _wait_recorded(*nodes: Node) -> None:
    wait_whole(list(nodes))

    def listed() -> bool:
        rows = json.loads(nodes[0].host.run("blackstart", "node", "list", "--json").stdout or "{}").get("nodes", [])
        return {row["name"]: row["addresses"] for row in rows} == {node.name: [node.ip] for node in nodes}
    wait_for("the registry has the new addresses", listed, 60, 1)


def _wake_at(numbers: dict[Node, int]) -> None:
    """A power cut, after which they have those host numbers."""
    for node, number in numbers.items():
        node.power_off()
        node.host.renumber(number)
    boot(*numbers)


def _wait_node_address(server: Node, node: Node) -> None:
    def addresses() -> list[str]:
        status = server.api(f"/api/v1/nodes/{node.name}").get("status", {})
        return [each["address"] for each in status.get("addresses", []) if each["type"] == "InternalIP"]
    wait_for(f"the Node {node.name} has {node.ip}", lambda: addresses() == [node.ip], 90, 1)
    # The apiserver dials that address, and verifies the kubelet's certificate for it.
    proxied = f"/api/v1/nodes/{node.name}/proxy/healthz"
    wait_for(f"the API reaches {node.name}", lambda: server.kubectl("get", "--raw", proxied) == "ok", 60, 1)


def new_address_for_a_lone_server(cluster: Cluster) -> None:
    """An agent moves while it runs. Then the only server wakes at a new address, and the agent finds it."""
    server, agent = cluster.shape(all=1, agent=1)
    boot(server, agent)
    server.wait_ready(server, agent)
    server.save("before")

    agent.host.renumber(112)
    _wait_node_address(server, agent)

    # The question must leave by the LAN, which has no default route now.
    agent.host.must("ip", "route", "del", "default")
    server.power_off()
    server.host.renumber(111)
    server.boot().wait_ready(server)
    server.wait_all_units()
    server.wait_saved("before")
    _wait_node_address(server, server)
    authority = f"{DATA}/agent/tls/server-ca.crt"
    assert agent.host.must("curl", "-sSf", "-m10", "--cacert", authority, f"https://{server.ip}:6443/readyz") == "ok"

    server.wait_ready(server, agent)
    agent.wait_all_units()


@in_ci
@lasts(70)
def new_addresses_among_etcd_members(cluster: Cluster) -> None:
    """Two that swap, with no quorum to record it; one of three as it runs; all three in turn. No peer URL changes."""
    first = cluster.etcd_node("first")
    second, third = cluster.etcd_node("second", first), cluster.etcd_node("third", first)
    boot(first, second)
    _wait_recorded(first, second)
    _wake_at({first: 12, second: 11})
    _wait_recorded(first, second)

    third.boot()
    _wait_recorded(first, second, third)
    members = first.etcd_members()
    first.host.renumber(111)
    _wait_recorded(first, second, third)
    _wake_at({first: 11, second: 13, third: 111})
    _wait_recorded(first, second, third)

    _wake_at({first: 121, second: 122, third: 123})
    _wait_recorded(first, second, third)
    assert first.etcd_members() == members


def servers_on_another_link_have_to_be_told(cluster: Cluster) -> None:
    """No question crosses a router. And a server that has discovery off answers none."""
    server = cluster.etcd_node("server")
    far = cluster.node("far", "cp", "--disable-agent", join=server, networks=[cluster.network(routed=True)])
    near = cluster.node("near", "agent", join=server)
    boot(server, far, near)
    for node in (far, near):
        node.wait_units("membership", "proxy")
    server.argv.append("--discover-servers=false")
    far.power_off()
    _wake_at({server: 99})
    near.wait_why("put one in `server`", seconds=90)
    near.host.write(CONFIG, f"server: {server.ip}\n")
    near.host.must("supervisorctl", "update")
    near.wait_units("membership")


def servers_are_found_over_ipv6(cluster: Cluster) -> None:
    cluster.ipv6 = True
    server = cluster.node("server", "all")
    worker = cluster.node("worker", "agent", f"--server=[{server.host.ip6}]", join=server)
    for node in (server, worker):
        node.run_first("ip -4 addr flush dev eth0")
    boot(server, worker)
    server.wait_ready(server, worker)
    server.apply(web_pod("web", nodeName=worker.name))
    _wake_at({server: 98, worker: 99})
    server.wait_ready(server, worker, seconds=60)
    wait_for("the pod network works", lambda: server.get(f"http://[{server.pod_ip('web')}]:8080") == "web", 60, 1)


@alone
@lasts(200)
def all_addresses_change_beside_another_cluster(cluster: Cluster) -> None:
    """Five servers and two agents get new addresses as they run, and a neighbouring cluster takes old ones."""
    ours = cluster.shape(all=2, etcd=3, agent=2)
    servers, apiservers = ours[:5], ours[:2]
    neighbour = cluster.node("neighbour", "all")
    theirs = [neighbour, cluster.node("its-worker", "agent", join=neighbour)]
    for node in theirs:
        node.argv[node.argv.index("--token") + 1] = "the-neighbours-token"
    boot(*ours, *theirs, gap=1)
    ours[0].wait_ready(*ours, seconds=300)
    ours[0].wait_etcd_voters(5)
    neighbour.wait_ready(*theirs)
    members = ours[0].etcd_members()
    writer = Writer(cluster, apiservers, also=[cluster.lan.address(node.host.lease + 100) for node in apiservers])
    writer.wait_for_writes(20)

    began, old = time.monotonic(), [node.host.lease for node in ours]
    for node in ours:
        node.host.renumber(node.host.lease + 100)
    for node, number in zip(theirs, (old[0], old[2])):
        node.host.renumber(number)
    moved = datetime.now(timezone.utc).strftime("%FT%T.%f")

    def all_are_back() -> bool:
        shown = {item["metadata"]["name"]: item["status"]["addresses"][0]["address"]
                 for item in ours[0].api("/api/v1/nodes").get("items", [])}
        beats = ours[0].heartbeats()
        return shown == {node.name: node.ip for node in ours} and ours[0].ready_nodes() == set(shown) and all(
            beats.get(node.name, "") > moved for node in ours)
    wait_for("all are Ready at their new addresses", all_are_back, 180, 1)
    print(f"All were Ready at their new addresses after {time.monotonic() - began:.1f} s")
    writer.wait_for_writes(20)
    writer.host.power_off()
    for node in ours + theirs:
        node.wait_all_units()
    check_writes(apiservers, writer.acknowledged())
    print(f"{len(writer.acknowledged())} writes were acknowledged, and none is lost")
    assert all(server.etcd_members() == members for server in servers)
    neighbour.wait_ready(*theirs)
    assert neighbour.ready_nodes() == {node.name for node in theirs} and len(neighbour.etcd_members()) == 1
    assert "write-" not in (neighbour.kubectl("get", "configmaps", "-A") or "write-")
