"""The console as a browser gets it from the api function."""

import base64
import hashlib
import re
from urllib.parse import urlsplit

import requests

from local_aws.emulator import sample_event
from local_aws.template import Template


def policy_of(headers):
    return {name: values for name, *values in map(str.split, headers["content-security-policy"].split(";"))}


def test_every_view_is_one_page_that_may_run_only_its_own_script(stack, backend, tiny_upload):
    views = ["", "/", "/pictures/a%2Fb?find=100%25"]
    answers = [requests.get(f"{stack.api_url}/console{view}") for view in views]
    assert {(each.status_code, each.headers["content-type"], each.content) for each in answers} == {
        (200, "text/html; charset=utf-8", answers[0].content)
    }
    policy = policy_of(answers[0].headers)
    for element in ("script", "style"):
        text = re.search(f"<{element}.*?>(.*?)</{element}>", answers[0].text, re.DOTALL)[1]
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        assert policy[f"{element}-src"] == [f"'sha256-{digest}'"]
    assert policy["default-src"] == policy["frame-ancestors"] == ["'none'"]

    user, _ = backend.new_user()
    job = backend("POST", f"{user}/images", 202, **tiny_upload)
    stack.pump("compress")
    file = backend("GET", f"/project/files/{job['file_id']}")
    origins = ["{}://{}".format(*urlsplit(file[name])) for name in ("render_url", "url")]
    assert policy["img-src"] == ["data:", *origins]

    event = sample_event("api") | {"rawPath": "/console"}
    on_aws = policy_of(
        stack.start("api", AWS_ENDPOINT_URL_S3="", AWS_ENDPOINT_URL="").invoke(event)["headers"]
    )
    assert re.fullmatch(rf"https://{stack.bucket}\.s3\.[\w-]+\.amazonaws\.com", on_aws["img-src"][-1])

    setting = Template(ConsoleEnabled="false").variables("api")["CONSOLE_ENABLED"]
    assert stack.start("api", CONSOLE_ENABLED=setting).invoke(event)["statusCode"] == 404
