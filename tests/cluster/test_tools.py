"""The commands that an operator types every day."""

from __future__ import annotations

import json
import subprocess
import tarfile

from cluster import CONFIG, DATA, Cluster, Node, in_ci, lasts
from lab import wait_for
from shop import outsider, pair, pod_on


def _tool(node: Node, *words: str) -> str:
    return node.host.must("blackstart", *words)


def _check_kubeconfig(cluster: Cluster, server: Node, worker: Node) -> None:
    laptop = outsider(cluster, "laptop")
    laptop.write("/etc/site.yaml", _tool(server, "kubeconfig", "--name", 'shop: "7"'))
    assert "worker" in laptop.must("kubectl", "--kubeconfig=/etc/site.yaml", "--context", 'shop: "7"', "get", "nodes")
    far = server.host.run("blackstart", "kubeconfig", "--server", "https://far.lab.test:6443")
    assert "server: https://far.lab.test:6443\n" in far.stdout and "tls-san" in far.stderr
    assert server.host.run("blackstart", "kubeconfig", "--server", "https://a\nb: c").returncode == 1
    assert "agent" in worker.host.run("blackstart", "kubeconfig").stderr


def _check_report(worker: Node) -> None:
    worker.host.must("supervisorctl", "report", "/var/log/report.tar")
    with tarfile.open(worker.host.disk("/var/log/report.tar")) as tar:
        files = {entry.name.partition("/")[2]: opened.read().decode() for entry in tar
                 if (opened := tar.extractfile(entry))}
    for name, words in {"pods.txt": "till", "conditions.txt": "Ready=True", "addresses.txt": worker.ip,
                        "routes.txt": "cni0", "disks.txt": "/var/lib", "inodes.txt": "IFree", "history.txt": "boot",
                        "supervisor.log": "kubelet: RUNNING"}.items():
        assert words in files[name], (name, files[name])


@in_ci
@lasts(50)
def tools_need_no_set_up(cluster: Cluster) -> None:
    server, worker = pair(cluster)
    till = pod_on("till", worker, r"printf 'opens \033[2J\n'; (sleep 1; while sleep 0.5; do echo rings; done) &")
    server.apply(till)
    server.pod_ip("till")
    assert "worker" in _tool(server, "kubectl", "get", "nodes")
    assert _tool(worker, "kubectl", "get", "node", "worker", "-oname") == "node/worker\n"
    assert worker.host.run("blackstart", "kubectl", "get", "secrets", "-A").returncode == 1
    assert "lab.test/busybox" in _tool(worker, "ctr", "images", "ls")
    _check_kubeconfig(cluster, server, worker)
    _check_report(worker)

    worker.host.write(CONFIG, "node-label: [aisle=7]\n")
    for flags in (["--dry-run"], []):
        assert "kubectl label node worker --overwrite aisle=7" in worker.ctl("update", *flags, seconds=120).stderr

    saved = _tool(server, "etcd-snapshot", "save").split()[-1].rpartition("/")[2]
    server.power_off()
    pod, = json.loads(_tool(worker, "pods", "--json"))["pods"]
    assert (pod["name"], pod["state"], pod["containers"][0]["restarts"]) == ("till", "Running", 0)
    worker.host.must("supervisorctl", "stop", "containerd")
    before = _tool(worker, "logs", "till")
    assert before.startswith("opens \\x1b[2J\n")
    followed = worker.host.run("blackstart", "logs", "-f", "-n", "default", "-c", "web", "till", seconds=1)
    assert followed.returncode == 124 and followed.stdout.startswith(before)
    assert "no logs of a pod" in worker.host.run("blackstart", "logs", "-n", "other", "till").stderr

    server.host.boot_idle().must(*server.argv, "--cluster-reset", f"--cluster-reset-restore-path={saved}", seconds=120)
    server.reboot().wait_units("etcd")
    assert f"{saved} was restored" in server.ctl("history").stdout


def image_is_prepared_without_systemd(cluster: Cluster) -> None:
    """`install --no-start` leaves settings and an enabled service, and nothing that would make two copies one node."""
    builder = outsider(cluster, "builder")
    assert builder.run("blackstart", "install", "server").returncode == 1
    said = builder.must("blackstart", "install", "server", "--no-start", "--disable-agent",
                        "--token=a-long-enough-secret")
    assert "no image to copy" not in said
    assert builder.must("systemctl", "--root=/", "is-enabled", "blackstart") == "enabled\n"
    assert builder.run("test", "-e", DATA).returncode == 1
    builder.power_off()

    copies = [Node(cluster.host(name), ["blackstart", "server"]) for name in ("one", "two")]
    for node in copies:
        subprocess.run(["cp", "-a", builder.disk("/etc/blackstart"), node.host.disk("/etc")], check=True)
        node.boot()
    for node in copies:
        node.wait_units("etcd", "membership")
        assert "kubelet" not in node.units()
        wait_for("it lists itself alone", lambda: [each["name"] for each in json.loads(
            _tool(node, "node", "list", "--json"))["nodes"]] == [node.name], 20)
    assert len({node.host.must("cat", f"{DATA}/agent/tls/node.key") for node in copies}) == 2
    assert "no image to copy" in _tool(copies[0], "install", "server", "--no-start")
