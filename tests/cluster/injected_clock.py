"""A wall clock of its own for a lab host, whose real one is this machine's. Go programs do not see it."""

from __future__ import annotations

from pathlib import Path

from lab import Host, sh

CLOCK_FILE = "/var/lib/injected-clock"


def inject_clock(host: Host) -> None:
    """Call it while the host is off. The clock starts out right."""
    library = host.lab.root / "injected_clock.so"
    if not library.exists():
        sh("gcc", "-shared", "-fPIC", "-O1", "-Wall", "-Werror", f'-DCLOCK_FILE="{CLOCK_FILE}"', "-o", library,
           Path(__file__).with_suffix(".c"))
    host.write("/etc/ld.so.preload", f"{library}\n")
    set_clock(host, 0)


def set_clock(host: Host, seconds_ahead: float, steered: bool = False) -> None:
    draft = host.disk(f"{CLOCK_FILE}.new")
    draft.write_text(f"{seconds_ahead:.0f} {steered:d}\n")
    draft.replace(host.disk(CLOCK_FILE))
