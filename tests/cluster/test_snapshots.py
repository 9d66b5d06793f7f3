"""Snapshots on a schedule, on demand and before an upgrade; and an etcd that is over its quota."""

from __future__ import annotations

import base64
import json
import re
import shutil
import time
from pathlib import Path

from cluster import CONFIG, DATA, Cluster, Node, boot
from etcd_checks import status_of
from lab import wait_for

FOLDER = f"{DATA}/server/db/snapshots"
MIB = 1 << 20


def _snapshot(node: Node, *args: str) -> str:
    return node.host.must("blackstart", "etcd-snapshot", *args, seconds=90)


def _listed(node: Node, name: str = "") -> list[str]:
    """The paths of the snapshots of that name, which must all be sound."""
    listed = json.loads(_snapshot(node, "ls", "--json", "--verify"))["snapshots"]
    return [each["path"] for each in listed if each["name"].startswith(name)]


def _update(node: Node, settings: str) -> None:
    node.host.write(CONFIG, settings)
    node.host.must("supervisorctl", "update", seconds=60)


def _wait_etcd(*nodes: Node) -> None:
    for node in nodes:
        node.wait_units("membership", "etcd", "etcd-upkeep", seconds=120)


def _put(node: Node, key: str, size: int) -> str:
    """etcd's answer."""
    tls = f"{DATA}/server/tls/etcd"
    body = {"key": base64.b64encode(key.encode()).decode(), "value": base64.b64encode(bytes(size)).decode()}
    return node.host.run("curl", "-s", "-m20", "-d@-", "--cacert", f"{tls}/server-ca.crt", "--cert",
                         f"{tls}/client.crt", "--key", f"{tls}/client.key", "https://127.0.0.1:2379/v3/kv/put",
                         stdin=json.dumps(body)).stdout


def _fill(node: Node, keys: int) -> None:
    """Writes to that many keys, over and over, until etcd refuses. It learns its size only every 256 writes."""
    refused = any("space exceeded" in _put(node, f"filler/{number % keys}", MIB // 2) for number in range(600))
    assert refused, "etcd never reached its quota"


def _quota(size: int) -> str:
    return f"etcd-arg: [quota-backend-bytes={size}]\n"


def _restores(node: Node, snapshot: str, words: str) -> bool:
    """Whether etcd's own tool restores that file, to a database that holds these words."""
    tool = "etcdutl" if shutil.which("etcdutl", path=node.host.lab.path) else "etcdctl"
    shutil.rmtree(node.host.disk("/var/lib/restored"), ignore_errors=True)
    node.host.must(tool, "snapshot", "restore", snapshot, "--data-dir=/var/lib/restored", seconds=90)
    return words.encode() in node.host.disk("/var/lib/restored/member/snap/db").read_bytes()


def snapshots_are_taken_and_pruned(cluster: Cluster) -> None:
    """On demand and by the schedule; through a full disk, a power cut in mid-save, and a missed time."""
    node = cluster.etcd_node("one")
    stranger = f"{FOLDER}/etcd-snapshot-one-1700000000"
    node.host.write(stranger, "k3s's")
    _wait_etcd(node.boot())
    assert _listed(node) == []
    assert node.etcdctl("put", "greeting", "a value to find").returncode == 0
    saved = [_snapshot(node, "save", *flags).strip() for flags in ([], ["--snapshot-compress"], [])]
    assert _listed(node) == saved and saved[1].endswith(".db.gz")
    assert _restores(node, saved[0], "a value to find")
    _snapshot(node, "prune", "--snapshot-retention=2")
    assert node.host.run("blackstart", "etcd-snapshot", "delete", saved[1], stranger).returncode == 1
    _snapshot(node, "delete", Path(saved[2]).name)
    assert _listed(node) == [saved[1]]

    etcd = node.units()["etcd"]["pid"]
    often = "etcd-snapshot-schedule-cron: '@every 2s'\netcd-snapshot-retention: 2\n"
    _update(node, often)
    wait_for("the schedule prunes", lambda: node.log("etcd-upkeep").count("removed") >= 2, 90)
    node.host.must("mkdir", "/var/lib/small")
    node.host.must("mount", "-t", "tmpfs", "-o", "size=8k", "none", "/var/lib/small")
    _update(node, often + "etcd-snapshot-dir: /var/lib/small\n")
    node.wait_why("DEGRADED", "/var/lib/small has 8 KiB free", unit="etcd-upkeep", seconds=60)
    assert node.host.must("ls", "-A", "/var/lib/small") == ""
    node.host.must("mount", "-o", "remount,size=16m", "/var/lib/small")
    _wait_etcd(node)
    _update(node, "etcd-snapshot-schedule-cron: '@yearly'\n")
    assert node.units()["etcd"]["pid"] == etcd, "a snapshot setting restarted etcd"
    scheduled = _listed(node, "etcd-snapshot")
    assert len(scheduled) in (2, 3) and node.host.disk(stranger).exists() and saved[1] in _listed(node)

    for number in range(20):
        _put(node, f"filler/{number}", MIB)
    before = _listed(node)
    folder = node.host.disk(FOLDER)
    node.host.spawn("blackstart", "etcd-snapshot", "save")
    wait_for("a save is under way", lambda: any(draft.stat().st_size for draft in folder.glob(".*")), 60, 0.005)
    node.power_off()
    assert list(folder.glob(".*")), "the cut came too late"
    three_years_ago = {"format": 1, "served": int(time.time()) - 3 * 366 * 86400}
    node.host.write(f"{DATA}/server/db/snapshot-schedule.json", json.dumps(three_years_ago))
    node.host.boot_idle()
    assert _listed(node) == before, "a stopped node lists something else"
    _wait_etcd(node.reboot())
    wait_for("the missed snapshot is taken", lambda: len(_listed(node)) > len(before), 120, 2)
    time.sleep(3)
    assert len(_listed(node, "etcd-snapshot")) == len(scheduled) + 1 and not list(folder.glob(".*"))


def quota_alarm_is_cleared(cluster: Cluster) -> None:
    """Three members fill up with history, and mend themselves in turn. Full of live data, they say what to do."""
    first = cluster.etcd_node("first")
    nodes = [first, cluster.etcd_node("second", first), cluster.etcd_node("third", first)]
    for node in nodes:
        node.host.write(CONFIG, _quota(8 * MIB))
    boot(*nodes)
    _wait_etcd(*nodes)

    _fill(first, keys=1)
    wait_for("etcd takes writes again", lambda: "revision" in _put(first, "after", 1), 90, 1)
    _wait_etcd(*nodes)
    turns = []
    for node in nodes:
        assert status_of(node)["dbSize"] < 4 * MIB  # not the file's size, which bbolt grows 16 MiB ahead
        times = re.findall(r'"ts":"([^"]+)"[^\n]*"msg":"(?:starting|finished) defragment"', node.log("etcd"))
        assert len(times) == 2, f"{node.name} was not defragmented exactly once"
        turns.append(times)
    moments = sum(sorted(turns), [])
    assert moments == sorted(moments), f"two members were defragmented at once: {turns}"

    # etcd raises the alarm before the live data has reached the quota, so this takes a few rounds.
    def hopeless() -> bool:
        for number in range(40):
            _put(first, f"live/{time.time()}/{number}", MIB // 4)
        return any("it still holds" in node.ctl("why").stdout for node in nodes)
    wait_for("compacting no longer helps", hopeless, 120, 3)
    for node in nodes:
        node.wait_why("NOSPACE", f"quota-backend-bytes={16 * MIB}", unit="etcd", seconds=60)
    _snapshot(first, "save")
    assert first.etcdctl("del", "--prefix", "live/").returncode == 0
    wait_for("deleting lets it recover", lambda: "revision" in _put(first, "after", 1), 120, 1)
    _wait_etcd(*nodes)


def api_outlives_a_full_etcd(cluster: Cluster) -> None:
    """A server that boots over its quota serves reads and deletes, and the advice of `why` brings writes back."""
    server = cluster.node("server", "all", "--disable-agent", "--disable-controller-manager", "--disable-scheduler")
    server.boot().wait_all_units(180)
    server.save("kept")
    for number in range(8):
        assert "revision" in _put(server, f"filler/{number}", MIB)
    _update(server, _quota(8 * MIB))
    wait_for("etcd refuses a write", lambda: "space exceeded" in _put(server, "more", 1), 60)
    server.reboot().wait_saved("kept")
    advice = server.wait_why("NOSPACE", "it still holds", seconds=90)
    assert server.kubectl("create", "configmap", "refused") is None
    assert server.kubectl("delete", "configmap", "kept") is not None

    _update(server, "etcd-arg: [%s]\n" % re.findall(r"quota-backend-bytes=\d+", advice)[0])
    server.save("later")
    server.wait_all_units()


def _install(node: Node, program: str, version: str) -> None:
    """The real program, under the version number of another release."""
    real = shutil.which(program, path=node.host.lab.path)
    node.host.write(f"/var/lib/{program}",
                    f'#!/bin/sh\n[ "$1" = --version ] && exec echo {program} {version}\nexec {real} "$@"\n')
    node.host.disk(f"/var/lib/{program}").chmod(0o755)


def snapshot_before_an_upgrade(cluster: Cluster) -> None:
    """For etcd, which is stopped then, and for an apiserver with no etcd beside it. A failure stops neither."""
    store = cluster.node("store", "etcd", "--disable-agent", "--etcd-path=/var/lib/etcd")
    plane = cluster.node("plane", "cp", "--disable-agent", "--disable-controller-manager", "--disable-scheduler",
                         "--kube-apiserver-path=/var/lib/kube-apiserver", join=store)
    _install(store, "etcd", "3.5.97")
    _install(plane, "kube-apiserver", "v1.0.0")
    boot(store, plane)
    plane.save("before-the-upgrade")
    _install(store, "etcd", "3.5.97")
    store.host.must("supervisorctl", "restart", "etcd", seconds=90)
    _wait_etcd(store)
    assert _listed(store) == _listed(plane) == []

    for node, unit, program in ((plane, "apiserver", "kube-apiserver"), (store, "etcd", "etcd")):
        _install(node, program, "3.5.98")
        node.host.must("supervisorctl", "restart", unit, seconds=120)
        node.wait_units(unit, seconds=120)
        [snapshot] = _listed(node, f"before-new-{unit}")
        assert _restores(node, snapshot, "before-the-upgrade")
    assert _snapshot(plane, "save").strip() in _listed(plane)

    store.host.write("/var/lib/no-folder", "")
    store.host.write(CONFIG, "etcd-snapshot-dir: /var/lib/no-folder\n")
    _install(store, "etcd", "3.5.99")
    store.reboot().wait_units("etcd")
    store.wait_why("etcd 3.5.99 starts with no snapshot", "Not a directory", unit="etcd-upkeep")
    assert "starts with no snapshot" in store.log("etcd")
    _update(store, "# the usual folder\n")
    _snapshot(store, "save")
    _wait_etcd(store)
    plane.wait_saved("before-the-upgrade")
