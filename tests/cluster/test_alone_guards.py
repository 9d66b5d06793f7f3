"""What must not run alone does not, and stored Secrets go when they should."""

from __future__ import annotations

import json
import time

from cluster import DATA, Cluster, Node, boot, lasts
from lab import wait_for
from shop import (STORED_STATE, deployment_of, let_it_store, pair, pod_of, pod_on, stored, thing,
                  wait_alone, web_servers)

MARKS = {"marks": {"hostPath": {"path": "/var/lib/marks", "type": "DirectoryOrCreate"}}}


def _counted(name: str, node: Node, then: str = "", wish: str = "", **volumes: dict) -> dict:
    """A pod that adds a line to its file in /var/lib/marks at each start."""
    pod = pod_on(name, node, f"echo >>/marks/{name}; {then}", {**MARKS, **volumes})
    if wish:
        pod["metadata"]["annotations"] = {"blackstart/run-alone": wish}
    return pod


def _job(name: str, node: Node, then: str) -> dict:
    pod = _counted(name, node, f"{then}; exit 0")
    template = {"metadata": {"labels": {"app": name}}, "spec": {**pod["spec"], "restartPolicy": "OnFailure"}}
    return thing("Job", name, "batch/v1", spec={"template": template})


def _starts(node: Node) -> dict[str, int]:
    return {file.name: len(file.read_text()) for file in node.host.disk("/var/lib/marks").glob("[!.]*")}


def _wait_starts(node: Node, **expected: int) -> None:
    try:
        wait_for("the pods have started as often as they should", lambda: _starts(node) == expected, 120, 0.5)
    except AssertionError as error:
        raise AssertionError(f"{_starts(node)} is not {expected}") from error


def _shared_claim(name: str, worker: Node) -> list[dict]:
    """A FlexVolume, as the lab has no file server. For all that a node can tell, another could mount it too."""
    driver = f"{DATA}/agent/volume-plugins/lab~shared/shared"
    worker.host.write(driver, """#!/bin/sh
        case $1 in
        init) echo '{"status": "Success", "capabilities": {"attach": false}}' ;;
        mount) mkdir -p "$2"; echo "$2" >>/var/lib/mounted; echo '{"status": "Success"}' ;;
        unmount) echo '{"status": "Success"}' ;;
        *) echo '{"status": "Not supported"}' ;;
        esac""")
    worker.host.disk(driver).chmod(0o755)
    storage = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    return [thing("PersistentVolume", name, spec={**storage, "capacity": {"storage": "1Mi"},
                                                  "flexVolume": {"driver": "lab/shared"}}),
            thing("PersistentVolumeClaim", name, spec={**storage, "volumeName": name,
                                                       "resources": {"requests": {"storage": "1Mi"}}})]


@lasts(130)
def alone_holds_back(cluster: Cluster) -> None:
    """Shared storage, an annotation and finished Jobs. A running pod is left alone, and a held one keeps its data."""
    server = cluster.node("server", "all", "--disable-agent")
    worker = cluster.node("worker", "agent", join=server)
    claims = [*_shared_claim("shared", worker), *_shared_claim("daring", worker)]
    boot(server, worker)
    server.apply(*claims, _counted("plain", worker),
                 _counted("shy", worker, "echo >>/scratch/starts; cp /scratch/starts /marks/.shy", "false",
                          scratch={"emptyDir": {}}),
                 _counted("shared", worker, data={"persistentVolumeClaim": {"claimName": "shared"}}),
                 _counted("daring", worker, wish="true", data={"persistentVolumeClaim": {"claimName": "daring"}}),
                 _job("early", worker, "true"), _job("late", worker, "until test -e /marks/.go; do sleep 0.2; done"))
    _wait_starts(worker, plain=1, shy=1, shared=1, daring=1, early=1, late=1)
    pod_of(server, "early", "Succeeded")
    let_it_store()
    server.power_off()
    assert "holds back" not in wait_alone(worker)
    before = web_servers(worker)
    worker.host.must("supervisorctl", "restart", "kubelet")
    worker.host.write("/var/lib/marks/.go", "")
    wait_for("the Job's end is stored", lambda: any(key.startswith("finished/") for key in stored(worker)), 60)
    assert web_servers(worker) == before, "a running pod was stopped"

    worker.power_off()
    worker.host.disk("/var/lib/mounted").unlink()
    # containerd's records would keep the Jobs from running too.
    worker.host.boot("sh", "-c", f'rm -r {DATA}/agent/containerd; exec "$@"', "sh", *worker.argv)
    wait_alone(worker, "default/shared: another node could mount its volume data", "default/shy: its annotation")
    _wait_starts(worker, plain=2, shy=1, shared=1, daring=2, early=1, late=1)
    time.sleep(10)
    _wait_starts(worker, plain=2, shy=1, shared=1, daring=2, early=1, late=1)
    mounted = worker.host.disk("/var/lib/mounted").read_text()
    assert "/daring" in mounted and "shared/shared" not in mounted, mounted

    server.boot()
    _wait_starts(worker, plain=2, shy=2, shared=2, daring=2, early=1, late=1)
    pod_of(server, "late", "Succeeded")
    assert worker.host.disk("/var/lib/marks/.shy").read_text() == "\n\n", "a held pod lost its emptyDir"
    assert _starts(worker)["late"] == 1


def alone_deleted_pod_stays_down(cluster: Cluster) -> None:
    """A pod that was deleted while its node was off does not run while a server is in reach, even a slow one."""
    server, worker = pair(cluster)
    server.apply(deployment_of(_counted("once", worker)))
    _wait_starts(worker, once=1)
    let_it_store()
    worker.power_off()
    earlier_log = worker.log("alone")  # A slow first boot may have run alone, before the pod existed.
    server.kubectl("delete", "deployment", "once")
    server.kubectl("delete", "pod", "-lapp=once", "--force")
    # DHCP takes longer than alone-after, and the link is then down for a moment more.
    late_address = f"ip addr flush dev eth0; (sleep 8; ip addr add {worker.ip}/24 dev eth0) &"
    worker.host.boot("sh", "-c", f'{late_address} exec "$@"', "sh", *worker.argv).cut()
    time.sleep(10)
    worker.host.mend()
    server.wait_ready(worker)
    time.sleep(5)
    assert _starts(worker) == {"once": 1}
    this_boot = worker.log("alone").removeprefix(earlier_log)
    assert "runs alone" not in this_boot, this_boot


@lasts(110)
def alone_refuses_a_bad_store(cluster: Cluster) -> None:
    """A store that is torn, outdated or another cluster's is not served, and so no pod loses its emptyDir."""
    server, worker = pair(cluster, "--disable-agent")
    server.apply(_counted("old", worker))
    _wait_starts(worker, old=1)
    let_it_store()
    file = worker.host.disk(f"{STORED_STATE}/pods.json")
    outdated = file.read_text()
    server.apply(_counted("new", worker, "echo >>/scratch/starts; cp /scratch/starts /marks/.new",
                          scratch={"emptyDir": {}}))
    _wait_starts(worker, old=1, new=1)
    let_it_store()
    sound = file.read_text()
    server.power_off()
    for text, words in ((sound[:len(sound) // 2], "pods.json"), (sound.replace("httpd", "httpe"), "checksum"),
                        (outdated, "outdated")):
        worker.power_off()
        file.write_text(text)
        worker.boot().wait_why("cannot run its pods alone", words, unit="alone")
        time.sleep(3)
        assert _starts(worker) == {"old": 1, "new": 1}

    worker.power_off()
    file.write_text(sound)
    enrolment = worker.host.disk(f"{DATA}/facts/enrolment.json")
    own = enrolment.read_text()
    enrolment.write_text(json.dumps({**json.loads(own), "server_authority": json.loads(own)["client_authority"]}))
    worker.boot().wait_why("cannot run its pods alone", unit="alone")
    assert not file.exists(), "another cluster's Secrets were kept"
    worker.power_off()
    enrolment.write_text(own)
    boot(server, worker)
    _wait_starts(worker, old=2, new=2)
    wait_for("the emptyDir was kept", lambda: worker.host.disk("/var/lib/marks/.new").read_text() == "\n\n", 5)


def _has_secret(node: Node) -> bool:
    return node.host.run("grep", "-rqs", "secrets/default/key", STORED_STATE, "/run/blackstart/alone").returncode == 0


@lasts(130)
def alone_secrets_are_erased(cluster: Cluster) -> None:
    """A restore erases them on the server and on a worker, and so do a removal and `uninstall`."""
    server, worker = pair(cluster)
    server.wait_ready(server, worker)
    snapshot = server.host.must("blackstart", "etcd-snapshot", "save", seconds=90).split()[-1]

    def store_secret(*nodes: Node) -> None:
        server.apply(thing("Secret", "key", stringData={"value": "secret"}),
                     *(pod_on(f"on-{node.name}", node, volumes={"key": {"secret": {"secretName": "key"}}})
                       for node in nodes))
        wait_for("the Secret is stored", lambda: all(map(_has_secret, nodes)), 60)
    store_secret(server, worker)
    server.power_off()
    server.host.boot_idle().must(*server.argv, "--cluster-reset", f"--cluster-reset-restore-path={snapshot}",
                                 seconds=120)
    assert not _has_secret(server)
    # With no apiserver, only the news of the restore can have erased it.
    server.argv.append("--kube-apiserver-path=/bin/false")
    server.reboot()
    wait_for("the worker erases it", lambda: not _has_secret(worker), 90, 1)
    worker.wait_why("cannot run its pods alone", unit="alone")
    server.argv.pop()
    server.reboot().wait_ready(server, worker)

    store_secret(server, worker)
    server.host.must("blackstart", "node", "remove", worker.name, seconds=60)
    wait_for("the removed node erases its store", lambda: not worker.host.disk(STORED_STATE).exists(), 60, 1)
    server.power_off()
    assert server.host.disk(f"{STORED_STATE}/pods.json").exists()
    server.host.boot_idle().must("blackstart", "uninstall", "--force", seconds=120)
    assert not server.host.disk(STORED_STATE).exists() and server.host.disk(f"{DATA}/facts").exists()
    assert not worker.host.disk(STORED_STATE).exists()
