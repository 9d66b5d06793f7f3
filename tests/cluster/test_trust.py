"""Removed machines are locked out, and every secret can be replaced."""

from __future__ import annotations

import base64
import json
import shutil
import time

from cluster import CONFIG, DATA, TOKEN, Cluster, Node, alone, boot, in_ci, lasts, web_pod
from join_client import ask
from lab import Host, wait_for
from shop import deployment_of, outsider, pod_of, pod_on, thing
from written import Writer, check_writes

STOLEN = "/var/lib/stolen"
CLIENTS = ("agent/tls/kubelet-client", "agent/tls/kube-proxy", "agent/tls/coredns", "agent/tls/network")
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def _steal(cluster: Cluster, node: Node) -> Host:
    """Another machine with a copy of that node's credentials."""
    thief = outsider(cluster, "thief")
    shutil.copytree(node.host.disk(DATA), thief.disk(STOLEN), ignore=shutil.ignore_patterns("containerd", "db"))
    return thief


def _curl(url: str, identity: str) -> list[str]:
    return ["curl", "-sk", "--cert", f"{STOLEN}/{identity}.crt", "--key", f"{STOLEN}/{identity}.key", url]


def _opens(thief: Host, url: str, identity: str) -> bool:
    return thief.run(*_curl(url, identity), "-m4", "-o/dev/null", "-w%{http_code}").stdout == "200"


def _opened_by(thief: Host, server: Node) -> set[str]:
    return {who for who in CLIENTS if _opens(thief, f"https://{server.ip}:6443/api/v1/services", who)}


def _token_opens(thief: Host, server: Node, token: str) -> bool:
    return thief.run("curl", "-skf", "-m4", "-H@-", f"https://{server.ip}:6443/api",
                     stdin=f"Authorization: Bearer {token}").returncode == 0


def _stored_secret(server: Node) -> bytes:
    answer = json.loads(server.etcdctl("get", "-wjson", "/registry/secrets/default/key").stdout)
    return base64.b64decode(answer["kvs"][0]["value"])


def _wait_secret(server: Node) -> None:
    wait_for(f"{server.name} reads the Secret",
             lambda: server.api("/api/v1/namespaces/default/secrets/key").get("data") == {"a": "Yg=="}, 90, 1)


def _volumes_of(node: Node) -> str:
    return node.host.run("grep", "kubernetes.io~", "/proc/1/mounts").stdout


def _token_of(server: Node, file: str = "token") -> str:
    return server.host.disk(f"{DATA}/server/{file}").read_text().strip()


@in_ci
@lasts(90)
def removed_agent_is_locked_out(cluster: Cluster) -> None:
    server = cluster.node("server", "all")
    other = cluster.node("other", "cp", "--disable-agent", "--kube-apiserver-arg=authorization-mode=Node,RBAC",
                         join=server)
    worker = cluster.node("worker", "agent", join=server)
    boot(server, other, worker)
    server.apply(web_pod("web", nodeName=worker.name))
    server.pod_ip("web")
    token = wait_for("its token", lambda: server.kubectl("exec", "web", "--", "cat", f"{ACCOUNT}/token"), 30)
    other.wait_all_units()
    thief = _steal(cluster, worker)
    assert _opened_by(thief, server) == _opened_by(thief, other) == set(CLIENTS) and _token_opens(thief, server, token)
    watch = thief.spawn(*_curl(f"https://{server.ip}:6443/api/v1/services?watch=1", CLIENTS[1]), "-o/dev/null")
    apiserver = server.units()["apiserver"]["pid"]

    claimant = cluster.node("claimant", "agent", f"--node-ip={worker.ip}", join=server).boot()
    claimant.wait_why(f"{worker.ip} is the address of worker, which still answers there")
    for node in (claimant, other):
        node.power_off()
    worker.host.cut()
    assert watch.poll() is None
    began = time.monotonic()
    server.host.must("blackstart", "node", "remove", "worker")
    wait_for("its certificates and watch end", lambda: not _opened_by(thief, server) and watch.poll() is not None, 20)
    print(f"Its certificates and its watch were void after {time.monotonic() - began:.1f} s")
    replacement = cluster.node("replacement", "agent", "--node-name=worker", join=server).boot()
    wait_for("its pod's token ends", lambda: not _token_opens(thief, server, token), 30, 1)
    assert server.units()["apiserver"]["pid"] == apiserver

    other.boot()
    while other.kubectl("get", "--raw", "/readyz") != "ok":
        assert not _opened_by(thief, other) and time.monotonic() - began < 180
    server.apply(web_pod("new", nodeName="worker"))
    server.pod_ip("new")
    assert not _opened_by(thief, other) and not _opened_by(thief, server)
    assert not _opens(thief, f"https://{replacement.ip}:10250/pods", CLIENTS[0])

    assert worker.host.run("pidof", "httpd").stdout and _volumes_of(worker)
    worker.host.mend()
    wait_for("it stops its pods", lambda: not worker.host.run("pidof", "httpd").stdout, 60, 1)
    wait_for("its pod's token is gone", lambda: not _volumes_of(worker), 30)
    assert not worker.host.disk(f"{DATA}/agent/alone/pods.json").exists()


@alone
@lasts(420)
def stolen_server_opens_nothing_after_rotations(cluster: Cluster) -> None:
    """All is rotated under a writer, with a power cut in the middle, and with an agent and a server off throughout."""
    servers = [cluster.node("one", "all")]
    servers += [cluster.node(name, "all", "--disable-agent", join=servers[0]) for name in ("two", "three")]
    one, two, three = servers
    stolen = cluster.etcd_node("stolen", one)
    sleeper = cluster.node("sleeper", "agent", join=one)
    spare = cluster.etcd_node("spare", one)
    boot(*servers, stolen, sleeper, spare, gap=1)
    one.wait_etcd_voters(5)
    one.wait_ready(one, sleeper)
    one.apply(thing("Secret", "key", stringData={"a": "b"}), deployment_of(pod_on("web", one)))
    pod = pod_of(one, "web")

    def from_pod(file: str) -> str:
        command = ("exec", pod["metadata"]["name"], "--", "cat", f"{ACCOUNT}/{file}")
        return wait_for(f"the pod's {file}", lambda: one.kubectl(*command), 60, 1) or ""
    old_token, old_authority, old_value = from_pod("token"), from_pod("ca.crt"), _stored_secret(one)
    thief = _steal(cluster, stolen)

    def opened() -> list[bool]:
        return [result for server in servers for result in (
            _opens(thief, f"https://{server.ip}:6443/api/v1/secrets", "server/tls/admin"),
            _opens(thief, f"https://{server.ip}:2379/health", "server/tls/etcd/client"),
            _token_opens(thief, server, old_token))] + [
            _opens(thief, f"https://{one.ip}:10250/pods", "server/tls/admin")]
    assert all(opened())
    stolen.power_off()
    assert "certificate rotate-ca" in one.host.must("blackstart", "node", "remove", "stolen", seconds=60)
    assert "token rotate` first" in one.host.run("blackstart", "certificate", "rotate-ca").stderr
    for node in (sleeper, spare):
        node.power_off()
    writer = Writer(cluster, servers)
    writer.wait_for_writes(10)

    one.host.must("blackstart", "token", "rotate", seconds=90)
    one.host.must("blackstart", "token", "rotate", "--agent", seconds=90)
    began = time.monotonic()
    rotation = one.host.spawn("blackstart", "certificate", "rotate-ca")

    def stage() -> str:
        return str(json.loads(one.host.disk(f"{DATA}/facts/roster.json").read_text())["trust"]["authority_stage"])
    wait_for("the second stage", lambda: stage() == "signing", 180, 1)
    wait_for("the third stage", lambda: stage() == "refreshing", 180, 1)
    writes = writer.acknowledged()
    gap = max(after["sent"] - before["sent"] for before, after in zip(writes, writes[1:]))
    three.reboot()
    print(two.host.must("blackstart", "certificate", "rotate-ca", seconds=400))
    assert rotation.wait(60) == 0
    print(f"The authorities took {time.monotonic() - began:.0f} s; the longest time between writes was {gap:.1f} s")
    writer.host.power_off()
    print(one.host.must("blackstart", "secrets-encrypt", "rotate-keys", seconds=300))

    assert not any(opened())
    newcomer = {"node": {"name": "newcomer", "addresses": [thief.ip]}}
    assert ask(thief, one.ip, "/v1/enrol", newcomer, f"{STOLEN}/server/tls/admin", TOKEN)[0] != 200
    assert _stored_secret(one)[:32] != old_value[:32]
    old_key = json.loads(thief.disk(f"{STOLEN}/facts/secrets.json").read_text())["encryption_key"]
    assert old_key not in one.host.disk(f"{DATA}/server/tls/encryption-config.json").read_text()
    for server in servers:
        _wait_secret(server)
    check_writes(servers, writer.acknowledged())
    print(f"{len(writer.acknowledged())} writes were acknowledged, and none is lost")
    assert pod_of(one, "web")["status"]["containerStatuses"] == pod["status"]["containerStatuses"]
    assert _token_opens(thief, one, from_pod("token"))
    thief.write("/var/lib/old.crt", old_authority)
    assert thief.must("curl", "-sf", "--cacert", "/var/lib/old.crt", f"https://{one.ip}:6443/readyz") == "ok"
    trusted = one.api("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication")["data"]
    assert trusted["requestheader-client-ca-file"].count("BEGIN") == 1

    late = cluster.node("late", "agent", join=one)
    late.argv[late.argv.index("--token") + 1] = _token_of(one, "agent-token")
    boot(sleeper, spare, late)
    one.wait_ready(one, sleeper, late)
    for node in (*servers, sleeper, spare, late):
        node.wait_all_units()
    assert _token_of(spare) == _token_of(one) and "removed server" not in one.ctl("why").stdout


@lasts(120)
def older_snapshot_restores_after_rotations(cluster: Cluster) -> None:
    """Encryption is turned on and its key replaced. A restore undoes neither that, nor a new token, nor a removal."""
    server = cluster.node("server", "all", "--disable-agent")
    server.host.write(CONFIG, "secrets-encryption: false\n")
    worker = cluster.node("worker", "agent", join=server)
    server.start()
    server.wait_all_units()
    server.apply(thing("Secret", "key", stringData={"a": "b"}))
    server.wait_ready(worker.boot())
    thief = _steal(cluster, worker)
    worker.power_off()
    assert "not encrypted" in server.host.must("blackstart", "secrets-encrypt", "status")
    assert "take that out first" in server.host.run("blackstart", "secrets-encrypt", "enable").stderr
    server.host.write(CONFIG, "debug: false\n")
    server.ctl("update", seconds=120)
    server.host.must("blackstart", "secrets-encrypt", "enable", seconds=120)
    assert b":key1:" in _stored_secret(server)
    snapshot = server.host.must("blackstart", "etcd-snapshot", "save").strip()

    server.host.must("blackstart", "node", "remove", "worker")
    server.host.write("/var/lib/new-token", "\ufeffthe-new-token-of-the-lab\r\n")
    for _ in range(2):
        server.host.must("blackstart", "token", "rotate", "--new-token-file=/var/lib/new-token")
    server.host.must("blackstart", "secrets-encrypt", "rotate-keys", seconds=180)
    key = json.loads(server.host.must("blackstart", "secrets-encrypt", "status", "--json"))["key"]
    assert f":{key}:".encode() in _stored_secret(server) and key != "key1"

    server.power_off()
    server.host.boot_idle().must(*server.argv, "--cluster-reset", f"--cluster-reset-restore-path={snapshot}",
                                 seconds=120)
    server.start()
    _wait_secret(server)
    assert not _opened_by(thief, server) and _token_of(server).endswith(":the-new-token-of-the-lab")
    config = server.host.disk(f"{DATA}/server/tls/encryption-config.json")
    wait_for("the old key goes again", lambda: "key1" not in config.read_text(), 90, 1)
    _wait_secret(server)
    assert f":{key}:".encode() in _stored_secret(server)
