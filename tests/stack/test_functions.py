"""The real binaries under the runtime emulator, from the events that AWS would send them."""

import io
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
import requests
from PIL import Image

from local_aws import FUNCTIONS, ROOT, dev
from local_aws.deployment import Client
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


def test_the_gateway_alone_refuses_an_external_id_in_a_path(stack, backend, tiny_upload):
    bob, _ = backend.new_user("bob")
    with serving(stack.gateway.directly) as url:
        direct = Client(url, backend.credential)
        for path in ("ext/bob", "ext/bob%3Fx", "ext/-", f"ext/..%2F{bob[-36:]}"):
            assert "ApiUrl" in direct("GET", f"/project/users/{path}", 400)["detail"]
        direct("PUT", "/project/users/ext/bob%3Fx", 400)
        direct("DELETE", "/project/users/ext/bob%3Fx", 400, headers={"x-imgpress-edge": "a guess"})
        direct("POST", "/project/users/ext/bob/images", 400, **tiny_upload)
        assert direct("GET", bob)["external_id"] == "bob"


def test_the_commands_keep_users_apart_through_the_gateway_alone(stack, backend, tmp_path):
    names = ["bob", "bob?x", "bob/files", "100%", "b%6Fb", "-"]
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    rows = "".join(f"a.png,{name},{number}.png\n" for number, name in enumerate(names))
    (tmp_path / "list.csv").write_text(f"source,user,filename\n{rows}")
    with serving(stack.gateway.directly) as url:
        environment = {"IMGPRESS_URL": url, "IMGPRESS_TOKEN": backend.credential, "HOME": str(tmp_path)}
        for line in (
            "import list.csv --out map.csv",
            "upload a.png --user ext/bob?x",
            "export out --user bob?x",
        ):
            status, printed = dev.run(
                line.split(), lambda: stack.pump("compress"), env=environment, cwd=tmp_path
            )
            assert status == 0, printed

    for number, name in enumerate(names):
        files = backend("GET", f"/project/users/ext/{quote(name, safe='')}/files")["items"]
        assert [Path(file["filename"]).stem for file in files] == ["a"] * (name == "bob?x") + [str(number)]
    assert len(list((tmp_path / "out").rglob("*.webp"))) + len(list((tmp_path / "out").rglob("*.png"))) == 2


def test_a_copy_is_one_request_that_sets_every_header(stack, backend):
    stack.overrides = {}
    user, app = backend.new_user()
    file = app("POST", f"{user}/files", 201, files={"file": ("holiday.jpg", photo())})
    [stored] = stack.account.s3.list_objects_v2(Bucket=stack.bucket)["Contents"]
    app("PATCH", f"/project/files/{file['id']}", json={"visibility": "public"})

    [copy] = [request for request in stack.roles["api"].requests if "/public/" in request.target]
    assert copy.method == "PUT" and copy.headers["x-amz-copy-source"].startswith(f"{stack.bucket}/private/")
    assert copy.headers.items() >= {
        ("x-amz-metadata-directive", "REPLACE"),
        ("x-amz-tagging-directive", "REPLACE"),
        ("content-type", "image/jpeg"),
        ("content-disposition", "inline"),
        ("cache-control", "public, max-age=31536000, immutable"),
        ("x-amz-copy-source-if-match", stored["ETag"]),
    }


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


def test_the_command_line_administers_a_stack_through_its_function_even_an_inactive_one(stack, backend):
    # How Lambda answers while it makes an idle function active again.
    inactive = [(502, "ResourceNotReadyException"), (409, "CodeArtifactUserPendingException")]

    def lambda_api(request):
        if inactive:
            status, error = inactive.pop()
            return Answer(status, {"x-amzn-errortype": error}, b"{}")
        return stack.lambda_api(request)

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
