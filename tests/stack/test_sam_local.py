"""`make invoke`, with the real SAM CLI up to the point where it would start a container.

The container's part is played by the emulator in a network namespace, which a cable joins to the one where
`imgpress dev` runs. As in a container, loopback leads to none of the servers.
"""

import base64
import copy
import importlib.util
import io
import json
import os
from types import SimpleNamespace
from unittest import mock

import pytest
from PIL import Image
from samcli.cli.main import cli
from samcli.commands.local.cli_common.invoke_context import InvokeContext
from samcli.lib.providers import sam_stack_provider
from samcli.lib.providers.sam_base_provider import SamBaseProvider

from local_aws import FUNCTIONS, ROOT
from local_aws.dev import dev
from local_aws.emulator import emulated
from local_aws.network import OWN_NETWORK, Network

BRIDGE = "172.17.0.1"

specification = importlib.util.spec_from_file_location("invoke", ROOT / "scripts/invoke.py")
script = importlib.util.module_from_spec(specification)
specification.loader.exec_module(script)


def once(function):
    """SAM spends seconds on the template, several times in each run, and always with the same result."""
    results = []

    def remembered(*arguments, **options):
        results[:] = results or [function(*arguments, **options)]
        return copy.deepcopy(results[0])

    return remembered


READ_TEMPLATE, RESOLVE_TEMPLATE = (
    once(sam_stack_provider.get_template_data),
    once(SamBaseProvider.get_template),
)


def invoke(function, data, bridge, container):
    """Runs the script, and returns what `container` makes of the variables and the event that SAM would give one."""
    results = []

    def sam(command, env, cwd):
        with mock.patch.dict(os.environ, env, clear=True):
            cli.main([*command[1:], "--template", str(cwd / "template.yaml")], "sam", standalone_mode=False)

    def run_container(config, event, *_, **__):
        results.append(container(config.env_vars.resolve(), json.loads(event)))

    programs = SimpleNamespace(call=sam, check_output=lambda *_, **__: f"{bridge}\n")
    with (
        mock.patch.object(script, "subprocess", programs),
        mock.patch.object(InvokeContext, "_get_container_manager"),
        mock.patch.object(InvokeContext, "lambda_runtime", SimpleNamespace(invoke=run_container)),
        mock.patch("samcli.commands._utils.options.get_template_data", READ_TEMPLATE),
        mock.patch.object(sam_stack_provider, "get_template_data", READ_TEMPLATE),
        mock.patch.object(SamBaseProvider, "get_template", staticmethod(RESOLVE_TEMPLATE)),
        mock.patch("samcli.lib.utils.version_checker._inform_newer_version"),
    ):
        script.invoke(function, script.USUAL_EVENTS[function], data)
    [result] = results
    return result


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.needs(OWN_NETWORK)
def test_every_function_reaches_the_dev_servers_from_a_network_of_its_own(tmp_path):
    with (
        Network() as host,
        Network() as container,
        host.entered(),
        dev(tmp_path / "dev.log") as (data, backend),
    ):
        host.link(BRIDGE, container, "172.17.0.2")

        def run(function):
            def in_container(variables, event):
                assert (
                    "resolve:" not in str(variables)
                    and int(variables["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"]) >= 256
                )
                with (
                    container.entered(),
                    emulated(function, variables, 512, tmp_path / f"{function}.log") as instance,
                ):
                    return instance.invoke(event)

            return invoke(function, data, BRIDGE, in_container)

        answers = {function: run(function) for function in ("api", "admin", "relay", "deliver")}
        with pytest.raises(SystemExit, match="no picture"):
            run("render")
        answers |= {function: run(function) for function in ("upload", "compress", "reaper")}
        job = json.loads(answers["upload"]["body"])["job_id"]
        assert backend("GET", f"/project/jobs/{job}?wait=20")["status"] == "done"
        answers["render"] = run("render")

        # Docker Desktop's bridge is in its virtual machine, so this machine does not have that address.
        on_desktop = invoke("api", data, "172.18.0.1", lambda variables, _: variables)

    assert set(answers) == set(FUNCTIONS)
    assert [answers[name]["statusCode"] for name in ("api", "upload", "render")] == [200, 202, 200]
    assert Image.open(io.BytesIO(base64.b64decode(answers["render"]["body"]))).format == "WEBP"
    assert answers["compress"] == answers["deliver"] == {"batchItemFailures": []}
    assert "api_key" in answers["admin"] and "errorMessage" not in answers["reaper"]
    assert "must be a public address" in answers["relay"]["error"]
    assert all(
        "host.docker.internal:" in on_desktop[name] for name in ("DATABASE_URL", "AWS_ENDPOINT_URL_S3")
    )
