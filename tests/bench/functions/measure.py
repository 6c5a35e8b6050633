"""Prints a table of the functions' costs, and exits 1 if an HTTP function passes its memory target."""

import contextlib
import json
import os
import re
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from local_aws.deployment import Deployment, account
from local_aws.emulator import Function, binary, sample_event
from local_aws.gateway import http_event
from local_aws.photo import photo
from local_aws.processes import Request, with_lowercase_names

INSTANCES = 5
WARM_CALLS = 5
HTTP_TARGET_MB = 64


def peak_mb(function: Function) -> float:
    """Adds up the peak memory of the function's process and of any that it has started."""
    status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in function.processes())
    return sum(map(int, re.findall(r"VmHWM:\s+(\d+)", status))) * 1024 / 1e6


def cpu_ms(pid: int) -> float:
    """Returns the CPU time of the process, including that of its children which have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")


def timed(function: Function, event: Any) -> float:
    started = time.perf_counter()
    answer = function.invoke(event)
    assert "errorMessage" not in answer and answer.get("statusCode", 200) in (200, 202, 304), answer
    assert not answer.get("batchItemFailures"), answer
    return (time.perf_counter() - started) * 1000


def peak_mb_during(function: Function, event: Any) -> float:
    """Invokes the function and returns its peak memory.

    The memory is sampled during the call, because the encoder's process is gone by the end of it.
    """
    peak = 0.0
    with ThreadPoolExecutor() as pool:
        call = pool.submit(timed, function, event)
        while not call.done():
            with contextlib.suppress(OSError):
                peak = max(peak, peak_mb(function))
            time.sleep(0.002)
        call.result()
    return max(peak, peak_mb(function))


def measure(stack: Deployment, name: str, work: str, next_event: Callable[[], Any]) -> float:
    """Prints one row, and returns its peak memory."""
    first, warm, cpu, peak = [], [], 0.0, 0.0
    for _ in range(INSTANCES):
        function = stack.start(name)
        first.append(timed(function, next_event()))
        [pid] = function.processes()
        cpu -= cpu_ms(pid)
        warm += [timed(function, next_event()) for _ in range(WARM_CALLS)]
        cpu += cpu_ms(pid)
        peak = max(peak, peak_mb_during(function, next_event()))
    code = binary(name).read_bytes()
    print(
        f"| `{name}` | {work} | {len(code) / 1e6:.1f} | {len(zlib.compress(code)) / 1e6:.1f} "
        f"| {statistics.median(first):.0f} | {statistics.median(warm):.0f} | {cpu / len(warm):.0f} | {peak:.0f} |",
        flush=True,
    )
    return peak


def event_of(method: str, path: str, **options: Any) -> Any:
    sent = requests.Request(method, f"http://localhost{path}", **options).prepare()
    body = sent.body if isinstance(sent.body, bytes) else b""
    path, _, query = path.partition("?")
    request = Request(method, path, with_lowercase_names(sent.headers.items()), body)
    return http_event(request) | {"rawQueryString": query}


def measure_renders(stack: Deployment, render_url: str) -> None:
    def view(accept: str, **headers: str) -> Any:
        return event_of("GET", f"{urlsplit(render_url).path}?w=640", headers={"accept": accept, **headers})

    measure(stack, "render", "1920 px to 640 px, WebP", lambda: view("image/webp"))
    measure(stack, "render", "The same, AVIF", lambda: view("image/avif"))
    measure(stack, "render", "A revalidation", lambda: view("image/webp", **{"if-none-match": "*"}))


def main(stack: Deployment) -> None:
    backend = stack.first_key()
    user, _ = backend.new_user("ada")
    backend("PATCH", user, json={"password": "a long password"})
    integration = stack.invoke("admin", {"command": "integration", "action": "create", "kind": "user"})
    bearer, image = {"authorization": f"Bearer {backend.credential}"}, photo()

    def upload(content: bytes, **fields: str) -> Any:
        return event_of("POST", f"{user}/images", headers=bearer, files={"image": content}, data=fields)

    def job(preset: str) -> Any:
        assert stack.invoke("upload", upload(image, preset=preset))["statusCode"] == 202
        return sample_event("wakeup")

    login = event_of(
        "POST",
        "/project/auth/users/login",
        headers={"x-integration-key": integration["integration_key"]},
        json={"external_id": "ada", "password": "a long password"},
    )
    print(f"The photo is {len(image) / 1e6:.1f} MB.\n")
    print("| Function | Work | MB | Zipped | First answer, ms | Warm, ms | Warm CPU, ms | Peak MB |")
    print("| --- " * 8 + "|")
    measure(stack, "compress", "The photo, `medium`", lambda: job("medium"))
    measure(stack, "compress", "The photo, `original`", lambda: job("original"))
    # compress answers the same whether its job succeeds or not, and a job that fails would look fast.
    assert stack.sql("SELECT DISTINCT state FROM jobs") == "done", "a measured job is not done"
    large = json.loads(stack.invoke("upload", upload(image, preset="large", visibility="public"))["body"])
    stack.run_schedule("compress")
    measure_renders(stack, backend("GET", f"/project/jobs/{large['job_id']}")["render_url"])
    measure(stack, "reaper", "Nothing due", lambda: sample_event("schedule"))
    measure(stack, "deliver", "Nothing due", lambda: sample_event("schedule"))
    measure(stack, "admin", "Nothing to migrate", lambda: {"command": "migrate"})
    peaks = [
        measure(stack, "api", "A page of jobs", lambda: event_of("GET", "/project/jobs", headers=bearer)),
        measure(stack, "api", "A login", lambda: login),
        measure(stack, "upload", "4 MiB, the most", lambda: upload(image.ljust(4 << 20, b"\0")[: 4 << 20])),
    ]
    if max(peaks) >= HTTP_TARGET_MB:
        sys.exit(f"An HTTP function passed its target of {HTTP_TARGET_MB} MB.")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as logs,
        account(Path(logs)) as local,
        Deployment(local, Path(logs)) as stack,
    ):
        main(stack)
