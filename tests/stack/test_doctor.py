"""`imgpress doctor` passes what works, and each of its checks fails when its part is broken."""

import contextlib
import json
import os
import re

import boto3
import pytest

from local_aws.deployment import Deployment
from local_aws.dev import run
from local_aws.iam import assert_signed_as_boto_would
from local_aws.processes import Answer, Request, forward, serving

ORIGIN = "https://app.example.com"
INSIDE = {"deploy", "executions", "database", "isolation", "webhooks", "alarms", "paging"}
UPLOADS = {"api", "multipart upload", "direct upload"}
OUTSIDE = {"external ids", "gateway", "cors", "wakeup", "quota", "clean-up"}
PICTURES = {
    "privacy",
    "headers",
    "reading from pages",
    "renders",
    "revalidation",
    "render cache",
    "hiding",
    "expiry",
}


def doctor(*arguments, meanwhile=lambda: None, **variables):
    """Returns the names of the checks by their verdict, and all that was printed."""
    status, printed = run(["doctor", *arguments], meanwhile, env=os.environ | variables)
    print(printed)
    verdicts = {}
    for verdict, name in re.findall(r"^(pass|skip|FAIL)  ([^:]+):", printed, re.MULTILINE):
        verdicts.setdefault(verdict, set()).add(name)
    assert status == (0 if verdicts and "FAIL" not in verdicts else 1)
    assert len(re.findall(r"^FAIL.*\n {6}\S", printed, re.MULTILINE)) == len(verdicts.get("FAIL", []))
    assert not re.search("Signature=|sig=", printed)
    return verdicts, printed


def as_json(value):
    return Answer(200, {}, json.dumps(value).encode())


class Aws(contextlib.ExitStack):
    """The APIs that describe a stack. moto plays CloudFormation, CloudWatch and SNS."""

    def __init__(self, stack, api):
        super().__init__()
        self.stack, self.moto = stack, stack.account.sqs.meta.endpoint_url
        self.executions, self.status = 1000, "CREATE_COMPLETE"
        self.sns, self.cloudwatch, cloudformation = (
            boto3.client(name, endpoint_url=self.moto) for name in ("sns", "cloudwatch", "cloudformation")
        )
        self.topic = self.sns.create_topic(Name=stack.bucket)["TopicArn"]
        for alarm in stack.template.of_type("CloudWatch::Alarm").values():
            self.cloudwatch.put_metric_alarm(**alarm | {"AlarmActions": [self.topic]})
        outputs = {
            "ApiUrl": self.enter_context(serving(api)),
            "GatewayUrl": self.enter_context(serving(stack.gateway.directly)),
            "AlarmTopicArn": self.topic,
        }
        parameters = {"Size": "standard", "AllowedOrigins": ORIGIN, "RenderSizes": "x50,640"}
        assert set(outputs) <= set(stack.template.outputs) and set(parameters) <= set(
            stack.template.decided["Parameters"]
        )
        described = {
            "Parameters": {name: {"Type": "String", "Default": value} for name, value in parameters.items()},
            "Resources": {},
            "Outputs": {name: {"Value": value} for name, value in outputs.items()},
        }
        given = [{"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()]
        cloudformation.create_stack(
            StackName="imgpress", TemplateBody=json.dumps(described), Parameters=given
        )
        self.callback(cloudformation.delete_stack, StackName="imgpress")

    def answer(self, request):
        if request.target == "/":
            answer = forward(self.moto, request)
            return Answer(answer.status, {}, answer.body.replace(b"CREATE_COMPLETE", self.status.encode()))
        if request.target == "/2016-08-19/account-settings":
            return as_json({"AccountLimit": {"ConcurrentExecutions": self.executions}})
        if configured := re.search(r"imgpress-(\w+)/configuration", request.target):
            return as_json(self.stack.template.function(configured[1]))
        return self.stack.lambda_api(request)

    def doctor(self):
        with serving(self.answer) as url:
            return doctor(
                "--stack", "imgpress", meanwhile=lambda: self.stack.pump("compress"), AWS_ENDPOINT_URL=url
            )


class ReachableReceiver:
    """Takes the place of relay, which would refuse the stack's address because that is on loopback here."""

    def invoke(self, post):
        return {"status": 405} if post["url"].endswith("/health") else {"error": "Another URL was asked for."}


@pytest.fixture
def stack(account, tmp_path):
    with Deployment(account, tmp_path, AllowedOrigins=ORIGIN, RenderSizes="x50,640") as stack:
        yield stack


def test_a_sound_stack_passes_every_check_and_keeps_no_user_or_key(stack, backend):
    stack.instances["relay"] = ReachableReceiver()
    with Aws(stack, stack.gateway.through_cloudfront) as aws:
        aws.sns.subscribe(TopicArn=aws.topic, Protocol="email", Endpoint="ops@example.com")
        assert aws.doctor()[0] == {"pass": INSIDE | UPLOADS | OUTSIDE | PICTURES}
        assert "does not exist" in doctor("--stack", "misspelt", AWS_ENDPOINT_URL=aws.moto)[1]
    assert backend("GET", "/project/users")["items"] == []
    assert stack.sql("SELECT name FROM api_keys WHERE revoked_at IS NULL") == "first"


def broken_cdn(cdn):
    kept = {}

    def answer(request):
        if request.target.startswith("/render/private/"):
            # It ignores when a copy expires.
            return kept.setdefault(request.target, cdn(request))
        # It asks the origin afresh each time, and shows a page of its own in place of a refusal.
        cdn._copies.clear()
        answer = cdn(request._replace(headers=request.headers | {"if-none-match": ""}))
        return Answer(200, {}) if answer.status == 403 else answer

    return answer


def test_each_check_fails_when_its_part_is_broken(stack, backend):
    stack.sql(f"ALTER DATABASE {stack.database} CONNECTION LIMIT 30")
    stack.sql("ALTER TABLE jobs ALTER created_at SET DEFAULT now() - interval '1 minute'")
    stack.sql("ALTER TABLE users ALTER storage_used SET DEFAULT 1")
    stack.roles["deliver"].grants.clear()
    stack.instances["api"] = stack.start("api", EDGE_SECRET="")
    stack.instances["render"] = stack.start("render")
    stack.template.function("render")["Environment"]["Variables"]["DATABASE_URL"] = "postgres://"
    del stack.template["HttpApi"]["CorsConfiguration"]
    public, render = (
        stack.template[f"{name}Headers"]["ResponseHeadersPolicyConfig"] for name in ("Public", "Render")
    )
    public["SecurityHeadersConfig"], render["CorsConfig"] = {}, public.pop("CorsConfig")
    stack.cdn = broken_cdn(stack.cdn)

    def api(request):
        is_erasure = request.method == "DELETE" and "/users/" in request.target
        return Answer(503, {}) if is_erasure else stack.gateway.through_cloudfront(request)

    with Aws(stack, api) as aws:
        aws.executions, aws.status = 10, "UPDATE_ROLLBACK_COMPLETE"
        aws.cloudwatch.set_alarm_state(
            AlarmName="imgpress-silent-reaper", StateValue="ALARM", StateReason="test"
        )
        verdicts, printed = aws.doctor()

    assert verdicts == {"pass": UPLOADS, "FAIL": INSIDE | OUTSIDE | PICTURES}
    for cause in (
        "deploy: the stack is in UPDATE_ROLLBACK_COMPLETE",
        "needs 400 concurrent executions, and there are 10",
        "connections for imgpress, and needs 42",
        "render has the database's URL",
        "cannot invoke imgpress-relay: AccessDeniedException",
        "firing: imgpress-silent-reaper\n",
        "alarms reach nobody",
        "may be garbled is not refused",
        f"the API refuses pages at {ORIGIN}",
        "s for a worker\n      If",
        "are charged",
        "the public address serves a private file",
        "without nosniff",
        "cannot fetch() a public file",
        "without Vary: Accept",
        "answered 200, not 304",
        "encoded for each request",
        "a hidden picture is still public",
        "outlasts its time",
    ):
        assert cause in printed


def test_failing_jobs_and_a_wrong_key_are_reported(stack, backend):
    stack.instances["compress"] = stack.start("compress", MAX_INPUT_PIXELS="1")
    verdicts, printed = doctor(
        "--url", stack.api_url, meanwhile=lambda: stack.pump("compress"), IMGPRESS_TOKEN=backend.credential
    )
    assert verdicts["FAIL"] == UPLOADS - {"api"} and "the job failed" in printed
    assert backend("GET", "/project/users")["items"] == []
    assert doctor("--url", stack.api_url, IMGPRESS_TOKEN=backend.credential[:-1])[0] == {"FAIL": {"api"}}


def test_dev_passes_all_that_it_has(running_dev):
    folder, dev = running_dev
    users, only_on_aws = dev("GET", "/project/users")["items"], {"gateway", "render cache"}
    verdicts, _ = doctor("--data", folder)
    assert verdicts == {"pass": (UPLOADS | OUTSIDE | PICTURES) - only_on_aws, "skip": only_on_aws}
    assert dev("GET", "/project/users")["items"] == users


@pytest.mark.parametrize(
    ("executions", "plan", "region", "advice", "failures"),
    [
        (10, "PAID", "us-east-1", "Size=trial. Size=standard needs 400", None),
        (1000, "FREE", "us-east-1", "Size=trial. The account is on the free plan", None),
        (400, "PAID", "us-east-1", "Size=standard, which is the default.\n", None),
        (
            1000,
            None,
            "eu-west-1",
            "Size=large fits too, for up to 200 uploads a second.\nThe account's plan could not",
            None,
        ),
        (5, "PAID", "ap-east-2", "Size=trial", {"executions", "region"}),
    ],
)
def test_before_a_deploy_it_recommends_a_size(executions, plan, region, advice, failures):
    def aws(request: Request):
        if request.headers.get("x-amz-target") == "AWSFreeTierService.GetAccountPlanState":
            assert_signed_as_boto_would(request, "freetier")
            return as_json({"accountPlanType": plan}) if plan else Answer(400, {})
        assert_signed_as_boto_would(request)
        return as_json(
            {"AccountLimit": {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": executions}}
        )

    with serving(aws) as url:
        verdicts, printed = doctor(AWS_ENDPOINT_URL=url, AWS_REGION=region)
    assert advice in printed and verdicts.get("FAIL") == failures


def test_a_profile_from_aws_login_is_understood(tmp_path):
    (tmp_path / "config").write_text("[default]\nlogin_session = arn:aws:iam::123456789012:user/ann\n")
    no_keys = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    _, printed = doctor(AWS_CONFIG_FILE=str(tmp_path / "config"), HOME=str(tmp_path), **no_keys)
    # It gets as far as looking for the session that `aws login` would have saved.
    assert ".aws/login/cache" in printed
