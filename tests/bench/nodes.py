"""Whole nodes on real components: what they take when idle, and what they do when the machine is saturated."""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict

from cluster import Cluster, Node, boot
from figures import Table
from processes import (BUILD, MIB, MachineTime, bytes_written, children_cpu_seconds, cpu_seconds, distinct_memory,
                       family, pss, runs)

# One round of the apiserver's compaction, and of our slowest repair.
MINUTES = int(os.environ.get("BENCH_MINUTES", 5))


def _ours(node: Node) -> list[int]:
    return [pid for pid in family(node.host.pid) if runs(pid, BUILD / "bin/blackstart")]


def _boot_until_settled(*nodes: Node) -> None:
    boot(*nodes)
    for node in nodes:
        node.wait_all_units(180)
    time.sleep(65)  # a new node first stores the time after a minute


def idle(table: Table) -> None:
    with Cluster() as cluster:
        server, agent = cluster.shape(all=1, agent=1)
        etcd = cluster.node("etcd1", "etcd")
        roles = {"server": server, "agent": agent, "etcd-only server": etcd,
                 "control-plane-only server": cluster.node("cp1", "cp", join=etcd)}
        _boot_until_settled(*roles.values())
        ours = _ours(server)
        written = {role: bytes_written(*family(node.host.pid)) for role, node in roles.items()}
        own_written, tools, busy = bytes_written(*ours), children_cpu_seconds(*ours), []
        for _ in range(MINUTES):
            before = cpu_seconds(*ours)
            time.sleep(60)
            busy.append(100 * (cpu_seconds(*ours) - before) / 60)
        table.add(f"Idle server, our {len(ours)} processes: CPU, % of a core", busy, at_most=0.4)
        table.add("Idle server, the tools that they run: CPU, % of a core",
                  [100 * (children_cpu_seconds(*ours) - tools) / (60 * MINUTES)])
        table.add(f"Idle server, our processes: bytes written in {MINUTES} minutes",
                  [bytes_written(*ours) - own_written], at_most=0)
        for role, node in roles.items():
            a_day = (bytes_written(*family(node.host.pid)) - written[role]) * 24 * 60 / MINUTES
            table.add(f"Idle {role}, all its processes: writes a day, MiB", [a_day / MIB])
        for role, node in roles.items():
            table.add(f"Idle {role}, all its processes: memory, MiB", [distinct_memory(family(node.host.pid))])


def own_memory(table: Table) -> None:
    """The server is the only node, or others would share its program's pages."""
    with Cluster() as cluster:
        server, = cluster.shape(all=1)
        _boot_until_settled(server)
        ours = _ours(server)
        table.add(f"Idle server, our {len(ours)} processes: PSS, MiB", [pss(*ours)], at_most=26)
        before = cpu_seconds(*ours)
        time.sleep(60)
        table.add("The same: CPU, % of a core", [100 * (cpu_seconds(*ours) - before) / 60], at_most=0.4)


def _harm(nodes: list[Node]) -> dict[str, int]:
    harm: dict[str, int] = defaultdict(int)
    for node in nodes:
        harm["units restarted"] += sum(unit["restarts"] for unit in node.units().values())
        closed = re.findall(r"closed (\d+) connection", node.log("proxy") + node.log("etcd-proxy"))
        harm["connections that a proxy closed"] += sum(map(int, closed))
    return harm


def saturation(table: Table) -> None:
    with Cluster() as cluster:
        *servers, agent = nodes = cluster.shape(all=3, agent=1)
        _boot_until_settled(*nodes)
        assert sum(agent.links_to(server) for server in servers) > 0
        before, machine = _harm(nodes), MachineTime()
        # Inside the hosts, as the scheduler would else give each host's cgroup its share whatever ran outside.
        spinners = [node.host.spawn("timeout", 60 * MINUTES, "sha256sum", "/dev/zero")
                    for node in nodes for _ in os.sched_getaffinity(0)]
        for spinner in spinners:
            assert spinner.wait() == 124, "a busy loop ended early"
        table.add(f"{MINUTES} minutes of {len(spinners)} busy loops: CPU in use, %", [100 - machine.idle_percent()],
                  at_least=99)
        servers[0].wait_ready(*nodes)
        for what, count in _harm(nodes).items():
            table.add(f"Meanwhile, on three servers and an agent: {what}", [count - before[what]], at_most=0)
