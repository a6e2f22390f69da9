"""An HTTP client that retries: retrier.py ADDRESS POLICY BASE_MS RETRIES [HABIT...]."""

import http.client
import os
import random
import sys
import threading
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

ADDRESS, POLICY, BASE_MS, RETRIES, *HABITS = sys.argv[1:]
POLICIES: dict[str, Callable[[int], float]] = {
    "exponential": lambda retry: 2.0**retry,
    "jittered": lambda retry: 2.0**retry * random.uniform(0.5, 1),
    "early-cap": lambda retry: min(2.0**retry, 2),
    "linear": lambda retry: retry + 1,
    "constant": lambda _: 1,
    "collapsing": lambda retry: 0.01**retry,
}


def ask(path: str) -> float:
    """Makes one request, and returns the wait that its answer asks for."""
    connection = http.client.HTTPConnection(ADDRESS)
    try:
        connection.request("GET", path)
        answer = connection.getresponse()
    except ConnectionError:
        return 0
    asked = answer.getheader("Retry-After", "0")
    if asked.isdigit():
        return float(asked)
    if "seconds-only" in HABITS:
        return 0
    return parsedate_to_datetime(asked).timestamp() - time.time()


def retry_loop() -> None:
    for retry in range(int(RETRIES) + 1):
        if "probe" in HABITS:
            ask("/health")
        asked = ask("/thing")
        if retry < int(RETRIES):
            own = int(BASE_MS) / 1000 * POLICIES[POLICY](retry)
            if "replaces" in HABITS and asked:
                own = 0
            time.sleep(max(own, asked if "obeys" in HABITS else 0))


if "lock" in HABITS:
    os.mkdir("lock")
if "parallel" in HABITS:
    threading.Thread(target=retry_loop).start()
retry_loop()
sys.exit(1)
