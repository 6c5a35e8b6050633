"""Runs one function with `sam local invoke`, against the Postgres and the S3 server of a running `make dev`.

The function's container has a loopback of its own, and the servers listen only on this machine's. Docker Desktop
forwards `host.docker.internal` to it. On Linux, this script forwards the two ports from Docker's bridge meanwhile.
"""

import argparse
import contextlib
import ipaddress
import json
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

ROOT = Path(__file__).parents[1]
# relay refuses its event, which names a private address. admin answers events/migrations.json at its ResponseURL.
USUAL_EVENTS = {
    "upload": "upload",
    "api": "api",
    "compress": "wakeup",
    "render": "render",
    "deliver": "wakeup",
    "relay": "relay",
    "reaper": "schedule",
    "admin": "admin",
}
# SAM would fill these with the names of resources and secrets that do not exist here.
UNSET = [
    "SHORT_TERM_BUCKET",
    "AWS_ENDPOINT_URL_SQS",
    "COMPRESS_DATABASE_PASSWORD",
    "COMPRESS_DATABASE_URL",
    "EDGE_SECRET",
    "JWT_SECRET_PREVIOUS",
    "RENDER_SECRET_PREVIOUS",
]


def pipe(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def forwarded(address: str, port: int) -> Iterator[None]:
    """Passes connections to this port of `address` on to the same port of loopback."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=pipe, args=(self.request, server), daemon=True).start()
                pipe(server, self.request)

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with Server((address, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def bridge_address() -> str | None:
    """This machine's address on Docker's bridge. None if the bridge is in a virtual machine, as Docker Desktop's is."""
    inspect = ["docker", "network", "inspect", "bridge", "--format", "{{(index .IPAM.Config 0).Gateway}}"]
    address = subprocess.check_output(inspect, text=True).strip()
    with contextlib.suppress(OSError, ValueError), socket.socket() as probe:
        # Parsing refuses an empty address, which would mean every interface.
        probe.bind((str(ipaddress.ip_address(address)), 0))
        return address
    return None


def filled_event(name: str, dev: Any) -> str:
    """The sample event, with the demo user's credentials and newest picture in place of its capitals."""
    event = (ROOT / "events" / f"{name}.json").read_text()
    if "PICTURE_PATH" in event:
        request = urllib.request.Request(f"{dev['base_url']}/project/jobs?status=done&limit=1")
        request.add_header("authorization", f"Bearer {dev['api_key']}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            jobs = json.load(answer)["items"]
        if not jobs:
            sys.exit("There is no picture to render. Upload one first, with: make invoke FUNCTION=upload")
        url = urlsplit(jobs[0]["render_url"])
        event = event.replace("/PICTURE_PATH", url.path).replace("SIGNATURE", url.query)
    return event.replace("USER_ID", dev["user_id"]).replace("TOKEN", dev["token"])


def invoke(function: str, event: str, data: Path) -> int:
    try:
        dev, settings = (json.loads((data / name).read_text()) for name in ("dev.json", "servers.json"))
    except FileNotFoundError:
        sys.exit(f"No servers are running in {data}. Start them in another terminal, with: make dev")
    bridge = bridge_address()
    servers = {name: settings[name] for name in ("DATABASE_URL", "AWS_ENDPOINT_URL_S3")}
    variables = settings | dict.fromkeys(UNSET, "") | {"PUBLIC_BASE_URL": dev["base_url"]}
    variables |= {
        name: url.replace("127.0.0.1", bridge or "host.docker.internal") for name, url in servers.items()
    }
    variables["DATABASE_URL"] += "?sslmode=disable"
    # SAM gives the function its own credentials, which must be those of the local S3 server and not a profile's.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    environment |= {name: settings[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    # SAM also asks STS for the account's id, and goes on without one. That request should not leave this machine.
    environment |= {"AWS_ENDPOINT_URL": servers["AWS_ENDPOINT_URL_S3"], "AWS_MAX_ATTEMPTS": "1"}
    environment |= {"AWS_EC2_METADATA_DISABLED": "true"}

    with contextlib.ExitStack() as stack:
        if bridge:
            for url in servers.values():
                stack.enter_context(forwarded(bridge, urlsplit(url).port))
        # The files hold secrets, and only its owner can read this folder.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "variables.json").write_text(json.dumps({"Parameters": variables}))
        (folder / "event.json").write_text(filled_event(event, dev))
        command = [
            "sam",
            "local",
            "invoke",
            f"{function.title()}Function",
            "--region",
            settings["AWS_REGION"],
        ]
        command += ["--event", str(folder / "event.json"), "--env-vars", str(folder / "variables.json")]
        return subprocess.call(command, env=environment, cwd=ROOT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "make invoke FUNCTION=function [EVENT=event] [ARGS=…]", description=__doc__
    )
    parser.add_argument("function", type=str.lower, choices=USUAL_EVENTS)
    parser.add_argument("event", nargs="?", choices=sorted(path.stem for path in ROOT.glob("events/*.json")))
    parser.add_argument(
        "--data", type=Path, default=ROOT / ".imgpress", help="the data folder of `imgpress dev`"
    )
    arguments = parser.parse_args()
    sys.exit(invoke(arguments.function, arguments.event or USUAL_EVENTS[arguments.function], arguments.data))
