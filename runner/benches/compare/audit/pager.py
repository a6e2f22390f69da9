"""A careful client of a paged list. Each run appends its CPU time and its waits to the file that is named."""

import json
import os
import signal
import ssl
import sys
import time
import urllib.error
import urllib.request
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any, NoReturn

TRIES = 3
TIMEOUT = 2.0
waited = 0.0


def leave(code: int) -> NoReturn:
    with open(sys.argv[1], "a") as log:
        log.write(f"{time.process_time()} {waited}\n")
    os._exit(code)


def pause(error: Exception, attempt: int) -> float:
    asked = error.headers.get("Retry-After") if isinstance(error, urllib.error.HTTPError) else None
    if asked is None:
        return 0.1 * 2.0**attempt
    return float(asked) if asked.isdigit() else parsedate_to_datetime(asked).timestamp() - time.time()


def page(opener: urllib.request.OpenerDirector, number: int) -> Any:
    global waited
    for attempt in range(TRIES):
        try:
            return json.load(opener.open(f"https://api.test/items?page={number}&timestamp={time.time():.0f}", timeout=TIMEOUT))
        except (OSError, HTTPException) as error:
            waited += TIMEOUT * isinstance(error, TimeoutError)
            is_final = isinstance(error, urllib.error.HTTPError) and error.code < 429
            if is_final or attempt == TRIES - 1:
                raise
            seconds = max(pause(error, attempt), 0.0)
            time.sleep(seconds)
            waited += seconds


def main() -> None:
    if len(sys.argv) != 2:
        print("usage: pager.py LOG", file=sys.stderr)
        leave(0 if "--help" in sys.argv else 2)
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=ssl.create_default_context()))
    items, number = [], 1
    while number:
        answer = page(opener, number)
        if answer["page"] != number:
            raise ValueError("the server sent another page")
        items += answer["items"]
        number = answer["next"]
    print(json.dumps(items), flush=True)


for ending in (signal.SIGINT, signal.SIGTERM):
    signal.signal(ending, lambda number, _: leave(128 + number))
try:
    main()
except (OSError, HTTPException, ValueError) as failure:
    print(f"error: {failure}", file=sys.stderr)
    leave(1)
leave(0)
