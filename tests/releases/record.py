"""Uses a stack as an app would, then saves its database, its bucket and its answers for test_releases.py."""

import base64
import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import requests
from PIL import Image

from local_aws.deployment import Client, Deployment, account
from local_aws.emulator import sample_event
from local_aws.processes import Answer, Request, serving

PASSWORD = "a long password"
LOGIN = {"external_id": "ada/1", "password": PASSWORD}
EVERY_OPTION = {
    "variants": json.dumps(
        {"a": {"width": 16, "height": 16, "fit": "cover", "format": "avif"}, "b": {"format": "png"}}
    ),
    "keep_source": "true",
    "quality": "auto",
    "folder": "trips/2026",
    "tags": "beach,ü",
    "classifier": "photo",
    "metadata": '{"album": "summer", "stars": 4.5}',
}


def picture() -> bytes:
    png = io.BytesIO()
    Image.effect_mandelbrot((64, 48), (-2, -1, 1, 1), 20).save(png, "PNG")
    return png.getvalue()


def stop_after_publishing(stack: Deployment) -> None:
    """Runs the waiting public job, and makes S3 fail once it has copied one output to the file's address."""
    copies: list[Request] = []

    def s3(request: Request) -> Answer:
        if copies:
            return Answer(503, {})
        if request.method == "PUT" and "/public/" in request.target:
            copies.append(request)
        return stack.roles["compress"].forward(stack.account.s3.meta.endpoint_url, request)

    with serving(s3) as url:
        stack.start("compress", AWS_ENDPOINT_URL_S3=url).invoke(sample_event("schedule"))
    assert copies


def use(stack: Deployment, backend: Client) -> dict[str, Any]:
    """Leaves rows of every kind. Returns what a later build needs to carry on with them."""
    backend(
        "PUT", "/project/plans/free", json={"storage_limit": 10**6, "allowed_mimes": ["image/*", "text/*"]}
    )
    events = ["job.done", "job.failed", "user.erased"]
    backend("PUT", "/project/webhook", json={"url": "https://receiver.invalid/events", "events": events})
    backend("PUT", "/project/presets/avatar", json={"width": 24, "visibility": "public"})
    ada = backend("POST", "/project/users", 201, json=LOGIN | {"plan": "free"})
    user = f"/project/users/{ada['id']}"
    app = Client(backend.url, backend("POST", f"{user}/tokens", 201, json={})["token"])
    space = app("POST", f"{user}/spaces", 201, json={"name": "Team", "login": "team", "password": PASSWORD})
    login = stack.invoke("admin", {"command": "integration", "action": "create", "kind": "user"})
    png = picture()

    def upload(content: bytes = png, /, **fields: str) -> Any:
        return app("POST", f"{user}/images", 202, files={"image": ("ü.png", content)}, data=fields)

    def reserve() -> Any:
        reserved = app("POST", f"{user}/uploads", 201, json={"filename": "direct.png", "size": len(png)})
        requests.put(reserved["url"], png, headers=reserved["headers"]).raise_for_status()
        return f"/project/uploads/{reserved['upload_id']}/complete"

    erased, _ = backend.new_user("erased")
    backend("DELETE", erased, 202)
    kept = upload(**EVERY_OPTION)
    upload(**EVERY_OPTION, visibility="public", space_id=space["id"])
    upload(png[:40])
    upload(png[:50], visibility="public")
    app("POST", reserve(), 202)
    app("DELETE", f"/project/files/{upload()['file_id']}", 204)
    note = {"files": {"file": ("note.txt", b"A note.")}, "headers": {"idempotency-key": "note"}}
    note_id = app("POST", f"{user}/files", 201, **note)["id"]
    stack.pump("compress")
    copy = {"json": {"preset": "avatar", "rotate": 90}, "headers": {"idempotency-key": "copy"}}
    copy_path = f"/project/files/{kept['file_id']}/copy"
    copy_id = app("POST", copy_path, 202, **copy)["file_id"]
    stack.pump("compress")
    interrupted = {
        "half published": {"id": upload(**EVERY_OPTION, visibility="public")["job_id"], "ends": "done"}
    }
    stop_after_publishing(stack)

    # A job that met an outage, one whose worker died, and one that no worker has seen.
    unfinished = [upload(format="jpeg")["job_id"]]
    with serving(lambda _: Answer(503, {})) as failing_s3:
        stack.start("compress", AWS_ENDPOINT_URL_S3=failing_s3).invoke(sample_event("schedule"))
    unfinished.append(upload(preset="thumbnail")["job_id"])
    stack.sql("SELECT claim_next_job(id, 2, 2, '90 s', installed) FROM projects, schema_version")
    unfinished.append(upload(**EVERY_OPTION)["job_id"])
    unfinished.append(upload(preset="avatar", priority="low")["job_id"])

    leaver, leavers_app = backend.new_user("leaver")
    leavers_app("POST", f"{leaver}/files", 201, files={"file": ("note.txt", b"To be deleted.")})
    backend("DELETE", leaver, 202)
    return {
        "api_key": backend.credential,
        "integration_key": login["integration_key"],
        "login": LOGIN,
        "user": user,
        "note_id": note_id,
        "open_upload": reserve(),
        "copy": {"path": copy_path, "request": copy, "file_id": copy_id},
        "unfinished_jobs": unfinished,
        "interrupted_jobs": interrupted,
    }


def answers(backend: Client, user: str) -> dict[str, Any]:
    """Each URL is replaced by the key that it leads to."""
    paths = ["users", "plans", "presets", "jobs", "webhook", "webhook/deliveries"]
    paths = [f"/project/{path}" for path in paths] + [f"{user}/files", f"{user}/spaces"]
    text = json.dumps({path: backend("GET", path) for path in paths})
    text = re.sub(r'"http://[^"]*?/((?:render/)?(?:private|public)/[^"?]*)[^"]*"', r'"\1"', text)
    return dict(json.loads(text))


def objects(stack: Deployment) -> dict[str, Any]:
    s3, saved = stack.account.s3, {}
    for bucket in (stack.bucket, stack.short_term_bucket):
        for listed in s3.list_objects_v2(Bucket=bucket).get("Contents", []):
            stored = s3.get_object(Bucket=bucket, Key=listed["Key"])
            headers = ("ContentType", "ContentDisposition", "CacheControl", "Metadata")
            saved[listed["Key"]] = {name: stored[name] for name in headers if name in stored} | {
                "Body": base64.b64encode(stored["Body"].read()).decode(),
                "IsShortTerm": bucket != stack.bucket,
            }
    return saved


def record(stack: Deployment, folder: Path) -> None:
    backend = stack.first_key()
    client = use(stack, backend)
    client["answers"] = answers(backend, client["user"])
    folder.mkdir()
    for name, content in {"client": client, "bucket": objects(stack)}.items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")
    database = stack.account.postgres.superuser_url(stack.database)
    subprocess.check_call(
        ["pg_dump", "--no-owner", "--no-privileges", "--file", folder / "database.sql", database]
    )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as logs,
        account(Path(logs)) as local,
        Deployment(local, Path(logs), WebhookEgress="nat") as stack,
    ):
        record(stack, Path(__file__).parent / sys.argv[1])
