"""etcd's data or its quorum is lost, and `why` names the way back."""

from __future__ import annotations

import hashlib
import json
import random
import shutil
import subprocess
from pathlib import Path

from cluster import CONFIG, DATA, TOKEN, Cluster, Node, boot, in_ci, lasts
from etcd_checks import put, wait_kept
from lab import wait_for

ETCD = f"{DATA}/server/db/etcd"


def _scramble(file: Path, start: int, size: int) -> None:
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(random.Random(1).randbytes(size))


def _set_aside(node: Node) -> list[Path]:
    return sorted(node.host.disk(ETCD).parent.glob("etcd-old-*/member"))


def _stop(node: Node) -> Node:
    """Leaves the host on, with no node running."""
    node.host.shut_down(60)
    node.host.boot_idle()
    return node


def _must_reset(node: Node, *more: str) -> str:
    done = node.reset(*more)
    assert done.returncode == 0, done
    return done.stdout


def _contents(node: Node) -> dict[Path, str]:
    folders = [node.host.disk(f"{DATA}/{name}") for name in ("facts", "server")]
    return {file: hashlib.sha256(file.read_bytes()).hexdigest()
            for folder in folders for file in folder.rglob("*") if file.is_file()}


def _cluster_id(node: Node) -> int:
    return int(json.loads(node.etcdctl("member", "list", "-wjson").stdout)["header"]["cluster_id"])


def etcd_data_gone_or_corrupt(cluster: Cluster) -> None:
    """The founder loses its data, another member its database, a third its log. Each rejoins; none starts empty."""
    first = cluster.etcd_node("first")
    second, third = cluster.etcd_node("second", first), cluster.etcd_node("third", first)
    boot(first, second, third)
    first.wait_etcd_voters(3)
    for node in (first, second, third):
        node.wait_units("membership", "etcd")
    put(first, "before")
    cluster_id = _cluster_id(first)

    for node in (first, second, third):
        node.power_off()
    shutil.rmtree(first.host.disk(ETCD))
    boot(first, second)
    first.wait_why("data is gone", "blackstart etcd rejoin")
    waiting = second.wait_why("waiting for a quorum", seconds=60)
    assert "etcd rejoin" not in waiting, waiting
    assert first.units()["etcd"]["pid"] is None, "etcd started with no data"
    refusal = first.host.run("blackstart", "etcd", "rejoin", seconds=90)
    assert refusal.returncode == 1 and "nothing was changed" in refusal.stderr, refusal
    third.boot()  # the command waits for the quorum that this brings

    def rejoin(node: Node) -> None:
        node.host.must("blackstart", "etcd", "rejoin", seconds=150)
        wait_kept(node, "before")
        node.wait_units("membership", "etcd")
        assert sorted(node.etcd_members()) == ["first", "second", "third"] and _cluster_id(node) == cluster_id

    rejoin(first)
    for node, pattern, start in ((second, "member/snap/db", 0), (third, "member/wal/*.wal", 100)):
        node.power_off()
        _scramble(min(node.host.disk(ETCD).glob(pattern)), start, 16384)
        node.boot().wait_why("data is damaged", "blackstart etcd rejoin", seconds=60)
        rejoin(node)
        assert len(_set_aside(node)) == 1


def lone_server_loses_its_facts(cluster: Cluster) -> None:
    """Its own etcd gives back the roster and the registry. With no etcd data, it waits for a snapshot."""
    server = cluster.etcd_node("server").boot()
    server.wait_units("membership", "etcd")
    put(server, "before")
    cluster_id = _cluster_id(server)
    for lost in (["etcd"], ["roster", "registry"], ["roster", "registry", "etcd"]):
        server.power_off()
        for name in lost:
            server.host.disk(f"{DATA}/facts/{name}.json").write_text("")
        server.boot().wait_units("membership", "etcd")
        wait_kept(server, "before")
        assert _cluster_id(server) == cluster_id

    server.power_off()
    shutil.rmtree(server.host.disk(ETCD))
    server.boot().wait_why("data is gone", "--cluster-reset-restore-path")
    server.host.must("supervisorctl", "stop", "membership")  # as at boot, it listens only after the command is typed
    server.host.spawn("sh", "-c", "sleep 1; supervisorctl start membership")
    refusal = server.host.run("blackstart", "etcd", "rejoin")
    assert refusal.returncode == 1 and "only etcd member" in refusal.stderr, refusal
    assert server.units()["etcd"]["pid"] is None, "etcd started with no data"
    refusal = _stop(server).reset()
    assert refusal.returncode == 1 and "holds no data" in refusal.stderr, refusal


@lasts(120)
def quorum_lost_for_good(cluster: Cluster) -> None:
    """The survivor is reset, twice. The other two come back with a quorum of their own, and serve nobody."""
    survivor = cluster.node("survivor", "all", "--disable-agent")
    second = cluster.node("second", "all", "--disable-agent", join=survivor)
    third = cluster.etcd_node("third", survivor)
    agent = cluster.node("agent", "agent", join=survivor)
    boot(survivor, second, third, agent)
    survivor.wait_etcd_voters(3)
    survivor.wait_ready(agent)
    second.wait_units("apiserver")
    survivor.save("last-write")
    for node in (second, third):
        node.power_off()
    survivor.wait_why("blackstart server --cluster-reset", seconds=60)

    refusal = survivor.reset()
    assert refusal.returncode == 1 and "stop this node first" in refusal.stderr, refusal
    survivor.power_off()
    survivor.host.boot_idle()
    assert "second, third" in _must_reset(survivor)
    _must_reset(survivor)
    assert len(_set_aside(survivor)) == 2
    survivor.reboot().wait_saved("last-write")
    assert list(survivor.etcd_members()) == ["survivor"]
    survivor.save("after-reset")
    survivor.wait_ready(agent)

    boot(second, third)
    for node in (second, third):
        node.wait_why("was reset", "blackstart etcd rejoin", seconds=60)
        wait_for(f"etcd stops on {node.name}", lambda: node.units()["etcd"]["pid"] is None, 60, 1)
    second.wait_saved("after-reset")  # its apiserver serves the new etcd
    for node in (second, third):
        node.host.must("blackstart", "etcd", "rejoin", seconds=150)
        assert len(_set_aside(node)) == 1
    survivor.wait_etcd_voters(3)
    for node in (second, third):
        node.wait_all_units()
    survivor.power_off()
    second.wait_saved("after-reset")
    second.wait_ready(agent)


@in_ci
@lasts(100)
def restore_from_a_snapshot(cluster: Cluster) -> None:
    """First on the same server, where bad snapshots change nothing; then on a new machine with only the token."""
    server = cluster.node("server", "all", "--disable-agent", "--secrets-encryption")
    agent = cluster.node("agent", "agent", join=server)
    boot(server, agent)
    server.wait_ready(agent)
    server.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "kept"}, "data": {"value": "a2VwdA=="}})
    server.save("in-snapshot")
    server.host.must("blackstart", "etcd-snapshot", "save", seconds=90)
    snapshot = max(server.host.disk(f"{DATA}/server/db/snapshots").glob("on-demand-*")).read_bytes()
    server.save("too-late")
    late = cluster.node("late", "agent", join=server).boot()
    server.wait_ready(late)

    def restore(node: Node, content: bytes) -> subprocess.CompletedProcess[str]:
        node.host.disk("/var/lib/snapshot").write_bytes(content)
        return node.reset("--cluster-reset-restore-path", "/var/lib/snapshot")

    def check_restored(node: Node) -> None:
        node.wait_saved("in-snapshot")
        assert node.api("/api/v1/namespaces/default/secrets/kept")["data"] == {"value": "a2VwdA=="}
        assert "too-late" not in str(node.kubectl("get", "configmaps"))
        node.wait_ready(agent, late)
        wait_for("late is listed", lambda: "late" in node.host.run("blackstart", "node", "list").stdout.split(), 60, 1)

    before = _contents(_stop(server))
    flipped = snapshot[:20000] + bytes([snapshot[20000] ^ 1]) + snapshot[20001:]
    for bad in (b"", snapshot[:len(snapshot) // 2], flipped, b"no snapshot\n" * 999):
        refusal = restore(server, bad)
        assert refusal.returncode == 1 and "/var/lib/snapshot" in refusal.stderr, refusal
        assert _contents(server) == before
    restored = restore(server, snapshot)
    assert restored.returncode == 0 and len(_set_aside(server)) == 1, restored
    check_restored(server.reboot())

    server.power_off()
    spare = cluster.node("spare", "all", "--disable-agent")
    spare.host.boot_idle()
    spare.argv[spare.argv.index(TOKEN)] = "another-secret"
    refusal = restore(spare, snapshot)
    assert refusal.returncode == 1 and "not the server token" in refusal.stderr, refusal
    spare.argv[spare.argv.index("another-secret")] = TOKEN
    restored = restore(spare, snapshot)
    assert restored.returncode == 0, restored
    spare.reboot()
    for node in (agent, late):
        node.host.write(CONFIG, f"server: {spare.ip}\n")
        node.host.must("supervisorctl", "update")
    check_restored(spare)
    spare.host.must("blackstart", "node", "remove", "server", seconds=60)
    spare.wait_all_units()
