"""The host fails its node: a full disk, a stranger on a port, a stalled etcd, no route or no address."""

from __future__ import annotations

import json
import shlex
import shutil
import time

from cluster import CONFIG, DATA, FILL_DISK, LAB_ARGS, STATIC_POD, TOKEN, Cluster, Node
from lab import sh, wait_for

SLOW = 120  # seconds

FILL_LOGS = ("mkdir -p /var/log/blackstart; mount -t tmpfs -o size=1m tmpfs /var/log/blackstart; "
             "cat /dev/zero >/var/log/blackstart/filler")
NO_ADDRESS = "ip addr flush dev eth0; ip addr flush dev eth1"


def _wait_reason(node: Node, name: str, words: str) -> str:
    """The unit's state, once its reason holds those words."""
    def state() -> str:
        unit = node.units().get(name, {})
        return str(unit["state"]) if words in unit.get("reason", "") else ""
    return wait_for(f"the reason of {name} says '{words}'", state, SLOW, 0.5)


def _wait_reserve(node: Node, mebibytes: int) -> None:
    def held() -> bool:
        return node.host.run("du", "-m", "--apparent-size", f"{DATA}/reserve").stdout.startswith(f"{mebibytes}\t")
    wait_for(f"a reserve of {mebibytes} MiB", held, 60, 0.5)


def disk_is_full(cluster: Cluster) -> None:
    """The reserve carries a boot with no free byte. Without it, nothing is lost, and room is all that it takes."""
    server = cluster.node("server", "all")
    server.add_static_pod()
    host, image = server.host, cluster.root / "var-lib.ext4"
    sh("mke2fs", "-q", "-t", "ext4", "-m0", "-d", host.disk("/var/lib"), image, "1G")
    mount = f"mount -o loop {shlex.quote(str(image))} /var/lib || exit"
    server.reboot_after(mount)
    server.wait_all_units(SLOW)
    wait_for("the static pod answers", lambda: server.get(STATIC_POD), SLOW)
    _wait_reserve(server, 96)

    server.reboot_after(mount, FILL_DISK, FILL_LOGS)
    _wait_reason(server, "disk-space", "giving up the reserve has left")
    _wait_reason(server, "disk-space", "the disk of /var/log/blackstart is full")
    server.wait_units("etcd", "apiserver", "containerd", "kubelet", seconds=SLOW)
    wait_for("the static pod answers", lambda: server.get(STATIC_POD), SLOW)
    server.save("on-the-reserve")
    assert host.must("supervisorctl", "tail", "etcd").strip(), "etcd's log went nowhere"

    # A new name needs a new certificate, for which there is no room. The units that might free a block are stopped.
    host.must("supervisorctl", "stop", "kubelet", "containerd", "etcd", seconds=SLOW)
    host.run("sh", "-c", FILL_DISK)
    stored = ("sh", "-c", f"cat {DATA}/last-good-settings.json; find {DATA}/server/tls -type f -name '[!.]*' | sort | "
                          "xargs cat")
    before = host.must(*stored)
    host.write(CONFIG, "tls-san: [new.example]\n")
    host.must("supervisorctl", "update")
    server.wait_why("No space left on device", "disk-space", "is full, and the reserve is given up", "make room",
                    unit="membership", seconds=SLOW)
    assert host.must(*stored) == before, "a write that failed has changed a file"

    server.reboot_after(mount, FILL_DISK)
    _wait_reason(server, "disk-space", "is full, and the reserve is given up")
    server.wait_units("containerd", "kubelet", seconds=SLOW)
    assert server.ctl("status").returncode == 3
    host.must("sh", "-c", "rm /var/lib/filler.*")
    server.wait_all_units(SLOW)
    server.wait_saved("on-the-reserve")
    wait_for("the static pod answers", lambda: server.get(STATIC_POD), SLOW)
    by_new_name = ("curl", "-sf", "-m3", "--cacert", f"{DATA}/server/tls/server-ca.crt",
                   "--resolve", "new.example:6443:127.0.0.1", "https://new.example:6443/readyz")
    wait_for("the API has its new name", lambda: host.run(*by_new_name).stdout == "ok", SLOW, 1)
    _wait_reserve(server, 96)

    host.run("sh", "-c", FILL_DISK)
    _wait_reserve(server, 0)
    server.save("while-it-runs")


def strangers_hold_ports(cluster: Cluster) -> None:
    """Each holder is named, even one that answers the probe well, and each unit starts once its port is free."""
    server = cluster.node("server", "all")
    host = server.host.boot_idle()
    host.write("/run/www/healthz", "ok")

    def start_stranger(*command: str) -> str:
        return host.must("sh", "-c", '"$@" >/dev/null 2>&1 & echo $!', "sh", *command).strip()

    # In the order in which a boot meets them. The answers on 10010 and 10248 are those that the probes want.
    ports = [("membership", 9345), ("etcd", 2380), ("containerd", 10010), ("proxy", 6444), ("kubelet", 10250),
             ("kubelet", 10248), ("kube-proxy", 10249)]
    pids = {port: start_stranger("busybox", "httpd", "-f", "-p", str(port), "-h", "/run/www") for _, port in ports}
    host.must("ip", "link", "add", "theirs", "up", "type", "vxlan", "id", "7", "dstport", "8472", "gbp")
    wait_for("the strangers listen", lambda: len(host.must("ss", "-Htln").splitlines()) == len(ports), 20)
    server.start()

    for unit, port in ports:
        verdict = f"TCP port {port} is held by busybox (pid {pids[port]})"
        state = _wait_reason(server, unit, verdict)
        server.wait_why(verdict, unit=unit)
        # kube-proxy does without its metrics.
        assert (state == "RUNNING") == (unit == "kube-proxy"), f"{unit} is {state} without port {port}"
        if port in (10010, 10248):
            assert f"{unit}: RUNNING" not in host.console.read_text(), f"a stranger's answer made {unit} ready"
        host.must("kill", pids[port])
    _wait_reason(server, "network", "UDP port 8472 is held by the kernel")
    host.must("ip", "link", "del", "theirs")
    server.wait_all_units(SLOW)
    wait_for("no holder is named", lambda: "held by" not in server.ctl("status").stdout, 30, 1)


def etcd_stalls(cluster: Cluster) -> None:
    """Thirty seconds of silence cost neither etcd nor the apiserver its life."""
    server = cluster.node("server", "all", "--disable-agent").boot()
    server.wait_all_units(SLOW)
    server.save("before")
    spared = {name: server.units()[name]["pid"] for name in ("etcd", "apiserver", "etcd-proxy", "proxy", "membership")}

    server.host.must("kill", "-STOP", spared["etcd"])
    end = time.monotonic() + 30
    server.wait_why("apiserver is DEGRADED", "etcd is DEGRADED", unit="apiserver", seconds=60)
    time.sleep(max(0, end - time.monotonic()))
    server.host.must("kill", "-CONT", spared["etcd"])

    server.save("after")
    server.wait_saved("before")
    server.wait_all_units(SLOW)
    assert {name: server.units()[name]["pid"] for name in spared} == spared


def _wait_address(node: Node, address: str) -> None:
    file = node.host.disk(f"{DATA}/facts/addresses.json")
    wait_for(f"{node.name} takes {address}",
             lambda: file.exists() and json.loads(file.read_text())["addresses"] == [address], 60)


def address_without_default_route(cluster: Cluster) -> None:
    """node-ip, else the last address, else the only usable one. Its server shares no link with it, and stays off."""
    second = cluster.network()
    server = cluster.host("server", [cluster.network()])
    node = cluster.node("node", "agent", join=server, networks=[cluster.lan, second])
    host, other = node.host, node.host.address(second)
    guests = "ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0"
    node.reboot_after("ip route del default", guests)
    node.wait_why(f"which of {node.ip}, {other} is this node's address; set node-ip", seconds=60)
    node.wait_units("containerd")

    host.must("ip", "addr", "flush", "dev", "eth0")
    _wait_address(node, other)
    node.reboot_after("ip route del default", guests)
    node.wait_why("cannot join", seconds=60)
    assert "set node-ip" not in node.ctl("why").stdout
    _wait_address(node, other)

    host.write(CONFIG, f"node-ip: {node.ip}\n")
    host.must("supervisorctl", "update")
    _wait_address(node, node.ip)


def no_address_yet(cluster: Cluster) -> None:
    """A server waits for an address, runs its static pods meanwhile, and needs no default route for a ClusterIP."""
    server = cluster.node("server", "all", networks=[cluster.lan, cluster.network()])
    server.add_static_pod()
    host = server.host
    plug_in = ("ip", "addr", "add", f"{server.ip}/24", "dev", "eth0")

    def reaches_cluster_ip() -> bool:
        return host.run("curl", "-sfk", "-m2", "https://10.43.0.1/readyz").stdout == "ok"

    server.reboot_after(NO_ADDRESS)
    server.wait_why("this host has no address yet", seconds=60)
    server.wait_units("containerd")
    host.must(*plug_in)
    server.wait_all_units(SLOW)
    assert not host.must("ip", "route", "show", "default")
    wait_for("the host reaches a ClusterIP", reaches_cluster_ip, SLOW, 1)

    server.reboot_after(NO_ADDRESS)
    wait_for("the static pod answers", lambda: server.get(STATIC_POD), SLOW)
    server.wait_units("containerd", "kubelet", "etcd", "apiserver", seconds=SLOW)
    _wait_reason(server, "membership", "this host has no address yet")
    _wait_reason(server, "network", f"no interface has this node's address, {server.ip}, yet")
    host.must(*plug_in)
    server.wait_all_units(SLOW)
    wait_for("the host reaches a ClusterIP", reaches_cluster_ip, SLOW, 1)
    assert server.ready_nodes() == {server.name}

    host.must("ip", "route", "add", "default", "via", cluster.lan.router)
    wait_for("our route gives way", lambda: not host.must("ip", "route", "show", "10.43.0.0/16"), 30)
    assert reaches_cluster_ip()


def reexec_with_settings_in_variables(cluster: Cluster) -> None:
    """A new agent is refused without a token, so its check must learn that there is one, and no more."""
    node = cluster.node("node", "agent")
    host, real = node.host, shutil.which("blackstart", path=cluster.path) or ""
    installed = cluster.root / "blackstart"
    shutil.copy(real, installed)
    node.argv = [str(installed), "agent", *LAB_ARGS]
    node.env = {"K3S_URL": f"https://{cluster.host('server').ip}:6443", "K3S_TOKEN": TOKEN}
    node.boot().wait_units("containerd")
    before = node.units()

    installed.unlink()
    installed.write_text('#!/bin/sh\n[ "$1" = check ] && cat /proc/$$/cmdline /proc/$$/environ >/run/check-saw\n'
                         f'exec {shlex.quote(real)} "$@"\n')
    installed.chmod(0o755)
    host.must("supervisorctl", "reexec", seconds=60)
    old = before["membership"]["pid"]
    wait_for("a new membership", lambda: node.units()["membership"]["pid"] not in (None, old), 30)
    node.wait_why("cannot join", cluster.hosts[-1].ip)
    assert node.units()["containerd"]["pid"] == before["containerd"]["pid"]

    seen = host.must("cat", "/run/check-saw")
    assert "K3S_TOKEN=" in seen and TOKEN not in seen
    for unit in filter(lambda unit: unit["pid"], node.units().values()):
        assert TOKEN not in host.must("cat", f"/proc/{unit['pid']}/cmdline", f"/proc/{unit['pid']}/environ")
