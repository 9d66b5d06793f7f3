"""What a whole site feels: its cost while idle, its downtime, and its speed when full."""

from __future__ import annotations

import base64
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median, quantiles

from baseline import ROUNDS, compare
from cluster import Cluster, Node, boot, web_pod
from figures import Table
from lab import wait_for
from processes import MIB, bytes_written, children_cpu_seconds, cpu_seconds, family, pss
from shop import RECEIPT, deployment_of, pod_on, shop, web_servers

IDLE_SECONDS = 60
FULL_NODE = 110
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"


def _components(node: Node) -> list[int]:
    """It leaves out a baseline's own script, and what comes and goes."""
    earlier = set(family(node.host.pid))
    time.sleep(1)
    return [pid for pid in family(node.host.pid)
            if pid in earlier and not Path(f"/proc/{pid}/exe").readlink().name.startswith("python")]


def _footprint(_: int) -> Iterator[float]:
    with Cluster() as cluster:
        node = cluster.node("site", "all").boot()
        node.wait_ready(node)
        node.apply(*shop(node)[:-1])
        store = "http://" + node.api("/api/v1/namespaces/default/services/store")["spec"]["clusterIP"]
        wait_for("the store", lambda: node.get(store) == RECEIPT, 120)
        time.sleep(30)
        group = _components(node)
        written, cpu = bytes_written(*group), cpu_seconds(*group) + children_cpu_seconds(*group)
        time.sleep(IDLE_SECONDS)
        yield (bytes_written(*group) - written) / IDLE_SECONDS * 86400 / MIB
        yield (cpu_seconds(*group) + children_cpu_seconds(*group) - cpu) / IDLE_SECONDS * 100
        yield pss(*group)

        node.power_off()
        began = time.monotonic()
        node.boot()
        wait_for("the store", lambda: node.host.run("curl", "-sf", "-m0.2", store).stdout.strip() == RECEIPT, 120, 0.05)
        yield time.monotonic() - began
        node.apply(deployment_of(pod_on("new", node)))
        wait_for("a new pod", lambda: len(web_servers(node)) == 2, 120, 0.1)
        yield time.monotonic() - began


def footprint(table: Table) -> None:
    compare(table, {"Idle disk writes, MiB a day": 0.3, "Idle CPU, % of a core": 0.75, "Idle memory, MiB": 0.9,
                    "Power on to a Service answering, s": 0.7, "Power on to a new pod running, s": 0.35}, _footprint)


def _seconds_to_start(server: Node, host: Node, name: str, replicas: int = 1, step: float = 0.02) -> float:
    wanted = len(web_servers(host)) + replicas
    deployment = deployment_of(web_pod(name, nodeSelector={"kubernetes.io/hostname": host.name}))
    deployment["spec"]["replicas"] = replicas
    began = time.monotonic()
    server.apply(deployment)
    wait_for(f"{name} runs", lambda: len(host.host.run("pidof", "httpd").stdout.split()) >= wanted, 600, step)
    return time.monotonic() - began


def _api_times(node: Node) -> dict[str, list[float]]:
    config = json.loads(node.kubectl("config", "view", "--flatten", "-ojson") or "")
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    node.host.write("/run/client/ca.crt", base64.b64decode(cluster["certificate-authority-data"]).decode())
    node.host.write("/run/client/client.pem", "".join(
        base64.b64decode(user[f"client-{part}-data"]).decode() for part in ("certificate", "key")))
    times: dict[str, list[float]] = json.loads(
        node.host.must("python3", Path(__file__).with_name("api_client.py"), "/run/client", seconds=300))
    return times


def _full_node(_: int) -> Iterator[float]:
    singles = 7
    with Cluster() as cluster:
        node = cluster.node("site", "all").boot()
        node.wait_ready(node)
        time.sleep(15)  # until the timers have their slack
        yield _seconds_to_start(node, node, "many", FULL_NODE - singles, 0.5)
        time.sleep(10)
        yield median(_seconds_to_start(node, node, f"one{number}") for number in range(singles))
        time.sleep(3)
        for times in _api_times(node).values():
            yield median(times)
            yield quantiles(times, n=100)[-1]


def full_node(table: Table) -> None:
    compare(table, dict.fromkeys(("Start 103 pods, s", "Start one more, s", "A write, median, ms",
                                  "A write, 99th percentile, ms", "List 110 pods, median, ms",
                                  "List 110 pods, 99th percentile, ms"), 1.1), _full_node)


def three_servers(table: Table) -> None:
    """The new pod is asked for as soon as the fault has struck, through another server, and runs there."""
    faults: dict[str, Callable[[Node], object]] = {
        "its controller-manager's crash": lambda node: node.ctl("signal", "KILL", "controller-manager"),
        "its clean shutdown": lambda node: node.host.shut_down(60),
        "its power cut": lambda node: node.power_off()}
    with Cluster() as cluster:
        nodes = cluster.shape(all=3)
        boot(*nodes)
        nodes[0].wait_ready(*nodes)
        time.sleep(30)
        before = [bytes_written(*family(node.host.pid)) for node in nodes]
        time.sleep(IDLE_SECONDS)
        table.add("Three servers: idle disk writes of each, MiB a day",
                  [(bytes_written(*family(node.host.pid)) - was) / IDLE_SECONDS * 86400 / MIB
                   for node, was in zip(nodes, before)])
        for kind, (name, fault) in enumerate(faults.items()):
            times = []
            for turn in range(ROUNDS):
                holder = nodes[0].api(LEASE)["spec"]["holderIdentity"]
                leader, other, _ = sorted(nodes, key=lambda node: not holder.startswith(node.name))
                fault(leader)
                times.append(_seconds_to_start(other, other, f"new{kind}{turn}"))
                if not leader.host.running():
                    leader.boot()
                leader.wait_all_units()
                time.sleep(3)
            table.add(f"Three servers: a new pod after the leader meets {name}, s", times,
                      at_most=None if "power" in name else 5)
