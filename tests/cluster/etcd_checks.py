"""Asks etcd itself, not the product, what became of a cluster."""

from __future__ import annotations

import json
from typing import Any

from cluster import Node


def ask_etcd(node: Node, *words: str) -> Any:
    done = node.etcdctl("--command-timeout=20s", "--dial-timeout=20s", "-wjson", *words)
    assert done.returncode == 0, f"etcdctl {' '.join(words)} failed on {node.name}: {done.stderr}"
    return json.loads(done.stdout)


def check_one_cluster(servers: list[Node]) -> int:
    """Each server is one voter of the same etcd, which has no other member. Returns that etcd's id."""
    answers = [ask_etcd(server, "member", "list") for server in servers]
    for answer in answers:
        voters = [each.get("name", "").rpartition("-")[0] for each in answer["members"] if not each.get("isLearner")]
        assert sorted(voters) == sorted(server.name for server in servers), answer
        assert len(voters) == len(answer["members"]), f"a stray learner: {answer}"
    ids = {answer["header"]["cluster_id"] for answer in answers}
    assert len(ids) == 1, f"more than one cluster: {answers}"
    return int(ids.pop())
