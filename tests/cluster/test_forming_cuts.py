"""Seeded power cuts while a cluster forms. CUTS_SEED picks them, and CUTS_CLUSTERS says how many clusters to form."""

from __future__ import annotations

import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

from cluster import DATA, Cluster, Node
from etcd_checks import check_one_cluster
from lab import wait_for

SEED = int(os.environ.get("CUTS_SEED", 1))
CLUSTERS = int(os.environ.get("CUTS_CLUSTERS", 3))

# What a server stores on its way into a cluster, in order. Each is a file, and words in it.
Step = tuple[str, str]
KEY: Step = ("agent/tls/node.key", "")
SECRETS: Step = ("facts/secrets.json", "")
FIRST_STEPS = [KEY, ("facts/registry.json", ""), SECRETS, ("facts/enrolment.json", "")]
ETCD_STEPS = [("server/db/etcd/member", ""), ("server/db/etcd/member/wal", ""), ("facts/etcd.json", "voter")]
FOUNDING = [*FIRST_STEPS, ("facts/etcd.json", ""), *ETCD_STEPS]
JOINING = [*FIRST_STEPS, ("facts/etcd.json", ""), ("facts/etcd.json", "learner|voter"), *ETCD_STEPS]


def _file_of(node: Node, step: Step) -> Path:
    return node.host.disk(f"{DATA}/{step[0]}")


def _has_reached(node: Node, step: Step) -> bool:
    file = _file_of(node, step)
    return file.exists() and (not step[1] or any(word in file.read_text() for word in step[1].split("|")))


def _cut_along(node: Node, steps: list[Step], chance: random.Random, peers: list[Node]) -> list[Step]:
    """Cuts the power just after some of the steps, at times a peer's too. Returns how far it had come at each cut."""
    reached, kept = [], {}
    for index in sorted(chance.sample(range(len(steps)), 5)):
        delay, peer = chance.choice([0, chance.uniform(0, 0.05)]), chance.choice([*peers, None, None, None])
        node.boot()
        wait_for(f"{node.name} stores {steps[index]}", lambda: _has_reached(node, steps[index]), 120, 0.001)
        time.sleep(delay)
        node.host.signal_init(signal.SIGKILL)  # power_off() begins with the cable, which takes longer than a step
        if peer:
            peer.reboot()
        node.power_off()
        reached.append([step for step in steps if _has_reached(node, step)][-1])
        for step in (KEY, SECRETS):
            if _has_reached(node, step):
                kept.setdefault(step, _file_of(node, step).read_text())
    node.boot().wait_units("membership", "etcd", seconds=120)
    assert kept == {step: _file_of(node, step).read_text() for step in kept}, f"{node.name} changed its identity"
    return reached


def cuts_while_forming(cluster: Cluster) -> None:
    """Power fails just after the steps of founding and of joining. Each time one cluster forms, with no stray."""
    chance, cuts = random.Random(SEED), Counter[tuple[str, Step]]()
    for trial in range(CLUSTERS):
        nodes: list[Node] = []
        for letter in "abc":
            node = cluster.etcd_node(f"{letter}{trial}", join=nodes[0] if nodes else None)
            what, steps = ("joining", JOINING) if nodes else ("founding", FOUNDING)
            cuts.update((what, step) for step in _cut_along(node, steps, chance, nodes))
            nodes.append(node)
        for node in nodes:
            node.wait_units("membership", "etcd", seconds=120)
        check_one_cluster(nodes)
        assert len({node.host.disk(f"{DATA}/server/tls/etcd/server-ca.crt").read_text() for node in nodes}) == 1
        listed = nodes[-1].host.must("blackstart", "node", "list").splitlines()[1:]
        assert sorted(row.split()[0] for row in listed) == [node.name for node in nodes], listed
        for node in nodes:
            node.power_off()
            cluster.nodes.remove(node)
    print(f"Seed {SEED}: {cuts.total()} cuts, by the last thing stored")
    for (what, step), count in sorted(cuts.items()):
        print(f"  {count:2} {what}: {' '.join(step)}")
