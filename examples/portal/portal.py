#!/usr/bin/env python3
"""A portal's polling loop. It calls only the command line, and keeps nothing in memory that it could lose."""
import json
import pathlib
import subprocess
import time


def dcapi(command, *args, stdin=""):
    done = subprocess.run(["dcapi", command, "--json", *args], input=stdin, capture_output=True, encoding="utf-8")
    objects = [json.loads(line) for line in done.stdout.split("\n") if line]
    for each in objects:
        if "error" in each:
            raise RuntimeError(f"{each['error']['code']}: {each['error']['message']}")
    return objects


# With keys, a request that the browser sends twice still runs once.
requests = {"request-1": "2^10", "request-2": "6*7", "request-3": "1/"}
specs = [
    {"key": key, "tag": "portal", "executable": "awk", "args": [f"BEGIN {{ print {formula} }}"]}
    for key, formula in requests.items()
]
dcapi("submit", "--spec", "-", stdin="\n".join(map(json.dumps, specs)))

while True:
    # Asked first, so that no unit can end unseen between the two calls.
    busy = dcapi("ls", "--tag", "portal", "--state", "submitting,queued,executing,suspending")
    events = dcapi("events", "--tag", "portal")
    for event in events:
        if event["type"] == "result" and event["result"]["ok"]:
            print(event["key"], "=", pathlib.Path(event["result"]["stdout"]).read_text().strip())
        else:
            print(event["key"], "failed" if event["type"] == "result" else event["type"])
    # Only after they are handled: an event that is not acknowledged comes again, with the same id.
    if events:
        dcapi("ack", "-", stdin="\n".join(event["eventId"] for event in events))
    if not busy:
        break
    time.sleep(1)
