"""blackstart as a foreground process, a systemd service and PID 1 of a container: stopping, crashing, upgrading."""

from __future__ import annotations

import json
import os
import select
import shlex
import shutil
import signal
import time
from collections.abc import Callable
from pathlib import Path

from cluster import CHECKOUT, CONFIG, DATA, STATIC_POD, Cluster, Node, in_ci
from lab import Host, sh, wait_for
from machine import build_image, polite_pod

OWN_BINARY = "/var/lib/bin/blackstart"
UPSTREAM = ("etcd", "apiserver", "controller-manager", "scheduler", "containerd", "kubelet", "kube-proxy", "coredns")


def _product(cluster: Cluster) -> str:
    return shutil.which("blackstart", path=cluster.path)


def _with_pod(node: Node) -> Node:
    node.host.write(f"{DATA}/agent/pod-manifests/static.json", json.dumps(polite_pod()))
    return node


def _wait_pod(node: Node) -> int:
    wait_for("the static pod answers", lambda: node.get(STATIC_POD), 90)
    return int(node.host.must("pgrep", "-o", "-x", "httpd"))


def _pod_was_asked_to_stop(node: Node) -> bool:
    return node.host.disk("/var/log/goodbye").exists()


def _pids(node: Node) -> dict[str, int]:
    return {name: unit["pid"] for name, unit in node.units().items() if unit["pid"]}


def _changed(before: dict[str, int], node: Node) -> set[str]:
    node.wait_all_units()
    after = _pids(node)
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def _add_unit(host: Host, name: str, *command: str) -> None:
    host.write(f"/etc/blackstart/units.d/{name}.yaml", json.dumps({"command": command}))


def _replace(host: Host, path: str, content: bytes) -> None:
    """As a package manager does: a new file under the old name."""
    draft = host.disk(path + ".new")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(content)
    draft.chmod(0o755)
    draft.rename(host.disk(path))


def _order_of_exits(host: Host, pids: dict[str, int], cause: Callable[[], object]) -> dict[str, int]:
    """Each process's rank among the exits, as the kernel tells it. They must all descend from the host's PID 1."""
    outer = host.outer_pids()
    waiting = {os.pidfd_open(outer[pid]): name for name, pid in pids.items()}
    order: dict[str, int] = {}
    with select.epoll() as exits:  # which lists descriptors in the order that they became ready
        for pidfd in waiting:
            exits.register(pidfd, select.EPOLLIN | select.EPOLLONESHOT)
        cause()
        while len(order) < len(pids):
            ended = exits.poll(40)
            assert ended, f"{sorted(pids.keys() - order.keys())} still run"
            for pidfd, _ in ended:
                order[waiting[pidfd]] = len(order)
    for pidfd in waiting:
        os.close(pidfd)
    return order


def _assert_order(order: dict[str, int], *names: str) -> None:
    assert sorted(names, key=order.get) == list(names), f"{names} ended in the order {list(order)}"


def _holds_signals(host: Host) -> bool:
    status = Path(f"/proc/{host.pid}/status").read_text()
    return "blackstart" in status and bool(int(status.split("SigBlk:")[1].split()[0], 16) >> signal.SIGTERM - 1 & 1)


def _check_adoption(node: Node) -> None:
    _add_unit(node.host, "paused", "sleep", "1001")
    supervisor = node.start()
    node.wait_all_units(120)
    pod, before = _wait_pod(node), _pids(node)
    node.host.must("kill", "-KILL", node.ctl("pid").stdout.strip())
    supervisor.wait(10)
    assert node.get(STATIC_POD), "the pod died with the supervisor"
    node.start()
    assert not _changed(before, node), f"not all were adopted: {before}, then {_pids(node)}"
    assert node.start().wait(30) != 0, "a second supervisor was not refused"
    assert len(node.host.must("pidof", "etcd", "kubelet", "containerd").split()) == 3, "a component runs twice"
    assert _wait_pod(node) == pod, "the pod was restarted"

    node.host.must("kill", "-KILL", before["paused"])
    wait_for("an adopted unit that dies is restarted", lambda: _pids(node).get("paused", 0) > before["paused"], 30)


def _check_update(node: Node) -> None:
    busybox = Path("/bin/busybox").read_bytes()
    _replace(node.host, "/var/lib/bin/sleep", busybox)
    _add_unit(node.host, "extra", "/var/lib/bin/sleep", "1002")

    def update(how: Callable[[], object], *expected: str) -> None:
        before = _pids(node)
        how()
        wait_for(f"{expected} restart", lambda: set(expected) <= _changed(before, node), 30)
        assert _changed(before, node) == set(expected), f"more than {expected} changed: {before}, then {_pids(node)}"

    def by_command() -> None:
        node.host.must("supervisorctl", "update")

    update(by_command, "extra")
    update(by_command)
    node.host.write(CONFIG, "kube-scheduler-arg: v=1\n")
    update(lambda: node.host.must("kill", "-HUP", node.ctl("pid").stdout.strip()), "scheduler")
    _replace(node.host, "/var/lib/bin/sleep", busybox + b"newer")
    update(by_command, "extra")

    before = _pids(node)
    for key, value in (("https-listen-port", "many"), ("data-dir", "/var/lib/elsewhere")):
        node.host.write(CONFIG, f"kube-scheduler-arg: v=2\n{key}: {value}\n")
        for verb in ("update", "reexec"):
            refused = node.ctl(verb)
            assert refused.returncode == 2 and key in refused.stdout + refused.stderr, refused
    assert _pids(node) == before, "bad settings restarted a unit"


def adoption_and_update(cluster: Cluster) -> None:
    """In the foreground: a killed supervisor adopts all, `update` restarts little, and stopping spares the pods."""
    node = _with_pod(cluster.node("node", "all"))
    _check_adoption(node)
    _check_update(node)

    pod, supervisor = _wait_pod(node), node.ctl("pid").stdout.strip()
    upstream = {name: pid for name, pid in _pids(node).items() if name in UPSTREAM and name != "scheduler"}
    order = _order_of_exits(node.host, upstream, lambda: node.host.must("kill", "-TERM", supervisor))
    _assert_order(order, "controller-manager", "apiserver", "etcd")
    _assert_order(order, "kubelet", "containerd")
    wait_for("the supervisor exits", lambda: node.host.run("pidof", "blackstart").returncode == 1, 30)
    assert _wait_pod(node) == pod and not _pod_was_asked_to_stop(node), "the pod was stopped"


@in_ci
def adoption_spares_a_stranger(cluster: Cluster) -> None:
    """A process that got a dead unit's PID is neither adopted nor signalled."""
    node = Node(cluster.host("node"), ["blackstart", "run"])
    for name in ("kept", "lost"):
        _add_unit(node.host, name, "sleep", "1003")
    supervisor = node.start()
    node.wait_all_units()
    before = _pids(node)
    node.host.must("kill", "-KILL", node.ctl("pid").stdout.strip(), before["lost"])
    supervisor.wait(10)
    wait_for("the unit is reaped", lambda: node.host.run("kill", "-0", before["lost"]).returncode, 10)
    time.sleep(0.05)  # start times are counted in hundredths of a second
    reuse = f"echo {before['lost'] - 1} >/proc/sys/kernel/ns_last_pid; setsid sleep 1003 >/dev/null 2>&1 & echo $!"
    assert int(node.host.must("sh", "-c", reuse)) == before["lost"]

    supervisor = node.start()
    assert _changed(before, node) == {"lost"}
    node.host.must("supervisorctl", "shutdown")
    assert supervisor.wait(30) == 0
    assert node.host.must("pgrep", "-fx", "sleep 1003").split() == [str(before["lost"])]


def _check_reexec(node: Node, product: bytes) -> None:
    def running_inode() -> int:
        return os.stat(f"/proc/{node.host.pid}/exe").st_ino

    before, old_inode = _pids(node), running_inode()
    for broken in (product[:len(product) // 8], b"#!/bin/sh\nexit 1\n", b""):
        _replace(node.host, OWN_BINARY, broken)
        assert node.ctl("reexec").returncode != 0, f"a broken binary of {len(broken)} bytes was not refused"
        assert running_inode() == old_inode and _pids(node) == before

    _replace(node.host, OWN_BINARY, product)
    node.host.must("supervisorctl", "stop", "paused")
    node.host.must("supervisorctl", "reexec")
    assert running_inode() == node.host.disk(OWN_BINARY).stat().st_ino, "PID 1 still runs the old binary"
    assert node.units()["paused"]["state"] == "STOPPED", "a unit stopped by hand came back"
    node.host.must("supervisorctl", "start", "paused")
    wait_for("the helpers restart", lambda: {"proxy", "membership"} <= _changed(before, node), 30)
    assert not _changed(before, node) & set(UPSTREAM), f"components restarted: {before}, then {_pids(node)}"


def _check_reaping(node: Node) -> None:
    node.host.must("sh", "-c", "for n in $(seq 50); do (sleep 0.1 &); done")
    wait_for("every orphan is reaped", lambda: node.host.run("pgrep", "-P1", "-fx", "sleep 0.1").returncode == 1, 20)
    wait_for("no zombie is left", lambda: "Z" not in node.host.must("ps", "--ppid=1", "-o", "state="), 10)


@in_ci
def pid_1_of_a_container(cluster: Cluster) -> None:
    """Upgrades in place, reaps orphans, and on TERM stops the pods first and etcd last."""
    node = _with_pod(cluster.node("node", "all"))
    product = Path(_product(cluster)).read_bytes()
    _replace(node.host, OWN_BINARY, product)
    _add_unit(node.host, "paused", "sleep", "1001")
    node.argv[0] = OWN_BINARY
    node.boot().wait_all_units(120)
    pod = _wait_pod(node)
    _check_reexec(node, product)
    _check_reaping(node)
    assert _wait_pod(node) == pod, "the pod was restarted"

    def shut_down() -> None:
        assert node.host.shut_down(25) == 0

    pids = {name: pid for name, pid in _pids(node).items() if name != "paused"}
    order = _order_of_exits(node.host, {**pids, "pod": pod}, shut_down)
    assert _pod_was_asked_to_stop(node), "the pod was killed with no TERM"
    _assert_order(order, "kubelet", "pod", "containerd")
    _assert_order(order, "pod", "apiserver")
    assert list(order)[-1] == "etcd", f"etcd was not last: {list(order)}"


@in_ci
def stopped_early_in_boot(cluster: Cluster) -> None:
    """No stop signal is lost at any stage of a first boot, and the node is none the worse for them."""
    node = cluster.node("node", "etcd")
    signals = [signal.SIGTERM, signal.SIGINT, signal.SIGRTMIN + 3]
    for number, delay in enumerate((0, 0.01, 0.03, 0.1, 0.3, 0.6)):
        node.boot()
        wait_for("blackstart reaches main", lambda: _holds_signals(node.host), 20, 0.001)
        time.sleep(delay)
        node.host.signal_init(signals[number % 3])
        assert node.host.wait_off(25) == 0, f"after {delay} s"
    node.boot().wait_units("etcd", "containerd", "kubelet")


@in_ci
def stopped_during_reexec(cluster: Cluster) -> None:
    """A TERM that comes between the old binary and the new one is not lost."""
    node = Node(cluster.host("node"), [OWN_BINARY, "run"])
    _replace(node.host, OWN_BINARY, Path(_product(cluster)).read_bytes())
    _add_unit(node.host, "sleeper", "sleep", "1001")
    node.boot().wait_all_units()
    _replace(node.host, OWN_BINARY, f"""#!/usr/bin/python3
import os, signal, sys
if os.getpid() == 1:
    os.kill(1, signal.SIGTERM)
os.execv({_product(cluster)!r}, sys.argv)
""".encode())
    node.ctl("reexec")
    assert node.host.wait_off(25) == 0


def _link_installed_binary(cluster: Cluster, host: Host) -> None:
    host.must("sh", "-c", 'mount -t tmpfs tmpfs /usr/local/bin && ln -s "$1" /usr/local/bin', "sh", _product(cluster))


@in_ci
def service_file_is_valid(cluster: Cluster) -> None:
    host = cluster.host("host").boot_idle()
    _link_installed_binary(cluster, host)
    for service in (CHECKOUT / "etc").glob("*.service"):
        verdict = host.run("systemd-analyze", "verify", service)
        assert verdict.returncode == 0 and service.name not in verdict.stderr, verdict.stderr


def _install_shipped_service(cluster: Cluster, node: Node) -> None:
    """In place of the harness's own, changed only as far as a user's manager needs."""
    _link_installed_binary(cluster, node.host)
    node.host.write("/etc/systemd/user/blackstart.service", (CHECKOUT / "etc/blackstart.service").read_text())
    node.host.write("/etc/systemd/user/blackstart.service.d/lab.conf", f"""[Unit]
DefaultDependencies=no
Conflicts=shutdown.target
Before=shutdown.target
[Service]
Environment=PATH={cluster.path}
ExecStartPre=
ExecStart=
ExecStart=/usr/local/bin/{shlex.join(node.argv)}
WatchdogSec=10
""")
    _manager(node, "daemon-reload")


def _manager(node: Node, *words: str) -> str:
    return node.host.must("env", "XDG_RUNTIME_DIR=/run/user/0", "systemctl", "--user", *words, seconds=70).strip()


def _property(node: Node, name: str) -> str:
    return _manager(node, "show", "--value", f"--property={name}", "blackstart")


def under_systemd(cluster: Cluster) -> None:
    """The shipped service is ready with no server, spares its pods when it stops, and ends them with the host."""
    server, worker = cluster.shape(etcd=1, agent=1)
    _with_pod(worker).boot_under_systemd()
    _install_shipped_service(cluster, worker)
    _manager(worker, "start", "blackstart")
    wait_for("the status names the server", lambda: server.ip in _property(worker, "StatusText"), 30)
    assert " running" in _property(worker, "StatusText")
    server.boot()
    pod = _wait_pod(worker)
    worker.wait_units("containerd", "kubelet")
    server.power_off()

    fed = _property(worker, "WatchdogTimestampMonotonic")
    wait_for("the watchdog is fed", lambda: _property(worker, "WatchdogTimestampMonotonic") != fed, 15)
    before = _pids(worker)
    _add_unit(worker.host, "extra", "sleep", "1002")
    _manager(worker, "reload", "blackstart")
    worker.wait_units("extra")
    worker.host.write(CONFIG, "no-such-key: [\n")
    assert worker.systemctl("reload").returncode != 0, "a reload of bad settings succeeded"
    worker.host.write(CONFIG, "# mended\n")
    worker.host.must("supervisorctl", "reexec")
    wait_for("the service is active again", lambda: _property(worker, "ActiveState") == "active", 20)
    assert _property(worker, "NRestarts") == "0"

    worker.host.must("kill", "-KILL", _property(worker, "MainPID"))
    wait_for("systemd restarts the service", lambda: _property(worker, "NRestarts") == "1", 20)
    worker.wait_units("containerd", "kubelet")
    assert all(_pids(worker)[name] == before[name] for name in ("containerd", "kubelet")), "a component restarted"

    _manager(worker, "stop", "blackstart")
    assert _property(worker, "Result") == "success"
    assert worker.host.run("pidof", "kubelet", "containerd").returncode == 1, "a unit outlived the service"
    _manager(worker, "start", "blackstart")
    worker.wait_units("containerd", "kubelet")
    assert _wait_pod(worker) == pod and not _pod_was_asked_to_stop(worker), "the pod did not outlive the service"

    watched = {"pod": pod, "shim": int(worker.host.must("pgrep", "-o", "containerd-shim")),
               "supervisor": int(_property(worker, "MainPID")), "containerd": _pids(worker)["containerd"]}
    order = _order_of_exits(worker.host, watched, lambda: _manager(worker, "exit"))
    assert _pod_was_asked_to_stop(worker), "the pod was killed with no TERM"
    _assert_order(order, "pod", "containerd", "supervisor")
    _assert_order(order, "shim", "supervisor")
    worker.host.wait_off(30)


def container_archive(cluster: Cluster) -> None:
    """contrib/image's archive is all that a whole node needs, as the root of a container."""
    node = _with_pod(cluster.node("node", "all"))
    archive, root = cluster.root / "rootfs.tar", cluster.root / "rootfs"
    build_image(cluster, "container", archive)
    root.mkdir()
    sh("tar", "-xf", archive, "-C", root)
    # What a runtime does. pivot_root refuses shared mounts.
    enter = f"""mount --make-rprivate /; mount --bind {root} {root}; cd {root}
        for folder in proc sys dev run var/lib var/log; do mount --rbind /$folder $folder; done
        cp /etc/resolv.conf etc; mkdir old; pivot_root . old; cd /; PATH=/usr/bin
        umount -l /old; mount --make-rshared /; exec env -i /usr/bin/{shlex.join(node.argv)}"""
    node.host.boot("sh", "-ec", enter)
    wait_for("the root is the archive's", lambda: node.host.run("test", "-d", "/old").returncode == 0, 20)
    node.wait_all_units(120)
    node.wait_ready(node)
    wait_for("the static pod answers", lambda: "static" in node.host.run("wget", "-qO-", STATIC_POD).stdout, 60)
    assert node.host.shut_down(25) == 0
    assert _pod_was_asked_to_stop(node)
