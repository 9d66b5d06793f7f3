"""Usage: writer.py FOLDER ADDRESS...

Runs on a lab host. Creates ConfigMaps through each apiserver in turn, one at a time and never the same name twice,
and appends each that was acknowledged to FOLDER/acknowledged. FOLDER holds ca.crt, and a client's client.pem.
"""

from __future__ import annotations

import itertools
import json
import ssl
import sys
import time
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
WRITES_A_TURN = 10  # with one, the wait for a dead server would take nearly all of an outage


def create(server: HTTPSConnection, name: str) -> dict[str, Any] | None:
    body = json.dumps({"metadata": {"name": name}, "data": {"value": name}})
    try:
        server.request("POST", CONFIG_MAPS, body, {"Content-Type": "application/json"})
        answer = server.getresponse()
        text = answer.read()
    except (OSError, HTTPException):
        server.close()
        return None
    return dict(json.loads(text)["metadata"]) if answer.status == 201 else None


def main(folder: Path, addresses: list[str]) -> None:
    tls = ssl.create_default_context(cafile=folder / "ca.crt")
    tls.load_cert_chain(folder / "client.pem")
    servers = [HTTPSConnection(address, 6443, timeout=2, context=tls) for address in addresses]
    numbers = itertools.count()
    with (folder / "acknowledged").open("a", buffering=1) as record:
        for server in itertools.cycle(servers):
            for number in itertools.islice(numbers, WRITES_A_TURN):
                time.sleep(0.05)
                sent = time.monotonic()
                if not (created := create(server, f"write-{number}")):
                    break
                write = {"number": number, "name": created["name"], "uid": created["uid"],
                         "revision": int(created["resourceVersion"]), "sent": sent}
                record.write(json.dumps(write) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
