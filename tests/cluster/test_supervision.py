"""The supervisor's rules on real components, where they need minutes of real time."""

from __future__ import annotations

from cluster import STATIC_POD, Cluster
from lab import wait_for


def hung_components(cluster: Cluster) -> None:
    """A silent unit is restarted after a minute; but not etcd, nor the apiserver that lacks it, nor any pod."""
    server = cluster.node("server", "all")
    server.add_static_pod()
    server.boot().wait_all_units()
    wait_for("the static pod answers", lambda: server.get(STATIC_POD), 60, 1)
    pod = server.host.must("pidof", "httpd")
    before = {name: unit["pid"] for name, unit in server.units().items()}
    server.host.must("supervisorctl", "signal", "STOP", "etcd", "containerd", "proxy")

    def replaced() -> set[str]:
        return {name for name, unit in server.units().items() if unit["pid"] != before[name]}

    server.wait_why("etcd is DEGRADED", "timed out", unit="apiserver", seconds=45)
    assert not replaced() & {"containerd", "proxy"}, "a unit was restarted before its minute was over"
    wait_for("the silent units are replaced", lambda: {"containerd", "proxy"} <= replaced(), 100, 2)
    server.wait_units("containerd")
    assert not replaced() & {"etcd", "apiserver"}, "a unit was restarted for etcd's silence"

    server.host.must("supervisorctl", "signal", "CONT", "etcd")
    server.wait_all_units()
    assert server.host.must("pidof", "httpd") == pod, "the pod was restarted"
