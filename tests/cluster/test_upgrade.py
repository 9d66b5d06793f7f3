"""An upgrade of Kubernetes, and the data of other releases. See docs/dev/testing.md for what the first needs."""

from __future__ import annotations

import json
import shutil
import subprocess
import time
from pathlib import Path

from cluster import CHECKOUT, CONFIG, DATA, Cluster, Node, alone, boot, in_ci, service, web_pod
from join_client import ask
from lab import sh, wait_for
from programs import given, put_program

KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy")
UPSTREAM = {"etcd", "apiserver", "controller-manager", "scheduler", "containerd", "kubelet", "kube-proxy", "coredns"}


def _upstream_pids(node: Node) -> dict[str, int]:
    node.wait_all_units(180)
    return {name: unit["pid"] for name, unit in node.units().items() if name in UPSTREAM}


def _tree(node: Node) -> str:
    return sh("find", node.host.disk(DATA), "-printf", "%p %i %s %T@\n")


def _check_later_versions_are_refused(server: Node, agent: Node) -> None:
    registry = server.host.disk(f"{DATA}/facts/registry.json").read_text()
    status, answer = ask(agent.host, server.ip, "/v2/enrol", {"node": {"name": "new"}}, f"{DATA}/agent/tls/node")
    assert status == 404 and "version 1 of the join protocol, not version 2" in answer["error"], answer
    assert server.host.disk(f"{DATA}/facts/registry.json").read_text() == registry

    agent.power_off()
    agent.host.write(f"{DATA}/format.json", json.dumps({"format": 99, "release": "9.9.9"}))
    agent.host.boot_idle()
    before = _tree(agent)
    for command, code in ((agent.argv, 2), (["blackstart", "install", "agent"], 2),
                          (["blackstart", "uninstall", "--purge"], 1)):
        done = agent.host.run(*command)
        assert done.returncode == code and "format 99, from blackstart 9.9.9" in done.stderr, done
    assert _tree(agent) == before


@in_ci
def released_data_boots(cluster: Cluster) -> None:
    """A server and an agent that format 1's release wrote carry on, with no token; a later format is left alone."""
    server, agent = cluster.node("server", "all"), cluster.node("agent", "agent")
    for node in (server, agent):
        sample = CHECKOUT / f"tests/unit/units/commands/install/released/1/{node.name}.tar.xz"
        sh("tar", "-xf", sample, "-C", node.host.disk(DATA))
        node.argv = [word for word in node.argv if word in ("blackstart", node.name) or "kubelet-arg" in word]
        node.host.write(CONFIG, "node-label: sample=yes\n")
    boot(server, agent)
    server.wait_saved("sample")
    server.wait_ready(server, agent)
    for node in (server, agent):
        node.wait_all_units()
    _check_later_versions_are_refused(server, agent)


class _Asker:
    def __init__(self, node: Node, what: str, *words: str) -> None:
        self.name, self.log = f"{what} from {node.name}", node.host.root / f"{what}.answers"
        with self.log.open("w") as log:
            subprocess.Popen(node.host.command("/usr/bin/python3", Path(__file__).with_name("answers.py"), *words),
                             stdout=log, stderr=subprocess.DEVNULL)
        wait_for(f"{self.name} answers", self.log.read_text, 90)

    def longest_gap(self) -> float:
        times = [*map(float, self.log.read_text().split()), time.monotonic()]
        return max(later - earlier for earlier, later in zip(times, times[1:]))


def _version(program: Path | str | None) -> str:
    return sh(program, "--version").split()[-1]


def _versions_running(node: Node) -> set[str]:
    pids = _upstream_pids(node)
    return {node.host.must(f"/proc/{pids[unit]}/exe", "--version").split()[-1]
            for unit in ("apiserver", "controller-manager", "scheduler", "kubelet", "kube-proxy")}


@alone  # It measures pauses, which another lab would lengthen.
def kubernetes_node_by_node(cluster: Cluster) -> None:
    """Three servers go to the next minor version, while the API and a Service answer on each of them."""
    earlier = given("EARLIER_KUBERNETES")
    old, new = _version(earlier / "kubelet"), _version(shutil.which("kubelet", path=cluster.path))
    assert old.split(".")[1] != new.split(".")[1]
    first, _, last = servers = cluster.shape(all=3)
    for node in servers:
        for name in KUBERNETES:
            put_program(node, earlier / name)
    boot(*servers)
    first.wait_etcd_voters(3)
    first.save("before")
    first.apply(service("web"), web_pod("web", nodeName=first.name))
    assert all(_versions_running(node) == {old} for node in servers)
    first.pod_ip("web")
    pod = first.host.must("pgrep", "-o", "-x", "httpd")

    address, tls = first.api("/api/v1/namespaces/default/services/web")["spec"]["clusterIP"], f"{DATA}/server/tls"
    askers = [_Asker(node, "service", f"http://{address}") for node in servers]
    askers += [_Asker(node, "api", "https://127.0.0.1:6444/api/v1/namespaces/default/configmaps/before",
                      f"{tls}/admin.crt", f"{tls}/admin.key", f"{tls}/server-ca.crt") for node in servers]
    began = time.monotonic()
    for node in servers:
        snapshots = node.host.disk(f"{DATA}/server/db/snapshots")
        before, pids = set(snapshots.glob("*")), _upstream_pids(node)
        for name in KUBERNETES:
            put_program(node, shutil.which(name, path=cluster.path))
        node.host.must("supervisorctl", "update", seconds=120)
        wait_for(f"{node.name} runs {new}", lambda: _versions_running(node) == {new}, 180, 1)
        assert all(_upstream_pids(node)[name] == pids[name] for name in ("etcd", "containerd"))
        taken = set(snapshots.glob("before-new-apiserver-*")) - before
        assert len(taken) == 1 and taken.pop().stat().st_size > 100_000, list(snapshots.glob("*"))
        if node is first:
            print(last.wait_why(f"the kubelet of {first.name} ({new}) is newer than the apiserver ({old})", seconds=90))
            last.wait_all_units()
    first.save("after")
    gaps = {asker.name: round(asker.longest_gap(), 1) for asker in askers}
    print(f"{old} to {new} in {time.monotonic() - began:.0f} s; longest seconds between answers: {gaps}")
    assert max(gaps.values()) < 15, gaps

    template = {key: value for key, value in web_pod("later").items() if key in ("metadata", "spec")}
    first.apply({"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "later"},
                 "spec": {"template": template}})
    path = "/api/v1/namespaces/default/replicationcontrollers/later"
    wait_for("a new pod is made and placed", lambda: first.api(path).get("status", {}).get("readyReplicas"), 120, 1)
    assert first.host.must("pgrep", "-o", "-x", "httpd") == pod, "the pod was restarted"
    assert {item["status"]["nodeInfo"]["kubeletVersion"] for item in first.api("/api/v1/nodes")["items"]} == {new}
    wait_for("the warning ends", lambda: all("newer" not in node.ctl("why").stdout for node in servers), 60, 1)
