"""Checks that this build can use everything that each earlier release stored.

Each folder in tests/releases holds one release's database, bucket and API answers, as tests/releases/record saved
them.
"""

import base64
import io
import json
import subprocess
import time
from urllib.parse import urlsplit

import pytest
import requests
from PIL import Image

from local_aws import ROOT
from local_aws.deployment import Client
from local_aws.emulator import sample_event
from local_aws.processes import Answer, serving

RELEASES = sorted(path.parent for path in (ROOT / "tests/releases").glob("*/database.sql"))
# With nothing to run them on, pytest would skip the tests below and the run would pass.
assert RELEASES, "tests/releases holds no recorded release"
# An upgrade can move the original of a job that is not done, and can end that job or put it back in the queue.
MAY_ADVANCE = {
    *(
        "status",
        "attempts",
        "finished_at",
        "error",
        "error_code",
        "error_cause",
        "url",
        "render_url",
        "variants",
    ),
    *("mime_type", "size", "charged_bytes", "width", "height", "placeholder"),
}


def restore(stack, release):
    url = stack.account.postgres.url(stack.database, query="sslmode=require")
    subprocess.check_output(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", release / "database.sql", url])
    # The recorded times are in the past. These updates keep the unfinished upload from having expired, and make
    # every delayed or abandoned job due now. Only the first two releases have `write_until`.
    stack.sql(
        """UPDATE uploads SET expires_at = now() + interval '1 hour' WHERE state = 'open';
           UPDATE jobs SET due_at = now() WHERE due_at IS NOT NULL;
           DO $$ BEGIN UPDATE jobs SET write_until = now() WHERE write_until IS NOT NULL;
                 EXCEPTION WHEN undefined_column THEN END $$"""
    )
    objects = json.loads((release / "bucket.json").read_text())
    # The releases' buckets kept no versions, so their objects have no version ids.
    stack.account.s3.put_bucket_versioning(
        Bucket=stack.bucket, VersioningConfiguration={"Status": "Suspended"}
    )
    for key, stored in objects.items():
        stored["Body"] = base64.b64decode(stored["Body"])
        bucket = stack.short_term_bucket if stored.pop("IsShortTerm", False) else stack.bucket
        stack.account.s3.put_object(Bucket=bucket, Key=key, **stored)
    stack.account.s3.put_bucket_versioning(Bucket=stack.bucket, VersioningConfiguration={"Status": "Enabled"})
    return {key: stored["Body"] for key, stored in objects.items()}


def assert_same_answer(now, then, objects, where):
    """Asserts that each field of the recorded answer `then` has the same value in this build's answer `now`.

    The recording has an object's key in place of each URL. For those, the new URL must serve that object's bytes.
    """
    if isinstance(then, dict):
        is_unfinished = "job_id" in then and "type" not in then and then["status"] not in (None, "done")
        for name in then.keys() - {"url_expires_at"} - (MAY_ADVANCE if is_unfinished else set()):
            assert_same_answer(now[name], then[name], objects, f"{where} {name}")
    elif isinstance(then, list):
        # An upgrade that ends a job adds its event to the front of the list.
        for each_now, each_then in zip(
            now[len(now) - len(then) :] if "deliveries" in where else now, then, strict=True
        ):
            assert_same_answer(each_now, each_then, objects, where)
    elif isinstance(then, str) and then.startswith("render/"):
        assert urlsplit(now).path == f"/{then}", where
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

    # The recorded jobs have been waiting since the day of the recording.
    assert {each["kind"] for each in stack.invoke("admin", {"command": "audit"})["findings"]} <= {"stuck_job"}
    files = client["answers"][f"{user}/files"]["items"]
    # The audit has checked each user's total against the charges.
    for each in client["answers"]["/project/users"]["items"]:
        del each["storage_used"]
    for path, answer in client["answers"].items():
        assert_same_answer(backend("GET", path), answer, objects, path)
    for then in files:
        now = backend("GET", f"/project/files/{then['id']}")
        content = requests.get(
            f"{stack.api_url}/project/files/{then['id']}/content",
            headers={"authorization": f"Bearer {backend.credential}"},
        ).content
        assert content in objects.values() and len(content) == now["size"]
        if now["visibility"] == "public" and now["status"] not in (None, "done"):
            assert requests.get(now["url"]).status_code == 403
    pictures = [file for file in backend("GET", f"{user}/files")["items"] if file["status"] == "done"]
    assert {file["visibility"] for file in pictures} == {"private", "public"}
    for file in pictures:
        rendered = requests.get(file["render_url"], {"w": 2, "format": "png"})
        assert Image.open(io.BytesIO(rendered.content)).width == 2
    login = {"json": client["login"], "headers": {"x-integration-key": client["integration_key"]}}
    app = Client(stack.api_url, backend("POST", "/project/auth/users/login", **login)["token"])
    note = {"files": {"file": ("note.txt", b"A note.")}, "headers": {"idempotency-key": "note"}}
    assert app("POST", f"{user}/files", 201, **note)["id"] == client["note_id"]
    if copy := client.get("copy"):
        assert app("POST", copy["path"], 202, **copy["request"])["file_id"] == copy["file_id"]

    jobs = [*client["unfinished_jobs"], app("POST", client["open_upload"], 202)["job_id"]]
    stack.run_schedule("reaper")
    stack.pump("compress")
    for name, job in client.get("interrupted_jobs", {}).items():
        assert app("GET", f"/project/jobs/{job['id']}")["status"] == job["ends"], name
    assert [app("GET", f"/project/jobs/{job}")["status"] for job in jobs] == ["done"] * len(jobs)
    assert stack.invoke("admin", {"command": "audit"})["ok"]

    for file in app("GET", f"{user}/files")["items"]:
        key = stack.sql(f"SELECT coalesce(source_key, object_key) FROM files WHERE id = '{file['id']}'")
        app("DELETE", f"/project/files/{file['id']}", 204)
        with pytest.raises(stack.account.s3.exceptions.NoSuchKey):
            stack.account.s3.get_object(Bucket=stack.bucket, Key=key)
        backend("POST", f"/project/files/{file['id']}/restore")
        assert stack.account.s3.get_object(Bucket=stack.bucket, Key=key)["Body"].read()
        app("DELETE", f"/project/files/{file['id']}?purge=true", 204)
    stack.sql("UPDATE orphans SET due_at = now()")
    stack.run_schedule("reaper")
    assert app("GET", user)["storage_used"] == 0
    assert stack.account.s3.list_object_versions(Bucket=stack.bucket).get("Versions", []) == []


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


def test_the_preparation_goes_on_over_several_calls_while_the_old_release_still_works(stack):
    objects, answers = restore(stack, ROOT / "tests/releases/ee68e49"), []

    def stalls_on_writes(request):
        if request.method == "PUT":
            time.sleep(5)
            return Answer(503, {})
        return stack.roles["admin"].forward(stack.account.s3.meta.endpoint_url, request)

    with (
        serving(lambda request: answers.append(json.loads(request.body)) or Answer(200, {})) as url,
        serving(stalls_on_writes) as slow_s3,
    ):
        event = sample_event("migrations") | {"ResourceType": "Custom::Preparation", "ResponseURL": url}
        hurried = stack.start("admin", AWS_LAMBDA_FUNCTION_TIMEOUT="17", AWS_ENDPOINT_URL_S3=slow_s3)
        # An error, with no answer to CloudFormation, is what makes Lambda call again.
        assert "not finished" in hurried.invoke(event)["errorMessage"] and answers == []
        stack.invoke("admin", event)

    assert [answer["Status"] for answer in answers] == ["SUCCESS"]
    assert stack.sql("SELECT count(*) FROM projects, claim_job(id, 2, '90 s')") == "1"
    for key in (key for key in objects if key.startswith("public/")):
        stored = stack.account.s3.get_object(Bucket=stack.bucket, Key=key)
        assert (stored["ContentDisposition"], stored["Body"].read()) == ("inline", objects[key])
