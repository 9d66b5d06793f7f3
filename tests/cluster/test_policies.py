"""NetworkPolicy on real pods. tests/unit/units/helpers/network holds the kernel's verdicts against a model."""

from __future__ import annotations

import json

from cluster import DATA, Cluster, Node, boot, in_ci, lasts, service
from lab import wait_for
from shop import (caller, deployment_of, holds_for, in_space, let_it_store, pair, pod_of, pod_on, policy, till,
                  wait_alone, wait_till)

FRIEND = {"podSelector": {"matchLabels": {"app": "friend"}}}
KUBE_DNS = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}},
            "podSelector": {"matchLabels": {"k8s-app": "kube-dns"}}}


def _reaches(server: Node, app: str, url: str) -> bool:
    return server.kubectl("exec", f"deploy/{app}", "--", "timeout", "1", "wget", "-qO-", url) is not None


def _may_list_pods(server: Node) -> bool:
    return server.kubectl("auth", "can-i", "list", "pods", "--as=x", "--as-group=blackstart:network") is not None


@in_ci
@lasts(100)
def policy_never_fails_open(cluster: Cluster) -> None:
    server, worker = pair(cluster)
    # It notes each time that it gets through, and tries from its first instant.
    marks = {"marks": {"hostPath": {"path": "/var/lib/marks", "type": "DirectoryOrCreate"}}}
    leaks = worker.host.disk("/var/lib/marks/leaks")
    server.apply(deployment_of(pod_on("web", worker, ports=[{"name": "http", "containerPort": 8080}])), service("web"),
                 caller("friend", worker, "web", 8081), caller("stranger", server, "web", 8082))
    wait_till(worker, "web", 8081, 120)
    wait_till(server, "web", 8082)
    assert "blackstart_policy" not in worker.host.must("nft", "list", "tables") and not _may_list_pods(server)

    address = pod_of(server, "web")["status"]["podIP"]
    pry = f"(while :; do timeout 1 wget -qO- http://{address}:8080 >>/marks/leaks; sleep 0.05; done) &"
    # The cluster's first policy comes in the same breath as the pod that it is for.
    server.apply(policy("mute", "prier", policyTypes=["Egress"]), deployment_of(pod_on("prier", worker, pry, marks)))
    wait_for("the prier runs", leaks.exists, 60)
    server.apply(policy("friends", "web", ingress=[{"from": [FRIEND], "ports": [{"port": "http"}]}]))
    server.kubectl("delete", "networkpolicy", "mute")
    wait_till(server, "", 8082, 10)

    server.apply(policy("dns", "friend", policyTypes=["Egress"], egress=[
        {"to": [KUBE_DNS]}, {"to": [{"podSelector": {"matchLabels": {"app": "web"}}}]}]))
    wait_for("the friend is kept from its node", lambda: not _reaches(server, "friend", f"http://{server.ip}:8082"), 10)
    assert not _reaches(server, "friend", "http://10.43.0.10:10250"), "the rule for DNS opens the host's other ports"
    assert _reaches(server, "friend", "http://web")
    link_local = server.kubectl("exec", "deploy/web", "--", "ip", "-6", "-o", "addr", "show", "eth0").split()[3][:-3]
    assert server.kubectl("exec", "deploy/prier", "--", "ping", "-c1", "-W1", f"{link_local}%eth0") is None

    worker.host.must("nft", "flush", "ruleset")
    holds_for("nothing leaks after a flush", lambda: not leaks.read_text(), 3)
    assert "blackstart_policy\n" in worker.host.must("nft", "list", "tables"), "the helper's end would lift all policy"
    worker.ctl("restart", "network")
    worker.wait_units("network")
    worker.ctl("stop", "network")
    holds_for("nothing leaks while the helper is stopped", lambda: not leaks.read_text(), 2)
    worker.ctl("start", "network")

    let_it_store()
    server.power_off()
    wait_alone(worker.reboot())
    wait_till(worker, "web", 8081)
    holds_for("nothing leaks alone", lambda: not leaks.read_text(), 3)

    worker.power_off()
    worker.host.disk(f"{DATA}/agent/network-policy.json").write_text('{"format": 1, "polic')
    worker.boot().wait_why("this node's pods are cut off", seconds=60)
    wait_for("the pods run", lambda: len(worker.host.run("pidof", "httpd").stdout.split()) >= 3, 60)
    holds_for("nothing leaks with a torn store", lambda: not leaks.read_text() and till(worker, 8081) != "web", 3)
    server.boot()
    wait_till(worker, "web", 8081, 90)
    assert not leaks.read_text()

    server.kubectl("delete", "networkpolicies", "--all")
    wait_for("the prier gets through once it may", leaks.read_text, 10)
    wait_for("no rule is left", lambda: "blackstart_policy" not in worker.host.must("nft", "list", "tables"), 10)
    wait_for("nodes no longer read pods", lambda: not _may_list_pods(server), 10)


def policy_in_both_families(cluster: Cluster) -> None:
    """With host-gw, and with a static pod."""
    cluster.ipv6 = True
    server = cluster.node("server", "all", "--cluster-cidr=10.42.0.0/16,fd42::/56", "--flannel-backend=host-gw")
    worker = cluster.node("worker", "agent", join=server)
    for node in (server, worker):
        node.argv.append(f"--node-ip={node.ip},{node.host.ip6}")
    worker.host.write(f"{DATA}/agent/pod-manifests/web.json", json.dumps(in_space("default", pod_on("web", worker))))
    boot(server, worker)
    server.apply(policy("friends", "web", ingress=[{"from": [FRIEND]}]),
                 *(deployment_of(pod_on(app, server)) for app in ("friend", "stranger")))
    for app in ("friend", "stranger"):
        pod_of(server, app)
    addresses = [entry["ip"] for entry in pod_of(server, "web")["status"]["podIPs"]]
    assert len(addresses) == 2
    for address in addresses:
        url = f"http://[{address}]:8080" if ":" in address else f"http://{address}:8080"
        wait_for(f"the friend reaches {url}", lambda: _reaches(server, "friend", url), 20)
        assert not _reaches(server, "stranger", url)
