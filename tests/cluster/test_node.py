"""One server: it runs a whole cluster, mends what crashes, and says what keeps a component from starting."""

from __future__ import annotations

import shutil
from pathlib import Path

from cluster import CONFIG, STATIC_POD, Cluster, Node, in_ci, service, web_pod
from lab import wait_for

SERVER_UNITS = {"etcd", "apiserver", "controller-manager", "scheduler", "containerd", "kubelet", "proxy",
                "kube-proxy", "coredns"}


def _wait_reason(node: Node, name: str, state: str, words: str) -> None:
    def says() -> bool:
        unit = node.units().get(name, {})
        return unit.get("state") == state and words in unit["reason"]
    wait_for(f"{name} is {state} with the reason '{words}'", says, 60)
    node.wait_why(words, unit=name)


def _path_without(cluster: Cluster, program: str, folder: Path) -> str:
    """A PATH of one folder, which links to every other program of the lab's."""
    folder.mkdir()
    for original in map(Path, cluster.path.split(":")):
        for file in original.glob("*"):
            if file.name != program and not (folder / file.name).is_symlink():
                (folder / file.name).symlink_to(file)
    return str(folder)


@in_ci
def single_node(cluster: Cluster) -> None:
    """One server runs a pod behind a Service and DNS, and comes back whole after a power cut."""
    server = cluster.node("server", "all").boot()
    server.wait_all_units()
    running = {name for name, unit in server.units().items() if unit["state"] == "RUNNING"}
    assert SERVER_UNITS <= running, f"not RUNNING: {SERVER_UNITS - running}"
    server.apply(web_pod("web"), service("web"))
    server.pod_ip("web")
    fetch = ("exec", "web", "--", "timeout", "3", "wget", "-qO-", "http://web.default.svc.cluster.local")
    wait_for("a pod reaches a Service by name", lambda: server.kubectl(*fetch) == "web\n", 60, 1)
    assert server.kubectl("logs", "web") is not None, "kubectl logs fails"
    assert server.ready_nodes() == {server.name}
    server.save("before-the-cut")

    server.reboot()
    server.wait_saved("before-the-cut")
    wait_for("the pod serves again", lambda: server.kubectl(*fetch) == "web\n", 90, 1)
    server.wait_all_units()


@in_ci
def components_crash(cluster: Cluster) -> None:
    """A killed component comes back. Nothing else restarts, and the pods never notice."""
    server = cluster.node("server", "all")
    server.add_static_pod()
    server.boot().wait_all_units()
    wait_for("the static pod answers", lambda: server.get(STATIC_POD), 60)
    pod = server.host.must("pidof", "httpd")
    watched = ("containerd", "kubelet", "etcd", "apiserver", "proxy")
    for victim in watched:
        before = server.pids()
        server.host.must("kill", "-9", before[victim])
        wait_for(f"a new {victim}", lambda: server.pids()[victim] not in (None, before[victim]), 15)
        server.wait_units(*watched)
        restarted = {name for name, pid in server.pids().items() if name in watched and pid != before[name]}
        assert restarted == {victim}, f"killing {victim} restarted {sorted(restarted)}"
    server.wait_ready(server)
    assert server.host.must("pidof", "httpd") == pod, "the pod was restarted"


@in_ci
def faults_are_named(cluster: Cluster) -> None:
    """A missing binary, a busy port and a bad flag each hold back what needs them, until they are mended."""
    server = cluster.node("server", "all")
    programs = cluster.root / "programs"
    server.env["PATH"] = _path_without(cluster, "etcd", programs)
    server.host.write(CONFIG, "kube-scheduler-arg: [no-such-flag=1]\n")
    server.host.boot_idle().must("busybox", "httpd", "-p", "6443", "-h", "/run")
    squatter = server.host.must("pidof", "busybox").strip()
    server.start()

    _wait_reason(server, "etcd", "WAITING", "needs the program etcd")
    server.wait_why("needs the program etcd", unit="apiserver")
    server.wait_units("containerd", "kubelet")
    assert server.ctl("status").returncode == 3
    (programs / "etcd").symlink_to(shutil.which("etcd", path=cluster.path) or "")

    _wait_reason(server, "apiserver", "WAITING", f"TCP port 6443 is held by busybox (pid {squatter})")
    server.host.must("kill", squatter)

    _wait_reason(server, "scheduler", "BACKOFF", "unknown flag: --no-such-flag")
    server.host.write(CONFIG, "# mended\n")
    server.host.must("supervisorctl", "update")
    server.wait_all_units()
