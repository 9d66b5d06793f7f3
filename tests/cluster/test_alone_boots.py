"""Running alone together with the other bad boots."""

from __future__ import annotations

import shlex
import time

from cluster import DATA, FILL_DISK, Cluster, boot, lasts, service
from injected_clock import inject_clock, set_clock
from lab import sh, wait_for
from shop import RECEIPT, STORED_STATE, caller, let_it_store, open_shop, pod_of, pod_on, thing, wait_alone, wait_till


@lasts(130)
def alone_with_bad_clock_certificates_and_address(cluster: Cluster) -> None:
    """The worker boots alone with expired certificates, then in 1970, then at a new address and without two of them."""
    server = cluster.node("server", "all", "--disable-agent", "--certificate-lifetime=2m")
    worker = cluster.node("worker", "agent", join=server)
    inject_clock(worker.host)
    boot(server, worker)
    on_host = pod_on("on-host", worker)
    on_host["spec"]["hostNetwork"] = True
    server.apply(on_host, service("on-host"), caller("calls-host", worker, "on-host", 8082))
    open_shop(server, worker)
    wait_till(worker, "on-host", 8082)
    let_it_store()
    server.power_off()

    def all_expired() -> bool:
        states = worker.host.run("blackstart", "certificate", "check").stdout
        return "expired" in states and "good" not in states and "due" not in states
    wait_for("the certificates expire", all_expired, 150, 2)
    wait_till(worker.reboot())

    worker.power_off()
    set_clock(worker.host, 3600 - time.time())
    wait_till(worker.boot())
    wait_alone(worker, "since 1970", "its clock is behind")

    worker.power_off()
    set_clock(worker.host, 0)
    worker.host.renumber(77)
    for name in ("kube-proxy", "coredns"):
        worker.host.disk(f"{DATA}/agent/tls/{name}.crt").unlink()
    wait_till(worker.boot())
    wait_till(worker, "on-host", 8082)
    server.argv.remove("--certificate-lifetime=2m")
    server.boot().wait_ready(worker)
    worker.wait_all_units()
    wait_till(worker, "on-host", 8082)


@lasts(110)
def alone_on_a_full_disk(cluster: Cluster) -> None:
    """It boots alone with no free byte. A change that cannot be stored leaves no outdated store, and is told."""
    server = cluster.node("server", "all", "--disable-agent")
    # The kubelet would else evict the pods after some seconds, as it does with a server.
    worker = cluster.node("worker", "agent", "--kubelet-arg=eviction-hard=nodefs.available<0%", join=server)
    image = cluster.root / "var-lib.ext4"
    sh("mke2fs", "-q", "-t", "ext4", "-m0", "-d", worker.host.disk("/var/lib"), image, "1G")
    mount = f"mount -o loop {shlex.quote(str(image))} /var/lib || exit"
    server.boot()
    worker.reboot_after(mount)
    open_shop(server, worker)
    let_it_store()
    server.power_off()
    worker.reboot_after(mount, FILL_DISK)
    wait_till(worker, seconds=120)

    server.boot().wait_ready(worker)
    pod_of(server, "store")
    store = server.api("/api/v1/namespaces/default/services/store")["spec"]["clusterIP"]
    worker.host.run("sh", "-c", FILL_DISK)
    server.apply(thing("ConfigMap", "prices", data={"value": "prices", "padding": "x" * 200_000}))
    worker.wait_why("cannot store them", "No space left", unit="alone")
    assert worker.host.run("test", "-e", f"{STORED_STATE}/pods.json").returncode == 1
    server.power_off()
    wait_alone(worker)
    wait_for("the store answers", lambda: worker.get(f"http://{store}") == RECEIPT, 5)  # The till cannot write.
    server.boot()
    worker.host.must("sh", "-c", "rm /var/lib/filler.*")
    wait_for("it stores again", lambda: worker.host.run("test", "-s", f"{STORED_STATE}/pods.json").returncode == 0, 90)
