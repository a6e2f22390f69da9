"""A script that drives a device: caller.py URL STEP...

A step is a method, `run=TEXT`, a number of seconds to sleep, `until-active=SECONDS`,
or `unless-active=N` to skip N steps when the last answer showed no media.
"""

import json
import sys
import time
import urllib.request


def call(step: str) -> object:
    method, _, text = step.partition("=")
    key = "text" if method == "run" else "query"
    params = {key: text} if text else None
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    request = urllib.request.Request(
        sys.argv[1] + "/api/v0.1",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as answer:
        return json.load(answer).get("result")


steps = sys.argv[2:]
last: object = None
while steps:
    step = steps.pop(0)
    name, _, value = step.partition("=")
    if step[0].isdigit():
        time.sleep(float(step))
    elif name == "until-active":
        while not call("media.active"):
            time.sleep(float(value))
    elif name == "unless-active":
        del steps[: 0 if last else int(value)]
    else:
        last = call(step)
