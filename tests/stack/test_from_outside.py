"""Checks the service with clients that share no code with it.

They are tests/smoke.py, which operators run, and the reference library of Standard Webhooks.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from local_aws import ROOT
from local_aws.deployment import Client
from local_aws.processes import Answer, free_ports, running, serving, wait_for


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    log = tmp_path_factory.mktemp("dev") / "dev.log"
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "target/debug/imgpress", "dev", "--port", str(free_ports(1)[0]), "--data", folder]
        with running(command, log, signal.SIGTERM):
            ready = json.loads(wait_for("imgpress dev", Path(folder, "dev.json").read_text))
            yield Client(ready["base_url"], ready["api_key"])


def start_smoke_test(url, key):
    command, environment = (
        [sys.executable, ROOT / "tests/smoke.py", url],
        os.environ | {"IMGPRESS_API_KEY": key},
    )
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_the_smoke_test_passes_against_dev_and_leaves_no_user(dev):
    users = dev("GET", "/project/users")["items"]
    printed, _ = start_smoke_test(dev.url, dev.credential).communicate()
    assert printed.endswith("passed\n"), printed
    assert dev("GET", "/project/users")["items"] == users


def test_the_smoke_test_passes_against_the_emulated_stack(stack, backend):
    with start_smoke_test(backend.url, backend.credential) as smoke:
        wait_for("the smoke test", lambda: stack.pump("compress") == [] and smoke.poll() is not None, 120)
        assert smoke.returncode == 0, smoke.stdout.read()


def test_the_smoke_test_fails_where_the_gateway_mangles_paths(stack, backend):
    with serving(stack.gateway.directly) as url, start_smoke_test(url, backend.credential) as smoke:
        assert "FAILED: POST" in smoke.stdout.read()
    assert smoke.returncode == 1


def test_a_delivery_verifies_and_comes_again_with_the_same_id_after_a_500(dev, tiny_upload):
    calls = []
    with serving(lambda request: calls.append(request) or Answer(500 if len(calls) == 1 else 204, {})) as url:
        old = dev("PUT", "/project/webhook", json={"url": url})["secret"]
        new = dev("POST", "/project/webhook/rotate", json={})["secret"]
        user, app = dev.new_user()
        job = app("POST", f"{user}/images", 202, **tiny_upload)["job_id"]
        wait_for("the retry", lambda: len(calls) == 2)
        dev("DELETE", "/project/webhook", 204)

    assert calls[0].headers["webhook-id"] == calls[1].headers["webhook-id"]
    for call in calls:
        for secret in (old, new):
            event = Webhook(secret).verify(call.body, call.headers)
            assert (event["type"], event["data"]["job_id"]) == ("job.done", job)
        with pytest.raises(WebhookVerificationError):
            Webhook(new).verify(call.body + b" ", call.headers)
