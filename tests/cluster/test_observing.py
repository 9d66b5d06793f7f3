"""What an operator can see of a node: its timeline, its metrics, and a report that is safe to send."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import time
from datetime import datetime
from unittest import SkipTest
from xml.etree import ElementTree

from cluster import CHECKOUT, CONFIG, DATA, KUBECONFIG, TOKEN, Cluster, Node
from lab import wait_for

METRICS = "http://127.0.0.1:9346/metrics"
RULES = CHECKOUT / "contrib/prometheus"

# None has the shape of a secret, so only knowing them can keep them out.
GIVEN = {"agent token": "plain words for agents", "password": 'open "sesame" now', "auth": "quiet-river",
         "identity token": "green-lantern", "S3 key": "paper-moon", "variable": "silver-spoon"}
AUTH = base64.b64encode(f"other:{GIVEN['auth']}".encode()).decode()
REGISTRIES = {"configs": {"a.test": {"auth": {"username": "puller", "password": GIVEN["password"]}},
                          "b.test": {"auth": {"auth": AUTH}},
                          "c.test": {"auth": {"identity_token": GIVEN["identity token"]}}}}
# Prints each secret bare, and then dies with one as its last words, which `status` quotes.
TATTLER = f"""echo begins; echo "$DB_PASS"; cat /etc/tattle /etc/blackstart/registries.yaml {KUBECONFIG}
cd {DATA}; cat server/token server/agent-token facts/secrets.json /run/blackstart/generated/membership.json
find . -name containerd -prune -o -type f -name '*.key' -exec cat {{}} +
echo; echo "error: {TOKEN} was refused"; exit 1
"""


def _scrape(node: Node) -> dict[str, float]:
    lines = node.host.run("curl", "-sf", "-m10", METRICS).stdout.splitlines()
    pairs = (line.removeprefix("blackstart_").rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {series: float(value) for series, value in pairs}


def _wait_metrics(node: Node, wanted: dict[str, float]) -> dict[str, float]:
    def served() -> dict[str, float]:
        found = _scrape(node)
        return found if wanted.items() <= found.items() else {}
    return wait_for(f"the metrics hold {wanted}", served, 60, 1)


def _promtool(*arguments: object, stdin: str = "") -> None:
    done = subprocess.run(["promtool", *map(str, arguments)], input=stdin, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _need_promtool() -> None:
    if not shutil.which("promtool"):
        raise SkipTest("promtool is not on PATH")


def _check_timeline(server: Node) -> str:
    text = server.host.must("supervisorctl", "timeline")
    print(text)
    rows = {name: (mark == "*", float(start), float(ready))
            for mark, name, start, ready in re.findall(r"^([* ]) (\S+) +([\d.]+)s +([\d.]+)s ", text, re.M)}
    assert rows.keys() == server.units().keys()
    assert rows["etcd"][2] <= rows["apiserver"][2] and rows["etcd-proxy"][2] <= rows["apiserver"][1]
    path = text.split("Critical path: ")[1].splitlines()[0].split(" > ")
    assert set(path) == {name for name, row in rows.items() if row[0]}
    assert rows[path[-1]][2] == max(row[2] for row in rows.values())
    picture = ElementTree.fromstring(server.host.must("supervisorctl", "timeline", "--svg"))
    assert rows.keys() <= {element.text for element in picture.iter()}
    return text


def _check_metrics(server: Node) -> None:
    found = _wait_metrics(server, {'backend_up{proxy="proxy",backend="127.0.0.1:6443"}': 1, "snapshots": 0,
                                   'backend_up{proxy="etcd-proxy",backend="127.0.0.1:2379"}': 1,
                                   **{f'unit_ready{{unit="{name}"}}': 1 for name in server.units()}})
    took, since_boot = (found[f'unit_{kind}_ready_seconds{{unit="apiserver"}}'] for kind in ("time_to", "boot"))
    assert 0 < took < since_boot
    listener = server.host.must("ss", "-Hltnp", "sport", "=", ":9346")
    assert re.findall(r"pid=(\d+)", listener) == [str(server.units()["metrics"]["pid"])]
    certificates = json.loads(server.host.must("blackstart", "certificate", "check", "--json"))["certificates"]
    assert len(certificates) > 10
    for each in certificates:
        end = datetime.fromisoformat(each["expires"]).timestamp()
        assert found[f'certificate_expiry_timestamp_seconds{{certificate="{each["name"]}"}}'] == end

    began = time.monotonic()
    server.host.write(f"{DATA}/server/db/snapshots/on-demand-other-{server.name}-20260101T000000Z.db", "")
    server.host.must("blackstart", "etcd-snapshot", "save", seconds=90)
    assert _wait_metrics(server, {"snapshots": 1})["snapshot_age_seconds"] <= time.monotonic() - began + 1
    restarts = 'unit_restarts_total{unit="etcd-upkeep"}'
    server.host.must("supervisorctl", "restart", "etcd-upkeep", seconds=90)
    time.sleep(5)  # a sooner death would count as a false start
    server.host.must("supervisorctl", "signal", "KILL", "apiserver")
    server.host.must("supervisorctl", "stop", "apiserver", seconds=120)
    _wait_metrics(server, {'backend_up{proxy="proxy",backend="127.0.0.1:6443"}': 0,
                           'unit_state{unit="apiserver",state="STOPPED"}': 1, restarts: found[restarts] + 1})


def _secrets_on(server: Node) -> dict[str, str]:
    stored = json.loads(server.host.disk(f"{DATA}/facts/secrets.json").read_text())
    secrets = {**GIVEN, "token": TOKEN, "encoded auth": AUTH, "encryption key": stored["encryption_key"],
               "quoted password": json.dumps(GIVEN["password"])[1:-1],
               "admin key": re.findall(r'client-key-data"?: "?([\w+/]+)', server.host.must("cat", KUBECONFIG))[0]}
    keys = [file for folder in ("server", "agent/tls") for file in server.host.disk(f"{DATA}/{folder}").rglob("*.key")]
    assert len(keys) > 20
    for file in keys:
        lines = [line for line in file.read_text().splitlines() if "-----" not in line and len(line) > 12]
        secrets.update({f"{file.name}:{number}": line for number, line in enumerate(lines)})
    return secrets


def _check_report(server: Node) -> None:
    server.host.write("/etc/tattle", "\n".join([*GIVEN.values(), TOKEN, ""]))
    server.host.write("/etc/blackstart/units.d/tattler.yaml",
                      json.dumps({"command": ["sh", "-c", TATTLER], "environment": {"DB_PASS": GIVEN["variable"]}}))
    server.ctl("update", "--timeout=1s")
    server.wait_why(TOKEN, unit="tattler")
    secrets = _secrets_on(server)

    def leaks(text: str) -> set[str]:
        return {name for name, secret in secrets.items() if secret in text}
    assert leaks(server.log("tattler")) == secrets.keys(), "the search must find each one where it is"

    server.host.must("supervisorctl", "report", "/var/log/report.tar")
    archive = server.host.disk("/var/log/report.tar")
    assert archive.stat().st_mode & 0o777 == 0o600
    with tarfile.open(archive) as tar:
        files = {entry.name.partition("/")[2]: opened.read().decode(errors="replace")
                 for entry in tar if (opened := tar.extractfile(entry))}
    assert {name: leaks(text) for name, text in files.items() if leaks(text)} == {}
    assert hashlib.sha256(TOKEN.encode()).hexdigest()[:12] not in files["settings.txt"]
    assert {f"logs/{name}.log" for name in server.units()} <= files.keys()
    assert "error: [withheld] was refused" in files["logs/tattler.log"] and "begins" in files["logs/tattler.log"]
    assert "tattler" in files["status.txt"] and "Critical path" in files["timeline.txt"]
    assert "127.0.0.1:9346" in files["settings.txt"] and "puller" in files["settings.txt"]
    assert "Serving securely" in files["logs/scheduler.log"]
    ElementTree.fromstring(files["timeline.svg"])


def server_can_be_seen(cluster: Cluster) -> None:
    """A server's timeline and metrics tell what happened, and its report keeps what a unit has let slip."""
    server = cluster.node("server", "all", "--agent-token-file=/etc/agent-token")
    server.env["BLACKSTART_ETCD_S3_SECRET_KEY"] = GIVEN["S3 key"]
    server.host.write(CONFIG, "metrics-address: 127.0.0.1:9346\n")
    server.host.write("/etc/agent-token", GIVEN["agent token"] + "\r\n")
    server.host.write("/etc/blackstart/registries.yaml", json.dumps(REGISTRIES))
    server.boot().wait_all_units(180)
    timeline = _check_timeline(server)
    _check_metrics(server)
    _check_report(server)
    server.ctl("reexec", "--timeout=5s")
    wait_for("the helpers are replaced", lambda: server.units().get("metrics", {}).get("restarts"), 60, 0.5)
    later = server.host.must("supervisorctl", "timeline")
    assert later.startswith(timeline) and "apiserver (STOPPED)" in later.partition("No longer ready: ")[2], later


def metrics_never_stop_a_node(cluster: Cluster) -> None:
    """A component's port is left to it, an absent address is awaited, and neither restarts another unit."""
    server = cluster.etcd_node("server")
    server.host.write(CONFIG, "metrics-address: :2379\n")
    server.boot().wait_units("etcd", "etcd-upkeep", "membership")
    server.wait_why("port 2379 belongs to etcd", "give metrics-address another", unit="metrics")

    server.host.write(CONFIG, "metrics-address: 192.0.2.77:9346\n")
    assert server.host.must("supervisorctl", "update").startswith("metrics: stopped\nmetrics: updated")
    server.wait_why("metrics is RUNNING", "serves nothing yet", unit="metrics")
    server.host.must("ip", "address", "add", "192.0.2.77/32", "dev", "lo")
    wait_for("metrics are served", lambda: "blackstart_build_info" in server.get("http://192.0.2.77:9346/metrics"), 30)


def metrics_pass_promtool(cluster: Cluster) -> None:
    """With every metric that the alerts ask for, and a notice whose name needs quoting."""
    _need_promtool()
    server = cluster.node("server", "all", "--disable-agent", "--disable-controller-manager", "--disable-scheduler",
                          "--metrics-address=:9346")
    server.host.write('/etc/blackstart/units.d/a"b\\c.yaml', "command: [true]\n")
    server.boot().wait_units("etcd", "etcd-upkeep", "etcd-proxy", "metrics")
    cluster.node("guesser", "agent", "--token=another-secret", join=server).boot()
    server.wait_why("wrong token")
    server.host.must("blackstart", "etcd-snapshot", "save", seconds=90)
    _wait_metrics(server, {"snapshots": 1})
    text = server.host.must("curl", "-sf", METRICS)
    _promtool("check", "metrics", stdin=text)
    assert 'a\\"b\\\\c' in text
    served = set(re.findall(r"^blackstart_\w+", text, re.M))
    assert set(re.findall(r"blackstart_\w+", (RULES / "alerts.yaml").read_text())) <= served
    manual = (CHECKOUT / "docs/metrics.md").read_text()
    assert [name for name in served if f"`{name.removeprefix('blackstart_')}`" not in manual] == []


def alert_rules(cluster: Cluster) -> None:
    """Each example alert fires for a node that is ill, and none for one that is well."""
    _need_promtool()
    _promtool("check", "rules", RULES / "alerts.yaml")
    _promtool("test", "rules", RULES / "alerts_test.yaml")
