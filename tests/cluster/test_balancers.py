"""LoadBalancer Services."""

from __future__ import annotations

import json
import shutil

from cluster import CONFIG, Cluster, Node, in_ci, lasts
from lab import Host, wait_for
from shop import (balanced, balanced_at, claim, deployment_of, fetch, holds_for, ingress, let_it_store, names_config,
                  outsider, pair, pod_on, serve_name, thing, wait_alone)

SHOW_CALLER = """mkdir /www/cgi-bin; echo web >/www/index.html
printf '#!/bin/sh\\necho; echo $REMOTE_ADDR' >/www/cgi-bin/caller; chmod +x /www/cgi-bin/caller
/site/coredns -conf /site/Corefile &"""


def _wait_addresses(server: Node, name: str, *nodes: Node) -> None:
    names = [node.name for node in nodes]
    wait_for(f"{name} is served at {names}", lambda: balanced_at(server, name) == {node.ip for node in nodes}, 60, 0.5)


def _resolves(host: Host, name: str, resolver: str) -> str:
    return host.run("busybox", "nslookup", "-type=a", "-timeout=1", name, resolver).stdout


@in_ci
@lasts(75)
def balancers_take_only_free_ports(cluster: Cluster) -> None:
    server, worker = pair(cluster)
    client = outsider(cluster)
    worker.host.write("/var/lib/site/index.html", "the host's own")
    worker.host.write("/var/lib/site/Corefile", names_config("pod.lab.test", "192.0.2.7", port=5300))
    worker.host.must("cp", shutil.which("coredns", path=cluster.path), "/var/lib/site")
    worker.host.spawn("busybox", "httpd", "-f", "-p", "8001", "-h", "/var/lib/site")
    serve_name(worker.host, "host.lab.test", "192.0.2.8", "127.0.0.53")
    dns = balanced("dns", 53, "web", ports=[{"port": 53, "targetPort": 5300, "protocol": "UDP"}])
    web = pod_on("web", worker, SHOW_CALLER, volumes={"site": {"hostPath": {"path": "/var/lib/site"}}})
    # Anyone can name an image so, which must not turn the load balancers off.
    pretender = deployment_of(pod_on("pretender", worker, image="lab.test/metallb/controller"))
    server.apply(deployment_of(web), pretender, balanced("web", 8000), dns,
                 balanced("taken", 8001, "web"), balanced("api", 6443, "web"),
                 balanced("local", 8002, "web", externalTrafficPolicy="Local"),
                 balanced("classy", 8003, "web", loadBalancerClass="lab.test/other"))
    _wait_addresses(server, "web", server, worker)
    for node in (server, worker):
        wait_for(f"TCP at {node.name}", lambda: fetch(client, f"http://{node.ip}:8000") == "web", 90)
        wait_for(f"UDP at {node.name}", lambda: "192.0.2.7" in _resolves(client, "pod.lab.test", node.ip), 20)
    assert "192.0.2.8" in _resolves(worker.host, "host.lab.test", "127.0.0.53")
    assert "10.43.0.1" in _resolves(worker.host, "kubernetes.default.svc.cluster.local", "10.43.0.10")

    _wait_addresses(server, "taken", server)
    _wait_addresses(server, "api", worker)
    _wait_addresses(server, "local", worker)
    assert not balanced_at(server, "classy")
    assert fetch(client, f"http://{worker.ip}:8001") == "the host's own"
    wait_for("the caller's address is kept",
             lambda: client.ip in fetch(client, f"http://{worker.ip}:8002/cgi-bin/caller"), 10)
    server.wait_why("default/taken is not served on worker, where port TCP/8001 is taken by busybox")
    server.kubectl("delete", "service", "taken", "api")
    server.kubectl("patch", "service", "web", "--type=merge", "-p", '{"metadata": {"managedFields": [{}]}}')
    server.apply(balanced("again", 8000, "web"))
    server.wait_why("default/again is not served on server, worker", "taken by the Service default/web")
    assert server.ctl("status").returncode == 0

    server.kubectl("label", "node", "worker", "svccontroller.k3s.cattle.io/enablelb=true")
    _wait_addresses(server, "web", worker)
    server.kubectl("label", "node", "server", "svccontroller.k3s.cattle.io/enablelb=true",
                   "svccontroller.k3s.cattle.io/lbpool=front")
    server.kubectl("label", "service", "web", "svccontroller.k3s.cattle.io/lbpool=front")
    _wait_addresses(server, "web", server)
    _wait_addresses(server, "again", worker)

    let_it_store()
    server.power_off()
    worker.power_off()
    worker.host.renumber(77)
    wait_alone(worker.boot())
    wait_for("it serves alone, at its new address", lambda: fetch(client, f"http://{worker.ip}:8002") == "web", 60)


def other_providers_are_left_alone(cluster: Cluster) -> None:
    """The cluster has its own four providers before ours come on, as at an upgrade."""
    server = cluster.node("server", "all")
    server.host.write(CONFIG, "disable: [servicelb, traefik, local-storage, metrics-server]\n")
    server.boot()

    def idle(name: str, image: str) -> dict[str, object]:
        workload = deployment_of(pod_on(name, server, image=image))
        workload["spec"]["replicas"] = 0
        return workload
    theirs = [
        thing("StorageClass", "local-path", "storage.k8s.io/v1", provisioner="rancher.io/local-path",
              volumeBindingMode="WaitForFirstConsumer"),
        thing("IngressClass", "nginx", "networking.k8s.io/v1", spec={"controller": "k8s.io/ingress-nginx"}),
        thing("APIService", "v1beta1.metrics.k8s.io", "apiregistration.k8s.io/v1", spec={
            "group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
            "insecureSkipTLSVerify": True, "service": {"name": "metrics-server", "namespace": "kube-system"}})]
    role = thing("ClusterRoleBinding", "providers", "rbac.authorization.k8s.io/v1",
                 roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
                 subjects=[{"kind": "ServiceAccount", "namespace": "default", "name": "default"}])
    server.apply(*theirs, role, idle("provisioner", "rancher/local-path-provisioner:v0.0.31"),
                 idle("metallb", "quay.io/metallb/controller:v0.15.2"), balanced("served", 8000), balanced("new", 8001),
                 ingress("named", ingressClassName="nginx"), ingress("classless"),
                 claim("data", storageClassName="local-path"),
                 pod_on("user", server, volumes={"data": {"persistentVolumeClaim": {"claimName": "data"}}}))
    status = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.200"}]}}}
    assert server.kubectl("patch", "service", "served", "--subresource=status", "--field-manager=controller",
                          "--type=merge", "-p", json.dumps(status))
    wait_for("the claim has its node", lambda: "selected-node" in (server.kubectl("get", "pvc", "-oyaml") or ""), 60)

    def specs() -> str | None:
        return server.kubectl("get", "storageclasses,ingressclasses,persistentvolumes,ingresses",
                              "-ojsonpath={.items[*].metadata.resourceVersion}")
    before = specs()
    server.host.write(CONFIG, "debug: false\n")
    server.ctl("update", seconds=120)
    wait_for("ours are on", lambda: "TCP/8001" in (server.kubectl("get", "node", "server", "-oyaml") or ""), 60)
    holds_for("nothing of theirs is touched", lambda: specs() == before and not balanced_at(server, "new"), 8)
    assert balanced_at(server, "served") == {"192.0.2.200"}
    assert "traefik" not in server.units()
    assert "metrics-server" in (server.kubectl("get", "apiservice", "v1beta1.metrics.k8s.io") or "")

    # A provider that we do not know by its image is known by the Services that it serves.
    server.kubectl("delete", "deployment", "metallb")
    server.wait_why("default/new is left to another provider, as controller serves default/served")
    server.kubectl("delete", "service", "served")
    _wait_addresses(server, "new", server)
