#!/usr/bin/env python3
"""A portal's use of `dcapi serve`. It runs `CLIENT input.dat` on each FILE for one user, and saves OUTPUT as FILE.out.

usage: over_http.py URL TOKEN_FILE USER CLIENT OUTPUT FILE...

You can kill the server, or this program, at any moment and start it again. No unit runs twice, and no result is lost.
"""
import http.client
import json
import os
import pathlib
import shutil
import sys
import time
import urllib.error
import urllib.parse
import urllib.request

if len(sys.argv) < 7:
    sys.exit(__doc__)
url, token_file, user, client, output, *files = sys.argv[1:]
headers = {"Authorization": f"Bearer {pathlib.Path(token_file).read_text().strip()}", "Dcapi-Owner": user.encode()}
# The token must not go to a proxy that the environment names.
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(path, body=None, more_headers=None):
    # The event stream has a heartbeat every 10 s, so a longer silence means that the connection is dead.
    return opener.open(urllib.request.Request(f"{url}/v1{path}", body, {**headers, **(more_headers or {})}), timeout=60)


def post(path, value):
    with request(path, json.dumps(value).encode()) as response:
        return json.load(response)


def until_done(step):
    """Every step is safe to repeat, so a lost connection only means trying again."""
    while True:
        try:
            return step()
        except urllib.error.HTTPError as error:
            if error.code not in (429, 503):
                sys.exit("{code}: {message}".format(**json.load(error)["error"]))
        except (urllib.error.URLError, ConnectionError, TimeoutError, http.client.HTTPException):
            print("The server is away.", file=sys.stderr, flush=True)
        time.sleep(1)


def upload(file):
    with open(file, "rb") as data, request("/uploads", data, {"Content-Length": os.path.getsize(file)}) as response:
        return json.load(response)["upload"]


def download(name, file):
    path = f"/units/{urllib.parse.quote(name, safe='')}/files/{urllib.parse.quote(output)}"
    with request(path) as response, open(f"{file}.part", "wb") as part:
        shutil.copyfileobj(response, part)
        if part.tell() != int(response.headers["Content-Length"]):
            raise ConnectionError
    os.replace(f"{file}.part", file)


def handle(event):
    if event["type"] == "message":
        print(event["key"], "says", event["text"], flush=True)
    elif event["type"] == "result" and event["result"]["ok"]:
        download(event["name"], f"{event['key']}.out")
        print(event["key"], "is done", flush=True)
    elif event["type"] != "subresult":
        print(event["key"], "has failed" if event["type"] == "result" else f"is {event['type']}", flush=True)


def is_over():
    # Asked in this order, so that no unit can end unseen between the two calls.
    with request("/summary?tag=portal") as response:
        counts = json.load(response)
    if counts["running"] > counts["held"]:
        return False
    with request("/events/pending?tag=portal") as response:
        return not json.load(response)["events"]


def follow():
    with request("/events?tag=portal") as stream:
        for line in stream:
            if line.startswith(b"data: "):
                event = json.loads(line[6:]) if line.endswith(b"\n") else None
                if not event:
                    break
                handle(event)
                # Only after it is handled: an event that is not acknowledged comes again on the next connection.
                post("/events/ack", {"eventIds": [event["eventId"]]})
            if line == b"\n" and is_over():
                return
    raise ConnectionError


specs = [
    {
        "key": file,
        "tag": "portal",
        "client": client,
        "args": ["input.dat"],
        "inputs": {"input.dat": {"upload": until_done(lambda: upload(file))}},
        "outputs": [output],
    }
    for file in files
]
until_done(lambda: post("/units", specs))
until_done(follow)
