"""Components of other versions: Debian 12's, which the set-up installs, beside the present ones."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

from cluster import DATA, STATIC_POD, Cluster, Node, boot, in_ci, lasts, web_pod
from images import BUSYBOX_IMAGE
from lab import wait_for

OWN = "/var/lib/programs"
OLD_ETCD, OLD_CONTAINERD, OLD_RUNC = "/usr/bin/etcd", "/usr/bin/containerd", "/usr/sbin/runc"
CTR = ("ctr", "--address", "/run/blackstart/containerd/containerd.sock", "--namespace", "k8s.io")


def _present(cluster: Cluster, program: str) -> str:
    return str(Path(shutil.which(program, path=cluster.path) or program).resolve(strict=True))


def _link(node: Node, name: str, target: str) -> None:
    draft = node.host.disk(f"{OWN}/.{name}")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.symlink_to(target)
    draft.rename(draft.with_name(name))


def _etcd_node(cluster: Cluster, name: str, join: Node | None = None) -> Node:
    node = cluster.node(name, "etcd", "--disable-agent", f"--etcd-path={OWN}/etcd", join=join)
    _link(node, "etcd", OLD_ETCD)
    return node


def _claiming(node: Node, version: str, real: str) -> str:
    """Stands in for a release that cannot be had. It would run, were it not refused."""
    node.host.write(f"{OWN}/etcd-{version}",
                    f'#!/bin/sh\n[ "$1" = --version ] && exec echo etcd Version: {version}\nexec {real} "$@"\n')
    node.host.disk(f"{OWN}/etcd-{version}").chmod(0o755)
    return f"{OWN}/etcd-{version}"


def _wait_versions(node: Node, member: str, cluster: str) -> None:
    tls = f"{DATA}/server/tls/etcd"
    ask = ("curl", "-sf", "-m3", "--cacert", f"{tls}/server-ca.crt", "--cert", f"{tls}/client.crt",
           "--key", f"{tls}/client.key", "https://127.0.0.1:2379/version")

    def reached() -> bool:
        told = json.loads(node.host.run(*ask).stdout or "{}")
        return told.get("etcdserver", "").startswith(member) and told.get("etcdcluster", "").startswith(cluster)
    wait_for(f"{node.name} runs etcd {member} in a cluster of {cluster}", reached, 60, 0.5)
    node.wait_units("etcd")


def _switch(node: Node, etcd: str) -> None:
    _link(node, "etcd", etcd)
    node.host.must("supervisorctl", "update", seconds=90)


def _check_update_is_refused(node: Node, etcd: str, rule: str) -> None:
    running = node.units()["etcd"]["pid"]
    _link(node, "etcd", etcd)
    refused = node.ctl("update", seconds=90)
    assert refused.returncode == 2 and rule in refused.stderr, refused
    assert node.units()["etcd"]["pid"] == running, "the etcd that ran was stopped"


@in_ci
@lasts(35)
def etcd_upgrade_rules(cluster: Cluster) -> None:
    """A step that etcd forbids is refused by `update` and at a start, and etcd starts once the program is right."""
    new = _present(cluster, "etcd")
    first = _etcd_node(cluster, "first")
    second, late = _etcd_node(cluster, "second", first), _etcd_node(cluster, "late", first)
    boot(first, second)
    first.wait_etcd_voters(2)
    _wait_versions(first, "3.4", "3.4")
    wait_for("a write", lambda: first.etcdctl("put", "kept", "whole").returncode == 0, 30)

    _check_update_is_refused(first, _claiming(first, "3.6.5", new), "one minor version at a time")
    first.reboot().wait_why("etcd is WAITING", "one minor version at a time", "install etcd 3.5")
    _link(first, "etcd", new)
    _wait_versions(first, "3.5", "3.4")
    _check_update_is_refused(first, _claiming(first, "3.6.5", new), "one minor version at a time")
    _switch(first, OLD_ETCD)
    _wait_versions(first, "3.4", "3.4")

    _switch(second, _claiming(second, "3.5.16", new))
    _wait_versions(second, "3.5", "3.4")
    _switch(first, new)
    _wait_versions(first, "3.5", "3.5")
    _wait_versions(second, "3.5", "3.5")
    second.host.must("supervisorctl", "restart", "etcd", seconds=90)
    _check_update_is_refused(second, _claiming(second, "3.6.5", new), "3.5.16 last ran here")

    # Its database alone must tell, and a power cut would leave that behind the log.
    assert first.host.shut_down(60) == 0
    first.host.disk(f"{DATA}/server/versions/etcd.json").unlink()
    _link(first, "etcd", OLD_ETCD)
    first.boot().wait_why("etcd is WAITING", "does not go back to an earlier minor version")
    _link(first, "etcd", new)
    _wait_versions(first, "3.5", "3.5")

    late.boot().wait_why("etcd is WAITING", "cannot join a cluster of 3.5", seconds=90)
    _link(late, "etcd", new)
    first.wait_etcd_voters(3)
    wait_for("the write is kept", lambda: late.etcdctl("get", "kept").stdout.split() == ["kept", "whole"], 30)


def _shims(node: Node) -> set[str]:
    pids = node.host.run("pidof", "containerd-shim-runc-v2").stdout.split()
    return {node.host.run("readlink", f"/proc/{pid}/exe").stdout.strip() for pid in pids} - {""}


def _restarts(node: Node, pod: str) -> int:
    status = node.api(f"/api/v1/namespaces/default/pods/{pod}")["status"]
    return int(status["containerStatuses"][0]["restartCount"])


def from_debians_components(cluster: Cluster) -> None:
    """Known faults are named and fail nothing, containerd-path runs its own shim, and a pod outlives the upgrade."""
    flags = [f"--etcd-path={OLD_ETCD}", f"--containerd-path={OWN}/containerd"]
    node = cluster.node("server", "all", *flags)
    node.env["PATH"] = f"{OWN}:{cluster.path}"
    _link(node, "containerd", OLD_CONTAINERD)
    _link(node, "runc", OLD_RUNC)
    node.boot().apply(web_pod("old"))
    address = node.pod_ip("old")
    assert _shims(node) == {"/usr/bin/containerd-shim-runc-v2"}

    faults = ["etcd 3.4.23 makes the apiserver's streaming lists fail", "containerd 1.6.20 is past its makers' support",
              "runc 1.1.5 lets a container escape"]
    if "CoreDNS-1.8.4" in node.host.must("coredns", "--version"):
        faults.append("coredns 1.8.4 crashes")
    node.wait_why(*faults, seconds=60)
    node.wait_all_units()
    assert [node.ctl(verb).returncode for verb in ("why", "wait")] == [0, 0]
    checked = node.host.must("env", f"PATH={node.env['PATH']}", "blackstart", "check", "server", "--json", *flags)
    warnings = " ".join(json.loads(checked)["warnings"])
    assert all(fault in warnings for fault in faults), warnings

    process = node.host.must("pidof", "httpd")
    for program in ("containerd", "runc"):
        _link(node, program, _present(cluster, program))
    node.host.must("supervisorctl", "update", seconds=90)
    wait_for("containerd 2 answers",
             lambda: re.search(r"Server:\s+Version:\s+v?2", node.host.run(*CTR, "version").stdout), 60)
    wait_for("exec in the old pod", lambda: node.kubectl("exec", "old", "--", "echo", "in") == "in\n", 60, 1)
    assert node.host.must("pidof", "httpd") == process and _restarts(node, "old") == 0
    assert node.get(f"http://{address}:8080") == "old"

    node.host.must("kill", "-KILL", process.strip())
    wait_for("its container starts again in the old sandbox",
             lambda: _restarts(node, "old") == 1 and node.get(f"http://{address}:8080") == "old", 90, 1)
    node.apply(web_pod("new"))
    node.pod_ip("new")
    assert node.kubectl("delete", "pod", "old", "--wait=false")
    new_shim = _present(cluster, "containerd-shim-runc-v2")
    wait_for("only the new shim is left", lambda: _shims(node) == {new_shim}, 90, 1)
    wait_for("the advice ends", lambda: not re.search("containerd 1|runc 1", node.ctl("why").stdout), 60, 1)


@in_ci
def native_snapshotter_pulls(cluster: Cluster) -> None:
    """From a registry with no password, as credentials alone would keep containerd 2.1 from its transfer service."""
    registry = cluster.host("registry")
    registry.write("/etc/lab/registry.yaml", json.dumps({
        "version": "0.1", "http": {"addr": ":5000"},
        "storage": {"filesystem": {"rootdirectory": "/var/lib/registry"}}}))
    registry.boot("docker-registry", "serve", "/etc/lab/registry.yaml")
    node = cluster.node("server", "etcd", "--snapshotter=native")
    node.host.write("/etc/blackstart/registries.yaml",
                    json.dumps({"mirrors": {"*": {"endpoint": [f"http://{registry.ip}:5000"]}}}))
    node.boot().wait_units("images")
    node.host.must(*CTR, "images", "push", "--local", "--plain-http", f"{registry.ip}:5000/pulled:1", BUSYBOX_IMAGE)

    pod = web_pod("pulled", hostNetwork=True)
    pod["spec"]["containers"][0]["image"] = f"{registry.ip}:5000/pulled:1"
    node.host.write(f"{DATA}/agent/pod-manifests/pulled.json", json.dumps(pod))
    wait_for("the pulled image runs", lambda: node.get(STATIC_POD) == "pulled", 60, 0.5)
