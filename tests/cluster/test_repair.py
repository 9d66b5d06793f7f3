"""Torn files of the kubelet and of containerd, and a lost Node: each is mended with no command typed."""

from __future__ import annotations

import json
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from cluster import CONFIG, DATA, STATIC_POD, Cluster, Node, boot
from lab import wait_for

ROOT = f"{DATA}/agent/containerd"
META = "io.containerd.metadata.v1.bolt/meta.db"
SNAPSHOTTER = "io.containerd.snapshotter.v1.overlayfs"
LAYER_META = f"{SNAPSHOTTER}/metadata.db"
SOCKET = "/run/blackstart/containerd/containerd.sock"
GARBAGE = random.Random(1).randbytes(65536)


def _serving_node(cluster: Cluster, *flags: str) -> Node:
    """The least that runs a pod: it has no apiserver."""
    node = cluster.node("node", "etcd", *flags)
    node.add_static_pod()
    _wait_pod(node.boot())
    return node


def _wait_pod(node: Node) -> None:
    wait_for("the static pod answers", lambda: node.get(STATIC_POD) == "static", 120)


def _wait_log(node: Node, unit: str, words: str) -> None:
    wait_for(f"the log of {unit} says '{words}'", lambda: words in node.log(unit), 60)


def _after_cut(node: Node, tear: Callable[[], object]) -> None:
    node.power_off()
    for unit in ("containerd", "images"):
        node.host.disk(f"/var/log/blackstart/{unit}.log").write_text("")
    tear()
    _wait_pod(node.boot())
    node.wait_units("containerd", "images", "kubelet")


def _overwrite(file: Path, start: int, content: bytes) -> None:
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(content)


def torn_checkpoints(cluster: Cluster) -> None:
    """Each torn checkpoint is set aside, under any root-dir. A sound one of another policy is not."""
    node = _serving_node(cluster, "--kubelet-arg=root-dir=/var/lib/elsewhere")
    root = node.host.disk("/var/lib/elsewhere")
    sound = {name: (root / name).read_bytes() for name in ("cpu_manager_state", "memory_manager_state")}
    torn = {root / "cpu_manager_state": b"", root / "memory_manager_state": sound["memory_manager_state"][:-9],
            root / "dra_manager_state": GARBAGE, root / "allocated_pods_state": bytes(4096),
            root / "actuated_pods_state": b"", next(root.glob("pods/*")) / "userns": b'{"uidMa',
            node.host.disk("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"): b""}
    _after_cut(node, lambda: [file.write_bytes(content) for file, content in torn.items()])
    assert node.units()["kubelet"]["restarts"] == 0
    for file, content in torn.items():
        assert file.with_suffix(".torn").read_bytes() == content
        assert f"set aside as {file.name}.torn" in node.log("kubelet")

    # Whole JSON with a wrong checksum: only the kubelet can tell, and it names one at each death.
    pod = node.host.must("pidof", "httpd")
    wrong = {name: {**json.loads(text), "checksum": 1} for name, text in sound.items()}
    wrong |= {name: {"data": "{}", "checksum": 1}
              for name in ("dra_manager_state", "allocated_pods_state", "actuated_pods_state")}
    node.host.must("supervisorctl", "stop", "kubelet")
    for name, checkpoint in wrong.items():
        (root / name).write_text(json.dumps(checkpoint))
    node.ctl("start", "kubelet")
    for name, checkpoint in wrong.items():
        _wait_log(node, "kubelet", f"{name} is corrupt, says the kubelet")
        assert json.loads((root / f"{name}.torn").read_text()) == checkpoint
    node.wait_units("kubelet")
    assert node.host.must("pidof", "httpd") == pod

    node.host.must("supervisorctl", "stop", "kubelet")
    (root / "cpu_manager_state").write_bytes(sound["cpu_manager_state"])
    node.host.write(CONFIG, "kubelet-arg: [cpu-manager-policy=static, reserved-cpus=0]\n")
    node.host.must("supervisorctl", "update")
    deaths = node.units()["kubelet"]["restarts"]
    node.ctl("start", "kubelet")
    node.wait_why("the policy has changed", seconds=60)
    wait_for("the kubelet starts twice more", lambda: node.units()["kubelet"]["restarts"] >= deaths + 2, 60)
    assert (root / "cpu_manager_state").read_bytes() == sound["cpu_manager_state"]


def torn_databases(cluster: Cluster) -> None:
    """A torn database gives containerd a new root: never under a container, once in a boot, and with one copy kept."""
    node = _serving_node(cluster)
    root = node.host.disk(ROOT)

    def expect_set_aside(cause: str) -> None:
        node.wait_why("root was set aside", cause, f"delete {ROOT}/set-aside")
        assert node.log("containerd").count("root is set aside in") == 1
        assert [path.name for path in root.glob("**/set-aside*")] == ["set-aside"]
        assert (root / "set-aside" / META).exists()

    pod = node.host.must("pidof", "httpd")
    _overwrite(root / META, 0, GARBAGE)
    node.ctl("signal", "KILL", "containerd")
    _wait_log(node, "containerd", "cannot be set aside: containers run")
    node.wait_why("reboot the node", unit="containerd")
    assert node.host.must("pidof", "httpd") == pod and not (root / "set-aside").exists()
    _after_cut(node, lambda: None)
    expect_set_aside("meta.db is torn")

    node.host.must("supervisorctl", "stop", "kubelet", "containerd")
    node.host.must("blackstart", "stop-pods", "--address", SOCKET, "--grace", "10ms")
    _overwrite(root / META, 8192, bytes((root / META).stat().st_size - 8192))
    node.ctl("start", "containerd")
    _wait_log(node, "containerd", "cannot be set aside: that was done once")
    node.wait_why("reboot the node", unit="containerd")
    _after_cut(node, lambda: None)
    expect_set_aside("holds something else")

    for database in (META, LAYER_META):
        _after_cut(node, lambda: (root / database).write_bytes(b""))
        expect_set_aside(f"{database} is empty or gone")

    shutil.rmtree(root / "set-aside")
    _after_cut(node, lambda: None)
    assert not (root / "set-aside").exists() and "imported" not in node.log("images")

    # Under a containerd that runs, and looks well.
    node.host.must("supervisorctl", "stop", "kubelet")
    node.host.must("blackstart", "stop-pods", "--address", SOCKET, "--grace", "10ms")
    _overwrite(root / LAYER_META, 0, bytes(8192))
    node.ctl("start", "kubelet")
    _wait_pod(node)
    expect_set_aside("metadata.db is torn")


def torn_layers(cluster: Cluster) -> None:
    """Torn layers and blobs are mended one by one, so that other images stay."""
    node = _serving_node(cluster)
    root, archive = node.host.disk(ROOT), node.host.disk(f"{DATA}/agent/images/busybox.tar")

    def unpacked(name: str) -> list[Path]:
        files = [layer / name for layer in root.glob(f"{SNAPSHOTTER}/snapshots/*/fs") if (layer / name).exists()]
        assert files, f"no layer holds {name}"
        return files

    _after_cut(node, lambda: [blob.write_bytes(b"") for blob in root.glob("*.content/blobs/sha256/*")])
    assert "imported busybox.tar" in node.log("images") and "imported the pause image" in node.log("images")

    def cut_import_short() -> None:
        ledger = root / "blackstart/imports.json"
        ledger.write_text(json.dumps({**json.loads(ledger.read_text()), "importing": True}))
        unpacked("bin/vi")[0].unlink()  # no pod would miss it
    _after_cut(node, cut_import_short)
    assert "/bin/vi is missing" in node.log("images")

    # From here on it is like a pulled image whose registry is away.
    archive.unlink()
    _after_cut(node, lambda: [file.write_bytes(b"") for file in unpacked("pause") + unpacked("bin/busybox")])
    assert "/pause is empty" in node.log("images") and "/bin/busybox is empty" in node.log("images")

    _after_cut(node, lambda: [shutil.rmtree(file.parents[2]) for file in unpacked("bin/busybox")])
    assert "its files are gone" in node.log("images")
    assert not (root / "set-aside").exists()


def deleted_node_returns(cluster: Cluster) -> None:
    """A Node that is deleted is registered again, unless the node was removed."""
    server = cluster.node("server", "all", "--disable-agent", "--disable-scheduler")
    agent = cluster.node("agent", "agent", join=server)
    agent.add_static_pod()
    boot(server, agent)

    def uid() -> str:
        return str(server.api("/api/v1/nodes/agent").get("metadata", {}).get("uid", ""))
    first = wait_for("the Node is registered", uid, 180, 1)
    agent.wait_units("network")
    _wait_pod(agent)
    pod = agent.host.must("pidof", "httpd")
    assert server.kubectl("delete", "node", "agent") is not None
    wait_for("the Node is back", lambda: uid() not in ("", first), 90, 1)
    agent.wait_units("network", "kubelet")
    assert agent.host.must("pidof", "httpd") == pod

    server.host.must("blackstart", "node", "remove", "agent")
    agent.wait_why("this node was removed", unit="kubelet", seconds=60)
    time.sleep(25)  # past the second wait, which is twice the first
    assert agent.units()["kubelet"]["pid"] is None and not uid()
