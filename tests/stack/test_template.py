"""The template's promises, and the numbers in it that must agree."""

import itertools
import json
import os
import re

import cfnlint.api
import pytest

from local_aws import DATABASE_FUNCTIONS, FUNCTIONS, ROOT
from local_aws.gateway import Gateway
from local_aws.template import Template, as_list, function_name, referent, transformed

# Each parameter that a condition reads, with a value that flips the condition from its default.
SWITCHES = {
    "DatabaseUrlSecret": "my-postgres",
    "DatabaseProxy": "true",
    "Size": "trial",
    "DatabaseSnapshot": "before-upgrade",
    "AlarmEmail": "ops@example.com",
    "CompressDatabaseUrlSecret": "my-postgres-for-compress",
}
# These only change a property. No resource depends on them, so they are all flipped together.
PROPERTY_SWITCHES = {
    "AllowedOrigins": "https://a.example.com,https://b.example.com",
    "HttpConcurrency": "25",
    "PreviousSigningSecretGeneration": "1",
    "PreviousRenderSecretGeneration": "1",
    "PollRateLimit": "100",
    "PublicDomains": "images.example.com,old.example.com",
    "ApiDomains": "api.example.com",
    **{name: str(value) for name, value in transformed()["Mappings"]["Sizes"]["large"].items()},
}
CERTIFICATE = "arn:aws:acm:us-east-1:123456789012:certificate/0194a1b2-9e11-7b63-84d5-7e8f901a2b33"
PROPERTIES = PROPERTY_SWITCHES | {"PublicCertificateArn": CERTIFICATE, "ApiCertificateArn": CERTIFICATE}
COMBINATIONS = [
    dict(chosen) | properties
    for properties in ({}, PROPERTIES)
    for size in range(len(SWITCHES) + 1)
    for chosen in itertools.combinations(SWITCHES.items(), size)
]
STACK = Template()
OWN_DATABASE = Template(DatabaseUrlSecret="my-postgres")
EVERYTHING = Template(**(COMBINATIONS[-1] | {"DatabaseUrlSecret": ""}))


def test_the_switches_here_are_all_that_conditions_read():
    assert set(re.findall(r'"Ref": "(\w+)"', json.dumps(transformed()["Conditions"]))) == {
        *SWITCHES,
        *PROPERTY_SWITCHES,
        "ConsoleEnabled",
        "RenderEnabled",
    }


def test_no_combination_of_switches_refers_to_a_resource_that_it_lacks():
    for parameters in COMBINATIONS:
        resources = Template(**parameters).resources
        for resource in resources.values():
            assert set(as_list(resource.get("DependsOn", []))) <= set(resources), parameters


# Linting every combination takes minutes. By default only these are linted: the defaults, each of the first
# three switches alone (they decide the database and the limits), every switch but the first, and all of them.
SAMPLED_COMBINATIONS = [*COMBINATIONS[:4], *COMBINATIONS[-2:]]


@pytest.mark.parametrize(
    "parameters", COMBINATIONS if os.getenv("ALL_COMBINATIONS") else SAMPLED_COMBINATIONS, ids=" ".join
)
def test_cfn_lint_passes(parameters):
    # Deciding the conditions leaves parameters and mappings unused, and makes some of the DependsOn redundant.
    config = cfnlint.api.ManualArgs(regions=["us-east-1"], ignore_checks=["W2001", "W7001", "W3005"])
    decided = Template(**parameters).decided
    # cfn-lint checks each property with the defaults of the parameters that it refers to.
    for name, value in parameters.items():
        decided["Parameters"][name]["Default"] = value
        # It tries the least value too, which for a size's limit is the 0 that the conditions have ruled out.
        decided["Parameters"][name].pop("MinValue", None)
    assert cfnlint.api.lint(json.dumps(decided, indent=1), config=config) == []


def test_your_own_database_needs_no_network():
    assert not [each for each in OWN_DATABASE.resources.values() if re.match("AWS::(EC2|RDS)", each["Type"])]
    for name in DATABASE_FUNCTIONS:
        # An empty VpcConfig must be written out. If it were left out, the functions of a stack that moves away from
        # RDS would keep their IPv6 setting, and their update would fail.
        no_vpc = {"SubnetIds": [], "SecurityGroupIds": [], "Ipv6AllowedForDualStack": False}
        assert OWN_DATABASE.function(name)["VpcConfig"] == no_vpc
        has_main_url = (
            OWN_DATABASE.variables(name)["DATABASE_URL"] == "{{resolve:secretsmanager:my-postgres}}"
        )
        assert has_main_url == (name != "compress")


def test_functions_that_leave_the_vpc_can_still_delete_their_network_interfaces():
    assert OWN_DATABASE["FunctionPolicy"] == STACK["FunctionPolicy"]


def test_the_default_database_is_private_encrypted_and_verified():
    database = STACK["Database"]
    assert (database["PubliclyAccessible"], database["StorageEncrypted"]) == (False, True)
    assert int(database["BackupRetentionPeriod"]) > 0
    assert not EVERYTHING.of_type("EC2::InternetGateway") and not EVERYTHING.of_type("EC2::NatGateway")
    for name in DATABASE_FUNCTIONS:
        assert STACK.variables(name)["DATABASE_URL"].endswith("/imgpress?sslmode=verify-full")
        assert ("@<Proxy.Endpoint>/" in EVERYTHING.variables(name)["DATABASE_URL"]) == (name != "admin")


def test_deleting_the_stack_keeps_the_data():
    policies = [
        (STACK.resources[name]["DeletionPolicy"], STACK.resources[name]["UpdateReplacePolicy"])
        for name in ("Bucket", "ShortTermBucket", "Database")
    ]
    assert policies == [("RetainExceptOnCreate", "Retain")] * 2 + [("Snapshot", "Snapshot")]


def test_nothing_that_an_account_may_be_refused_is_created_beside_the_database():
    refusable = "AWS::(CloudFront::|RDS::DBProxy|Lambda::Function)"
    for name, resource in EVERYTHING.resources.items():
        if re.match(refusable, resource["Type"]):
            assert name in EVERYTHING.prerequisites("Database") or "Database" in EVERYTHING.prerequisites(
                name
            ), name


def test_a_replaced_database_is_checked_before_anything_uses_it():
    seen = [
        (each["Migrations"]["Database"], each["Migrations"]["Snapshot"])
        for each in (STACK, EVERYTHING, OWN_DATABASE)
    ]
    address = "<Database.Endpoint.Address>"
    assert seen == [(address, ""), (address, "before-upgrade"), ("my-postgres", "")]
    assert "Migrations" in EVERYTHING.prerequisites("ProxyTargets")
    for name in set(DATABASE_FUNCTIONS) - {"admin"}:
        assert "ProxyTargets" in EVERYTHING.prerequisites(f"{name.title()}Function")


def test_no_function_in_the_vpc_is_left_idle():
    targets = [target for rule in STACK.of_type("Events::Rule").values() for target in rule["Targets"]]
    permissions = STACK.of_type("Lambda::Permission").values()
    allowed = [each["FunctionName"] for each in permissions if each["Principal"] == "events.amazonaws.com"]
    assert (
        {function_name(each["Arn"]) for each in targets}
        == set(map(function_name, allowed))
        == set(DATABASE_FUNCTIONS)
    )


def test_a_function_that_wakes_itself_is_spared_loop_detection():
    for name, trigger in STACK.queue_triggers().items():
        assert ("sqs:SendMessage", trigger["EventSourceArn"]) in STACK.grants(name)
        assert STACK.function(name)["RecursiveLoop"] == "Allow"


def test_the_apis_distribution_runs_its_cloudfront_function():
    assert STACK.cloudfront_code("ApiDistribution", "viewer-request") == STACK["KeepPath"]["FunctionCode"]


def test_the_edge_changes_after_the_preparation_and_before_the_old_release_is_stopped():
    assert "Preparation" in STACK.prerequisites("PublicCaching") & STACK.prerequisites("PublicDistribution")
    assert {"PublicDistribution", "RenderFunction", "S3Endpoint"} <= STACK.prerequisites("Migrations")
    # Lambda waits one minute before its second call, and two before its third.
    assert 3 * STACK.function("admin")["Timeout"] + 180 < STACK["Preparation"]["ServiceTimeout"] <= 3600


def test_the_edge_forgets_at_once_that_a_picture_was_missing():
    rules = STACK["PublicDistribution"]["DistributionConfig"]["CustomErrorResponses"]
    assert {403, 404} <= {rule["ErrorCode"] for rule in rules if rule["ErrorCachingMinTTL"] == 0}


def test_the_alarm_for_429s_reads_a_field_of_the_gateways_log():
    counter, log = STACK["ThrottledRequests"], STACK["HttpStage"]["AccessLogSettings"]
    assert referent(counter["LogGroupName"]) == referent(log["DestinationArn"])
    assert (
        counter["FilterPattern"] == '{ $.status = "429" }'
        and json.loads(log["Format"])["status"] == "$context.status"
    )
    [metric], alarm = counter["MetricTransformations"], STACK["ThrottledAlarm"]
    assert (metric["MetricNamespace"], metric["MetricName"]) == (alarm["Namespace"], alarm["MetricName"])


def test_polling_has_a_route_and_a_throttle_of_its_own():
    route = Gateway(STACK, "", print).route
    poll, function = route("GET", "/project/jobs/1")
    assert function == "api" and poll not in [
        route("GET", path)[0] for path in ("/project/jobs", "/project/files/1")
    ]
    assert "PollRoute" in STACK.prerequisites("HttpStage")
    for parameters, rate in [({}, 60), ({"ApiRateLimit": "200"}, "200"), ({"PollRateLimit": "100"}, "100")]:
        assert set(Template(**parameters)["HttpStage"]["RouteSettings"][poll].values()) == {rate}


def test_render_and_relay_have_no_database_no_network_and_no_right_to_write():
    for stack, name in itertools.product((STACK, OWN_DATABASE, EVERYTHING), ("render", "relay")):
        assert "VpcConfig" not in stack.function(name)
        assert not re.search("DATABASE|postgres|JWT|EDGE", str(stack.variables(name)))
    assert STACK.grants("relay") == set()
    assert {action for action, _ in STACK.grants("render")} == {"s3:GetObject", "s3:ListBucket"}


def test_renders_have_a_throttle_of_their_own_that_lets_a_page_of_100_through():
    for method in ("GET", "HEAD"):
        route, function = Gateway(STACK, "", print).route(method, "/render/public/1/2")
        assert function == "render"
        assert min(map(int, STACK["HttpStage"]["RouteSettings"][route].values())) >= 100


def test_a_list_of_sizes_that_render_would_not_start_with_is_refused():
    pattern = transformed()["Parameters"]["RenderSizes"]["AllowedPattern"]
    for sizes in ("", "1, 4096,x480,200X200,"):
        assert re.fullmatch(pattern, sizes)
    for sizes in ("640,4097", "0", "x", "640 480", "5000x1"):
        assert not re.fullmatch(pattern, sizes), sizes


def test_new_urls_use_the_first_domain_and_the_others_are_still_served():
    config = EVERYTHING["PublicDistribution"]["DistributionConfig"]
    assert config["Aliases"] == ["images.example.com", "old.example.com"]
    assert config["ViewerCertificate"]["AcmCertificateArn"] == CERTIFICATE
    for name in ("upload", "api", "deliver", "render"):
        assert EVERYTHING.variables(name)["PUBLIC_BASE_URL"] == "https://images.example.com"
    own_database = Template(DatabaseUrlSecret="my-postgres", **PROPERTIES)
    for name in ("Upload", "Api", "Deliver"):
        assert {"PublicDistribution", "RenderFunction"} <= own_database.prerequisites(f"{name}Function")
    assert EVERYTHING["ApiDistribution"]["DistributionConfig"]["Aliases"] == ["api.example.com"]
    assert EVERYTHING.outputs["ApiUrl"]["Value"] == "https://api.example.com"


def test_new_code_waits_for_the_latest_migration():
    latest = max(path.stem for path in (ROOT / "migrations").glob("*.sql"))
    assert STACK["Migrations"]["LatestMigration"] == latest, (
        "set LatestMigration, or deploys will not migrate"
    )
    assert STACK["Migrations"]["ServiceTimeout"] > STACK.function("admin")["Timeout"]
    for name in set(DATABASE_FUNCTIONS) - {"admin"}:
        assert "Migrations" in as_list(STACK.resources[f"{name.title()}Function"]["DependsOn"])


def test_secrets_go_only_where_they_are_needed():
    holders = [
        name for name in FUNCTIONS if re.search("SigningSecret|/signing-", str(EVERYTHING.variables(name)))
    ]
    assert holders == ["upload", "api"]
    holders = [name for name in FUNCTIONS if "RenderSecret" in str(EVERYTHING.variables(name))]
    assert holders == ["upload", "api", "deliver", "render"]
    without_renders = Template(RenderEnabled="false")
    assert not [name for name in FUNCTIONS if "RENDER_SECRET" in without_renders.variables(name)]
    assert not re.search("Secret>|resolve:", json.dumps([EVERYTHING.outputs, EVERYTHING["Migrations"]]))


def test_compress_has_a_database_role_of_its_own():
    assert "<DatabaseSecret>" not in str(EVERYTHING.variables("compress"))
    secrets = ["<DatabaseSecret>", "<CompressDatabaseSecret>"]
    assert [each["SecretArn"] for each in EVERYTHING["Proxy"]["Auth"]] == secrets
    assert EVERYTHING["ProxyRole"]["Policies"][0]["PolicyDocument"]["Statement"][0]["Resource"] == secrets

    two_urls = Template(DatabaseUrlSecret="my-postgres", CompressDatabaseUrlSecret="second")
    for stack in (STACK, two_urls):
        assert (
            stack.variables("compress")["DATABASE_URL"] == stack.variables("admin")["COMPRESS_DATABASE_URL"]
        )
        assert stack.variables("compress")["DATABASE_URL"] != stack.variables("admin")["DATABASE_URL"]
    assert "my-postgres" not in str([OWN_DATABASE.variables("compress"), two_urls.variables("compress")])
    # A new password or URL must run the migrations again, since they are what sets the role up.
    for database in ("", "my-postgres"):
        first, second = (Template(DatabaseUrlSecret=database, DatabasePasswordGeneration=n) for n in "12")
        assert first["Migrations"] != second["Migrations"]
    assert two_urls["Migrations"] != OWN_DATABASE["Migrations"]


def test_roles_name_their_actions_and_resources():
    assert len({EVERYTHING.function(name)["Role"] for name in FUNCTIONS}) == len(FUNCTIONS)
    documents = [EVERYTHING["FunctionPolicy"]]
    for role in EVERYTHING.of_type("IAM::Role").values():
        assert role.get("ManagedPolicyArns", []) in ([], ["<FunctionPolicy>"])
        documents += role.get("Policies", [])
    statements = [statement for each in documents for statement in each["PolicyDocument"]["Statement"]]
    [denial] = [each for each in statements if (each["Effect"], each["Resource"]) == ("Deny", "*")]
    for statement in statements:
        assert "*" not in str(statement["Action"])
        # The only actions allowed on every resource are those with which Lambda joins a VPC, and the same actions
        # are denied to the function's own code.
        if statement["Resource"] == "*":
            assert statement["Action"] == denial["Action"]
        else:
            assert all(resource.startswith("<") for resource in as_list(statement["Resource"]))


def test_cloudfront_reads_only_public_files_and_obeys_no_store():
    denial, grant = STACK["BucketPolicy"]["PolicyDocument"]["Statement"]
    assert (denial["Effect"], denial["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})
    assert (grant["Action"], grant["Resource"]) == ("s3:GetObject", "<Bucket.Arn>/public/*")
    assert referent(str(grant["Condition"])) == "PublicDistribution"
    assert list(STACK["Bucket"]["PublicAccessBlockConfiguration"].values()) == [True] * 4
    behavior = STACK["PublicDistribution"]["DistributionConfig"]["DefaultCacheBehavior"]
    caching = STACK[referent(behavior["CachePolicyId"])]["CachePolicyConfig"]
    assert (caching["MinTTL"], caching["MaxTTL"]) == (0, "300")
    headers = STACK[referent(behavior["ResponseHeadersPolicyId"])]["ResponseHeadersPolicyConfig"]
    assert headers["SecurityHeadersConfig"]["ContentTypeOptions"]["Override"]


def test_nothing_that_takes_or_decodes_an_upload_can_destroy_a_file_and_no_lifecycle_rule_does():
    destroyers = {
        name for name in FUNCTIONS for action, _ in STACK.grants(name) if action == "s3:DeleteObjectVersion"
    }
    assert destroyers == {"admin", "api", "reaper"}
    for rule in STACK["Bucket"]["LifecycleConfiguration"]["Rules"]:
        assert rule.get("Prefix") == "incoming/" or rule.keys() == {
            "Id",
            "Status",
            "ExpiredObjectDeleteMarker",
        }
    assert "VersioningConfiguration" not in STACK["ShortTermBucket"]


def test_only_the_operators_origins_may_write_and_any_may_read_a_picture():
    origins = PROPERTIES["AllowedOrigins"].split(",")
    assert EVERYTHING["HttpApi"]["CorsConfiguration"]["AllowOrigins"] == origins
    assert "CorsConfiguration" not in STACK["ShortTermBucket"]
    for bucket, allowed in (("Bucket", (["GET", "HEAD"], ["*"])), ("ShortTermBucket", (["PUT"], origins))):
        [rule] = EVERYTHING[bucket]["CorsConfiguration"]["CorsRules"]
        assert (rule["AllowedMethods"], rule["AllowedOrigins"]) == allowed
    keys = [route["RouteKey"] for route in STACK.of_type("ApiGatewayV2::Route").values()]
    assert not [key for key in keys if re.match(r"ANY|OPTIONS|\$default", key)], (
        "these would catch preflights"
    )


@pytest.mark.parametrize("seconds", transformed()["Parameters"]["CompressTimeoutSeconds"]["AllowedValues"])
def test_timeouts_leases_and_visibility_agree(seconds):
    stack = Template(CompressTimeoutSeconds=seconds)
    [(encode, lease)] = {
        (int(variables["COMPRESS_TIMEOUT_SEC"]), int(variables["JOB_LEASE_SEC"]))
        for variables in map(stack.variables, DATABASE_FUNCTIONS)
    }
    assert 2 * encode <= lease
    # A worker starts jobs only while a whole lease is left of its timeout. That period must be at least a minute,
    # so that the pause while the next instance starts is small in comparison. Lambda allows at most 900 s.
    assert lease + 60 <= stack.function("compress")["Timeout"] <= 900
    # Lambda must end an HTTP function later than its handler gives up, at 25 s, and sooner than the gateway, at 30
    # s.
    for name in ("upload", "api", "render"):
        assert 25 < stack.function(name)["Timeout"] < 30

    assert set(stack.queue_triggers()) == {"compress", "deliver"}
    for name, trigger in stack.queue_triggers().items():
        assert (trigger["BatchSize"], trigger["FunctionResponseTypes"]) == (1, ["ReportBatchItemFailures"])
        queue = stack[referent(trigger["EventSourceArn"])]
        assert queue["VisibilityTimeout"] >= 6 * stack.function(name)["Timeout"]
        receives = queue["RedrivePolicy"]["maxReceiveCount"]
        assert receives >= 5
        assert receives * queue["VisibilityTimeout"] < queue["MessageRetentionPeriod"]
        assert queue["MessageRetentionPeriod"] < stack["DeadLetterQueue"]["MessageRetentionPeriod"]


def test_the_cloudfront_functions_are_those_in_their_files():
    for function in STACK.of_type("CloudFront::Function").values():
        assert any(
            path.read_text().endswith(f"\n\n{function['FunctionCode']}") for path in ROOT.glob("edge/*.js")
        ), "run `make edge`"


def test_every_metric_is_watched_and_every_alarm_explained():
    source = (ROOT / "shared/ops/src/metrics.rs").read_text()
    emitted = set(re.findall(r"\w+", re.search(r"enum Metric \{(.*?)}", source, re.DOTALL)[1]))
    widgets = json.loads(STACK["Dashboard"]["DashboardBody"])["widgets"]
    lines = [line[:4] for widget in widgets for line in widget["properties"].get("metrics", [])]
    manual = (ROOT / "docs/operations.md").read_text()
    for alarm in STACK.of_type("CloudWatch::Alarm").values():
        assert alarm["AlarmActions"] == ["<AlarmTopic>"]
        assert f"### {alarm['AlarmName'].removeprefix('imgpress-')}\n" in manual
        lines.append([alarm["Namespace"], alarm["MetricName"], *alarm.get("Dimensions", [{}])[0].values()])
    stack = STACK.variables("reaper")["METRICS_STACK"]
    assert {tuple(line[1:]) for line in lines if line[0] == "imgpress"} == {
        (m, "Stack", stack) for m in emitted
    }


def test_each_setting_that_an_operator_may_change_has_the_parameter_that_the_manual_names():
    rows = re.findall(
        r"^\| `(\w+)` \| (\w*) \|(.*?)\|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE
    )
    tunable = {
        setting: (default, parameter.strip(" `")) for setting, default, parameter in rows if default.isdigit()
    }
    assert len(tunable) >= 9
    # These two have no parameter. The first is only for `imgpress dev`, and a function needs only one connection.
    del tunable["REAP_INTERVAL_SEC"], tunable["DATABASE_POOL_SIZE"]
    for setting, (default, parameter) in tunable.items():
        on_aws = str(transformed()["Mappings"]["Sizes"]["standard"].get(parameter, default))
        assert {STACK.variables(name).get(setting) for name in FUNCTIONS} - {None} == {on_aws}
        changed = Template(**{parameter: "60"})
        assert {changed.variables(name).get(setting) for name in FUNCTIONS}.isdisjoint({on_aws})


def test_the_variables_fit_lambdas_4_kb_with_the_longest_certificate():
    longest = Template(
        DatabaseCaPem="c" * transformed()["Parameters"]["DatabaseCaPem"]["MaxLength"],
        DatabaseProxy="true",
        PreviousSigningSecretGeneration="1",
    )

    def secret(reference):
        generated = re.search(r"<(\w+)>", reference[0])
        return (
            "s"
            * longest[generated[1] if generated else "SigningSecret"]["GenerateSecretString"][
                "PasswordLength"
            ]
        )

    for name in FUNCTIONS:
        variables = re.sub(r"\{\{.*?}}", secret, json.dumps(longest.variables(name), separators=",:"))
        # A bucket's name has at most 63 characters, CloudFront's host has about 30, and no other name is over 130.
        variables = re.sub(r"<\w*Bucket>|<\w+Distribution.DomainName>", "n" * 63, variables)
        assert len(re.sub("<.*?>", "r" * 130, variables)) <= 4096, name


def test_the_manual_explains_every_parameter():
    manual = (ROOT / "docs/deploy.md").read_text()
    assert [name for name in transformed()["Parameters"] if f"`{name}`" not in manual] == []
