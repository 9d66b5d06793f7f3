"""The proxy beside HAProxy, each with one thread, on loopback."""

from __future__ import annotations

import json
import re
import socket
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import NamedTuple

from figures import OURS, Table
from lab import sh, wait_for
from processes import BUILD, cpu_seconds, descriptors, enter_new_network, pss, running

FRONT, BACK = 7000, 7001
# Many short turns, so that a change in the machine's speed strikes both proxies alike.
SECONDS, TURNS = 1, 15
PROXIES = (OURS, "HAProxy")


class Work(NamedTuple):
    done: float
    rate: float  # by the load's own clock, as it may overrun its time


def _wait_for_listener(port: int) -> None:
    wait_for(f"port {port} is open", lambda: sh("ss", "-Htln", f"sport = :{port}"), 10, 0.02)


@contextmanager
def _haproxy(port: int, *section: str) -> Iterator[int]:
    with tempfile.NamedTemporaryFile("w") as config:
        print("global", "nbthread 1", "maxconn 6000", "listen only", f"bind 127.0.0.1:{port}", "timeout connect 5s",
              "timeout client 5m", "timeout server 5m", *section, sep="\n", file=config, flush=True)
        with running("haproxy", "-db", "-f", config.name) as pid:
            _wait_for_listener(port)
            yield pid


@contextmanager
def _proxy(name: str) -> Iterator[int]:
    # With no checks, as iperf3 would take one for a client.
    if name == OURS:
        with running(BUILD / "bin/blackstart", "proxy", "--listen", f"127.0.0.1:{FRONT}",
                     "--backend", f"127.0.0.1:{BACK}", "--check", "none") as pid:
            _wait_for_listener(FRONT)
            yield pid
    else:
        with _haproxy(FRONT, "mode tcp", "option splice-auto", f"server origin 127.0.0.1:{BACK}") as pid:
            yield pid


@contextmanager
def _web_server() -> Iterator[None]:
    with _haproxy(BACK, "mode http", "http-request return status 200 content-type text/plain string ok"):
        yield


def _requests(seconds: int, *options: str) -> Work:
    report = sh("wrk", "-t1", "-c32", f"-d{seconds}", *options, f"http://127.0.0.1:{FRONT}/")
    assert "errors" not in report and "Non-2xx" not in report, report
    return Work(int(re.findall(r"(\d+) requests in", report)[0]), float(re.findall(r"Requests/sec: +(\S+)", report)[0]))


def _small_requests() -> Work:
    with _web_server():
        return _requests(SECONDS)


def _new_connections(seconds: int = SECONDS) -> Work:
    with _web_server():
        return _requests(seconds, "-H", "Connection: close")


def _gigabits() -> Work:
    with running("iperf3", "--server", "--bind", "127.0.0.1", "--port", BACK):
        _wait_for_listener(BACK)
        report = json.loads(sh("iperf3", "--client", "127.0.0.1", "--port", FRONT, "--time", SECONDS, "--json"))
    received = report["end"]["sum_received"]
    return Work(received["bytes"] * 8 / 1e9, received["bits_per_second"] / 1e9)


def throughput(table: Table) -> None:
    loads: list[tuple[str, str, Callable[[], Work]]] = [
        ("bulk, Gbit/s", "a Gbit", _gigabits),
        ("small requests a second", "a request", _small_requests),
        ("new connections a second", "a connection", _new_connections)]
    for measure, piece, load in loads:
        rate: dict[str, list[float]] = defaultdict(list)
        cost: dict[str, list[float]] = defaultdict(list)
        for name in PROXIES * TURNS:
            enter_new_network()
            with _proxy(name) as pid:
                before, work = cpu_seconds(pid), load()
                rate[name].append(work.rate)
                cost[name].append(1e6 * (cpu_seconds(pid) - before) / work.done)
        table.compare(f"Proxy: {measure}", rate, at_least=median(rate["HAProxy"]))
        table.compare(f"Proxy: its own CPU for {piece}, µs", cost)


def idle_connections(table: Table) -> None:
    count = 5000
    each: dict[str, list[float]] = defaultdict(list)
    for name in PROXIES * 3:
        enter_new_network()
        with _web_server(), _proxy(name) as pid, ExitStack() as clients:
            before = pss(pid)
            for _ in range(count):
                client = clients.enter_context(socket.create_connection(("127.0.0.1", FRONT), 10))
                client.sendall(b"GET / HTTP/1.1\r\nHost: origin\r\n\r\n")
                assert client.recv(1000).endswith(b"ok")
            assert descriptors(pid) > 2 * count
            each[name].append(1024 * (pss(pid) - before) / count)
    table.compare(f"Proxy: memory for each of {count:,} idle connections, KiB", each, at_most=2)


def many_connections(table: Table) -> None:
    count, done = 1_000_000, 0.0
    enter_new_network()
    with _proxy(OURS) as pid:
        def held_after(seconds: int) -> tuple[float, float, int]:
            made = _new_connections(seconds).done
            time.sleep(0.5)
            return made, pss(pid), descriptors(pid)
        _, first_memory, first_files = held_after(2)
        while done < count:
            made, memory, files = held_after(10)
            done += made
    table.add(f"Growth over {count:,} connections: PSS, MiB", [memory - first_memory], at_most=0.25)
    table.add(f"Growth over {count:,} connections: descriptors", [files - first_files], at_most=0)
