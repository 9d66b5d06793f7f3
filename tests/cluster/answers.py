"""Usage: answers.py URL [CERTIFICATE KEY CA]

Asks five times a second, each time on a new connection, and prints the monotonic time of every good answer.
"""

from __future__ import annotations

import ssl
import sys
import time
from contextlib import suppress
from http.client import HTTPException
from urllib.request import urlopen

url, *files = sys.argv[1:]
tls = ssl.create_default_context(cafile=files[2]) if files else None
if tls:
    tls.load_cert_chain(files[0], files[1])
while True:
    with suppress(OSError, HTTPException), urlopen(url, timeout=2, context=tls) as answer:
        answer.read()
        print(time.monotonic(), flush=True)
    time.sleep(0.2)
