"""DHCP hands out new addresses."""

from __future__ import annotations

from cluster import DATA, Cluster, Node, boot
from lab import wait_for


def _wait_peer_urls(*nodes: Node) -> None:
    wanted = {node.name: f"https://{node.ip}:2380" for node in nodes}
    for node in nodes:
        wait_for(f"{node.name} lists {wanted}", lambda: node.etcd_members() == wanted, 90, 1)
        node.wait_units("membership", "etcd", seconds=90)
        wait_for(f"{node.name} takes a write", lambda: node.etcdctl("put", node.name, node.ip).returncode == 0, 30, 1)
    listed = nodes[0].host.must("blackstart", "node", "list").split()
    assert all(node.ip in listed for node in nodes), listed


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
    """An agent moves while it runs. Then the only server wakes at a new address, which the agent has to be told."""
    server, agent = cluster.shape(all=1, agent=1)
    boot(server, agent)
    server.wait_ready(server, agent)
    server.save("before")

    agent.host.renumber(112)
    _wait_node_address(server, agent)

    server.power_off()
    server.host.renumber(111)
    server.boot().wait_ready(server)
    server.wait_all_units()
    server.wait_saved("before")
    _wait_node_address(server, server)
    assert server.etcd_members() == {server.name: f"https://{server.ip}:2380"}
    authority = f"{DATA}/agent/tls/server-ca.crt"
    assert agent.host.must("curl", "-sSf", "-m10", "--cacert", authority, f"https://{server.ip}:6443/readyz") == "ok"

    agent.wait_why("put one in `server`", seconds=90)
    agent.host.write("/etc/blackstart/config.yaml", f"server: https://{server.ip}:6443\n")
    agent.host.must("supervisorctl", "update")
    server.wait_ready(server, agent)
    agent.wait_all_units()


def new_addresses_among_etcd_members(cluster: Cluster) -> None:
    """One of two moves, one of three as it runs, then two, which then swap. For all three, `why` names the way back."""
    first = cluster.etcd_node("first")
    second, third = cluster.etcd_node("second", first), cluster.etcd_node("third", first)
    boot(first, second)
    first.wait_etcd_voters(2)
    _wait_peer_urls(first, second)

    _wake_at({first: 11, second: 112})
    _wait_peer_urls(first, second)

    third.boot()
    first.wait_etcd_voters(3)
    _wait_peer_urls(first, second, third)
    first.host.renumber(111)
    _wait_peer_urls(first, second, third)

    _wake_at({first: 111, second: 113, third: 114})
    _wait_peer_urls(first, second, third)
    _wake_at({first: 111, second: 114, third: 113})
    _wait_peer_urls(first, second, third)

    _wake_at({first: 121, second: 122, third: 123})
    first.wait_why("has moved", "--cluster-reset", seconds=60)

    first.host.shut_down(60)
    first.host.boot_idle().must(*first.argv, "--cluster-reset", seconds=120)
    first.reboot()
    for node in (second, third):
        node.host.write("/etc/blackstart/config.yaml", f"server: {first.ip}\n")
        node.host.must("supervisorctl", "update")
        node.wait_why("blackstart etcd rejoin", seconds=60)
        node.host.must("blackstart", "etcd", "rejoin", seconds=150)
    _wait_peer_urls(first, second, third)
