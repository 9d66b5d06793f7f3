"""contrib's set-up, run on lab hosts."""

from __future__ import annotations

import hashlib
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

from cluster import CHECKOUT, LAB_ARGS, Cluster, in_ci
from lab import Host, sh, wait_for

KUBERNETES = ("kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubectl")
STORE, LINKS = "/var/lib/store", "/var/lib/links"


def _checksum_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.sha256")


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _publish(cluster: Cluster, site: Path) -> tuple[Path, Path]:
    """Lay the programs at hand out as their makers do. Gives the last Kubernetes program, and CoreDNS's archive."""
    def installed(program: str) -> Path:
        return Path(shutil.which(program, path=cluster.path) or program).resolve(strict=True)

    architecture = sh("dpkg", "--print-architecture").strip()
    folder = site / f"kubernetes/v1.34.3/bin/linux/{architecture}"
    folder.mkdir(parents=True)
    for program in KUBERNETES:
        (folder / program).symlink_to(installed(program))
        _checksum_of(folder / program).write_text(_digest(folder / program))
    archive = site / f"coredns/v1.8.4/coredns_1.8.4_linux_{architecture}.tgz"
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz", compresslevel=0) as tar:
        tar.add(installed("coredns"), "coredns")
    _checksum_of(archive).write_text(f"{_digest(archive)}  {archive.name}\n")
    return folder / KUBERNETES[-1], archive


def _fetch(host: Host, mirror: Host) -> subprocess.CompletedProcess[str]:
    return host.run("env", "COMPONENTS_FROM=releases", f"COMPONENTS_DIR={STORE}",
                    f"KUBERNETES_RELEASES=http://{mirror.ip}/kubernetes",
                    f"COREDNS_RELEASES=http://{mirror.ip}/coredns",
                    CHECKOUT / "contrib/setup/components", LINKS, seconds=180)


@in_ci
def components_from_releases(cluster: Cluster) -> None:
    """Downloads count only with the right checksum, and a second run needs no network."""
    site = cluster.root / "site"
    program, archive = _publish(cluster, site)
    mirror = cluster.host("mirror").boot("busybox", "httpd", "-f", "-h", str(site))
    host = cluster.host("host").boot_idle()
    wait_for("the mirror answers", lambda: host.run("curl", "-s", "-m1", mirror.ip).stdout, 15)

    for file, kept in ((program, []), (archive, ["kubernetes-1.34.3"])):
        right = _checksum_of(file).read_text()
        _checksum_of(file).write_text(hashlib.sha256(b"another file").hexdigest())
        refused = _fetch(host, mirror)
        assert refused.returncode == 1 and f"{file.name} does not match" in refused.stderr, refused
        assert host.must("ls", "-A", STORE).split() == kept
        _checksum_of(file).write_text(right)

    fetched = _fetch(host, mirror)
    assert fetched.returncode == 0, fetched
    mirror.power_off()
    host.must("rm", "-r", LINKS)
    again = _fetch(host, mirror)
    assert again.returncode == 0, again
    assert sorted(host.must("ls", LINKS).split()) == sorted([*KUBERNETES, "coredns"])
    assert "v1.34.3" in host.must(f"{LINKS}/kubelet", "--version")
    assert "1.8.4" in host.must(f"{LINKS}/coredns", "-version")


@in_ci
def quickstart(cluster: Cluster) -> None:
    """With all installed and no network, the README's one command gives a Ready node, and its hints work."""
    assert (CHECKOUT / "build/bin/blackstart").exists(), "run `contrib/test build` first, so that no host compiles"
    node = cluster.node("server", "all")
    host, command = node.host.boot_idle(), CHECKOUT / "contrib/quickstart"
    assert host.run(command, "--no-such-flag", seconds=60).returncode == 2

    told = host.must(command, *LAB_ARGS, seconds=360)
    assert told.index("/var/lib/blackstart") < told.index("Starting the server"), "it does not warn first"
    hints = [shlex.split(line)[1:] for line in told.splitlines() if line.startswith("  sudo ")]
    get_nodes, status, shutdown, killall = hints
    assert host.must(*get_nodes).splitlines()[1].split()[:2] == [node.name, "Ready"]
    host.must(*status)

    kubelet = node.units()["kubelet"]["pid"]
    host.must(command, *LAB_ARGS, seconds=120)
    assert node.units()["kubelet"]["pid"] == kubelet, "running it again restarted the node"
    host.must(*shutdown)
    wait_for("the node stops", lambda: not host.run("pidof", "blackstart", "etcd", "kubelet").stdout, 60)
    host.must(*killall, seconds=120)
