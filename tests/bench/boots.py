"""How long a node is down."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from baseline import ROUNDS, compare
from cluster import STATIC_POD, Cluster, Node, boot, web_pod
from figures import Table
from lab import wait_for

POLLING = 0.2  # what the looks of this file blur, in seconds
# Each with the most that it may take, as a multiple of the baseline's time.
MEASURES = {"First boot to node Ready": 1.0, "Power on to API ready": 1.0,
            "Power on to static pod, with no server": 1.0, "API back to worker's lease and pods": 1.0,
            "Silent server to connections moved": 0.6}


def _seconds_until(what: str, probe: Callable[[], object]) -> float:
    began = time.monotonic()
    wait_for(what, probe, 120, 0.05)
    return time.monotonic() - began


def _api_answers(node: Node, port: int = 6443) -> bool:
    return node.host.run("curl", "-ksf", "-m0.5", f"https://127.0.0.1:{port}/readyz").stdout == "ok"


def _boots(cluster: Cluster, outage: float) -> Iterator[float]:
    server, worker = cluster.shape(all=1, agent=1)
    worker.add_static_pod()
    server.boot()
    yield (_seconds_until("API", lambda: _api_answers(server))
           + _seconds_until("Ready", lambda: server.name in server.ready_nodes()))
    server.wait_ready(worker.boot())
    server.apply(web_pod("ordinary", nodeName=worker.name))
    server.pod_ip("ordinary")
    worker.power_off()
    server.reboot()
    yield _seconds_until("API", lambda: _api_answers(server))
    before = server.heartbeats()[worker.name]
    server.power_off()
    worker.boot()
    yield _seconds_until("static pod", lambda: worker.get(STATIC_POD))
    time.sleep(outage)
    server.boot()
    _seconds_until("API", lambda: _api_answers(server))
    yield (_seconds_until("heartbeat", lambda: server.heartbeats().get(worker.name, before) != before)
           + _seconds_until("both pods", lambda: len(worker.host.run("pidof", "httpd").stdout.split()) == 2))


def _failover(cluster: Cluster) -> float:
    _, *planes, agent = cluster.shape(etcd=1, cp=2, agent=1)
    boot(*cluster.nodes)
    planes[0].wait_ready(*cluster.nodes)
    busiest = max(planes, key=agent.links_to)
    busiest.host.cut()
    return _seconds_until("failover", lambda: not agent.links_to(busiest) and _api_answers(agent, 6444))


def boots(table: Table) -> None:
    def measure(turn: int) -> Iterator[float]:
        with Cluster() as cluster:
            # The kubelet retries every 7 s: vary the outage, or one lucky phase decides.
            yield from _boots(cluster, 30 + 7.2 * turn / ROUNDS)
        with Cluster() as cluster:
            yield _failover(cluster)
    compare(table, {f"{name}, s": ratio for name, ratio in MEASURES.items()}, measure, POLLING)
