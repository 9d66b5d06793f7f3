"""Usage: api_client.py FOLDER

Runs on a lab host, whose FOLDER holds ca.crt, and a client's client.pem.
Prints the times of writes and of lists, in ms, as JSON.
"""

from __future__ import annotations

import json
import ssl
import sys
import time
from http.client import HTTPSConnection

SPACE = "/api/v1/namespaces/default"


def main(folder: str) -> None:
    tls = ssl.create_default_context(cafile=f"{folder}/ca.crt")
    tls.load_cert_chain(f"{folder}/client.pem")
    server = HTTPSConnection("127.0.0.1", 6443, context=tls)

    def timed(method: str, path: str, body: str | None = None) -> float:
        began = time.monotonic()
        server.request(method, path, body, {"Content-Type": "application/json"})
        answer = server.getresponse()
        answer.read()
        assert answer.status in (200, 201), answer.status
        return 1000 * (time.monotonic() - began)
    writes = [timed("POST", f"{SPACE}/configmaps", json.dumps({"metadata": {"name": f"c{number}"}}))
              for number in range(2000)]
    print(json.dumps({"writes": writes, "lists": [timed("GET", f"{SPACE}/pods") for _ in range(300)]}))


if __name__ == "__main__":
    main(sys.argv[1])
