"""Boots that only look like a first one: a data disk that is missing, and a slip in `server`."""

from __future__ import annotations

import json
import shutil
import time

from cluster import CONFIG, DATA, ROLE_ARGS, TOKEN, Cluster, Node, in_ci

AUTHORITY = f"{DATA}/agent/tls/server-ca.crt"
AFRESH = "blackstart start-afresh"


def _start(node: Node, *mounts: str) -> Node:
    """A new boot, with these commands before blackstart."""
    node.power_off()
    node.host.boot_idle()
    for command in mounts:
        node.host.must("sh", "-c", command)
    node.start()
    return node


def _assert_waits(node: Node, *words: str) -> None:
    node.wait_why(*words)
    time.sleep(3)
    assert not [row for row in node.units().values() if row["pid"]], node.units()
    assert node.host.run("find", DATA, "-mindepth", "1").stdout == "", "it has written to the mount point"


def _bare(node: Node) -> Node:
    shutil.rmtree(node.host.disk(DATA))
    node.host.disk(DATA).mkdir()
    node.host.disk("/var/log/disk").mkdir()
    return node


def _mount_at(point: str) -> str:
    """The lab's /var/log stands in for a second disk."""
    return f"mount --bind /var/log/disk {point}"


def missing_data_disk_founds_nothing(cluster: Cluster) -> None:
    """A lone server with a kubelet, whose disk is not in fstab. It goes on once the disk is mounted."""
    node = _bare(cluster.node("server", "etcd"))
    _start(node, _mount_at(DATA)).wait_units("etcd", "kubelet", seconds=120)
    assert node.etcdctl("put", "kept", "yes").returncode == 0
    founded = node.host.must("cat", AUTHORITY)

    _assert_waits(_start(node), f"{DATA} holds no node", AFRESH)
    supervisor = node.ctl("pid").stdout
    node.host.must("sh", "-c", _mount_at(DATA))
    node.wait_units("membership", "etcd", "kubelet", seconds=120)
    assert node.host.must("cat", AUTHORITY) == founded and node.ctl("pid").stdout == supervisor
    assert node.etcdctl("get", "kept", "--print-value-only").stdout == "yes\n"
    assert node.host.run(*AFRESH.split()).returncode == 1, "it forgets a node whose data is there"


@in_ci
def traces_outlast_a_missing_var_lib(cluster: Cluster) -> None:
    """With /etc read-only; then with only what an earlier release left; then the operator starts afresh."""
    node = _bare(cluster.etcd_node("server"))
    node.argv.append("--write-kubeconfig=/var/log/kubeconfig.yaml")
    read_only = "mount -o remount,bind,ro /etc"
    _start(node, read_only, _mount_at("/var/lib")).wait_units("membership", "etcd", "etcd-upkeep", seconds=120)
    founded = node.host.must("cat", AUTHORITY)
    _assert_waits(_start(node, read_only), "/var/log/blackstart/last-cluster.json", AFRESH)

    node.host.disk("/var/log/blackstart/last-cluster.json").unlink()
    _assert_waits(_start(node, read_only), AFRESH)
    node.host.must(*node.ctl("why").stdout.split("run `")[1].split("`")[0].split())
    node.wait_units("membership", "etcd", seconds=120)
    assert node.host.must("cat", AUTHORITY) != founded


def data_beneath_a_missing_disk_is_not_run(cluster: Cluster) -> None:
    """The data was copied to a new disk, and the old copy stayed in the mount point."""
    node = _bare(cluster.etcd_node("server"))
    _start(node).wait_units("membership", "etcd", seconds=120)
    _start(node, f"cp -a {DATA}/. /var/log/disk", _mount_at(DATA)).wait_units("membership", "etcd", seconds=120)
    assert node.etcdctl("put", "kept", "yes").returncode == 0

    _start(node).wait_why("holds older data", AFRESH)
    assert node.units()["etcd"]["pid"] is None
    node.host.must("sh", "-c", _mount_at(DATA))
    node.wait_units("membership", "etcd", seconds=120)
    assert node.etcdctl("get", "kept", "--print-value-only").stdout == "yes\n"


def restore_goes_ahead_without_the_disk(cluster: Cluster) -> None:
    """The disk is gone for good, and a snapshot was kept elsewhere."""
    node = _bare(cluster.etcd_node("server"))
    _start(node, _mount_at(DATA)).wait_units("membership", "etcd", "etcd-upkeep", seconds=120)
    assert node.etcdctl("put", "kept", "yes").returncode == 0
    node.host.must("sh", "-c", f"blackstart etcd-snapshot save && cp {DATA}/server/db/snapshots/* /var/log/snapshot")
    _assert_waits(_start(node), AFRESH)
    node.power_off()
    node.host.boot_idle().must(*node.argv, "--cluster-reset", "--cluster-reset-restore-path=/var/log/snapshot",
                               seconds=180)
    _start(node).wait_units("membership", "etcd", seconds=120)
    assert node.etcdctl("get", "kept", "--print-value-only").stdout == "yes\n"


def purge_clears_the_traces(cluster: Cluster) -> None:
    """Also where it must leave the logs, as their folder is the operator's."""
    node = cluster.etcd_node("server")
    node.argv.append("--log-dir=/var/log/mine")
    _start(node).wait_units("membership", "etcd", "etcd-upkeep", seconds=120)
    founded = node.host.must("cat", AUTHORITY)
    node.host.must("blackstart", "uninstall", "--purge", "--log-dir=/var/log/mine", seconds=120)
    _start(node).wait_units("membership", "etcd", seconds=120)
    assert node.host.must("cat", AUTHORITY) != founded


def node_without_data_joins_only_its_own_cluster(cluster: Cluster) -> None:
    """A removed node's folder is moved aside, and it joins again. It does not wander into another cluster."""
    ours, theirs = cluster.etcd_node("ours").boot(), cluster.etcd_node("theirs").boot()
    node = cluster.node("worker", "agent", join=ours).boot()
    node.wait_units("membership", "kubelet", seconds=120)
    node.power_off()
    ours.host.must("blackstart", "node", "remove", node.name, seconds=90)
    node.host.disk(DATA).rename(node.host.disk(f"{DATA}-old"))

    argv = node.argv
    node.argv = [word.replace(ours.ip, theirs.ip) for word in argv]
    node.boot().wait_why("another cluster", AFRESH, seconds=60)
    assert node.units()["kubelet"]["pid"] is None
    assert node.name not in theirs.host.must("blackstart", "node", "list")
    node.argv = argv
    node.reboot().wait_units("membership", "kubelet", seconds=120)
    assert "data-dir" not in node.units()


@in_ci
def mistyped_server_founds_nothing(cluster: Cluster) -> None:
    """`check` warns, the founding waits and names the line, and mending the file joins."""
    first = cluster.etcd_node("first").boot()
    second = Node(cluster.host("second"), ["blackstart", *ROLE_ARGS["etcd"], "--disable-agent"])
    second.host.write(CONFIG, f"token: {TOKEN}\nsever: https://{first.ip}:6443\n")
    second.boot().wait_why(f"{CONFIG}:2: sever", "founds no cluster")
    report = json.loads(second.host.must("blackstart", "check", *second.argv[1:], "--json"))
    assert any("founds no cluster" in warning for warning in report["warnings"]), report["warnings"]

    second.host.write(CONFIG, f"token: {TOKEN}\n\nserver:\n")
    second.reboot().wait_why(f"{CONFIG}:3: server: is blank")
    second.host.write(CONFIG, f"token: {TOKEN}\nserver: https://{first.ip}:6443\n")
    second.host.must("supervisorctl", "update")
    first.wait_etcd_voters(2)
    assert second.host.must("cat", AUTHORITY) == first.host.must("cat", AUTHORITY)
