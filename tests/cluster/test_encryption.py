"""No snapshot holds a Secret in the clear: in a new cluster, and in an older one once it is told so."""

from __future__ import annotations

import base64
import json

from cluster import CONFIG, DATA, Cluster, Node, in_ci
from lab import wait_for

BARE = ("--disable-agent", "--disable-controller-manager", "--disable-scheduler")


def _store(server: Node, name: str, value: str) -> None:
    server.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"value": value}})


def _value(server: Node, name: str) -> str:
    secret = server.api(f"/api/v1/namespaces/default/secrets/{name}")
    return base64.b64decode(secret.get("data", {}).get("value", "")).decode()


def _snapshot(server: Node, name: str) -> bytes:
    server.host.must("blackstart", "etcd-snapshot", "save", "--name", name, seconds=120)
    return next(server.host.disk(f"{DATA}/server/db/snapshots").rglob(f"{name}-*")).read_bytes()


@in_ci
def new_cluster_encrypts_secrets(cluster: Cluster) -> None:
    server = cluster.node("server", "all", *BARE).boot()
    _store(server, "pin", "hunter2")
    server.save("in-the-clear")
    snapshot = _snapshot(server, "first")
    assert b"in-the-clear" in snapshot and b"hunter2" not in snapshot
    assert _value(server, "pin") == "hunter2"
    server.wait_all_units()
    shown = json.loads(server.host.run("blackstart", "check", *server.argv[1:], "--json").stdout)
    assert shown["settings"]["secrets-encryption"] is True


def encryption_rewrites_stored_secrets(cluster: Cluster) -> None:
    """It waits for a server that is off, resumes after a power cut, and leaves no old revision or free page behind."""
    one = cluster.node("one", "all", *BARE)
    two = cluster.node("two", "cp", *BARE, join=one)
    three = cluster.etcd_node("three", join=one)
    one.host.write(CONFIG, "secrets-encryption: false\n")
    for server in (one, two, three):
        server.boot()
    one.wait_etcd_voters(2)
    two.wait_units("apiserver", seconds=180)
    _store(one, "gone", "hunter2-gone" * 2000)
    assert one.kubectl("delete", "secret", "gone") is not None
    for value in ("hunter2-old", "hunter2-now"):
        _store(one, "pin", value)
    one.apply(*({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"many-{number}"}, "immutable": True,
                 "stringData": {"value": "hunter2"}} for number in range(20)))
    assert b"hunter2-gone" in _snapshot(one, "before")

    # The second server hears of nothing, but its apiserver runs on.
    two.host.must("supervisorctl", "stop", "membership")
    one.host.write(CONFIG, "secrets-encryption: true\n")
    one.host.must("supervisorctl", "update", seconds=120)

    def leader_says(words: str) -> bool:
        return any(words in server.ctl("why", "etcd-upkeep").stdout for server in (one, three))
    wait_for("the rewrite waits", lambda: leader_says("on two to encrypt: it still writes them in the clear"), 120, 1)
    _store(one, "new", "hunter2-new")
    assert _value(two, "new") == "hunter2-new", "an apiserver cannot read what another has written"
    _store(two, "late", "hunter2-late")
    two.power_off()
    wait_for("the rewrite names the server that is off", lambda: leader_says("blackstart node remove two"), 60, 1)

    for server in (one, three):
        server.power_off()
    for server in (one, two, three):
        server.boot()
    for server in (one, three):
        wait_for(f"{server.name} is done", lambda: "no Secret in the clear" in server.log("etcd-upkeep"), 240, 1)
        server.wait_units("etcd-upkeep")
        assert b"hunter2" not in _snapshot(server, "after"), f"a snapshot from {server.name} holds a Secret"
    assert [_value(two, name) for name in ("pin", "late", "many-19")] == ["hunter2-now", "hunter2-late", "hunter2"]
