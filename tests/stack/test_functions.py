"""The real binaries under the runtime emulator, from the events that AWS would send them."""

import io
import json
import os
import re
import subprocess
from urllib.parse import quote

import pytest
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from PIL import Image

from local_aws import FUNCTIONS, ROOT
from local_aws.emulator import binary, sample_event
from local_aws.photo import photo
from local_aws.processes import Answer, Request, serving


def test_a_photo_goes_from_202_to_done_by_its_own_wakeup(stack, backend):
    user, app = backend.new_user()
    original, fields = photo(), {"preset": "medium", "visibility": "public"}
    accepted = app("POST", f"{user}/images", 202, files={"image": original}, data=fields)
    url = app("GET", f"/project/files/{accepted['file_id']}")["url"]
    assert requests.get(url).status_code == 403
    content = f"{stack.api_url}/project/files/{accepted['file_id']}/content"
    assert requests.get(content, headers={"authorization": f"Bearer {app.credential}"}).content == original

    assert [message["job_id"] for message in stack.pump("compress")] == [accepted["job_id"]]

    job = app("GET", f"/project/jobs/{accepted['job_id']}")
    assert (job["status"], job["url"]) == ("done", url)
    stack.cdn.pass_time(1)
    output = requests.get(url).content
    image = Image.open(io.BytesIO(output))
    assert (image.format, image.size) == ("WEBP", (800, 600))
    assert app("GET", user)["storage_used"] == len(output) < len(original) / 4
    stack.run_schedule("reaper")
    assert stack.invoke("admin", {"command": "audit"})["ok"]

    metrics = {}
    for line in stack.function("compress").json_lines() + stack.function("reaper").json_lines():
        for directive in line.get("_aws", {}).get("CloudWatchMetrics", []):
            assert (directive["Namespace"], directive["Dimensions"]) == ("imgpress", [["Stack"]])
            metrics |= {metric["Name"]: line[metric["Name"]] for metric in directive["Metrics"]}
    assert (metrics["JobsDone"], metrics["ReaperRuns"], metrics["PendingJobs"]) == (1, 1, 0)
    assert metrics["BytesSaved"] == len(original) - len(output)


def test_a_lost_wakeup_is_made_up_for_by_either_schedule(stack, backend, tiny_upload):
    user, app = backend.new_user()
    for recover in (
        lambda: stack.run_schedule("compress"),
        lambda: (stack.run_schedule("reaper"), stack.pump("compress")),
    ):
        job = app("POST", f"{user}/images", 202, **tiny_upload)["job_id"]
        [message] = stack.account.sqs.receive_message(QueueUrl=stack.queues["WakeupQueue"])["Messages"]
        # Receiving the message has hidden it from the function, just as if it had been lost.
        assert job in message["Body"]
        recover()
        assert app("GET", f"/project/jobs/{job}")["status"] == "done"


def test_a_wakeup_goes_back_to_its_queue_while_postgres_is_unavailable(stack):
    event, url = sample_event("wakeup"), stack.account.postgres.url("absent")
    for name in stack.template.queue_triggers():
        answer = stack.start(name, DATABASE_URL=url).invoke(event)
        assert answer == {"batchItemFailures": [{"itemIdentifier": event["Records"][0]["messageId"]}]}


def test_the_sample_events_work_as_they_stand(stack, backend):
    user, app = backend.new_user()
    upload = (
        json.dumps(sample_event("upload")).replace("USER_ID", user[-36:]).replace("TOKEN", app.credential)
    )
    assert stack.invoke("upload", json.loads(upload))["statusCode"] == 202
    assert stack.invoke("api", sample_event("api"))["statusCode"] == 200
    for name in ("compress", "deliver"):
        assert stack.invoke(name, sample_event("wakeup")) == {"batchItemFailures": []}
    assert [job["status"] for job in app("GET", "/project/jobs")["items"]] == ["done"]


def test_every_route_reaches_the_function_that_serves_it(stack, backend):
    for path, operations in backend("GET", "/openapi.json")["paths"].items():
        example = re.sub(r"\{\w+}", "019b76da-a800-7000-8000-000000000001", path)
        for method in operations.keys() - {"parameters"}:
            response = requests.request(method, stack.api_url + example)
            assert response.status_code == (200 if path in ("/health", "/openapi.json") else 401), (
                method,
                path,
            )


def test_any_external_id_survives_the_gateway(backend, tiny_upload):
    ids = [
        "files",
        "spaces",
        "images",
        "ext",
        "a/b",
        "a_2Fb",
        "auth0|64f1",
        "100%",
        "ü",
        "a",
        "a?b",
        "a#b",
        "a%2Fb",
        "a b+c",
    ]
    for external_id in ids:
        backend("POST", "/project/users", 201, json={"external_id": external_id})
    for external_id in ids:
        user = f"/project/users/ext/{quote(external_id, safe='')}"
        assert backend("GET", user)["external_id"] == external_id
        file_id = backend("POST", f"{user}/images", 202, **tiny_upload)["file_id"]
        assert [file["id"] for file in backend("GET", f"{user}/files?limit=2")["items"]] == [file_id]


def test_a_plain_gateway_event_takes_an_encoded_or_a_decoded_id(stack, backend):
    for external_id, segment in [
        ("a/b", "a%2Fb"),
        ("100%", "100%25"),
        ("auth0|64f1", "auth0|64f1"),
        ("ü x", "ü x"),
    ]:
        backend.new_user(external_id)
        event = sample_event("api") | {"rawPath": f"/project/users/ext/{segment}"}
        event["headers"]["authorization"] = f"Bearer {backend.credential}"
        assert json.loads(stack.invoke("api", event)["body"])["external_id"] == external_id


def test_logins_are_counted_against_an_address_that_the_caller_cannot_choose(stack, backend):
    key = stack.invoke("admin", {"command": "integration", "action": "create", "kind": "user"})[
        "integration_key"
    ]
    headers = {"x-integration-key": key, "content-type": "application/json"}
    headers |= {
        "x-imgpress-edge": "a guess",
        "x-imgpress-address": "203.0.113.9",
        "x-imgpress-path": "/health",
    }
    login = Request(
        "POST", "/project/auth/users/login", headers, b'{"external_id": "x", "password": "not the one"}'
    )
    assert stack.gateway.through_cloudfront(login, viewer="198.51.100.7").status == 401
    assert stack.gateway.directly(login).status == 401
    seen_by_gateway = sample_event("api")["requestContext"]["http"]["sourceIp"]
    assert set(stack.sql("SELECT address FROM login_failures").split()) == {"198.51.100.7", seen_by_gateway}


def test_a_stack_without_nat_refuses_a_webhook_and_names_the_switch(backend):
    refusal = backend("PUT", "/project/webhook", 409, json={"url": "https://127.0.0.1/"})
    assert "WebhookEgress" in refusal["detail"]


def assert_signed_as_boto_would(request):
    sent = request.headers["authorization"]
    signed_names = re.search(r"SignedHeaders=([^,]+)", sent)[1].split(";")
    headers = {name: request.headers[name] for name in signed_names}
    again = AWSRequest("POST", f"http://{headers['host']}{request.target}", headers, request.body)
    again.context["timestamp"] = headers["x-amz-date"]
    credentials = Credentials(os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"])
    signer = SigV4Auth(credentials, "lambda", os.environ["AWS_DEFAULT_REGION"])
    signature = signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
    assert sent.endswith(f"Signature={signature}")


def test_the_command_line_administers_a_stack_through_its_function_even_an_inactive_one(stack, backend):
    # How Lambda answers while it makes an idle function active again.
    inactive = [(502, "ResourceNotReadyException"), (409, "CodeArtifactUserPendingException")]

    def lambda_api(request):
        assert_signed_as_boto_would(request)
        if inactive:
            status, error = inactive.pop()
            return Answer(status, {"x-amzn-errortype": error}, b"{}")
        assert (
            request.target
            == f"/2015-03-31/functions/{stack.template.function('admin')['FunctionName']}/invocations"
        )
        return Answer(200, {}, json.dumps(stack.invoke("admin", json.loads(request.body))).encode())

    program, *arguments = (
        stack.template.outputs["FirstKeyCommand"]["Value"].replace("my-app", "another").split()
    )
    with serving(lambda_api) as url:
        printed = subprocess.check_output(
            [ROOT / "target/debug" / program, *arguments], env=os.environ | {"AWS_ENDPOINT_URL": url}
        )
    backend.credential = json.loads(printed)["api_key"]
    assert backend("GET", "/project/users")["items"] == []
    assert backend.credential not in stack.function("admin").log.read_text()


@pytest.mark.skipif(not os.getenv("SAM_BUILD_DIR"), reason="about the artifacts of `sam build`")
@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_artifact_needs_nothing_that_amazon_linux_2023_lacks(function):
    elf = subprocess.check_output(["readelf", "--dynamic", "--version-info", binary(function)], text=True)
    libraries = set(re.findall(r"Shared library: \[([\w-]+)", elf))
    assert libraries <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "ld-linux-x86-64"}
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", elf)) <= 34
