"""Edits that would take a node down, removed logs, and what a report must not hold."""

from __future__ import annotations

import base64
import io
import shutil
import signal
import subprocess
import tarfile
import time

from cluster import CONFIG, DATA, Cluster, Node, in_ci
from lab import wait_for

UNITS = "/etc/blackstart/units.d"
LOGS = "/var/log/blackstart"
MIB = 1 << 20


def _api_server(cluster: Cluster, settings: str) -> Node:
    server = cluster.node("server", "all", "--disable-agent", "--disable-scheduler", "--disable-controller-manager")
    server.host.write(CONFIG, settings)
    return server


def _update(node: Node, settings: str, *flags: str) -> subprocess.CompletedProcess[str]:
    node.host.write(CONFIG, settings)
    return node.ctl("update", *flags, seconds=150)


def _apiserver_flags(node: Node) -> str:
    """Nothing, unless it is ready."""
    row = node.units().get("apiserver", {})
    return node.host.run("cat", f"/proc/{row['pid']}/cmdline").stdout if row.get("state") == "RUNNING" else ""


def _assert_went_back(server: Node, named: str) -> None:
    server.wait_why("went back", f"{CONFIG}:2: kube-apiserver-arg: {named}", seconds=120)
    wait_for("the last good flag is in force", lambda: "--audit-log-maxage=7" in _apiserver_flags(server), 90, 1)
    status = server.ctl("status")
    assert status.returncode == 3 and named in status.stdout, status


def update_never_leaves_the_api_down(cluster: Cluster) -> None:
    """A flag that the apiserver lacks, then a value that only starting it can show to be bad."""
    server = _api_server(cluster, "debug: false\n")
    server.boot().wait_units("apiserver", seconds=120)
    pid = server.units()["apiserver"]["pid"]
    for fatal in ("kube-apiserver-arg: [audit-log-maxag=7]", "kube-apiserver-arg: [audit-log-maxage=week]",
                  "etcd-arg: [snapshot-cont=5]", "kube-apiserver-path: /nowhere/kube-apiserver"):
        for flags in ([], ["--dry-run"]):
            refused = _update(server, f"{fatal}\n", *flags)
            assert refused.returncode == 2 and "nothing was changed" in refused.stderr, refused
    server.host.write(CONFIG, "kube-apiserver-arg: [audit-log-maxag=7]\n")
    assert server.host.run("blackstart", "check", *server.argv[1:]).returncode == 2
    server.host.signal_init(signal.SIGHUP)
    server.wait_why("SIGHUP was refused", f"{CONFIG}:1", "audit-log-maxag")

    good = "kube-apiserver-arg:\n- audit-log-maxage=7\n"
    assert "apiserver: changed" in _update(server, good, "--dry-run").stdout
    assert server.units()["apiserver"]["pid"] == pid
    assert _update(server, good).returncode == 0

    failed = _update(server, "kube-apiserver-arg:\n- audit-policy-file=/nowhere.yaml\n")
    assert failed.returncode == 1 and "audit-policy-file" in failed.stderr, failed
    assert server.units()["apiserver"]["state"] == "RUNNING"
    _assert_went_back(server, "audit-policy-file")
    _assert_went_back(server.reboot(), "audit-policy-file")

    pid = server.units()["apiserver"]["pid"]
    assert _update(server, good).returncode == 0
    assert "settings" not in server.units() and server.units()["apiserver"]["pid"] == pid


def bad_flag_is_first_met_at_boot(cluster: Cluster) -> None:
    """And then another by SIGHUP. The program that came with the first does not go back."""
    server = _api_server(cluster, "kube-apiserver-arg: [audit-log-maxage=7]\n")
    server.boot().wait_units("apiserver", seconds=120)
    server.power_off()
    program = "/var/lib/newer-apiserver"
    server.host.disk(program).symlink_to(shutil.which("kube-apiserver", path=cluster.path) or "")
    server.host.write(CONFIG, f"kube-apiserver-path: {program}\nkube-apiserver-arg: [audit-log-maxag=7]\n")
    _assert_went_back(server.boot(), "audit-log-maxag=7")
    assert _apiserver_flags(server).startswith(program)

    server.host.write(CONFIG, f"kube-apiserver-path: {program}\nkube-apiserver-arg: [audit-policy-file=/none]\n")
    server.host.signal_init(signal.SIGHUP)
    _assert_went_back(server, "audit-policy-file=/none")


def update_waits_for_a_late_death(cluster: Cluster) -> None:
    """A controller-manager that waits for a Lease is ready for a while before it leads, and reads this file."""
    server = cluster.node("server", "all", "--disable-agent", "--disable-scheduler").boot()
    server.wait_all_units(seconds=180)
    server.apply({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
                  "metadata": {"name": "held", "namespace": "kube-system"},
                  "spec": {"holderIdentity": "another", "leaseDurationSeconds": 12}})
    server.apply({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
                  "metadata": {"name": "any-lease"},
                  "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
                  "subjects": [{"kind": "User", "name": "system:kube-controller-manager"}]})
    began = time.monotonic()
    failed = _update(server, "kube-controller-manager-arg: [root-ca-file=/nowhere.crt, "
                             "leader-elect-resource-name=held]\n")
    assert time.monotonic() - began > 12, "it died before it had waited"
    assert failed.returncode == 1 and "went back" in failed.stderr and "root-ca-file" in failed.stderr, failed
    assert server.units()["controller-manager"]["state"] == "RUNNING"


def outage_leaves_no_good_flag_rejected(cluster: Cluster) -> None:
    """The apiserver cannot start for a while, and that ends just as the old settings have their turn."""
    wrapper, outage = "/var/lib/apiserver", "/run/outage"
    server = _api_server(cluster, f"kube-apiserver-path: {wrapper}\n")
    server.host.write(wrapper, f"""#!/bin/sh
case "$*" in *--help* | --version) exec kube-apiserver "$@" ;; esac
case "$*" in *audit-log-maxage*) ;; *) [ -e {outage}.over ] && rm -f {outage} ;; esac
[ -e {outage} ] && exit 1
exec kube-apiserver "$@"
""")
    server.host.disk(wrapper).chmod(0o755)
    server.boot().wait_units("apiserver", seconds=120)
    server.host.must("touch", outage)
    failed = _update(server, f"kube-apiserver-path: {wrapper}\nkube-apiserver-arg: [audit-log-maxage=7]\n")
    assert failed.returncode == 1 and "also with the last settings that worked" in failed.stderr, failed
    server.host.must("touch", f"{outage}.over")
    wait_for("the new flag is in force", lambda: "--audit-log-maxage=7" in _apiserver_flags(server), 240, 2)
    server.wait_all_units()


@in_ci
def removed_log_comes_back(cluster: Cluster) -> None:
    """The file, the folder, and logrotate's rename, with a flood in between and no restart."""
    node = Node(cluster.host("board"), ["blackstart", "run"])
    script = "while :; do echo tick; [ -e /run/flood ] && yes flood | head -c 4000000; sleep 0.2; done"
    node.host.write(f"{UNITS}/app.yaml", f"command: [sh, -c, '{script}']\n")
    node.boot().wait_units("app")
    pid = node.units()["app"]["pid"]
    for loss in (f"mv {LOGS}/app.log {LOGS}/app.log-old", f"rm {LOGS}/app.log*", f"rm -r {LOGS}",
                 f"supervisorctl reexec; rm {LOGS}/app.log"):
        node.host.must("sh", "-c", loss)
        wait_for(f"the log is back after {loss}", lambda: "tick" in node.log("app"), 15)
    node.host.must("touch", "/run/flood")
    wait_for("the log has rotated twice", node.host.disk(f"{LOGS}/app.log.2").exists, 60)
    node.host.must("rm", "/run/flood")

    def hidden_bytes() -> int:
        return 512 * int(node.host.must("stat", "-Lc%b", f"/proc/{pid}/fd/1"))
    wait_for("the removed file takes no room", lambda: hidden_bytes() < MIB, 15)
    assert node.units()["app"]["pid"] == pid


def report_holds_no_secret_value(cluster: Cluster) -> None:
    """Mistyped Secret manifests, and a unit that prints its variables, one of them since replaced."""
    server = _api_server(cluster, "debug: false\n")
    values = {"number": "73519004", "alias": "correct-horse", "slip": "battery-staple", "encoded": "open-sesame"}
    encoded = base64.b64encode(values["encoded"].encode()).decode()
    bodies = {"number": f"stringData:\n  pin: {values['number']}", "alias": f"stringData:\n  pin: *{values['alias']}",
              "slip": f"stringData:\n  pin:{values['slip']}", "encoded": f"data:\n  pin: !!int {encoded}"}
    for name, body in bodies.items():
        server.host.write(f"{DATA}/server/manifests/{name}.yaml",
                          f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n{body}\n")

    def set_key(key: str) -> None:
        server.host.write(f"{UNITS}/wifi.yaml", f"environment: {{WIFI_PSK: {key}, PIN: 9157}}\n"
                          "command: [sh, -c, 'echo joins with $WIFI_PSK, $PIN, $SIM; exec sleep 999']\n")
    set_key("first-phrase")
    server.env["SIM"] = "inherited-phrase"
    server.boot().wait_units("apiserver", seconds=120)
    wait_for("a manifest is refused", lambda: "alias.yaml" in server.log("addons"), 90, 1)
    set_key("second-phrase")
    server.host.must("supervisorctl", "update")
    wait_for("the unit has printed both", lambda: "second-phrase" in server.log("wifi"), 15)

    server.host.must("supervisorctl", "report", "/var/lib/report.tar")
    with tarfile.open(server.host.disk("/var/lib/report.tar")) as archive:
        files = {one.name: (archive.extractfile(one) or io.BytesIO()).read().decode() for one in archive}
    assert files["blackstart-report/logs/wifi.log"] == "joins with [withheld], [withheld], [withheld]\n" * 2, \
        files["blackstart-report/logs/wifi.log"]
    assert "alias.yaml" in files["blackstart-report/logs/addons.log"]
    leaks = [(name, value) for name, text in files.items() for value in [*values.values(), encoded] if value in text]
    assert not leaks, leaks
