"""Snapshots in S3, against SeaweedFS."""

from __future__ import annotations

import json
import shutil
from unittest import SkipTest

from cluster import CONFIG, DATA, TOKEN, Cluster, Node, lasts
from lab import Host, sh, wait_for
from shop import holds_for, in_space, thing

SECRET_KEY = 'a secret/with+"odd"\\letters'
FOLDER = "shops/north & east"


def _start_store(cluster: Cluster) -> Host:
    if not shutil.which("weed", path=cluster.path):
        raise SkipTest("needs SeaweedFS's weed, which `contrib/test --all` fetches")
    store = cluster.host("store").boot_idle()
    store.write("/var/lib/s3.json", json.dumps({"identities": [
        {"name": "lab", "credentials": [{"accessKey": "lab-key", "secretKey": SECRET_KEY}], "actions": ["Admin"]}]}))
    sh("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=store", "-addext",
       f"subjectAltName=IP:{store.ip}", "-keyout", cluster.root / "s3.key", "-out", cluster.root / "s3.crt")
    store.must("mkdir", "/var/lib/weed")
    store.spawn("weed", "server", "-dir=/var/lib/weed", f"-ip={store.ip}", "-master.volumeSizeLimitMB=64",
                "-master.telemetry=false", "-volume.max=20", "-volume.minFreeSpace=10MiB", "-s3",
                "-s3.config=/var/lib/s3.json", f"-s3.cert.file={cluster.root}/s3.crt",
                f"-s3.key.file={cluster.root}/s3.key")
    create = ("curl", "-skf", "-m5", "-XPUT", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"lab-key:{SECRET_KEY}",
              "-Hx-amz-content-sha256: UNSIGNED-PAYLOAD", f"https://{store.ip}:8333/backups")
    wait_for("the bucket is made", lambda: store.run(*create).returncode == 0, 90, 1)
    return store


def _settings(cluster: Cluster, store: Host) -> dict[str, str]:
    return {"etcd-s3-endpoint": f"{store.ip}:8333", "etcd-s3-endpoint-ca": f"{cluster.root}/s3.crt",
            "etcd-s3-bucket": "backups", "etcd-s3-folder": FOLDER, "etcd-s3-access-key": "lab-key",
            "etcd-s3-secret-key": SECRET_KEY}


def _configure(node: Node, settings: dict[str, object]) -> None:
    node.host.write(CONFIG, json.dumps({"etcd-s3": True, **settings}))


def _snapshots(node: Node, start: str) -> tuple[list[str], list[str]]:
    """The names that begin so, here and in S3."""
    listed = json.loads(node.host.run("blackstart", "etcd-snapshot", "ls", "--json").stdout)
    found = [each for each in listed["snapshots"] if each["name"].startswith(start)]
    return ([each["name"] for each in found if not each["path"].startswith("s3://")],
            [each["name"] for each in found if each["path"].startswith(f"s3://backups/{FOLDER}/")])


@lasts(150)
def snapshots_reach_s3_through_an_outage(cluster: Cluster) -> None:
    store = _start_store(cluster)
    server = cluster.node("server", "all", "--disable-agent")
    settings = _settings(cluster, store)
    _configure(server, {**settings, "etcd-snapshot-compress": True})
    server.boot().save("kept")
    saved = server.host.must("blackstart", "etcd-snapshot", "save").strip().rpartition("/")[2]
    assert saved.endswith(".db.gz") and _snapshots(server, "on-demand") == ([saved], [saved])
    wrong = server.host.run("blackstart", "etcd-snapshot", "ls", "--s3-secret-key=wrong")
    assert wrong.returncode == 1 and "403" in wrong.stderr

    store.cut()
    _configure(server, {**settings, "etcd-snapshot-schedule-cron": "@every 5s", "etcd-snapshot-retention": 1,
                        "etcd-s3-retention": 3})
    assert server.ctl("update", seconds=90).returncode == 0
    folder = server.host.disk(f"{DATA}/server/db/snapshots")
    wait_for("snapshots stay for the store", lambda: len(list(folder.glob("etcd-snapshot-*"))) >= 4, 60, 1)
    said = server.wait_why("snapshots are not reaching S3")
    late = server.host.run("blackstart", "etcd-snapshot", "save", "--name=late", seconds=60)
    assert late.returncode == 1 and "is not in S3 yet" in late.stderr and list(folder.glob("late-*"))
    store.mend()
    wait_for("the upload follows", lambda: _snapshots(server, "late")[1], 90, 1)
    wait_for("each side keeps its number", lambda: [len(each) for each in _snapshots(server, "etcd-")] == [1, 3], 30)
    wait_for("why is content", lambda: "S3" not in server.ctl("why").stdout, 30)
    assert SECRET_KEY not in said + server.log("etcd-upkeep") + server.host.must("ps", "-eo", "args")

    # A Secret may hold the keys.
    settings["etcd-s3-endpoint-ca"] = (cluster.root / "s3.crt").read_text()
    server.apply(in_space("kube-system", thing("Secret", "s3", stringData=settings)))
    _configure(server, {"etcd-s3-config-secret": "s3"})
    assert server.ctl("update", seconds=90).returncode == 0
    server.host.must("blackstart", "etcd-snapshot", "delete", _snapshots(server, "late")[0][0])
    holds_for("it is gone from both", lambda: _snapshots(server, "late") == ([], []), 3)
    for _ in range(2):
        server.host.must("blackstart", "etcd-snapshot", "save", "--name=spare")
    server.host.must("blackstart", "etcd-snapshot", "prune", "--name=spare", "--snapshot-retention=1")
    assert [len(each) for each in _snapshots(server, "spare")] == [1, 1]

    server.power_off()
    spare = cluster.node("spare", "all", "--disable-agent")
    _configure(spare, _settings(cluster, store))
    spare.host.boot_idle().must("blackstart", "server", f"--token={TOKEN}", "--cluster-reset",
                                f"--cluster-reset-restore-path={saved}", seconds=120)
    spare.start()
    spare.wait_saved("kept")
