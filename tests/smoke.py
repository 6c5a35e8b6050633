#!/usr/bin/env python3
"""Tries a running imgpress as an app would, with a user that it makes and then deletes.

    IMGPRESS_API_KEY=… tests/smoke.py URL

It needs only Python 3.9, and exits 1 at the first thing that is wrong. If the stack allows only some
sizes of render, name one of under 800 pixels, as in IMGPRESS_RENDER_SIZE=w=320.
"""

from __future__ import annotations

import json
import os
import random
import struct
import sys
import time
import urllib.error
import urllib.request
import uuid
import zlib
from email.message import Message
from typing import Any
from urllib.parse import quote

# A job normally starts at once, when an SQS message wakes a worker. If that message is not sent, the job waits for
# the next scheduled run. The deadline allows for that, and a job slower than the second figure gets a warning.
JOB_DEADLINE_SECONDS = 180
SLOW_WAKEUP_SECONDS = 15


def check(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {complaint}")


def send(
    method: str, url: str, status: int, headers: dict[str, str] | None = None, body: bytes | None = None
) -> tuple[Message, bytes]:
    # Messages leave out the URL's query, because a presigned URL's signature is a credential.
    name = f"{method} {url.partition('?')[0]}"
    try:
        response = urllib.request.urlopen(
            urllib.request.Request(url, body, headers or {}, method=method), timeout=60
        )
    except urllib.error.HTTPError as refusal:
        response = refusal
    except OSError as error:
        sys.exit(f"FAILED: {name}: {error}")
    with response:
        content = response.read()
    check(response.status == status, f"{name} answered {response.status}, not {status}: {content[:300]!r}")
    return response.headers, content


class Caller:
    def __init__(self, url: str, credential: str) -> None:
        self.url, self.headers = url, {"Authorization": f"Bearer {credential}"}

    def call(self, method: str, path: str, status: int, fields: dict[str, Any] | None = None) -> Any:
        body = None if fields is None else json.dumps(fields).encode()
        _, content = send(
            method, self.url + path, status, {**self.headers, "Content-Type": "application/json"}, body
        )
        return json.loads(content) if content else None

    def post_image(self, user: str, image: bytes, **fields: str) -> Any:
        boundary = uuid.uuid4().hex
        start = f"--{boundary}\r\nContent-Disposition: form-data; name="
        text = "".join(f'{start}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        body = (
            f'{text}{start}"image"; filename="smoke.png"\r\n\r\n'.encode()
            + image
            + f"\r\n--{boundary}--".encode()
        )
        headers = {**self.headers, "Content-Type": f"multipart/form-data; boundary={boundary}"}
        return json.loads(send("POST", f"{self.url}{user}/images", 202, headers, body)[1])

    def wait_until_done(self, job: Any) -> Any:
        started = time.monotonic()
        while job["status"] in ("pending", "processing"):
            check(time.monotonic() - started < JOB_DEADLINE_SECONDS, f"the job is still {job['status']}")
            job = self.call("GET", f"/project/jobs/{job['job_id']}?wait=10", 200)
        check(job["status"] == "done", f"the job failed: {job.get('error')}")
        if time.monotonic() - started > SLOW_WAKEUP_SECONDS:
            print("WARNING: the job was slow to start. Is the queue long, or can upload not reach SQS?")
        return job


def noise_png(width: int, height: int) -> bytes:
    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    rows = b"".join(b"\0" + random.randbytes(3 * width) for _ in range(height))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"]))


def download(job: Any) -> Message:
    headers, image = send("GET", job["url"], 200)
    check(
        image[8:12] == b"WEBP" and len(image) == job["compressed_size"],
        "the job's URL does not serve its WebP",
    )
    check((job["width"], job["height"]) == (800, 600), f"the output is {job['width']} by {job['height']}")
    return headers


def render(job: Any) -> None:
    if job["render_url"] is None:
        print("WARNING: rendering is turned off, so no render was fetched.")
        return
    size = os.environ.get("IMGPRESS_RENDER_SIZE", "w=100")
    url = job["render_url"] + ("&" if "?" in job["render_url"] else "?") + size
    headers, image = send("GET", url, 200, {"Accept": "image/webp"})
    check(image[8:12] == b"WEBP", "a render does not follow the Accept header")
    check(len(image) < job["compressed_size"], "a render was not scaled down")
    check(
        "accept" in ",".join(headers.get_all("Vary", [])).lower(), "a render is served without Vary: Accept"
    )
    check(
        send("GET", url, 200, {"Accept": "*/*"})[1][:2] == b"\xff\xd8", "the cache ignores the Accept header"
    )
    if "?" in job["render_url"]:
        send("GET", url.replace("sig=", "sig=A"), 403, {"Accept": "image/webp"})
    print(f"ok: a {'private' if '?' in job['render_url'] else 'public'} picture is rendered at another size")


def use_the_service(app: Caller, user: str) -> None:
    public = app.wait_until_done(
        app.post_image(user, noise_png(1000, 750), preset="medium", visibility="public")
    )
    headers = download(public)
    # Only a deployed stack has https URLs. CloudFront adds this header there; `imgpress dev` has no CloudFront.
    if public["url"].startswith("https://"):
        check(headers["X-Content-Type-Options"] == "nosniff", "public files are served without nosniff")
    print("ok: a multipart upload is compressed and served in public")

    # This image is larger than Lambda accepts in a request, so only a direct upload can carry it.
    image = noise_png(1600, 1200)
    upload = app.call(
        "POST", f"{user}/uploads", 201, {"filename": "smoke.png", "size": len(image), "width": 800}
    )
    send(upload["method"], upload["url"], 200, upload["headers"], image)
    private = app.wait_until_done(app.call("POST", f"/project/uploads/{upload['upload_id']}/complete", 202))
    download(private)
    send("GET", private["url"].partition("?")[0], 403)
    if public["url"].startswith("https://"):
        # The distribution that serves public files must refuse the key of a private one.
        key = private["url"].partition("?")[0].partition("/private/")[2]
        send("GET", f"{public['url'].partition('/public/')[0]}/private/{key}", 403)
    print("ok: a direct upload is compressed, and served only by its signed URL")
    render(public)
    render(private)

    check(
        app.call("GET", user, 200)["storage_used"] == public["compressed_size"] + private["compressed_size"],
        "the user is not charged the compressed sizes",
    )
    for job in (public, private):
        app.call("DELETE", f"/project/files/{job['file_id']}", 204)
    check(app.call("GET", user, 200)["storage_used"] == 0, "deleting did not refund")
    print("ok: the quota is charged and refunded exactly")


def main(url: str, api_key: str) -> None:
    send("GET", f"{url}/health", 200)
    send("GET", f"{url}/project/users", 401)
    print("ok: the API answers, and wants a credential")

    backend = Caller(url, api_key)
    external_id = f"smoke|{uuid.uuid4().hex} a/b?100%#ü"
    user_id = backend.call("POST", "/project/users", 201, {"external_id": external_id})["id"]
    try:
        user = f"/project/users/ext/{quote(external_id, safe='')}"
        token = backend.call("POST", f"{user}/tokens", 201, {})["token"]
        print("ok: a user is made, found by an awkward external id, and given a token")
        use_the_service(Caller(url, token), user)
    finally:
        backend.call("DELETE", f"/project/users/{user_id}", 202)
    print("passed")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("IMGPRESS_API_KEY"):
        sys.exit(__doc__)
    main(sys.argv[1].strip().rstrip("/"), os.environ["IMGPRESS_API_KEY"].strip())
