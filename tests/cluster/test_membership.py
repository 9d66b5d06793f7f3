"""Servers come, go and differ, and nodes keep up."""

from __future__ import annotations

import random
import shutil
import time

from cluster import DATA, Cluster, Node, boot, web_pod
from lab import wait_for


def etcd_members_change(cluster: Cluster) -> None:
    """Power fails again and again while etcd forms. Then a member dies, is replaced and is removed."""
    first = cluster.etcd_node("first")
    second, third, spare = (cluster.etcd_node(name, first) for name in ("second", "third", "spare"))
    chance = random.Random(1)
    for _ in range(5):
        first.reboot()
        time.sleep(chance.uniform(0.1, 1.0))
    boot(second, third)
    for _ in range(10):
        time.sleep(chance.uniform(0.2, 2.0))
        chance.choice((second, third)).reboot()
    for node in (first, second, third):
        node.wait_units("membership", "etcd", seconds=120)
    assert sorted(first.etcd_members()) == ["first", "second", "third"]

    first.power_off()
    refusal = second.host.run("blackstart", "node", "remove", "third", seconds=60)
    assert refusal.returncode == 1 and "quorum" in refusal.stderr, refusal
    spare.argv += ["--server", third.ip]
    spare.boot().wait_units("membership", "etcd")
    second.host.must("blackstart", "node", "remove", "first", seconds=60)
    assert sorted(spare.etcd_members()) == ["second", "spare", "third"]
    first.boot().wait_why("was removed", seconds=60)

    third.host.must("blackstart", "node", "remove", "third", seconds=60)
    wait_for("a server removes itself", lambda: sorted(spare.etcd_members()) == ["second", "spare"], 60, 1)
    spare.power_off()
    shutil.rmtree(spare.host.disk(f"{DATA}/server/db/etcd"))
    spare.boot().wait_why("member/wal", unit="etcd")
    assert spare.units()["etcd"]["pid"] is None, "etcd started with no data"


def late_server_is_found(cluster: Cluster) -> None:
    """An apiserver joins while an agent is off. Then the apiservers go down in turn."""
    etcd, early, late, agent = cluster.shape(etcd=1, cp=2, agent=1)
    agent.argv += ["--node-label=site=north", "--node-taint=edge=true:NoSchedule"]
    agent.argv[agent.argv.index("--server") + 1] = early.ip
    boot(etcd, early, agent)
    early.wait_ready(agent)
    agent.power_off()
    late.boot().wait_units("apiserver", seconds=120)
    for leaving, returning in ((early, agent), (late, early), (early, late)):
        leaving.power_off()
        returning.boot()
        (late if leaving is early else early).wait_ready(agent, seconds=90)

    def roles() -> dict[str, str]:
        return {row.split()[0]: row.split()[2] for row in (late.kubectl("get", "nodes") or "").splitlines()[1:]}
    shown = {"etcd1": "etcd", "cp1": "control-plane", "cp2": "control-plane", "agent1": "<none>"}
    wait_for("kubectl shows the roles", lambda: roles() == shown, 30, 1)
    node = late.api("/api/v1/nodes/agent1")
    assert node["metadata"]["labels"]["site"] == "north"
    assert {"key": "edge", "value": "true", "effect": "NoSchedule"} in node["spec"]["taints"]
    etcd.host.must("blackstart", "node", "remove", early.name)
    wait_for("the removed Node is deleted", lambda: sorted(roles()) == ["agent1", "cp2", "etcd1"], 30, 1)


def two_networks(cluster: Cluster) -> None:
    """Servers talk on a private network and inherit settings. An agent outside it joins by an external name."""
    public, private = cluster.lan, cluster.network()
    first = cluster.node("first", "all", "--flannel-iface=eth1", "--cluster-cidr=10.60.0.0/16",
                         "--service-cidr=10.61.0.0/16", "--tls-san=api.lab.test", networks=[public, private])
    second = cluster.node("second", "cp", "--kubelet-arg=cloud-provider=external", join=first,
                          networks=[public, private])
    agent = cluster.node("agent", "agent", join=first)
    first.argv += [f"--node-external-ip={first.ip}"]
    inside = {node: node.host.address(private) for node in (first, second)}
    second.argv += [f"--node-ip={inside[second]}", f"--node-external-ip={second.ip}",
                    f"--advertise-address={inside[second]}"]
    agent.argv[agent.argv.index("--server") + 1] = "https://api.lab.test:6443"
    agent.host.write("/etc/hosts", f"127.0.0.1 localhost\n{first.ip} api.lab.test\n")
    for node in cluster.nodes:
        node.env.update({name: "http://127.0.0.1:9" for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY")})
    boot(first, second, agent)
    second.wait_ready(first, second, agent)

    def addresses(node: Node) -> dict[str, str]:
        status = first.api(f"/api/v1/nodes/{node.name}")["status"]
        return {each["type"]: each["address"] for each in status["addresses"]}
    assert addresses(first) == {"InternalIP": inside[first], "ExternalIP": first.ip, "Hostname": "first"}
    assert addresses(second) == {"InternalIP": inside[second], "Hostname": "second"}
    endpoints = ("get", "endpointslice", "kubernetes", "-ojsonpath={.endpoints[*].addresses[0]}")
    wait_for("both apiservers advertise their addresses",
             lambda: sorted((first.kubectl(*endpoints) or "").split()) == sorted([first.ip, inside[second]]), 30, 1)
    assert "--service-cluster-ip-range=10.61.0.0/16" in second.host.must("pgrep", "-af", "kube-apiserver")
    assert agent.host.must("curl", "-sf", "--cacert", f"{DATA}/agent/tls/server-ca.crt",
                           "https://api.lab.test:6443/readyz") == "ok"
    first.apply(web_pod("web", nodeName=agent.name))
    assert first.pod_ip("web").startswith("10.60.")
    assert first.kubectl("logs", "web") is not None, "the apiserver cannot reach the kubelet"

    first.ctl("stop", "apiserver", "membership")
    second.wait_ready(agent, seconds=60)
    second.ctl("stop", "membership")
    first.ctl("start", "apiserver")
    agent.wait_why("api.lab.test:9345 refused", "open or forward TCP 9345", f"{second.ip}:9345 refused", seconds=60)
