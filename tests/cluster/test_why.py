"""`why` names the cause of each fault of a node or its site, and nothing while all is well."""

from __future__ import annotations

import json
import shutil
import subprocess
import threading
import time
from typing import Any

from cluster import CONFIG, DATA, Cluster, Node, boot, in_ci, lasts, service, web_pod
from faults import Fault, diagnosis, play, slow_down_syncs, wait_well
from lab import wait_for
from shop import balanced, claim, deployment_of, in_space, ingress, open_shop, pair, pod_of, pod_on, thing

MANIFESTS = f"{DATA}/agent/pod-manifests"
METRICS = "http://127.0.0.1:9346/metrics"
HOSTILE = "\x1b[2J\nwarning: forged\u009b"


def _made(server: Node, name: str, asked: Node, code: str, words: tuple[str, ...], *objects: dict[str, Any]) -> Fault:
    """The fault is that these objects exist."""
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return Fault(name, asked, code, words, lambda: server.apply(*objects),
                 lambda: server.kubectl("delete", "--wait=false", "-f-", stdin=text))


def _pod_faults(server: Node, worker: Node) -> list[Fault]:
    def bound(name: str, script: str = "", volumes: dict[str, Any] | None = None, **container: Any) -> dict[str, Any]:
        pod = pod_on(name, worker, script, volumes, **container)
        return {**pod, "spec": {**pod["spec"], "nodeName": worker.name}}

    def pod(name: str, code: str, words: tuple[str, ...], *objects: dict[str, Any]) -> Fault:
        return _made(server, name, worker, code, words, *objects)
    absent: dict[str, Any] = {"image": "lab.test/absent:1", "imagePullPolicy": "Never"}
    odd = bound("odd")
    odd["spec"]["runtimeClassName"] = "odd"
    return [
        pod("an image is absent", "pod-image", ("default/bare1, default/bare2", "lab.test/absent:1"),
            bound("bare1", **absent), bound("bare2", **absent)),
        pod("a registry is away", "pod-image", ("default/far", "127.0.0.1:9", "refused"),
            bound("far", image="127.0.0.1:9/far:1")),
        pod("a container exits", "pod-crashing", ("default/quitter", "status 7"), bound("quitter", "exit 7")),
        pod("a container takes too much memory", "pod-crashing", ("default/glutton", "out of memory"),
            bound("glutton", "exec tail /dev/zero", resources={"limits": {"memory": "24Mi"}})),
        pod("a program is missing", "pod-crashing", ("default/typo", "no-such"),
            bound("typo", command=["no-such" + HOSTILE + "x" * 20000])),
        Fault("a ConfigMap is missing", worker, "pod-config", ("default/unset", '"knobs" not found'),
              lambda: server.apply(bound("unset", envFrom=[{"configMapRef": {"name": "knobs"}}])),
              lambda: server.save("knobs")),
        Fault("a volume's Secret is missing", worker, "pod-volume", ("locked", '"combination" not found'),
              lambda: server.apply(bound("locked", "", {"key": {"secret": {"secretName": "combination"}}})),
              lambda: server.apply(thing("Secret", "combination"))),
        pod("a runtime is missing", "pod-sandbox", ("default/odd", "no runtime for"),
            thing("RuntimeClass", "odd", "node.k8s.io/v1", handler="odd"), odd),
        pod("a pod does not fit", "pod-rejected", ("default/huge", "cpu"),
            bound("huge", resources={"requests": {"cpu": "500"}})),
        Fault("a static pod's file is bad", worker, "static-pod-file", ("till.yaml", "couldn't parse"),
              lambda: worker.host.write(f"{MANIFESTS}/till.yaml", "apiVersion: v1\nkind: Pod\nspec: {containers: [}\n"),
              lambda: worker.host.must("rm", f"{MANIFESTS}/till.yaml")),
        Fault("the server hears of the worker's pods", server, "node-problem", ("the node worker says",)),
    ]


def _object_faults(server: Node) -> list[Fault]:
    def made(name: str, code: str, words: tuple[str, ...], item: dict[str, Any]) -> Fault:
        return _made(server, name, server, code, words, item)
    old = f"{DATA}/server/db/snapshots/etcd-snapshot-server-20260101T000000Z.db"
    return [
        made("no node fits", "pod-unscheduled", ("default/picky", "node affinity"),
             web_pod("picky", nodeSelector={"has": "wings"})),
        made("a balancer has no provider", "service-unserved", ("default/door", "loadBalancerClass"),
             balanced("door", 8000, loadBalancerClass="lab.test/none")),
        made("a claim has no class", "claim-unserved", ("default/shelf", "no StorageClass gold"),
             claim("shelf", storageClassName="gold")),
        made("an Ingress has no controller", "ingress-unserved", ("default/front", "no IngressClass nginx"),
             ingress("front", ingressClassName="nginx")),
        made("DNS is given a bad rule", "custom-dns", ("no-such-rule",), in_space(
            "kube-system", thing("ConfigMap", "coredns-custom", data={"a.override": "rewrite no-such-rule a b\n"}))),
        Fault("the later snapshots are gone", server, "snapshot-overdue", ("since 2026-01-01", "etcd-snapshot save"),
              lambda: server.host.write(old, ""), lambda: server.host.must("blackstart", "etcd-snapshot", "save")),
    ]


def _joiner_faults(cluster: Cluster, server: Node) -> list[Fault]:
    guesser = cluster.node("guesser", "agent", "--token=another-secret", join=server)
    double = cluster.node("double", "agent", "--node-name=worker", join=server)
    return [Fault("a joiner has the wrong token", server, "join-refused", (guesser.ip, "wrong token"),
                  guesser.boot, guesser.power_off),
            Fault("a joiner's name is taken", server, "join-refused", (double.ip, "blackstart node remove worker"),
                  double.boot, double.power_off)]


def _check_text_stays_text(server: Node, worker: Node) -> None:
    for node, command in ((worker, "supervisorctl why"), (worker, "supervisorctl why --json"),
                          (worker, "supervisorctl history"), (worker, "blackstart pods"),
                          (worker, "blackstart pods --json"), (server, "blackstart node list"),
                          (server, "supervisorctl why"), (server, f"curl -sf {METRICS}")):
        text = node.host.must(*command.split())
        assert "\x1b" not in text and "\u009b" not in text and "\nwarning: forged" not in text, command
        assert "x" * 1000 not in text, command
    assert "forged" in worker.ctl("why").stdout
    assert 'blackstart_warning{code="claim-unserved",subject="claim/default/shelf"} 1' in server.get(METRICS)
    for node in (server, worker):
        assert node.ctl("status").returncode == 0 and node.ctl("wait", "--timeout=1s").returncode == 0


@in_ci
@lasts(130)
def why_names_pods_objects_and_joiners(cluster: Cluster) -> None:
    server, worker = pair(cluster, "--metrics-address=127.0.0.1:9346")
    server.wait_ready(server, worker)
    wait_well(server, worker)
    assert {"single-server", "snapshots-local"} <= {note["code"] for note in diagnosis(server)["notes"]}
    play(_object_faults(server) + _pod_faults(server, worker) + _joiner_faults(cluster, server),
         lambda: _check_text_stays_text(server, worker))
    wait_well(server, worker)


@lasts(200)
def why_names_the_hosts_faults(cluster: Cluster) -> None:
    server = cluster.node("server", "all")
    worker = cluster.node("worker", "agent", "--kubelet-arg=eviction-pressure-transition-period=10s", join=server)
    worker.run_first("mkdir -p /var/lib/kubelet; mount -t tmpfs -o size=64M tmpfs /var/lib/kubelet")
    boot(server, worker)
    server.apply(pod_on("tenant", worker))
    server.pod_ip("tenant")
    wait_well(server, worker)
    tracers: list[subprocess.Popen[bytes]] = []
    tunnel = ("INPUT", "-p", "udp", "--dport", "8472", "-j", "DROP")
    play([Fault("the kubelet's disk fills", worker, "node-pressure", ("DiskPressure", "make room"),
                lambda: worker.host.must("fallocate", "-l58M", "/var/lib/kubelet/filler"),
                lambda: worker.host.must("rm", "/var/lib/kubelet/filler")),
          Fault("a pod is evicted", worker, "pod-evicted", ("default/tenant",)),
          Fault("etcd's disk is slow", server, "slow-disk", ("too slow for etcd",),
                lambda: tracers.append(slow_down_syncs(server, 0.4)), lambda: tracers.pop().terminate()),
          Fault("the tunnel is blocked", server, "pod-network-blocked", ("worker", "UDP 8472"),
                lambda: worker.host.must("iptables", "-I", *tunnel),
                lambda: worker.host.must("iptables", "-D", *tunnel))])
    wait_well(server, worker)
    assert "has evicted the pod default/tenant" in worker.ctl("history").stdout


@lasts(300)
def why_names_nodes_that_fail(cluster: Cluster) -> None:
    server, worker = pair(cluster)
    server.wait_ready(server, worker)

    def listed() -> dict[str, Any]:
        nodes = json.loads(server.host.must("blackstart", "node", "list", "--json"))["nodes"]
        return {node["name"]: node for node in nodes}
    wait_well(server, worker)
    # What held up its boot stands until its next report.
    wait_for("the worker's problems are dropped", lambda: listed()["worker"]["problem"] is None, 60, 1)
    seen = listed()["worker"]
    assert seen["ready"] and abs(seen["last_contact"] - time.time()) < 40, seen
    assert seen["versions"]["blackstart"] == worker.ctl("version").stdout.strip() and seen["versions"]["kubelet"]

    def lists_the_cause() -> None:
        assert "kubelet is STOPPED" in listed()["worker"]["problem"]
    play([Fault("a worker's kubelet is stopped", server, "node-problem", ("worker", "kubelet is STOPPED"),
                lambda: worker.ctl("stop", "kubelet"), lambda: worker.ctl("start", "kubelet"))], lists_the_cause)
    play([Fault("a worker is off", server, "node-away", ("worker has been away since 20", "node remove worker"),
                worker.power_off, worker.boot)])
    wait_well(server, worker)

    def without_api() -> None:
        server.ctl("stop", "apiserver")
        worker.reboot()
    crasher = web_pod("crasher", hostNetwork=True)
    crasher["spec"]["containers"][0]["command"] = ["sh", "-c", "exit 9"]

    def lists_without_api() -> None:
        assert listed()["worker"]["ready"] is None and listed()["worker"]["last_contact"]
    play([Fault("there is no API", worker, "running-alone", ("runs alone since",), without_api),
          Fault("a static pod crashes, with no API", worker, "pod-crashing", ("crasher-worker", "status 9"),
                lambda: worker.host.write(f"{MANIFESTS}/crasher.json", json.dumps(crasher)),
                lambda: worker.host.must("rm", f"{MANIFESTS}/crasher.json")),
          Fault("a static pod is invalid, with no API", worker, "static-pod-file", ("empty.json", "Required value"),
                lambda: worker.host.write(f"{MANIFESTS}/empty.json", json.dumps(thing("Pod", "empty", spec={}))),
                lambda: (worker.host.must("rm", f"{MANIFESTS}/empty.json"), server.ctl("start", "apiserver")))],
         lists_without_api)
    wait_well(server, worker)

    def events_of(*kinds: str) -> list[dict[str, Any]]:
        return [each for each in json.loads(worker.ctl("history", "--json").stdout)["events"] if each["kind"] in kinds]
    assert [each["kind"] for each in events_of("boot", "unclean-stop")] == [
        "boot", "unclean-stop", "boot", "unclean-stop", "boot"]
    # The history looks at the units every 2 s, so `why` can be ahead of it.
    wait_for("the outage ends in the history", lambda: not events_of("no-api")[-1]["ongoing"], 4)
    outage = events_of("no-api")[-1]
    assert outage["until"] - outage["time"] >= 25


@lasts(300)
def why_names_the_servers_faults(cluster: Cluster) -> None:
    one = cluster.etcd_node("one")
    two, three = (cluster.etcd_node(name, one) for name in ("two", "three"))
    lone = cluster.etcd_node("lone")
    worker = cluster.node("worker", "agent", join=lone)
    boot(one, two, three, lone, worker)
    one.wait_etcd_voters(3)
    wait_for("each has recorded its vote", lambda: "joining" not in one.host.must("blackstart", "node", "list"), 30)
    worker.wait_units("membership")
    kept = cluster.root / "kept"

    def blank_the_disk() -> None:
        lone.power_off()
        lone.host.disk("/").rename(kept)
        for folder in ("/var/lib", "/var/log", "/etc", "/opt", "/usr/libexec"):
            lone.host.disk(folder).mkdir(parents=True)
        lone.boot()

    def bring_it_back() -> None:
        lone.power_off()
        shutil.rmtree(lone.host.disk("/"))
        kept.rename(lone.host.disk("/"))
        lone.boot()
    play([Fault("a member's server is off", one, "quorum-at-risk", ("without three", "none to spare"),
                three.power_off, three.boot),
          Fault("that server is away", two, "node-away", ("three has been away since",)),
          Fault("a server has a blank disk", lone, "foreign-node", (worker.ip, "--cluster-reset-restore-path"),
                blank_the_disk, bring_it_back),
          Fault("its worker finds a stranger", worker, "unit-degraded", (lone.ip, "--cluster-reset-restore-path"))])
    three.wait_units("etcd")
    play([Fault("a member is stopped", one, "quorum-at-risk", ("without two",),
                lambda: two.ctl("stop", "etcd"), lambda: two.ctl("start", "etcd"))])
    two.wait_units("etcd", "membership")
    members = json.loads(one.etcdctl("member", "list", "-wjson").stdout)["members"]
    member_id, = (f"{each['ID']:x}" for each in members if each["name"].startswith("three-"))

    def remove_it() -> None:
        wait_for("etcd agrees", lambda: one.etcdctl("member", "remove", member_id).returncode == 0, 30)
    play([Fault("a member is removed with etcdctl", three, "unit-degraded", ("no longer lists", "rejoin"), remove_it,
                lambda: three.host.must("blackstart", "etcd", "rejoin", seconds=120))])
    one.wait_etcd_voters(3)


def _churn(server: Node, worker: Node, turn: int) -> None:
    """A rollout with a volume and a port of the host, a Job, and a Service that comes and goes."""
    web = pod_on("web", worker, f"echo {turn} >/data/turn", {"data": {"persistentVolumeClaim": {"claimName": "data"}}})
    job = web_pod("job", restartPolicy="Never")
    job["spec"]["containers"][0]["command"] = ["sleep", "2"]
    server.apply(claim("data"), deployment_of(web), service("web"), ingress("web"),
                 balanced(f"door{turn}", 8000, "web"),
                 thing("Job", f"job{turn}", "batch/v1",
                       spec={"ttlSecondsAfterFinished": 5, "template": {"spec": job["spec"]}}))
    pod_of(server, "web")
    time.sleep(8)
    wait_for("the Service is deleted", lambda: server.kubectl("delete", "--ignore-not-found", "service", f"door{turn}")
             is not None, 60, 1)


@lasts(640)
def healthy_site_has_no_warning(cluster: Cluster) -> None:
    """For ten minutes from the first boot, with rollouts of applications, settings and blackstart, and reboots."""
    server = cluster.node("server", "all")
    members = [cluster.etcd_node(name, server) for name in ("two", "three")]
    worker = cluster.node("worker", "agent", join=server)
    nodes = [server, *members, worker]
    heard: list[dict[str, Any]] = []
    powered, end = threading.Lock(), time.monotonic() + 600
    boot(*nodes)

    def listen() -> None:
        while time.monotonic() < end:
            with powered:
                heard.extend(diagnosis(node) for node in nodes)
            time.sleep(1)

    def reboot(*chosen: Node) -> None:
        with powered:
            for node in chosen:
                node.power_off()
            boot(*chosen)

    def roll_out(verb: str) -> None:
        for node in nodes:
            node.host.write(CONFIG, "etcd-arg: [log-level=warn]\nkubelet-arg: [max-pods=90]\n")
            node.host.must("supervisorctl", verb, seconds=150)
            node.wait_all_units()
    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    open_shop(server, worker)
    events = [lambda: roll_out("update"), lambda: reboot(worker), lambda: roll_out("reexec"), lambda: reboot(server),
              lambda: reboot(*nodes)]
    turn = 0
    while time.monotonic() < end:
        _churn(server, worker, turn := turn + 1)
        if events and turn % 4 == 0:
            events.pop(0)()
    listener.join()
    warned = {f"{said['node']}: {each['message']}" for said in heard for each in said.get("warnings", [])}
    print(f"{len(heard)} answers of why, over {turn} rollouts")
    assert not warned, warned
    assert not events and len(heard) > 1000
    wait_well(*nodes)
