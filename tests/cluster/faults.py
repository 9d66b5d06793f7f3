"""Brings faults about, and holds `why` to naming each in time and to dropping it once it is mended."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cluster import Node
from lab import wait_for

NAMED_WITHIN = 60


@dataclass
class Fault:
    name: str
    asked: Node
    code: str
    words: tuple[str, ...]
    cause: Callable[[], object] = lambda: None  # Some come with the one before.
    mend: Callable[[], object] = lambda: None


def diagnosis(node: Node) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads(node.ctl("why", "--json").stdout or "{}")
    return answer


def _is_named(fault: Fault, said: dict[str, Any]) -> bool:
    return any(each["code"] == fault.code and all(word in each["message"] + each["advice"] for word in fault.words)
               for each in said.get("warnings", []) + said.get("units", []))


def _time_each(faults: list[Fault], step: Callable[[Fault], object], named: bool, limit: float) -> dict[str, float]:
    """Takes the step for all, and returns how long after its own step each was named, or no longer named."""
    began, took = {}, {}
    for fault in faults:
        step(fault)
        began[fault.name] = time.monotonic()
    while waiting := [fault for fault in faults if fault.name not in took]:
        said = {node: diagnosis(node) for node in {fault.asked for fault in waiting}}
        for fault in waiting:
            waited = time.monotonic() - began[fault.name]
            assert waited <= limit, f"{fault.name}: {'not' if named else 'still'} named: {said[fault.asked]}"
            if said[fault.asked] and _is_named(fault, said[fault.asked]) == named:
                took[fault.name] = waited
        time.sleep(1)
    return took


def play(faults: list[Fault], meanwhile: Callable[[], object] = lambda: None) -> None:
    """The faults stand together, so each must be named beside the others."""
    named = _time_each(faults, lambda fault: fault.cause(), True, NAMED_WITHIN)
    for node in {fault.asked for fault in faults}:
        assert node.ctl("why", "--strict").returncode == 3
    meanwhile()
    dropped = _time_each(faults, lambda fault: fault.mend(), False, 90)
    for fault in faults:
        print(f"{fault.name}: named after {named[fault.name]:.0f} s, dropped after {dropped[fault.name]:.0f} s")


def wait_well(*nodes: Node, seconds: float = 90) -> None:
    for node in nodes:
        wait_for(f"why --strict passes on {node.name}", lambda: node.ctl("why", "--strict").returncode == 0, seconds, 1)


def slow_down_syncs(node: Node, seconds: float) -> subprocess.Popen[bytes]:
    """Delays each sync of the node's etcd, until the process that is returned is ended."""
    pid = node.host.outer_pids()[node.units()["etcd"]["pid"]]
    return subprocess.Popen(["setpriv", "--pdeathsig=TERM", "strace", "-qqf", "-o/dev/null", f"-p{pid}",
                             "-etrace=fsync,fdatasync", f"-einject=fsync,fdatasync:delay_exit={int(seconds * 1e6)}"])
