"""One controller-manager and one scheduler work at a time, though a lone server holds no election."""

from __future__ import annotations

import json
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import DATA, Cluster, Node, alone, boot, in_ci, lasts
from faults import slow_down_syncs
from lab import wait_for
from shop import holds_for

UNITS = ("controller-manager", "scheduler")


def _works(node: Node, unit: str) -> bool:
    """It goes by the process and its log, and not by the Lease, which is what is in question."""
    with suppress(OSError, ValueError):
        root = Path(f"/proc/{node.host.pid}/root")
        pid = json.loads((root / f"run/blackstart/units/{unit}.json").read_text())["pid"]
        words = (root / f"proc/{pid}/cmdline").read_text().split("\0")
        said = re.findall(rf" {pid} leaderelection.go:\d+] \W?(\w+)", node.log(unit))
        return words[0].endswith(f"kube-{unit}") and (
            "--leader-elect=false" in words or "successfully" in map(str.lower, said))
    return False


@contextmanager
def _never_two(nodes: list[Node], counts: Callable[[Node], bool] = lambda _: True) -> Iterator[None]:
    twins: list[tuple[str, list[str]]] = []
    over = threading.Event()

    def watch() -> None:
        while not over.wait(0.01):
            for unit in UNITS:
                working = [node for node in nodes if counts(node) and _works(node, unit)]
                # The first may have ended while the second was looked at.
                if len(working) > 1 and _works(working[0], unit):
                    twins.append((unit, [node.name for node in working]))
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
    assert not twins, twins[0]


def _leader(nodes: list[Node], seconds: float = 60) -> Node:
    wait_for("a scheduler works", lambda: any(_works(node, "scheduler") for node in nodes), seconds)
    return wait_for("a controller-manager works", lambda: [one for one in nodes if _works(one, UNITS[0])], seconds)[0]


def _plane(cluster: Cluster, name: str, join: Node | None = None) -> Node:
    return cluster.node(name, "all", "--disable-agent", join=join)


def _holder(node: Node) -> str:
    lease = node.api("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager")
    return str(lease.get("spec", {}).get("holderIdentity"))


@in_ci
@lasts(90)
def one_leader_while_a_site_grows(cluster: Cluster) -> None:
    one = _plane(cluster, "one")
    two, three = (_plane(cluster, name, one) for name in ("two", "three"))
    nodes = [one, two, three]
    with _never_two(nodes):
        assert _leader([one.boot()]) is one and "_sole_" in _holder(one)
        stranger = one.host.spawn("timeout", 20, "kube-controller-manager", "--secure-port=0",
                                  "--kubeconfig=/run/blackstart/generated/controller-manager.kubeconfig")
        # Its membership admits the second server, while nothing can stop its controllers.
        one.host.signal_init(signal.SIGSTOP)
        second = cluster.node("second", "cp", "--disable-agent", join=one)
        nodes.append(second.boot())
        second.wait_why("one still holds it as the only server", unit="controller-manager", seconds=60)
        assert stranger.wait() == 124 and "_sole_" in _holder(second), "a plain candidate has taken the claim"
        one.host.signal_init(signal.SIGCONT)
        wait_for("there is an election", lambda: "_sole_" not in _holder(second), 30)
        _leader(nodes)
        one.host.must("blackstart", "node", "remove", "second")
        second.wait_why("was removed")
        second.power_off()

        boot(two, three)
        one.wait_etcd_voters(3)
        for node in (one, two, three):
            node.wait_all_units()
        cut = _leader(nodes)
        cut.host.cut()
        _leader([node for node in nodes if node is not cut])
        cut.host.mend()
        for node in (one, two, three):
            node.save(node.name)
            node.wait_all_units()

        # Each of these would else wait for the Lease to run out, in 15 s.
        crashed = _leader(nodes)
        before, frees = _holder(crashed), crashed.log("controller-manager").count("freed the Lease")
        crashed.host.must("supervisorctl", "signal", "KILL", "controller-manager")
        wait_for("another holds the Lease", lambda: _holder(crashed) not in (before, "", "None"), 30)
        assert crashed.log("controller-manager").count("freed the Lease") > frees
        stopped = _leader(nodes)
        before = _holder(stopped)
        assert stopped.host.shut_down(40) == 0
        assert _holder(one if stopped is not one else two) not in (before, "None")
        _leader(nodes)


def _is_linked(node: Node, other: Node) -> bool:
    """It has a connection to that machine's API or etcd."""
    address = "".join(f"{int(part):02X}" for part in reversed(other.ip.split(".")))
    with suppress(OSError):
        return bool(re.search(rf" {address}:(192B|094B) 01", Path(f"/proc/{node.host.pid}/net/tcp").read_text()))
    return False


@lasts(90)
def one_leader_through_a_restore(cluster: Cluster) -> None:
    """The snapshot holds the claim of a server that still runs."""
    old, heir = _plane(cluster, "old"), _plane(cluster, "heir")
    _leader([old.boot()])
    old.host.must("blackstart", "etcd-snapshot", "save")
    snapshot, = old.host.disk(f"{DATA}/server/db/snapshots").glob("on-demand*")
    heir.host.disk("/var/lib/snapshot").write_bytes(snapshot.read_bytes())
    old.host.cut()
    heir.host.boot_idle().must(*heir.argv, "--cluster-reset", "--cluster-reset-restore-path=/var/lib/snapshot",
                               seconds=120)
    with _never_two([old, heir], lambda node: node is heir or _is_linked(old, heir)):
        _leader([heir.reboot()])
        assert _works(old, "controller-manager")
        old.host.mend()
        wait_for("the old server uses the new cluster", lambda: _is_linked(old, heir), 90)
        old.wait_units("controller-manager", "scheduler")
        holds_for("the heir leads", lambda: _works(heir, "controller-manager"), 20)


@lasts(60)
def lone_controllers_begin_afresh_after_an_outage(cluster: Cluster) -> None:
    """With no Lease to lose, they would else go on with caches from before it."""
    server = _plane(cluster, "server").boot()
    _leader([server])
    server.host.must("supervisorctl", "stop", "apiserver")
    server.wait_why("controller-manager is WAITING", unit="controller-manager", seconds=40)
    server.host.must("supervisorctl", "start", "apiserver", seconds=60)
    _leader([server])


@alone
def slow_disks_keep_leader_and_connections(cluster: Cluster) -> None:
    """Every sync of every member takes 1.2 s, while a client writes."""
    one = _plane(cluster, "one")
    nodes = [one, *(_plane(cluster, name, one) for name in ("two", "three"))]
    boot(*nodes)
    one.wait_etcd_voters(3)
    for node in nodes:
        node.wait_all_units()
    time.sleep(10)

    def records() -> list[str]:
        return [text for node in nodes for text in (node.host.console.read_text(), node.log("etcd"), node.log("proxy"),
                                                    node.log("etcd-proxy"))]
    before = records()
    tracers = [slow_down_syncs(node, 1.2) for node in nodes]
    tried, written, end = 0, 0, time.monotonic() + 90
    while time.monotonic() < end:
        tried += 1
        done = one.host.run("blackstart", "kubectl", "create", "configmap", f"slow{tried}", seconds=60)
        written += done.returncode == 0
    since = "".join(now[len(then):] for now, then in zip(records(), before))
    assert "too slow for etcd" in one.ctl("why").stdout
    for tracer in tracers:
        tracer.terminate()
    print(f"{written} of {tried} writes in 90 s, and {since.count('BACKOFF')} lost elections")
    harm = re.findall(r".*(?:DEGRADED|became leader|closed \d+ connection).*", since)
    assert written and not harm, "\n".join(harm)
