"""Nodes lose each other, and mend with no command typed."""

from __future__ import annotations

import time

from cluster import STATIC_POD, Cluster, boot, in_ci, lasts, web_pod
from lab import wait_for

# So that the controller gives up on a silent node in 20 s, not 50.
IMPATIENT = "--kube-controller-manager-arg=node-monitor-grace-period=20s"


@in_ci
def worker_boots_alone(cluster: Cluster) -> None:
    """Both nodes lose power and only the worker returns: its static pod runs, and it rejoins later."""
    server, worker = cluster.shape(all=1, agent=1)
    worker.add_static_pod()
    boot(server, worker)
    wait_for("both are Ready", lambda: server.ready_nodes() == {server.name, worker.name}, 120, 1)
    wait_for("the static pod answers", lambda: worker.get(STATIC_POD), 60)
    server.power_off()
    worker.reboot()
    wait_for("the static pod answers with no server", lambda: worker.get(STATIC_POD), 30)
    worker.wait_units("containerd", "kubelet")
    worker.wait_why(f"{server.ip}:9345", f"{server.ip}:6443")
    before = worker.host.must("pidof", "containerd", "kubelet", "httpd")

    server.boot().wait_ready(server, worker)
    assert worker.host.must("pidof", "containerd", "kubelet", "httpd") == before, "rejoining restarted something"


@in_ci
@lasts(45)
def join_server_gone(cluster: Cluster) -> None:
    """The node that all joined through dies. An etcd-only node, a control-plane-only node and an agent reboot."""
    nodes = cluster.shape(etcd=3, cp=1, agent=1)
    etcd1, etcd2, _, cp, agent = nodes
    boot(*nodes)
    etcd1.wait_etcd_voters(3)
    cp.wait_ready(*nodes)
    etcd1.power_off()
    for node in (cp, agent, etcd2):
        node.reboot()
    cp.wait_units("apiserver", seconds=120)
    cp.save("without-the-join-server")
    cp.wait_ready(*nodes[1:])


@in_ci
@lasts(65)
def api_outage(cluster: Cluster) -> None:
    """Nodes join through an etcd-only node. The only apiserver is off for longer than their leases last."""
    _, cp, _ = nodes = cluster.shape(etcd=1, cp=1, agent=1)
    boot(*nodes)
    wait_for("all are Ready", lambda: len(cp.ready_nodes()) == len(nodes), 120, 1)
    cp.power_off()
    time.sleep(45)
    cp.boot().wait_ready(*nodes, seconds=60)


@in_ci
@lasts(80)
def founder_powered_off(cluster: Cluster) -> None:
    """3 servers and an agent. The first server, which holds the leases, dies: the cluster stays managed."""
    founder, second, _, agent = nodes = cluster.shape(all=3, agent=1)
    for server in nodes[:3]:
        server.argv.append(IMPATIENT)

    def holder(name: str) -> str:
        lease = founder.api(f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{name}")
        return str(lease.get("spec", {}).get("holderIdentity"))

    boot(*nodes)
    second.wait_etcd_voters(3)
    second.wait_ready(*nodes)
    # The joining has freed the Leases, so another server may have won them.
    for verb in ("stop", "start"):
        for other in nodes[1:3]:
            other.host.must("supervisorctl", verb, "controller-manager", "scheduler", seconds=60)
        for name in ("kube-scheduler", "kube-controller-manager"):
            wait_for(f"the founder leads {name}", lambda: holder(name).startswith(f"{founder.name}-"), 90, 0.5)
    founder.power_off()

    second.apply(web_pod("after", nodeSelector={"kubernetes.io/hostname": agent.name}))
    second.pod_ip("after")
    survivors = {node.name for node in nodes[1:]}
    wait_for("only the founder is NotReady", lambda: second.ready_nodes() == survivors, 120, 1)


def blackout(cluster: Cluster) -> None:
    """Every node loses power at once, and they return in the worst order."""
    nodes = cluster.shape(etcd=3, cp=1, agent=1)
    cp = nodes[3]
    boot(*nodes)
    cp.wait_ready(*nodes)
    nodes[0].wait_etcd_voters(3)
    cp.save("before-the-blackout")
    for node in nodes:
        node.power_off()
    boot(*reversed(nodes), gap=8)
    cp.wait_ready(*nodes, seconds=60)
    cp.wait_saved("before-the-blackout")


def says_why(cluster: Cluster) -> None:
    """A node that cannot join stays up, runs what it can and names the address it waits for."""
    server, agent = cluster.shape(all=1, agent=1)
    agent.boot().wait_units("containerd")
    assert agent.units()["kubelet"]["state"] == "WAITING", agent.units()["kubelet"]
    agent.wait_why(server.ip, unit="kubelet", seconds=15)
    assert agent.ctl("status").returncode == 3
    server.boot().wait_ready(server, agent)
    agent.wait_all_units(60)


def apiserver_hangs(cluster: Cluster) -> None:
    """The apiserver that an agent uses freezes, while its kernel still answers. The agent moves."""
    _, *planes, agent = nodes = cluster.shape(etcd=1, cp=2, agent=1)
    boot(*nodes)
    planes[0].wait_ready(*nodes)
    for plane in planes:
        plane.wait_units("apiserver")
    spare, frozen = sorted(planes, key=agent.links_to)
    frozen.host.must("kill", "-STOP", frozen.units()["apiserver"]["pid"])
    wait_for("the agent's connections move", lambda: agent.links_to(frozen) <= 1 < agent.links_to(spare), 25, 1)
    spare.wait_ready(agent, spare, seconds=45)


def behind_a_balancer(cluster: Cluster) -> None:
    """Nodes join through a TCP load balancer, and no longer need it afterwards."""
    balancer = cluster.host("balancer")
    server = cluster.node("server", "all", "--tls-san", balancer.ip)
    agent = cluster.node("agent", "agent", join=balancer)
    rules = "".join(f"listen p{port}\n bind :{port}\n server s {server.ip}:{port}\n" for port in (6443, 9345))
    balancer.write("/etc/balancer.cfg", f"defaults\n mode tcp\n maxconn 500\n timeout connect 1s\n{rules}")
    balancer.boot("haproxy", "-db", "-f", "/etc/balancer.cfg")
    boot(server, agent)
    server.wait_ready(server, agent)
    assert server.kubectl("--server", f"https://{balancer.ip}:6443", "get", "nodes"), "tls-san is not honoured"
    balancer.power_off()
    server.wait_ready(agent.reboot(), seconds=60)
