"""Tests the custom resource `Migrations`. CloudFormation waits for its answer, so it must always give one."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from local_aws import ROOT
from local_aws.emulator import sample_event
from local_aws.gateway import http_event
from local_aws.processes import Answer, Request, serving, wait_for

MIGRATIONS = sorted(path.stem for path in (ROOT / "migrations").glob("*.sql"))


def send_event(admin, request_type, refusals=0, **fields):
    """Sends admin a custom resource event. Returns the status and the reason that CloudFormation would get.

    admin PUTs its answer to a presigned URL. A local server plays that part, and answers 503 to the first
    `refusals` tries.
    """
    event, puts = sample_event("migrations") | {"RequestType": request_type} | fields, []

    def bucket(request):
        puts.append(request)
        return Answer(503 if len(puts) <= refusals else 200, {})

    with serving(bucket) as url:
        admin.invoke(event | {"ResponseURL": f"{url}/arn%3Aaws%7Cid?X-Amz-Signature=a%2Fb"})
    put = puts[refusals]
    assert (len(puts), put.method, put.target) == (
        refusals + 1,
        "PUT",
        "/arn%3Aaws%7Cid?X-Amz-Signature=a%2Fb",
    )
    assert "content-type" not in put.headers and len(put.body) <= 4096
    assert "X-Amz-Signature" not in admin.log.read_text()
    answer = json.loads(put.body)
    assert all(answer[field] == event[field] for field in ("StackId", "RequestId", "LogicalResourceId"))
    assert answer["PhysicalResourceId"] == "migrations"
    return answer["Status"], answer["Reason"]


def applied(stack):
    return stack.sql("SELECT name FROM schema_migrations ORDER BY name").split()


def test_create_update_and_delete_succeed_and_keep_the_data(stack):
    for request_type in ("Create", "Update", "Delete"):
        assert send_event(stack.function("admin"), request_type) == ("SUCCESS", "")
        assert applied(stack) == MIGRATIONS


def deploy_update(stack, old, new, database):
    """Sends the event of a deploy that changes the properties (Database, Snapshot) from `old` to `new`.

    admin is connected to the local database named `database`, which stands for the one that `new` describes.
    """
    old, new = ({"Database": name, "Snapshot": snapshot} for name, snapshot in (old, new))
    urls = {
        name: url.replace(f"/{stack.database}?", f"/{database}?")
        for name, url in stack.variables("admin").items()
        if name.endswith("DATABASE_URL")
    }
    return send_event(
        stack.start("admin", **urls), "Update", OldResourceProperties=old, ResourceProperties=new
    )


def copy_database(stack):
    """Copies the stack's data to a new database with the command in docs/operations.md. Returns its name."""
    postgres = stack.account.postgres
    copy = postgres.create_database()
    old, new = (postgres.url(name, query="sslmode=require") for name in (stack.database, copy))
    [command] = re.findall("^pg_dump .*", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    subprocess.check_output(
        ["bash", "-o", "pipefail", "-c", command], env=os.environ | {"OLD_URL": old, "NEW_URL": new}
    )
    return copy


@pytest.mark.parametrize("has_project", [True, False])
def test_a_deploy_onto_an_empty_database_is_refused_and_its_rollback_passes(stack, has_project):
    stack.first_key() if has_project else send_event(stack.function("admin"), "Create")
    restored, forgotten = ("restored.rds", "monday"), ("empty.rds", "")
    empty = stack.account.postgres.create_database()

    status, reason = deploy_update(stack, restored, forgotten, empty)

    assert status == "FAILED" and "empty database" in reason and reason.endswith("first.")
    assert (
        stack.account.postgres.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", empty) == "0"
    )
    assert deploy_update(stack, forgotten, restored, stack.database) == ("SUCCESS", "")


def test_a_database_with_tables_but_no_data_is_empty_too(stack, backend):
    empty = stack.account.postgres.create_database()
    # The secret keeps its name, but has been edited to hold the URL of a database without tables.
    status, reason = deploy_update(stack, ("a-secret", ""), ("a-secret", ""), empty)
    assert status == "FAILED" and "empty database" in reason

    admin = stack.start("admin", DATABASE_URL=stack.account.postgres.url(empty), COMPRESS_DATABASE_URL="")
    assert admin.invoke({"command": "migrate"})["applied"] == MIGRATIONS
    status, reason = deploy_update(stack, ("first.rds", ""), ("a-secret", ""), empty)
    assert status == "FAILED" and "empty database" in reason


def test_restores_pass_but_falling_back_to_an_earlier_one_is_refused(stack, backend):
    first, monday, friday = ("first.rds", ""), ("second.rds", "monday"), ("third.rds", "friday")
    copy = copy_database(stack)
    assert deploy_update(stack, first, monday, copy) == ("SUCCESS", "")
    assert deploy_update(stack, monday, friday, copy) == ("SUCCESS", "")

    monday_again = ("fourth.rds", "monday")
    status, reason = deploy_update(stack, friday, monday_again, copy)

    assert status == "FAILED" and "snapshot monday before" in reason
    assert deploy_update(stack, monday_again, friday, copy) == ("SUCCESS", "")
    assert stack.invoke("admin", {"command": "audit"})["ok"]


def test_a_return_to_a_database_that_was_left_long_ago_is_refused(stack, backend):
    first, second = ("first-secret", ""), ("second-secret", "")
    assert deploy_update(stack, first, second, copy_database(stack)) == ("SUCCESS", "")
    s3 = stack.account.s3
    [record] = s3.list_objects_v2(Bucket=stack.bucket, Prefix="former-databases/")["Contents"]
    prefix, left_at = record["Key"].rsplit("/", 1)
    s3.delete_object(Bucket=stack.bucket, Key=record["Key"])
    s3.put_object(Bucket=stack.bucket, Key=f"{prefix}/{int(left_at) - 3 * 3600}", Body=b"")

    status, reason = deploy_update(stack, second, first, stack.database)

    assert status == "FAILED" and "moved on from the database first-secret" in reason
    assert deploy_update(stack, first, second, stack.database) == ("SUCCESS", "")


def test_a_stack_moves_to_its_operators_own_postgres(stack, backend):
    user, _ = backend.new_user()
    copy = copy_database(stack)
    assert deploy_update(stack, ("first.rds", ""), ("my-postgres", ""), copy) == ("SUCCESS", "")

    url = stack.account.postgres.url(copy, query="sslmode=require")
    request = Request("GET", user, {"authorization": f"Bearer {backend.credential}"}, b"")
    assert stack.start("api", DATABASE_URL=url).invoke(http_event(request))["statusCode"] == 200
    setting = subprocess.check_output(["psql", "-XAtc", "SHOW idle_in_transaction_session_timeout", url])
    assert setting == b"30s\n"


def test_a_deploy_gives_the_role_of_compress_its_new_password(stack, backend):
    stack.secrets["CompressDatabaseSecret"] = "rotated-password"
    assert "errorMessage" in stack.start("compress").invoke(sample_event("schedule"))
    assert send_event(stack.start("admin"), "Update") == ("SUCCESS", "")
    stack.run_schedule("compress")


def test_racing_deploys_take_turns(stack):
    admins = [stack.start("admin") for _ in range(4)]
    # A Delete changes nothing, but it starts each admin's process, so that start-up times do not spread the racers.
    for admin in admins:
        send_event(admin, "Delete")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(send_event, admins, ["Create"] * 4)) == [("SUCCESS", "")] * 4
    assert applied(stack) == MIGRATIONS


def test_a_failing_migration_is_reported_and_leaves_nothing(stack):
    stack.sql("CREATE TABLE jobs ()")
    status, reason = send_event(stack.function("admin"), "Create")
    assert status == "FAILED" and '"jobs" already exists' in reason
    assert stack.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == "jobs"


def test_a_bad_setting_is_reported_and_does_not_block_removal(stack):
    admin = stack.start("admin", DATABASE_URL="")
    assert send_event(admin, "Create") == ("FAILED", "the setting DATABASE_URL is missing")
    assert send_event(admin, "Delete") == ("SUCCESS", "")


def test_a_migration_that_hangs_is_reported_before_the_function_is_killed(stack):
    stack.first_key()
    with subprocess.Popen(
        ["psql", "-Xq", stack.account.postgres.superuser_url(stack.database)], stdin=subprocess.PIPE
    ) as psql:
        psql.stdin.write(b"BEGIN; LOCK schema_migrations;\n")
        psql.stdin.flush()
        wait_for("the lock", lambda: stack.sql("SELECT 1 FROM pg_locks WHERE mode = 'AccessExclusiveLock'"))
        status, reason = send_event(stack.start("admin", AWS_LAMBDA_FUNCTION_TIMEOUT="16"), "Update")
    assert status == "FAILED" and "did not finish in time" in reason


def test_the_answer_is_sent_again_when_s3_fails(stack):
    assert send_event(stack.function("admin"), "Delete", refusals=2) == ("SUCCESS", "")


def test_the_error_for_an_answer_that_never_arrives_does_not_hold_the_signed_url(stack):
    admin = stack.function("admin")
    event = sample_event("migrations") | {"RequestType": "Delete"}
    with serving(lambda _: Answer(503, {})) as url:
        error = admin.invoke(event | {"ResponseURL": f"{url}/answer?X-Amz-Signature=abc"})["errorMessage"]
    assert "503" in error
    assert "X-Amz-Signature" not in error + admin.log.read_text()
