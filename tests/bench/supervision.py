"""Starts, restarts and memory, beside runit, s6 and supervisord; and large graphs."""

from __future__ import annotations

import os
import signal
import time
from collections import defaultdict
from statistics import median

from figures import OURS, Table
from processes import cpu_seconds, descriptors, pss
from supervisors import SUPERVISORS, Needs, supervising


def _unrelated(count: int) -> Needs:
    return {f"unit{number}": [] for number in range(count)}


def _deep(count: int) -> Needs:
    """One chain, in which each also needs the unit halfway back."""
    return {f"unit{number}": [f"unit{earlier}" for earlier in {number - 1, number // 2} if 0 <= earlier < number]
            for number in range(count)}


def ten_units(table: Table) -> None:
    start: dict[str, list[float]] = defaultdict(list)
    memory: dict[str, list[float]] = defaultdict(list)
    for _ in range(11):
        for name in SUPERVISORS:
            with supervising(name, _unrelated(10)) as supervisor:
                units = supervisor.starts(10)
                start[name].append(1000 * (max(units.values()) - supervisor.began))
                time.sleep(0.1)
                memory[name].append(pss(*supervisor.own_processes(units)))
    table.compare("Start ten trivial units, ms", start, at_most=median(start["s6"]))
    table.compare("PSS with ten units, MiB", memory, at_most=6)


def restarts(table: Table) -> None:
    delay: dict[str, list[float]] = defaultdict(list)
    for name in SUPERVISORS:
        with supervising(name, _unrelated(10)) as supervisor:
            units = supervisor.starts(10)
            time.sleep(10)
            for pid in units:
                killed = time.monotonic()
                os.kill(pid, signal.SIGKILL)
                delay[name] += [1000 * (started - killed) for started in supervisor.starts(1).values()]
                time.sleep(0.1)
    table.compare("SIGKILL to replacement, ms", delay, at_most=median(delay["runit"]))


def large_graphs(table: Table) -> None:
    limits: dict[str, float] = {}
    for count in (100, 1000):
        costs: dict[str, list[float]] = defaultdict(list)
        status: list[float] = []
        for _ in range(5):
            with supervising(OURS, _deep(count)) as supervisor:
                costs["start, ms"].append(1000 * (max(supervisor.starts(count).values()) - supervisor.began) / count)
                costs["CPU, ms"].append(1000 * cpu_seconds(supervisor.pid) / count)
                time.sleep(0.1)
                status += [1000 * supervisor.status_seconds() for _ in range(5)]
                costs["PSS, KiB"].append(1024 * pss(supervisor.pid) / count)
        table.add(f"{count:,} units in a chain: `status`, ms", status, at_most=20)
        for cost, samples in costs.items():
            table.add(f"{count:,} units in a chain, for each: {cost}", samples, at_most=limits.get(cost))
            limits[cost] = 1.25 * median(samples)  # linear, give or take the noise


def many_restarts(table: Table) -> None:
    count, warm_up, rounds = 1000, 2, 10
    with supervising(OURS, _unrelated(count)) as supervisor:
        units, held = supervisor.starts(count), []
        for _ in range(warm_up + rounds):
            for pid in units:
                os.kill(pid, signal.SIGKILL)
            units = supervisor.starts(count)
            time.sleep(0.2)
            held.append((pss(supervisor.pid), descriptors(supervisor.pid)))
    (memory, files), (last_memory, last_files) = held[warm_up - 1], held[-1]
    table.add(f"Growth over {count * rounds:,} restarts: PSS, MiB", [last_memory - memory], at_most=0.25)
    table.add(f"Growth over {count * rounds:,} restarts: descriptors", [last_files - files], at_most=0)
