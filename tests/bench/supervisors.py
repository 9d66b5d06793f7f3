"""Runs trivial units under blackstart and under each of its peers."""

from __future__ import annotations

import json
import os
import select
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from figures import OURS
from processes import BUILD, family, running

STAMP = BUILD / "tests/bench_stamp"
Needs = Mapping[str, list[str]]  # by unit; only blackstart is given any


def _blackstart(folder: Path, units: Needs) -> list[object]:
    for name, needs in units.items():
        (folder / f"units/{name}.yaml").write_text(json.dumps({"command": [str(STAMP)], "needs": needs}))
    return [BUILD / "bin/blackstart", "run", "--units-dir", folder / "units", "--run-dir", folder / "run",
            "--log-dir", folder / "log"]


def _service_folders(scanner: str) -> Callable[[Path, Needs], list[object]]:
    def set_up(folder: Path, units: Needs) -> list[object]:
        for name in units:
            (folder / "units" / name).mkdir()
            (folder / "units" / name / "run").symlink_to(STAMP)
        return [scanner, folder / "units"]
    return set_up


def _supervisord(folder: Path, units: Needs) -> list[object]:
    programs = "".join(f"[program:{name}]\ncommand={STAMP}\nautorestart=true\n" for name in units)
    (folder / "config").write_text(f"[supervisord]\nnodaemon=true\nlogfile={folder}/log\npidfile={folder}/pid\n"
                                   f"childlogdir={folder}\n{programs}")
    return ["supervisord", "-c", folder / "config"]


SUPERVISORS = {OURS: _blackstart, "runit": _service_folders("runsvdir"), "s6": _service_folders("s6-svscan"),
               "supervisord": _supervisord}


@dataclass
class Supervisor:
    pid: int
    began: float
    folder: Path
    fifo: int

    def starts(self, count: int) -> dict[int, float]:
        """Waits for so many units to start, and gives the time at which each PID reached its main()."""
        stamp, data = struct.Struct("qq"), b""
        while len(data) < count * stamp.size:
            assert select.select([self.fifo], [], [], 30)[0], f"only {len(data) // stamp.size} of {count} units started"
            data += os.read(self.fifo, count * stamp.size - len(data))
        return {pid: nanoseconds / 1e9 for pid, nanoseconds in stamp.iter_unpack(data)}

    def own_processes(self, units: Mapping[int, float]) -> list[int]:
        return [pid for pid in family(self.pid) if pid not in units]

    def status_seconds(self) -> float:
        began = time.monotonic()
        subprocess.run([BUILD / "bin/supervisorctl", "status"], env={"BLACKSTART_RUN_DIR": str(self.folder / "run")},
                       stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began


@contextmanager
def supervising(name: str, units: Needs) -> Iterator[Supervisor]:
    # In memory, as /run is: runit and s6 keep their state beside their services.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as where:
        folder = Path(where)
        (folder / "units").mkdir()
        argv = SUPERVISORS[name](folder, units)
        os.mkfifo(folder / "stamps")
        with open(folder / "stamps", "r+b", buffering=0) as fifo:
            began = time.monotonic()
            with running(*argv, env={"PATH": "/usr/bin:/bin", "STAMPS": str(folder / "stamps")}) as pid:
                yield Supervisor(pid, began, folder, fifo.fileno())
