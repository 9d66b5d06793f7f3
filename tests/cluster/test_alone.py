"""A node with no apiserver runs the pods that it last had."""

from __future__ import annotations

import base64
import json
import re
import time

from cluster import DATA, Cluster, Node, boot, in_ci, lasts, service
from etcd_checks import ask_etcd, status_of
from images import BUSYBOX_IMAGE, write_busybox_image
from lab import wait_for
from shop import (RECEIPT, SHOP_KEY, STORED_STATE, caller, deployment_of, let_it_store, open_shop, pair, pod_of, pod_on,
                  pods_of, stored, thing, till, wait_alone, wait_till, web_servers)


def _addresses(node: Node) -> set[str]:
    leases = node.host.must("ls", "/run/blackstart/cni-ipam/blackstart").split()
    return {name for name in leases if name[0].isdigit() or ":" in name}


def _check_secrets_are_private(worker: Node) -> None:
    modes = worker.host.must("stat", "-c", "%a", STORED_STATE, f"{STORED_STATE}/pods.json").split()
    assert modes == ["700", "600"], modes
    assert [key for key in stored(worker) if key.startswith("secrets/")] == ["secrets/default/key"]
    path = "https://127.0.0.1:6447/api/v1/namespaces/default/secrets/key"

    def status(who: str) -> str:
        words = ["--cert", f"{DATA}/agent/tls/{who}.crt", "--key", f"{DATA}/agent/tls/{who}.key"] if who else []
        return worker.host.run("curl", "-sk", "-m3", "-o/dev/null", "-w%{http_code}", *words, path).stdout
    answers = {who: status(who) for who in ("kubelet-client", "kube-proxy", "coredns", "network", "")}
    assert answers == {"kubelet-client": "200", "kube-proxy": "403", "coredns": "403", "network": "401", "": "000"}
    worker.host.must("supervisorctl", "report", "/run/report.tar")
    report = worker.host.must("tar", "-xOf", "/run/report.tar")
    assert "runs alone" in report
    token = next(value for key, value in stored(worker).items() if key.startswith("tokens/"))
    for secret in (SHOP_KEY, base64.b64encode(SHOP_KEY.encode()).decode(), token):
        assert secret not in report


@in_ci
@lasts(100)
def alone_shop_reopens(cluster: Cluster) -> None:
    """Only the worker returns, twice. It serves at the old addresses, says so, and hands back with no restart."""
    server = cluster.node("server", "all")
    worker = cluster.node("worker", "agent", "--metrics-address=127.0.0.1:9346", join=server)
    boot(server, worker)
    server.apply(thing("Secret", "unused", stringData={"value": "elsewhere"}))
    open_shop(server, worker)
    addresses = _addresses(worker)
    let_it_store()
    server.wait_ready(worker)
    revision = status_of(server)["header"]["revision"]
    server.power_off()
    for _ in range(2):
        wait_till(worker.reboot())
        assert _addresses(worker) == addresses
    assert re.search(r"since \d{4}-.* on stored state from .* old", wait_alone(worker))
    assert worker.ctl("status").returncode == 3, "status hides the outage"
    metrics = worker.get("http://127.0.0.1:9346/metrics")
    assert "blackstart_alone 1\n" in metrics and "blackstart_alone_state_age_seconds" in metrics, metrics
    _check_secrets_are_private(worker)

    before = web_servers(worker)
    server.boot().wait_ready(worker)
    worker.wait_all_units()
    assert "alone" not in worker.ctl("why").stdout
    server.apply(deployment_of(pod_on("later", worker)))
    pod_of(server, "later")
    assert before <= web_servers(worker), "the hand-back restarted a pod"
    assert till(worker) == RECEIPT

    def node_at(moment: int) -> bytes:
        stored_node, = ask_etcd(server, "get", f"--rev={moment}", "/registry/minions/worker")["kvs"]
        return bytes(base64.b64decode(stored_node["value"]))
    wait_for("its kubelet is heard", lambda: node_at(0) != node_at(revision), 30)
    for moment in range(revision, status_of(server)["header"]["revision"] + 1):
        assert b"KubeletReady" in node_at(moment), "the hand-back took the pods out of their Services"
    token = wait_for("the pod's token is read", lambda: server.kubectl(
        "exec", "deploy/store", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token"), 30, 1)
    review = thing("TokenReview", "", "authentication.k8s.io/v1", spec={"token": token})
    verdict = wait_for("the token is reviewed", lambda: server.kubectl(
        "create", "--validate=false", "-f-", "-ojsonpath={.status}", stdin=json.dumps(review)), 30, 1)
    assert json.loads(verdict).get("authenticated"), f"the API refuses the token that the pod got: {verdict}"
    server.kubectl("delete", "deployment", "store")
    wait_for("a pod that started alone can be deleted", lambda: not pods_of(server, "store"), 45, 1)
    wait_for("its Secret is erased", lambda: "secrets/default/key" not in stored(worker), 5)


def _many_kinds(worker: Node) -> list[dict]:
    """One pod whose answer takes an init container, a subPath, variables, a local volume, :latest and an audience."""
    script = "echo $(cat /work/init /etc/one /data/kept) $FROM_MAP $FROM_SECRET $(wc -w </vault/token) >/www/index.html"
    volumes = {"work": {"emptyDir": {}}, "map": {"configMap": {"name": "map"}},
               "data": {"persistentVolumeClaim": {"claimName": "data"}},
               "absent": {"secret": {"secretName": "absent", "optional": True}},
               "vault": {"projected": {"sources": [{"serviceAccountToken": {"audience": "vault", "path": "token"}}]}}}
    pod = pod_on("kinds", worker, script, volumes, image="lab.test/busybox:latest", imagePullPolicy="IfNotPresent",
                 env=[{"name": "FROM_MAP", "valueFrom": {"configMapKeyRef": {"name": "map", "key": "two"}}}],
                 envFrom=[{"secretRef": {"name": "variables"}}])
    spec = pod["spec"]
    spec["containers"][0]["volumeMounts"].append({"name": "map", "mountPath": "/etc/one", "subPath": "one"})
    spec["imagePullSecrets"] = [{"name": "pull"}]
    spec["initContainers"] = [{"name": "init", "image": BUSYBOX_IMAGE, "command": ["sh", "-c", "echo init >/work/init"],
                               "volumeMounts": [{"name": "work", "mountPath": "/work"}]}]
    here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [worker.name]}
    storage = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    return [thing("ConfigMap", "map", data={"one": "one\n", "two": "two"}),
            thing("Secret", "variables", stringData={"FROM_SECRET": "three"}),
            thing("Secret", "pull", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "{}"}),
            thing("PersistentVolume", "data", spec={
                **storage, "capacity": {"storage": "1Mi"}, "local": {"path": "/var/lib/data"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}}}),
            thing("PersistentVolumeClaim", "data", spec={**storage, "resources": {"requests": {"storage": "1Mi"}}}),
            pod]


@lasts(100)
def alone_pods_of_many_kinds(cluster: Cluster) -> None:
    """They start alone over IPv6 too, with a ConfigMap as it was last changed, and an image that cannot be pulled."""
    cluster.ipv6 = True
    server = cluster.node("server", "all", "--cluster-cidr=10.42.0.0/16,fd42::/56",
                          "--service-cidr=10.43.0.0/16,fd43::/112")
    worker = cluster.node("worker", "agent", join=server)
    for node in (server, worker):
        node.argv.append(f"--node-ip={node.ip},{node.host.ip6}")
    write_busybox_image(worker.host.disk(f"{DATA}/agent/images/latest.tar"), "lab.test/busybox:latest")
    worker.host.write("/var/lib/data/kept", "kept\n")
    boot(server, worker)
    six = service("kinds")
    six["spec"]["ipFamilies"] = ["IPv6"]
    # With no registry in the lab, this one waits for its image for as long as there is an API.
    always = pod_on("always", worker, image="lab.test/busybox:latest",
                    ports=[{"containerPort": 8080, "hostPort": 8082}])
    server.apply(*_many_kinds(worker), six, caller("till", worker, "kinds"), always)
    wait_till(worker, "init one kept two three 1", seconds=150)
    assert pods_of(server, "always")[0]["spec"]["containers"][0]["imagePullPolicy"] == "Always"
    assert not till(worker, 8082)
    addresses = _addresses(worker)
    assert len(addresses) == 6, addresses
    server.apply(thing("ConfigMap", "map", data={"one": "one\n", "two": "changed"}))
    let_it_store()
    assert "secrets/default/pull" in stored(worker)

    server.power_off()
    wait_till(worker.reboot(), "init one kept changed three 1")
    wait_till(worker, "always", 8082)
    assert _addresses(worker) == addresses
    before = web_servers(worker)
    server.boot().wait_ready(worker)
    time.sleep(15)
    assert web_servers(worker) == before, "the hand-back restarted a pod"


@lasts(100)
def alone_server_without_quorum(cluster: Cluster) -> None:
    """Its apiserver still answers when its kubelet restarts and a container crashes. Then it reboots by itself."""
    server = cluster.node("server", "all")
    boot(server, other := cluster.etcd_node("other", join=server))
    server.wait_etcd_voters(2)
    open_shop(server, server)
    let_it_store()
    other.power_off()
    wait_alone(server)
    assert till(server) == RECEIPT
    before = web_servers(server)
    server.host.must("supervisorctl", "restart", "kubelet", "alone")
    time.sleep(10)
    assert web_servers(server) == before, "a restart of the kubelet restarted a pod"
    server.host.must("kill", "-KILL", *before)
    wait_for("the crashed containers run again", lambda: len(web_servers(server) - before) == 2, 60, 1)
    wait_till(server)

    wait_till(server.reboot())
    before = web_servers(server)
    other.boot()
    server.wait_ready(server)
    server.wait_all_units()
    assert web_servers(server) == before and till(server) == RECEIPT


@lasts(130)
def alone_workers_call_each_other(cluster: Cluster) -> None:
    """Each calls the other through three reboots with no server. A Service then passes over a node that is off."""
    server = cluster.node("server", "all", "--disable-agent")
    left, right = (cluster.node(name, "agent", join=server) for name in ("left", "right"))
    boot(server, left, right)
    for node, peer in ((left, right), (right, left)):
        both = pod_on(f"both-{node.name}", node)
        both["metadata"]["labels"]["app"] = "both"
        server.apply(deployment_of(pod_on(node.name, node)), service(node.name), both,
                     caller(f"calls-{peer.name}", node, peer.name))
    server.apply(service("both"))
    address = server.api("/api/v1/namespaces/default/services/both")["spec"]["clusterIP"]

    def call_each_other() -> None:
        wait_till(left, "right", seconds=120)
        wait_till(right, "left", seconds=120)

    def answers() -> set[str]:
        return {left.get(f"http://{address}") for _ in range(20)}
    call_each_other()
    wait_for("both replicas answer", lambda: answers() == {"both-left", "both-right"}, 60)
    let_it_store()
    server.power_off()
    for rebooted in ((left,), (right,), (left, right)):
        for node in rebooted:
            node.power_off()
        boot(*rebooted)
        for node in rebooted:
            wait_alone(node)
        call_each_other()
    right.power_off()
    wait_for("only the live replica is called", lambda: answers() == {"both-left"}, 60)
    right.boot()
    wait_for("both replicas answer again", lambda: answers() == {"both-left", "both-right"}, 90)


def _resolves(node: Node, name: str) -> str:
    return node.host.run("busybox", "nslookup", "-type=a", "-timeout=1", "-retry=1", name, "10.43.0.10").stdout


def alone_dns_forwards_at_once(cluster: Cluster) -> None:
    """Outside names resolve long before alone-after, and with no store. `status` does not call that ready."""
    resolver = cluster.host("resolver")
    resolver.write("/etc/Corefile", ".:53 {\n hosts {\n 10.77.0.99 printer.test\n }\n}\n")
    resolver.boot("coredns", "-conf", "/etc/Corefile")
    server = cluster.node("server", "all", "--disable-agent")
    worker = cluster.node("worker", "agent", "--resolv-conf=/etc/resolvers", "--alone-after=1h", join=server)
    worker.host.write("/etc/resolvers", f"nameserver {resolver.ip}\n")
    boot(server, worker)
    worker.wait_all_units(120)
    wait_for("something is stored", lambda: stored(worker, "services"), 10)
    server.power_off()
    for setting in ("--alone-after=1h", "--alone-after=never"):
        worker.argv[-1] = setting
        began = time.monotonic()
        worker.reboot()
        wait_for("an outside name resolves", lambda: "10.77.0.99" in _resolves(worker, "printer.test"), 30, 0.05)
        print(f"With {setting}, an outside name resolved after {time.monotonic() - began:.1f} s")
        assert "NXDOMAIN" in _resolves(worker, "printer.test.default.svc.cluster.local")
        worker.wait_why("coredns is STARTING: forwards outside names", "no apiserver", unit="coredns")
    assert not worker.host.disk(STORED_STATE).exists() and "alone" not in worker.units()

    pid = worker.units()["coredns"]["pid"]
    server.boot()
    worker.wait_all_units(120)
    assert "10.43.0.1" in _resolves(worker, "kubernetes.default.svc.cluster.local").partition("Name:")[2]
    assert "10.77.0.99" in _resolves(worker, "printer.test") and worker.units()["coredns"]["pid"] == pid


@lasts(110)
def alone_idle_node_writes_nothing(cluster: Cluster) -> None:
    """Heartbeats, a restart of the helper and a container that keeps crashing are no change of the store."""
    server, worker = pair(cluster)
    open_shop(server, worker)
    server.apply(pod_on("crasher", worker, "exit 1"))
    pod_of(server, "crasher")
    let_it_store()
    files = ("stat", "-c", "%i %y", f"{STORED_STATE}/pods.json", f"{STORED_STATE}/services.json",
             f"{DATA}/agent/pod-addresses.json")
    before = worker.host.must(*files)
    time.sleep(65)
    worker.host.must("supervisorctl", "restart", "alone")
    time.sleep(5)
    assert worker.host.must(*files) == before
    worker.host.must("sh", "-c", f"echo torn >{STORED_STATE}/pods.json; supervisorctl restart alone")
    wait_for("a damaged store is written again", lambda: worker.host.run(
        "grep", "-q", "secrets/default/key", f"{STORED_STATE}/pods.json").returncode == 0, 15)
