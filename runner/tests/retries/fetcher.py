"""Prints a JSON resource, or one JSON error: fetcher.py ADDRESS [FLAW] PATH."""

import http.client
import json
import os
import signal
import sys

ADDRESS, *FLAWS, PATH = sys.argv[1:]


def fetch() -> object:
    was_limited = False
    for _ in range(6):
        timeout = None if "no-timeout" in FLAWS else 1
        connection = http.client.HTTPConnection(ADDRESS, timeout=timeout)
        connection.request("GET", PATH)
        answer = connection.getresponse()
        if answer.status == 429:
            was_limited = True
        elif answer.status < 500:
            return json.load(answer)
        elif was_limited and "chatty" in FLAWS:
            print("the server is having a bad day")
        elif "aborts" in FLAWS:
            os.kill(os.getpid(), signal.SIGKILL)
    raise ValueError("too many attempts")


try:
    print(json.dumps(fetch()))
except (OSError, ValueError, http.client.HTTPException) as error:
    print(json.dumps({"error": str(error)}), file=sys.stderr)
    sys.exit(1)
