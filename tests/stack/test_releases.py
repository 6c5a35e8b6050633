"""Checks that this build can use everything that each earlier release stored.

Each folder in tests/releases holds one release's database, bucket and API answers, as tests/releases/record saved
them.
"""

import base64
import io
import json
import subprocess
from urllib.parse import urlsplit

import pytest
import requests
from PIL import Image

from local_aws import ROOT
from local_aws.deployment import Client

RELEASES = sorted(path.parent for path in (ROOT / "tests/releases").glob("*/database.sql"))
# With nothing to run them on, pytest would skip the tests below and the run would pass.
assert RELEASES, "tests/releases holds no recorded release"


def restore(stack, release):
    url = stack.account.postgres.url(stack.database, query="sslmode=require")
    subprocess.check_output(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", release / "database.sql", url])
    # The recorded times are in the past. These updates keep the unfinished upload from having expired, and make
    # every delayed or abandoned job due now.
    stack.sql(
        """UPDATE uploads SET expires_at = now() + interval '1 hour' WHERE state = 'open';
           UPDATE jobs SET due_at = now() WHERE due_at IS NOT NULL"""
    )
    objects = json.loads((release / "bucket.json").read_text())
    for key, stored in objects.items():
        stored["Body"] = base64.b64decode(stored["Body"])
        stack.account.s3.put_object(Bucket=stack.bucket, Key=key, **stored)
    return {key: stored["Body"] for key, stored in objects.items()}


def assert_same_answer(now, then, objects, where):
    """Asserts that each field of the recorded answer `then` has the same value in this build's answer `now`.

    The recording has an object's key in place of each URL. For those, the new URL must serve that object's bytes.
    """
    if isinstance(then, dict):
        for name in then.keys() - {"url_expires_at"}:
            assert_same_answer(now[name], then[name], objects, f"{where} {name}")
    elif isinstance(then, list):
        for each_now, each_then in zip(now, then, strict=True):
            assert_same_answer(each_now, each_then, objects, where)
    elif isinstance(then, str) and then in objects:
        served = requests.get(now)
        assert urlsplit(now).path.endswith(then) and served.content == objects[then], where
        if then.startswith("private/"):
            assert "max-age" not in served.headers["cache-control"], where
        else:
            assert served.headers["content-disposition"] == "inline", where
    else:
        assert now == then, where


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_release_opens_whole_and_its_unfinished_work_is_finished(stack, release):
    objects, client = restore(stack, release), json.loads((release / "client.json").read_text())
    backend, user = Client(stack.api_url, client["api_key"]), client["user"]

    assert "applied" in stack.invoke("admin", {"command": "migrate"})

    for path, answer in client["answers"].items():
        assert_same_answer(backend("GET", path), answer, objects, path)
    pictures = [file for file in backend("GET", f"{user}/files")["items"] if file["status"] == "done"]
    assert {file["visibility"] for file in pictures} == {"private", "public"}
    for file in pictures:
        rendered = requests.get(file["render_url"], {"w": 2, "format": "png"})
        assert Image.open(io.BytesIO(rendered.content)).width == 2
    login = {"json": client["login"], "headers": {"x-integration-key": client["integration_key"]}}
    app = Client(stack.api_url, backend("POST", "/project/auth/users/login", **login)["token"])
    note = {"files": {"file": ("note.txt", b"A note.")}, "headers": {"idempotency-key": "note"}}
    assert app("POST", f"{user}/files", 201, **note)["id"] == client["note_id"]

    jobs = [*client["unfinished_jobs"], app("POST", client["open_upload"], 202)["job_id"]]
    stack.run_schedule("reaper")
    stack.pump("compress")
    assert [app("GET", f"/project/jobs/{job}")["status"] for job in jobs] == ["done"] * len(jobs)
    assert stack.invoke("admin", {"command": "audit"})["ok"]

    for file in app("GET", f"{user}/files")["items"]:
        app("DELETE", f"/project/files/{file['id']}", 204)
    stack.run_schedule("reaper")
    assert app("GET", user)["storage_used"] == 0
    assert stack.account.s3.list_objects_v2(Bucket=stack.bucket).get("Contents", []) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_releases_webhook_events_can_be_read(stack, release):
    restore(stack, release)
    stack.invoke("admin", {"command": "migrate"})
    # deliver refuses this address only after it has built the event's body. So if every event fails with that
    # refusal, every event could be read. After two earlier attempts, the next retry is too far off for deliver to
    # wait for it.
    stack.sql("UPDATE webhooks SET url = 'https://127.0.0.1/'; UPDATE webhook_events SET attempts = 2")
    stack.run_schedule("deliver")
    assert "must be a public address" in stack.sql("SELECT DISTINCT error FROM webhook_events")
    assert stack.sql("SELECT count(DISTINCT coalesce(error, '')) FROM webhook_events") == "1"
