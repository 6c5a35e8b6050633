"""Checks that the template gives each function the permissions and settings that it uses, and no others."""

import re

import pytest
import requests

from local_aws import FUNCTIONS, ROOT
from local_aws.deployment import Deployment
from local_aws.emulator import sample_event
from local_aws.processes import Answer, serving

# Permissions that a function needs, but that the test below cannot make it use.
GRANTS_NOT_EXERCISED = {
    # deliver signs the file URLs in a webhook event, so fetching one uses its role. No event arrives anywhere in
    # this test, because a deployed relay sends only to public addresses.
    "deliver": {("s3:GetObject", "<Bucket.Arn>/private/*")},
    # test_releases.py has an upgrade move a direct upload with these.
    "admin": {
        ("s3:GetObject", "<Bucket.Arn>/incoming/*"),
        ("s3:DeleteObjectVersion", "<Bucket.Arn>/incoming/*"),
        ("s3:PutObject", "<ShortTermBucket.Arn>/incoming/*"),
    },
}
REQUIRED_BY_HTTP_FUNCTIONS = {"DATABASE_URL", "BUCKET", "PUBLIC_BASE_URL", "JWT_SECRET"}
REQUIRED_SETTINGS = {
    "upload": REQUIRED_BY_HTTP_FUNCTIONS,
    "api": REQUIRED_BY_HTTP_FUNCTIONS,
    "compress": {"DATABASE_URL", "BUCKET"},
    "reaper": {"DATABASE_URL", "BUCKET"},
    "deliver": {"DATABASE_URL", "BUCKET", "PUBLIC_BASE_URL"},
    "admin": {"DATABASE_URL", "BUCKET"},
    "render": {"BUCKET", "PUBLIC_BASE_URL"},
    "relay": set(),
}


def upload_read_and_delete(stack, app, user, png, visibility):
    fields = {"visibility": visibility, "keep_source": True, "variants": {"small": {"width": 2}}}
    upload = app("POST", f"{user}/uploads", 201, json={"filename": "a.png", "size": len(png), **fields})
    complete = f"/project/uploads/{upload['upload_id']}/complete"
    assert app("POST", complete, 409)["code"] == "upload_incomplete"
    requests.put(upload["url"], png, headers=upload["headers"]).raise_for_status()
    file = f"/project/files/{app('POST', complete, 202)['file_id']}"
    stack.pump("compress")
    stored = app("GET", file)
    for url in (stored["url"], stored["variants"]["source"]["url"], stored["render_url"]):
        requests.get(url).raise_for_status()
    other = "public" if visibility == "private" else "private"
    for changed in (other, visibility):
        app("PATCH", file, json={"visibility": changed})
    plain = app("POST", f"{user}/files", 201, files={"file": png}, data={"visibility": visibility})
    copy = app("POST", f"/project/files/{plain['id']}/copy", 202, json={})
    # A file whose object is missing must not look like an outage of S3.
    key = stack.sql(f"SELECT object_key FROM files WHERE id = '{plain['id']}'")
    stack.account.s3.delete_object(Bucket=stack.bucket, Key=key)
    app("PATCH", f"/project/files/{plain['id']}", 409, json={"visibility": other})
    app("POST", f"/project/files/{plain['id']}/copy", 409, json={})
    for each in (file, f"/project/files/{plain['id']}", f"/project/files/{copy['file_id']}"):
        app("DELETE", f"{each}?purge=true", 204)
    assert requests.get(stored["render_url"], {"w": 1}).status_code == 404


def replace_block_and_restore(stack, backend, user, visibility):
    form = {"visibility": visibility, "external_id": visibility, "replace": "true"}
    old, new = (backend("POST", f"{user}/files", 201, files={"file": text}, data=form) for text in "ab")
    file = f"/project/files/{new['id']}"
    requests.get(backend("PUT", f"{file}/block", json={"reason": "Spam"})["url"]).raise_for_status()
    stack.pump("compress")
    backend("DELETE", f"{file}/block")
    backend("DELETE", file, 204)
    assert requests.get(backend("POST", f"/project/files/{old['id']}/restore")["url"]).text == "a"


def style_and_show(stack, backend, user, png):
    form = {"visibility": "public", "keep_source": True, "variants": '{"small": {"width": 2}}'}
    file = backend("POST", f"{user}/images", 202, files={"image": png}, data=form)["file_id"]
    stack.pump("compress")
    for name in ("marked", "marked", "unused"):
        backend("PUT", f"/project/styles/{name}", json={"watermark": {"file_id": file}})
    backend("DELETE", "/project/styles/unused", 204)
    styled = backend("PATCH", f"/project/files/{file}", json={"style": "marked"})
    requests.get(styled["variants"]["small"]["url"]).raise_for_status()
    source = stack.sql(f"SELECT source_key FROM files WHERE id = '{file}'")
    assert not stack.roles["render"].grants_for(("s3:GetObject", f"<Bucket.Arn>/{source}"))


def lose_and_repair(stack, backend, user):
    """Makes the database forget what it has written to the journal, as a restored one has."""
    for visibility in ("private", "public"):
        file = backend("POST", f"{user}/files", 201, files={"file": "c"}, data={"visibility": visibility})
        key = stack.sql(f"SELECT object_key FROM files WHERE id = '{file['id']}'")
        stack.account.s3.delete_object(Bucket=stack.bucket, Key=key)
    stack.sql("TRUNCATE journal_entries; UPDATE journal_position SET checked_up_to = 'journal/'")
    stack.run_schedule("reaper")
    assert stack.sql("SELECT is_behind FROM journal_position") == "t"
    stack.account.s3.put_object(Bucket=stack.short_term_bucket, Key="incoming/stray", Body=b"x")
    findings = stack.invoke("admin", {"command": "audit", "repair": True})["findings"]
    assert [finding["kind"] for finding in findings].count("stray_object") == 3


def provoke_storage_failures(stack, app, user, png, visibility):
    form = {"files": {"image": png}, "data": {"visibility": visibility}}
    # An upload lists its key in orphans before it writes the object. `tries = 1` makes it look as if the
    # reaper began deleting that key meanwhile, so upload must give up and delete the object.
    stack.sql("ALTER TABLE orphans ALTER tries SET DEFAULT 1")
    app("POST", f"{user}/files", 503, files={"file": png}, data=form["data"])
    stack.sql("ALTER TABLE orphans ALTER tries SET DEFAULT 0")

    # compress finds a job's original missing, and deletes what an earlier attempt may have published.
    job = app("POST", f"{user}/images", 202, **form)
    key = stack.sql(f"SELECT source_key FROM files WHERE id = '{job['file_id']}'")
    version = stack.account.s3.head_object(Bucket=stack.bucket, Key=key)["VersionId"]
    stack.account.s3.delete_object(Bucket=stack.bucket, Key=key, VersionId=version)
    stack.sql(f"UPDATE jobs SET output_key = 'private/earlier' WHERE id = '{job['job_id']}'")
    stack.pump("compress")
    stack.sql(f"UPDATE jobs SET due_at = now() WHERE id = '{job['job_id']}'")
    stack.run_schedule("reaper")
    stack.pump("compress")
    assert app("GET", f"/project/jobs/{job['job_id']}")["status"] == "failed"

    # The worker of a job's last attempt has died, so the reaper fails the job. It wakes a worker for another, and
    # ends a draft.
    app("POST", f"{user}/files", 201, files={"file": "d"}, data=form["data"] | {"expires_in": 60})
    stack.sql("UPDATE files SET expires_at = now() WHERE expires_at IS NOT NULL")
    died, _ = (app("POST", f"{user}/images", 202, **form)["job_id"] for _ in range(2))
    stack.sql(f"UPDATE jobs SET state = 'processing', attempts = 3, due_at = now() WHERE id = '{died}'")
    stack.sql("UPDATE orphans SET due_at = now()")
    stack.run_schedule("reaper")
    stack.pump("compress")
    assert app("GET", f"/project/jobs/{died}")["status"] == "failed"


def run_out_of_time(stack, app, user, png):
    """Makes compress and deliver run out of time, so that each sends a wakeup to its own queue.

    Each starts work only while a whole lease is left of its timeout, and is given a timeout of three seconds more
    than that. A trigger makes its first piece of work take those three seconds.
    """
    job = app("POST", f"{user}/images", 202, files={"image": png})["job_id"]
    stack.sql(
        """CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); RETURN NULL; END';
           CREATE TRIGGER linger AFTER UPDATE OF finished_at ON jobs FOR EACH ROW EXECUTE FUNCTION linger();
           CREATE TRIGGER linger AFTER UPDATE OF attempts ON webhook_events FOR EACH ROW EXECUTE FUNCTION linger()"""
    )
    for function, queue, lease in (("compress", "WakeupQueue", 90), ("deliver", "WebhookQueue", 20)):
        stack.account.sqs.purge_queue(QueueUrl=stack.queues[queue])
        stack.start(function, AWS_LAMBDA_FUNCTION_TIMEOUT=str(lease + 3)).invoke(sample_event("schedule"))
        [successor] = stack.account.sqs.receive_message(QueueUrl=stack.queues[queue])["Messages"]
        assert job in successor["Body"]


def test_each_role_grants_exactly_what_its_function_does(account, tmp_path, tiny_upload):
    png, calls = re.search(b"\x89PNG.*IEND....", tiny_upload["data"], re.DOTALL)[0], []
    with (
        Deployment(account, tmp_path) as stack,
        serving(lambda request: calls.append(request) or Answer(204, {})) as receiver,
    ):
        # Copies are then made as on AWS.
        stack.overrides = {}
        backend = stack.first_key()
        user, app = backend.new_user()
        # The API would refuse this loopback URL, so it goes straight into the table. relay must refuse it too.
        stack.sql(f"INSERT INTO webhooks SELECT id, '{receiver}', 'secret', NULL, NULL, true FROM projects")
        stack.sql("UPDATE webhooks SET events = events || '{file.deleted}'")
        for visibility in ("private", "public"):
            upload_read_and_delete(stack, app, user, png, visibility)
            replace_block_and_restore(stack, backend, user, visibility)
            provoke_storage_failures(stack, app, user, png, visibility)

        style_and_show(stack, backend, user, png)

        delivery = backend("GET", "/project/webhook/deliveries")["items"][0]["id"]
        backend("POST", f"/project/webhook/deliveries/{delivery}/resend", 202)
        stack.sql("UPDATE webhook_events SET attempts = 100")
        stack.pump("deliver")
        assert calls == []
        assert {each["status"] for each in backend("GET", "/project/webhook/deliveries")["items"]} == {
            "failed"
        }
        assert any(line.get("WebhooksGivenUp") for line in stack.function("deliver").json_lines())

        run_out_of_time(stack, app, user, png)
        # These give the migration originals to move and headers to rewrite, as after an earlier release.
        stack.sql(
            """INSERT INTO unmoved_originals SELECT id, NULL, false, now() FROM jobs WHERE error_code = 'storage_error';
               INSERT INTO objects_with_old_headers VALUES ('private/old'), ('public/old')"""
        )
        for prefix in ("private", "public"):
            account.s3.put_object(Bucket=stack.bucket, Key=f"{prefix}/old", CacheControl="max-age=1")
        replaced = {
            "RequestType": "Update",
            "OldResourceProperties": {"Database": "another"},
            "ResponseURL": receiver,
        }
        # SeaweedFS cannot copy a version onto its own key. Reading and writing it needs the same rights.
        admin = stack.start("admin", S3_IS_SEAWEEDFS="true")
        assert admin.invoke(sample_event("migrations") | replaced)["Status"] == "SUCCESS"

        lose_and_repair(stack, backend, user)

    for name, role in stack.roles.items():
        assert role.needed_but_not_granted() == set(), f"the role of {name} is too narrow"
        used = {grant for need in role.needed for grant in role.grants_for(need)}
        assert role.grants - used == GRANTS_NOT_EXERCISED.get(name, set()), f"the role of {name} is too wide"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_template_sets_what_a_function_requires_and_nothing_unread(stack, function):
    given = stack.template.variables(function)
    if function == "admin":
        stack.first_key()
    source = "".join(
        path.read_text() for part in ("functions", "shared") for path in (ROOT / part).rglob("*.rs")
    )
    assert [name for name in given if f'"{name}"' not in source] == []

    def setting_reported_missing(**settings):
        event = {"command": "audit"} if function == "admin" else sample_event("api")
        answer = stack.start(function, **settings).invoke(event)
        return re.findall(r"the setting (\w+) is missing", str(answer))[:1]

    assert REQUIRED_SETTINGS[function] <= set(given)
    # Two optional settings stay: DATABASE_CA_PEM, which the local Postgres needs, and LOG_LEVEL, because the
    # emulator reads that too and refuses an empty one.
    optional = set(given) - REQUIRED_SETTINGS[function] - {"DATABASE_CA_PEM", "LOG_LEVEL"}
    assert setting_reported_missing(**dict.fromkeys(optional, "")) == []
    for name in REQUIRED_SETTINGS[function]:
        assert setting_reported_missing(**{name: ""}) == [name]
