"""One join service, and thousands of simulated agents on its loopback."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import time
from pathlib import Path

from cluster import Cluster, Node
from figures import Table
from processes import BUILD, cpu_seconds, family, pss, runs

AGENTS = 5000
PROGRAM = BUILD / "tests/bench_agents"


def _membership(server: Node) -> int:
    return next(pid for pid in family(server.host.pid)
                if b"\0helper\0membership\0" in Path(f"/proc/{pid}/cmdline").read_bytes())


def _moment(awaited: str, agents: subprocess.Popen[bytes]) -> float:
    assert agents.stdout and select.select([agents.stdout], [], [], 180)[0], f"the agents never said {awaited}"
    moment, _, what = agents.stdout.readline().decode().strip().partition(" ")
    assert what == awaited, f"the agents said {what!r}, not {awaited}"
    return float(moment)


def join_service(table: Table) -> None:
    heard, back, memory = [], [], []
    with Cluster() as cluster:
        server = cluster.etcd_node("server").boot()
        server.wait_units("etcd", "membership")
        with subprocess.Popen(server.host.command(PROGRAM, AGENTS), stdout=subprocess.PIPE, bufsize=0) as agents:
            try:
                _moment("connected", agents)
                program = next(pid for pid in family(agents.pid) if runs(pid, PROGRAM))
                time.sleep(3)
                before = cpu_seconds(_membership(server))
                time.sleep(30)
                idle = 100 * (cpu_seconds(_membership(server)) - before) / 30
                # The server looks at etcd once a second, and ends a poll after 30: the pauses vary the phase of both.
                for pause in (0, 2.2, 2.4, 30.5, 2.8):
                    time.sleep(pause)
                    os.kill(program, signal.SIGUSR1)
                    changed = _moment("changed", agents)
                    heard.append(_moment("heard", agents) - changed)
                for _ in range(3):
                    time.sleep(2)
                    memory.append(pss(_membership(server)))
                    server.host.must("supervisorctl", "stop", "membership")
                    time.sleep(3)  # until every agent has noticed, or some would redial unseen
                    started = time.monotonic()
                    server.host.must("supervisorctl", "start", "membership", seconds=180)
                    back.append(_moment("connected", agents) - started)
            finally:
                server.power_off()
    table.add(f"{AGENTS:,} agents: all hear a roster change, s", heard, at_most=2)
    table.add(f"{AGENTS:,} agents: all are back after its restart, s", back, at_most=30)
    table.add(f"{AGENTS:,} agents: the service's PSS, MiB", memory, at_most=150)
    table.add(f"{AGENTS:,} agents: its CPU while nothing changes, % of a core", [idle])


def enrolment(table: Table) -> None:
    with Cluster() as cluster:
        server = cluster.etcd_node("server").boot()
        server.wait_units("etcd", "membership")
        spent = cpu_seconds(_membership(server))
        moments = [float(line.split()[0])
                   for line in server.host.must(PROGRAM, "--enrol", AGENTS, seconds=1800).splitlines()]
        spent = cpu_seconds(_membership(server)) - spent
        assert len(server.host.must("blackstart", "node", "list").splitlines()) == AGENTS + 2
    thousands = [later - earlier for earlier, later in zip(moments, moments[1:])]
    table.add(f"{AGENTS:,} agents: all enrol, s", [moments[-1] - moments[0]])
    table.add("The first thousand, s", thousands[:1])
    table.add("The last thousand, s", thousands[-1:], at_most=1.25 * thousands[0])
    table.add("The service's CPU for each, ms", [1000 * spent / AGENTS])
