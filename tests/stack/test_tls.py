"""Tests how the functions verify Postgres's certificate.

The local Postgres accepts only TLS. Its certificate names `localhost`, and is signed by an authority made for the
run.
"""

import pytest
import trustme

UNRELATED_AUTHORITY = trustme.CA().cert_pem.bytes().decode()


def migrate(stack, host, query, **settings):
    url = stack.account.postgres.url(stack.database, host, query)
    return stack.start("admin", DATABASE_URL=url, COMPRESS_DATABASE_URL="", **settings).invoke(
        {"command": "migrate"}
    )


@pytest.mark.parametrize(
    "query", ["sslmode=verify-full", "sslmode=require&channel_binding=require&pgbouncer=true"]
)
def test_the_right_authority_and_name_connect(stack, query):
    assert migrate(stack, "localhost", query)["applied"]


def test_sslrootcert_names_the_authority_in_a_file(stack):
    file = f"/tmp/{stack.database}.pem"
    url = stack.account.postgres.url(stack.database, query=f"sslmode=verify-full&sslrootcert={file}")
    admin = stack.start("admin", DATABASE_URL=url, DATABASE_CA_PEM="", COMPRESS_DATABASE_URL="")
    admin.path(file).write_text(stack.account.postgres.authority)
    stack.callback(admin.path(file).unlink)
    assert admin.invoke({"command": "migrate"})["applied"]


@pytest.mark.parametrize("mode", ["verify-full", "require"])
def test_a_wrong_authority_or_host_name_is_refused(stack, mode):
    for authority in (UNRELATED_AUTHORITY, ""):
        refusal = migrate(stack, "localhost", f"sslmode={mode}", DATABASE_CA_PEM=authority)["errorMessage"]
        assert "UnknownIssuer" in refusal
    assert 'not valid for name "127.0.0.1"' in migrate(stack, "127.0.0.1", f"sslmode={mode}")["errorMessage"]
    assert stack.sql("SELECT to_regclass('schema_migrations')") == ""
