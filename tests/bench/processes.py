"""What processes cost, from /proc."""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import subprocess
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import CHECKOUT

MIB = 2**20
BUILD = Path(os.environ.get("BLACKSTART_BUILD", CHECKOUT / "build")).resolve()
_LIBC = ctypes.CDLL(None, use_errno=True)


def family(pid: int) -> list[int]:
    """That process and its descendants."""
    found = [pid]
    for member in found:
        with suppress(OSError):
            for thread in Path(f"/proc/{member}/task").iterdir():
                found += map(int, (thread / "children").read_text().split())
    return found


def runs(pid: int, program: Path) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/exe").samefile(program)
    return False


def _field(pid: int, file: str, name: str) -> int:
    return int(re.findall(rf"^{name}: +(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)[0])


def pss(*pids: int) -> float:
    """In MiB."""
    return sum(_field(pid, "smaps_rollup", "Pss") for pid in pids) / 1024


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def cpu_seconds(*pids: int) -> float:
    """Of all their threads, by the scheduler's clock, which is finer than the ticks of /proc/PID/stat."""
    total = 0.0
    for pid in pids:
        clock = ctypes.c_int()
        assert _LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)) == 0, f"process {pid} has ended"
        total += time.clock_gettime(clock.value)
    return total


def children_cpu_seconds(*pids: int) -> float:
    """Of the programs that they have run and waited for."""
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(each[13]) + int(each[14]) for each in fields) / os.sysconf("SC_CLK_TCK")


def bytes_written(*pids: int) -> int:
    """Pages of files on a disk that they, or children that they have waited for, have made dirty."""
    total = 0
    for pid in pids:
        with suppress(OSError):  # its parent has taken its count over
            total += _field(pid, "io", "write_bytes")
    return total


def _frames(pid: int) -> Iterator[int]:
    present, frame = 1 << 63, (1 << 55) - 1
    areas = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) .*?^Rss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(),
                       re.MULTILINE | re.DOTALL)
    with open(f"/proc/{pid}/pagemap", "rb") as pagemap:
        for start, end, resident in areas:
            first, last = (int(address, 16) // mmap.PAGESIZE for address in (start, end))
            if int(resident):
                entries = array("Q", os.pread(pagemap.fileno(), 8 * (last - first), 8 * first))
                yield from (entry & frame for entry in entries if entry & present)


def distinct_memory(pids: Iterable[int]) -> float:
    """MiB of the pages that they map, each counted once: their PSS if nothing else ran on the machine."""
    frames: set[int] = set()
    for pid in pids:
        with suppress(OSError):
            frames.update(_frames(pid))
    return len(frames) * mmap.PAGESIZE / MIB


def enter_new_network() -> None:
    """From now on there is only loopback, with no sockets left over from an earlier measurement."""
    clone_newnet = 0x40000000
    if _LIBC.unshare(clone_newnet) != 0:
        raise OSError(ctypes.get_errno(), "unshare")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@contextmanager
def running(*argv: object, env: dict[str, str] | None = None) -> Iterator[int]:
    """Gives the program's PID, and at the end kills it and all that it has started."""
    child = subprocess.Popen([str(word) for word in argv], env=env, stdin=subprocess.DEVNULL,
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield child.pid
    finally:
        for pid in family(child.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, 9)
        child.wait()


class MachineTime:
    """How all the cores have spent their time since this was made."""

    def __init__(self) -> None:
        self._began = self._ticks()

    def idle_percent(self) -> float:
        return self._percent("idle", "iowait")

    def stolen_percent(self) -> float:
        return self._percent("steal")

    def _percent(self, *kinds: str) -> float:
        spent = {kind: count - self._began[kind] for kind, count in self._ticks().items()}
        return 100 * sum(spent[kind] for kind in kinds) / sum(spent.values())

    @staticmethod
    def _ticks() -> dict[str, int]:
        kinds = "user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"
        return dict(zip(kinds, map(int, Path("/proc/stat").read_text().split()[1:])))
