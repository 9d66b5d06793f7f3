"""Certificates age, clocks jump and our files are damaged, and no command is typed."""

from __future__ import annotations

import fcntl
import json
import os
import random
import signal
import time
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from cluster import DATA, KUBECONFIG, STATIC_POD, TOKEN, Cluster, Node, alone, boot, in_ci, lasts, web_pod
from injected_clock import inject_clock, set_clock
from lab import wait_for

YEAR = 365 * 24 * 3600
LEAN = ("--disable-agent", "--disable-scheduler")


def _check(node: Node) -> tuple[int, list[dict[str, str]]]:
    done = node.host.run("blackstart", "certificate", "check", "--json")
    return done.returncode, json.loads(done.stdout)["certificates"]


def _ends(node: Node) -> list[float]:
    return [datetime.fromisoformat(row["expires"]).timestamp() for row in _check(node)[1]]


def _files(node: Node, *patterns: str) -> dict[Path, bytes]:
    return {path: path.read_bytes() for pattern in patterns for path in sorted(node.host.disk(DATA).glob(pattern))}


def _keys(node: Node) -> dict[Path, bytes]:
    return _files(node, "*/tls/**/*.key", "*/tls/**/*-ca.crt", "server/*token")


def _certificates(node: Node) -> dict[Path, bytes]:
    return {path: pem for path, pem in _files(node, "*/tls/**/*.crt").items() if not path.name.endswith("-ca.crt")}


def _restarted(node: Node, before: dict[str, int]) -> set[str]:
    return {name for name, pid in node.pids().items() if pid != before[name]}


def _forget_token(node: Node) -> None:
    node.argv = [word for word in node.argv if word not in ("--token", TOKEN)]


def _damage(paths: Iterable[Path]) -> dict[Path, bytes]:
    """Leaves each empty, cut short or garbage, in turn. Returns what they hold now."""
    damaged = {}
    for number, path in enumerate(paths):
        whole = path.read_bytes()
        damaged[path] = (b"", whole[:len(whole) // 2], random.Random(number).randbytes(300))[number % 3]
        path.write_bytes(damaged[path])
    return damaged


def _wait_mended(damaged: dict[Path, bytes]) -> None:
    for path, content in damaged.items():
        wait_for(f"{path} is mended", lambda: path.read_bytes() != content, 90)


@alone  # Its nodes must be up before renewal begins, and answer throughout.
def certificates_age(cluster: Cluster) -> None:
    """Two servers and an agent outlive their first certificates. An apiserver always answers, and the pod stays."""
    flags = ("--disable-agent", "--certificate-lifetime=3m")
    first = cluster.node("first", "all", *flags)
    second = cluster.node("second", "all", *flags, "--disable-scheduler", "--disable-controller-manager", join=first)
    agent = cluster.node("agent", "agent", join=first)
    boot(first, second, agent)
    first.apply(web_pod("web", nodeName=agent.name))
    address = first.pod_ip("web")
    for node in cluster.nodes:
        node.wait_all_units()

    def containers() -> list[tuple[str, int]]:
        statuses = first.api("/api/v1/namespaces/default/pods/web")["status"]["containerStatuses"]
        return [(each["containerID"], each["restartCount"]) for each in statuses]

    def answers(server: Node) -> bool:
        return agent.host.run("curl", "-skf", "-m5", f"https://{server.ip}:6443/readyz").returncode == 0
    pod, pids = containers(), {node: node.pids() for node in cluster.nodes}
    ends = [end for node in cluster.nodes for end in _ends(node)]
    assert min(ends) - time.time() > 60, "the machine is too slow: renewal has begun"
    while time.time() < max(ends) + 2:
        # The first again, as the turn may have passed between the two.
        assert answers(first) or answers(second) or answers(first), "no apiserver answers"
        assert agent.host.run("curl", "-sf", "-m5", f"{address}:8080").stdout == "web\n", "the pod does not answer"
        time.sleep(0.3)

    for node in cluster.nodes:
        node.wait_all_units()
        assert _check(node)[0] == 0 and min(_ends(node)) > max(ends)
    assert _restarted(first, pids[first]) == {"apiserver", "controller-manager", "scheduler", "addons"}
    assert _restarted(second, pids[second]) == {"apiserver", "addons"}
    assert _restarted(agent, pids[agent]) == {"kubelet", "kube-proxy", "coredns", "network", "alone"}
    second.ctl("restart", "etcd")  # so that the first's etcd must show its new certificate to a peer
    second.save("after-the-first-certificates")
    first.wait_ready(agent, seconds=60)
    assert containers() == pod
    wait_for("the apiserver reaches the kubelet", lambda: first.kubectl("logs", "web") is not None, 20, 1)


@in_ci
@lasts(85)
def certificates_expire_while_off(cluster: Cluster) -> None:
    """The agent returns first, with no token, and runs its static pod. Then the server reissues, and renews it."""
    server = cluster.node("server", "all", *LEAN, "--certificate-lifetime=1m")
    agent = cluster.node("agent", "agent", join=server)
    agent.add_static_pod()
    boot(server, agent)
    wait_for("the static pod answers", lambda: agent.get(STATIC_POD), 120)
    server.save("before")
    for node in (server, agent):
        node.power_off()
        node.host.boot_idle()
    keys = {node: _keys(node) for node in (server, agent)}
    time.sleep(max(0.0, max(_ends(server) + _ends(agent)) + 2 - time.time()))
    for node in (server, agent):
        status, rows = _check(node)
        assert status == 1 and {row["state"] for row in rows} == {"expired"}, rows
        node.power_off()
        _forget_token(node)

    agent.boot()
    wait_for("the static pod answers with expired certificates", lambda: agent.get(STATIC_POD), 90)
    assert _check(agent)[0] == 1
    pod = agent.host.must("pidof", "httpd")
    server.argv.remove("--certificate-lifetime=1m")
    server.boot().wait_ready(agent)
    server.wait_saved("before")
    assert agent.host.must("pidof", "httpd") == pod
    for node in (server, agent):
        assert _check(node)[0] == 0 and _keys(node) == keys[node]


def _unrenewed(old: dict[Path, bytes]) -> int:
    return sum(path.read_bytes() == pem for path, pem in old.items())


def _cut_power_in_rotation(node: Node, renewed: int) -> None:
    """Its writes come too fast for a poll, so the kernel stops the writer at each rename."""
    old, writer = _certificates(node), node.host.outer_pids()[node.pids()["membership"]]
    with ExitStack() as watches:
        for folder in {path.parent for path in old}:
            watch = os.open(folder, os.O_RDONLY)
            watches.callback(os.close, watch)
            fcntl.fcntl(watch, fcntl.F_SETOWN, writer)
            fcntl.fcntl(watch, fcntl.F_SETSIG, signal.SIGSTOP)
            fcntl.fcntl(watch, fcntl.F_NOTIFY, fcntl.DN_RENAME | fcntl.DN_MULTISHOT)
        node.host.spawn("blackstart", "certificate", "rotate")
        while True:
            wait_for("a file is replaced", lambda: "(stopped)" in Path(f"/proc/{writer}/status").read_text(), 60, 0.01)
            if len(old) - _unrenewed(old) >= renewed:
                return node.power_off()
            os.kill(writer, signal.SIGCONT)


def rotation_survives_power_cuts(cluster: Cluster) -> None:
    """`certificate rotate` on running and stopped nodes, and power cuts between its writes."""
    server = cluster.etcd_node("server")
    agent = cluster.node("agent", "agent", join=server)
    boot(server, agent)
    for node in (server, agent):
        node.wait_units("membership", "etcd" if node is server else "kubelet", seconds=120)
        keys, count = _keys(node), len(_certificates(node))
        for renewed in sorted({1, count // 2, count - 1}):
            old = _certificates(node)
            _cut_power_in_rotation(node, renewed)
            assert _unrenewed(old) == count - renewed > 0
            node.boot().wait_units("membership", "etcd" if node is server else "kubelet", seconds=120)
            wait_for("the rest are renewed", lambda: _unrenewed(old) == 0, 30)
            print(f"{node.name}: cut after {renewed} of {count} certificates")
        assert _check(node)[0] == 0 and _keys(node) == keys

        old, pids = _certificates(node), node.pids()
        assert "Renewed" in node.host.must("blackstart", "certificate", "rotate", seconds=90)
        assert _unrenewed(old) == 0
        if node is agent:
            wait_for("the kubelet restarts", lambda: "kubelet" in _restarted(node, pids), 30)
        assert not _restarted(node, pids) & {"etcd", "containerd", "membership"}

        node.power_off()
        old = _certificates(node)
        node.host.boot_idle().must("blackstart", "certificate", "rotate")
        assert _unrenewed(old) == (0 if node is server else len(old))
        node.reboot().wait_units("membership")
        wait_for("all are renewed", lambda: _unrenewed(old) == 0, 30)
        assert _check(node)[0] == 0 and _keys(node) == keys


def clocks_jump(cluster: Cluster) -> None:
    """Both nodes wake in 1970. Their clocks then jump 20 years ahead, return, and are at last steered by NTP."""
    server = cluster.node("server", "all", *LEAN)
    agent = cluster.node("agent", "agent", join=server)
    for node in cluster.nodes:
        inject_clock(node.host)
        node.boot()
    agent.wait_units("membership", "kubelet", seconds=120)
    server.wait_units("membership", "etcd")
    keys = {node: _keys(node) for node in cluster.nodes}

    def certificates() -> list[dict[Path, bytes]]:
        return [_certificates(node) for node in cluster.nodes]

    def all_end_in(years: int) -> bool:
        return all(abs(end - time.time() - years * YEAR) < 24 * 3600 for node in cluster.nodes for end in _ends(node))

    def stored_time() -> int:
        return int(json.loads(server.host.disk(f"{DATA}/stored-time.json").read_text())["seconds"])
    issued = certificates()
    for node in cluster.nodes:
        node.power_off()
        _forget_token(node)
        set_clock(node.host, 60 - time.time())
    boot(server, agent)
    server.wait_ready(agent)
    agent.wait_all_units()
    assert "1970-01-01" in agent.log("membership"), "the injected clock does not reach our helpers"
    assert certificates() == issued

    pids = agent.pids()
    set_clock(agent.host, 20 * YEAR)
    agent.wait_why("expired by this node's clock", seconds=60)
    assert certificates() == issued and not _restarted(agent, pids), "the jump fired a timer"
    set_clock(server.host, 20 * YEAR)
    wait_for("both renew by the new time", lambda: all_end_in(21), 90, 1)

    issued = certificates()
    for node in cluster.nodes:
        set_clock(node.host, 0)
    agent.ctl("restart", "membership")  # which ends its pause of a day after a renewal
    for _ in range(2):  # the second time, a timer has to run out
        pid = wait_for("the proxy runs", lambda: agent.pids()["proxy"], 30)
        agent.host.must("kill", "-KILL", pid)
        wait_for("the proxy is started again", lambda: agent.pids()["proxy"] not in (None, pid), 30)
    assert server.ctl("reexec").returncode == 0
    assert stored_time() <= time.time(), "the jump reached the stored time"
    server.wait_units("membership")
    assert certificates() == issued, "a clock that may be wrong has shortened a certificate"

    set_clock(server.host, 0, steered=True)
    wait_for("what the wild clock dated is reissued", lambda: all_end_in(1), 90, 1)
    server.wait_ready(agent)
    assert {node: _keys(node) for node in cluster.nodes} == keys


def files_are_damaged(cluster: Cluster) -> None:
    """Every file of ours while the nodes run; then, at a boot, all but what the others are made from."""
    server = cluster.node("server", "all", *LEAN)
    agent = cluster.node("agent", "agent", join=server)
    agent.argv[agent.argv.index("--server") + 1] = "server.lab.test"
    agent.host.write("/etc/hosts", f"127.0.0.1 localhost\n{server.ip} server.lab.test\n")
    agent.add_static_pod()
    boot(server, agent)
    for node in cluster.nodes:
        node.wait_units("membership", seconds=120)
        assert node.ctl("reexec").returncode == 0  # which stores the time
    server.wait_ready(agent)
    server.save("before")
    for node in cluster.nodes:
        node.wait_all_units()

    def ours(node: Node) -> dict[Path, bytes]:
        return _files(node, "*.json", "facts/*.json", "*/tls/**/*.*", "server/*token", "agent/*.json", "agent/*.pem",
                      "agent/containerd/blackstart/imports.json")
    whole, pids = {node: ours(node) for node in cluster.nodes}, {node: node.pids() for node in cluster.nodes}
    print({node.name: len(files) for node, files in whole.items()}, "files")
    server.host.write(KUBECONFIG, "")
    _wait_mended(_damage([*whole[server], *whole[agent]]))
    for node in cluster.nodes:
        changed = {path.name for path, content in ours(node).items() if content != whole[node].get(path)}
        assert changed <= {"history.json", "stored-time.json", "working-settings.json"}, changed
        assert not _restarted(node, pids[node]), _restarted(node, pids[node])
    server.wait_saved("before")

    for node in cluster.nodes:
        node.power_off()
        _forget_token(node)
    spared = {server: {"secrets.json", "node.key", "etcd.json", "registry.json"},
              agent: {"enrolment.json", "node-key-copy.pem", "roster-copy.json"}}
    damaged = _damage(path for node in cluster.nodes for path in whole[node] if path.name not in spared[node])
    agent.boot()
    wait_for("the static pod answers with no server", lambda: agent.get(STATIC_POD), 120)
    server.boot().wait_ready(agent)
    server.wait_saved("before")
    for node in cluster.nodes:
        node.wait_all_units()
        assert _check(node)[0] == 0
    _wait_mended(damaged)
    authorities = {path: pem for path, pem in whole[server].items() if "-ca." in path.name or "token" in path.name}
    assert {path: path.read_bytes() for path in authorities} == authorities


def authority_is_restored(cluster: Cluster) -> None:
    """secrets.json is damaged, with more and more beside it: each time the same keys come back."""
    first = cluster.etcd_node("first")
    first.boot().wait_units("membership", "etcd", seconds=120)
    assert first.etcdctl("put", "kept", "yes").returncode == 0
    _forget_token(first)
    patterns = ("facts/secrets.json", "*/tls/**/*-ca.*", "server/tls/service-account.key", "server/*token")
    secrets = _files(first, *patterns)

    def boot_without(*names: str) -> None:
        first.power_off()
        _damage(first.host.disk(f"{DATA}/{name}") for name in names)
        first.boot()

    def wait_whole() -> None:
        first.wait_units("membership", "etcd", seconds=120)
        assert _files(first, *patterns) == secrets
        wait_for("etcd has its data", lambda: first.etcdctl("get", "kept").stdout.split() == ["kept", "yes"], 30, 1)

    def reset_as_advised(*flags: str) -> None:
        first.wait_why("`blackstart server --cluster-reset`", seconds=60)
        first.power_off()
        first.host.boot_idle().must(*first.argv, "--cluster-reset", *flags, seconds=120)
        first.reboot()

    boot_without("facts/secrets.json", "facts/enrolment.json", "facts/registry.json")
    wait_whole()
    boot_without("facts/secrets.json", "server/tls/client-ca.key", "server/agent-token")
    wait_whole()
    assert "keys from etcd" in first.log("membership")
    beyond_etcd = ("facts/secrets.json", "server/tls/etcd/server-ca.crt")
    boot_without(*beyond_etcd)
    reset_as_advised("--token-file=/deleted-long-ago")
    wait_whole()
    boot_without("agent/tls/node.key", "agent/node-key-copy.pem")
    reset_as_advised()
    wait_whole()

    cluster.etcd_node("second", first).boot().wait_units("membership", "etcd", seconds=120)
    first.wait_etcd_voters(2)
    boot_without(*beyond_etcd)
    wait_whole()


def data_disk_is_not_mounted(cluster: Cluster) -> None:
    """A server whose disk is missing founds nothing beneath it. One that was wiped on purpose can start afresh."""
    node = cluster.etcd_node("server")
    disk, authority = "/var/lib/second-disk", f"{DATA}/server/tls/server-ca.crt"
    node.host.write("/etc/fstab", f"{disk} {DATA} none bind 0 0\n")
    node.host.disk(disk).mkdir()

    def start_with_disk() -> str:
        node.power_off()
        node.host.boot_idle().must("mount", DATA)
        node.start()
        node.wait_units("membership", "etcd", seconds=120)
        return node.host.must("cat", authority)
    founded = start_with_disk()
    node.reboot().wait_why(f"{DATA} is in /etc/fstab but is not mounted")
    time.sleep(2)
    assert not _files(node, "facts/*", "*/tls/**/*.*") and node.units()["etcd"]["pid"] is None
    node.host.must("mount", DATA)
    node.wait_units("membership", "etcd", seconds=120)
    assert node.host.must("cat", authority) == founded

    node.power_off()
    node.host.disk(disk).rename(node.host.disk(f"{disk}-wiped"))
    node.host.disk(disk).mkdir()
    node.host.boot_idle().must("blackstart", "start-afresh")
    assert start_with_disk() != founded
