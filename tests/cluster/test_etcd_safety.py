"""Ways in which etcd's members could come to differ, or lose what they had acknowledged."""

from __future__ import annotations

import shutil
import time
from pathlib import Path

from cluster import DATA, Cluster, Node, boot, in_ci, lasts
from etcd_checks import (ask_etcd, check_same_data, leader_among, put, status_of, three_members, wait_kept,
                         wait_whole)
from lab import wait_for

SNAPSHOTS = f"{DATA}/server/db/snapshots"

# A leader that is cut off steps down within four seconds, so the connections are made first.
WRITE_WHILE_CUT_OFF = """
import http.client, ssl, subprocess, sys, time
tls = ssl.create_default_context(cafile=f"{sys.argv[1]}/server-ca.crt")
tls.load_cert_chain(f"{sys.argv[1]}/client.crt", f"{sys.argv[1]}/client.key")
calls = [http.client.HTTPSConnection("127.0.0.1", 2379, context=tls) for _ in range(50)]
for call in calls:
    call.connect()
subprocess.run(["iptables", "-A", "OUTPUT", "-o", "eth0", "-j", "DROP"], check=True)
for call in calls:
    call.request("POST", "/v3/kv/put", '{"key": "dW5jb21taXR0ZWQ=", "value": "eA=="}')
time.sleep(2)
"""
ASTRAY = "x509: certificate is valid for"


def _own_keys(node: Node, prefix: str) -> list[str]:
    """What this member itself holds, whatever the others say."""
    return node.etcdctl("get", "--consistency=s", "--keys-only", "--prefix", prefix).stdout.split()


def leader_wakes_at_a_followers_address(cluster: Cluster) -> None:
    """What the new leader sends to that follower must not commit what the old leader alone had logged."""
    nodes = three_members(cluster)
    old = leader_among(nodes)
    old.host.must("python3", "-c", WRITE_WHILE_CUT_OFF, f"{DATA}/server/tls/etcd", seconds=60)
    old.power_off()
    logs = b"".join(file.read_bytes() for file in old.host.disk(f"{DATA}/server/db/etcd/member/wal").glob("*.wal"))
    assert logs.count(b"uncommitted") >= 20, "the old leader has logged too little"
    others = [node for node in nodes if node is not old]
    leader = leader_among(others)
    follower = next(node for node in others if node is not leader)
    put(leader, "committed")

    # It starts unheard, and for now only receives, so that the misdirected messages are the first to reach it.
    vacated = old.host.lease
    old.host.renumber(follower.host.lease)
    old.host.boot_idle().cut()
    old.host.must("iptables", "-A", "OUTPUT", "-o", "eth0", "-p", "tcp", "--syn", "--dport", "2380", "-j", "REJECT")
    old.start()
    old.wait_why("etcd")
    time.sleep(5)
    follower.host.cut()
    old.host.mend()
    leader.host.must("ip", "neigh", "flush", "all")
    wait_for("the old leader's etcd runs", lambda: old.units()["etcd"]["pid"], 30)
    # The leader calls anew only once its connections to the follower have timed out.
    deadline = time.monotonic() + 60
    while ASTRAY not in leader.log("etcd") and time.monotonic() < deadline:
        time.sleep(0.5)
    time.sleep(3)
    old.host.must("iptables", "-F", "OUTPUT")
    follower.power_off()
    follower.host.renumber(vacated)
    follower.boot()

    wait_whole(nodes)
    for node in nodes:
        wait_kept(node, "committed")
        assert not _own_keys(node, "uncommitted"), f"{node.name} has applied a write that was never committed"
        assert "tocommit" not in node.log("etcd"), f"{node.name} took another member's heartbeat"
    check_same_data(nodes)
    assert ASTRAY in leader.log("etcd"), "no call went astray, so this has shown nothing"


def learner_moves(cluster: Cluster) -> None:
    """It ends as a voter that Raft counts: with it, either of the others has a quorum."""
    first = cluster.etcd_node("first")
    second, third = cluster.etcd_node("second", first), cluster.etcd_node("third", first)
    boot(first, second)
    wait_whole([first, second])
    third.host.boot_idle()
    for chain in ("INPUT", "OUTPUT"):
        third.host.must("iptables", "-A", chain, "-p", "tcp", "--dport", "2380", "-j", "DROP")
    third.start()
    wait_for("it is a learner", lambda: len(first.etcd_members()) == 3, 60)
    wait_for("it has stored that", lambda: third.units().get("etcd", {}).get("pid"), 30)
    third.power_off()
    third.host.renumber(113)
    third.boot()
    wait_whole([first, second, third])
    second.power_off()
    put(third, "by-two-of-three")


@in_ci
def stale_reset_is_refused(cluster: Cluster) -> None:
    """While the others have a quorum; then while one of them could make a quorum with it. Forced, it goes ahead."""
    first, second, stale = three_members(cluster)
    stale.power_off()
    put(first, "acknowledged")
    stale.host.boot_idle()
    refusal = stale.reset()
    assert refusal.returncode == 1 and "has a quorum on first, second" in refusal.stderr, refusal
    wait_kept(second, "acknowledged")

    second.power_off()
    for rebooted in (False, True):
        if rebooted:
            first.reboot().wait_why("second, third")
        refusal = stale.reset()
        assert refusal.returncode == 1 and "first" in refusal.stderr and "reset-force" in refusal.stderr, refusal
    forced = stale.reset("--cluster-reset-force")
    assert forced.returncode == 0, forced


def reset_asks_without_a_certificate(cluster: Cluster) -> None:
    """A restore on a new machine, and a reset on a member whose certificate is of no use, while the others serve."""
    first, second, stale = three_members(cluster)
    snapshot = first.host.must("blackstart", "etcd-snapshot", "save").strip()
    stale.power_off()
    put(first, "acknowledged")

    spare = cluster.etcd_node("spare")
    shutil.copy(first.host.disk(snapshot), spare.host.disk("/var/lib/snapshot"))
    spare.host.boot_idle()
    stale.host.disk(f"{DATA}/server/tls/etcd/client.crt").write_text("")
    stale.host.boot_idle()
    for refusal in (spare.reset("--cluster-reset-restore-path", "/var/lib/snapshot"), stale.reset()):
        assert refusal.returncode == 1 and "has a quorum on first, second" in refusal.stderr, refusal
    assert not spare.host.disk(f"{DATA}/server/db/etcd/member").exists()
    wait_kept(second, "acknowledged")


@in_ci
@lasts(35)
def reset_heeds_a_disk_in_a_new_board(cluster: Cluster) -> None:
    """That disk alone has the last writes. It may not vote, and yet the reset belongs there."""
    lost, moved, stale = three_members(cluster)
    stale.power_off()
    put(lost, "acknowledged")
    wait_kept(moved, "acknowledged")
    lost.power_off()
    moved.power_off()
    moved.host.board += 1
    moved.boot().wait_why("in another machine than before")
    stale.host.boot_idle()
    refusal = stale.reset()
    assert refusal.returncode == 1 and "on second may be later" in refusal.stderr, refusal

    moved.power_off()
    moved.host.boot_idle()
    done = moved.reset()
    assert done.returncode == 0, done
    wait_kept(moved.reboot(), "acknowledged")


@in_ci
@lasts(20)
def reset_keeps_the_last_write_before_a_cut(cluster: Cluster) -> None:
    """Only the log has it, unmarked, and before half of the next write. A log that is damaged is refused."""
    node = cluster.etcd_node("only").boot()
    node.wait_units("etcd", "membership")
    put(node, "earlier", "to be damaged")
    put(node, "acknowledged")
    node.power_off()
    log, = node.host.disk(f"{DATA}/server/db/etcd/member/wal").glob("*.wal")
    content = log.read_bytes()
    end = 0
    while length := int.from_bytes(content[end:end + 7], "little"):
        end += 8 + length + -length % 8
    torn = content[:end] + (2048).to_bytes(8, "little") + b"\x08\x02" * 50 + content[end + 108:]
    node.host.boot_idle()
    log.write_bytes(torn.replace(b"to be damaged", b"TO BE DAMAGED"))
    refusal = node.reset()
    assert refusal.returncode == 1 and "data is damaged" in refusal.stderr, refusal
    log.write_bytes(torn)
    done = node.reset()
    assert done.returncode == 0, done
    wait_kept(node.reboot(), "acknowledged")


def _database(node: Node) -> Path:
    return node.host.disk(f"{DATA}/server/db/etcd/member/snap/db")


def _flip_stored_value(node: Node, value: bytes) -> None:
    database = _database(node)
    content = database.read_bytes()
    assert value in content
    with database.open("r+b") as opened:
        at = -1
        while (at := content.find(value, at + 1)) >= 0:
            opened.seek(at)
            opened.write(b"X")


def flipped_byte_is_mended(cluster: Cluster) -> None:
    """On a member that was off, which is found at its start; then on one that runs, which a snapshot finds."""
    nodes = first, second, third = three_members(cluster)

    def wait_mended(node: Node, key: str, value: str) -> None:
        def mended() -> bool:
            assert first.etcdctl("put", "meanwhile", "up").returncode == 0 or first.etcdctl(
                "put", "meanwhile", "up").returncode == 0, "the cluster is down"  # the second try outlasts an election
            return node.etcdctl("get", "--consistency=s", key).stdout.split() == [key, value]
        wait_for(f"{node.name} serves the right value", mended, 90, 1)
        wait_whole(nodes)
        check_same_data(nodes)

    put(first, "one", "a-value-to-keep")
    wait_kept(third, "one", "a-value-to-keep")
    third.host.shut_down(60)
    _flip_stored_value(third, b"a-value-to-keep")
    third.boot()
    wait_mended(third, "one", "a-value-to-keep")

    put(first, "two", "another-value-to-keep")
    wait_kept(second, "two", "another-value-to-keep")
    wait_for("the value is in the database", lambda: b"another-value-to-keep" in _database(second).read_bytes(), 60, 1)
    time.sleep(10)  # past the comparison that follows a change of members
    _flip_stored_value(second, b"another-value-to-keep")
    refusal = second.host.run("blackstart", "etcd-snapshot", "save")
    assert refusal.returncode == 1 and "different data" in refusal.stderr, refusal
    assert not list(second.host.disk(SNAPSHOTS).glob("on-demand-*"))
    second.wait_why("differs from the other members")
    wait_mended(second, "two", "another-value-to-keep")


def no_member_joins_while_two_differ(cluster: Cluster) -> None:
    """It might copy the damaged one, and the two would then outvote the sound one."""
    first = cluster.etcd_node("first")
    second, late = cluster.etcd_node("second", first), cluster.etcd_node("late", first)
    boot(first, second)
    wait_whole([first, second])
    put(first, "one", "a-value-to-keep")
    wait_kept(second, "one", "a-value-to-keep")
    second.host.shut_down(60)
    _flip_stored_value(second, b"a-value-to-keep")
    second.boot().wait_why("no majority shows which is damaged", seconds=90)
    late.boot().wait_why("its members hold different data", seconds=90)
    assert len(ask_etcd(first, "member", "list")["members"]) == 2
    wait_kept(first, "one", "a-value-to-keep")


def _check_restores_only_rise(node: Node) -> None:
    node.boot().wait_units("membership", "etcd")
    put(node, "in-snapshot")
    snapshot = node.host.must("blackstart", "etcd-snapshot", "save").strip()
    for more in (["--cluster-reset-restore-path", snapshot], ["--cluster-reset-restore-path", snapshot], []):
        for number in range(10):
            put(node, f"later-{number}")
        before = status_of(node)["header"]["revision"]
        node.host.shut_down(60)
        node.host.boot_idle()
        done = node.reset(*more)
        assert done.returncode == 0, done
        wait_kept(node.reboot(), "in-snapshot")
        after = ask_etcd(node, "put", "next", "write")["header"]["revision"]
        assert after > before, f"the revision went from {before} to {after}"
        watch = node.etcdctl("watch", f"--rev={before}", "next")
        assert "compacted" in watch.stderr, f"an old watch is not told to start over: {watch}"


def restores_never_take_versions_back(cluster: Cluster) -> None:
    """The same snapshot twice, and then a reset. On Debian 12's etcd too, whose tools cannot raise a revision."""
    _check_restores_only_rise(cluster.etcd_node("present"))
    _check_restores_only_rise(cluster.node("older", "etcd", "--disable-agent", "--etcd-path=/usr/bin/etcd"))


def another_clusters_snapshots_are_kept(cluster: Cluster) -> None:
    """A cluster that starts afresh under the same node name, with the snapshots' folder on a disk of its own."""
    folder = "/var/lib/backups"
    nodes = [cluster.node(name, "etcd", "--disable-agent", "--node-name=shop", f"--etcd-snapshot-dir={folder}")
             for name in ("earlier", "later")]
    saved = []
    for node in nodes:
        if saved:
            shutil.copytree(nodes[0].host.disk(folder), node.host.disk(folder))
        node.boot().wait_units("membership", "etcd")
        saved.append([node.host.must("blackstart", "etcd-snapshot", "save").strip() for _ in range(3)])
        time.sleep(3)  # names are by the second
    nodes[1].host.must("blackstart", "etcd-snapshot", "prune", "--snapshot-retention=2")
    assert sorted(f"{folder}/{file.name}" for file in nodes[1].host.disk(folder).iterdir()) == saved[0] + saved[1][1:]
