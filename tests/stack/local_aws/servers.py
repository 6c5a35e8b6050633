"""Starts the local servers: Postgres, SeaweedFS in place of S3, and moto in place of SQS.

Postgres is set up as RDS is. The functions' role is no superuser, and it must connect with TLS and SCRAM.
"""

import contextlib
import logging
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
import trustme
from moto.server import ThreadedMotoServer

from . import ROOT
from .processes import free_ports, listens, running, wait_for


@dataclass
class Postgres:
    port: int
    authority: str
    password: str

    def sql(self, statement: str, database: str = "postgres") -> str:
        return subprocess.check_output(
            ["psql", "-XAtqc", statement, self.superuser_url(database)], text=True
        ).strip()

    def superuser_url(self, database: str) -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self) -> str:
        name = f"imgpress_{secrets.token_hex(4)}"
        self.sql(f"CREATE DATABASE {name} OWNER imgpress")
        return name

    def url(self, database: str, host: str = "localhost", query: str = "sslmode=verify-full") -> str:
        return f"postgres://imgpress:{self.password}@{host}:{self.port}/{database}?{query}"


@contextlib.contextmanager
def postgres(logs: Path) -> Iterator[Postgres]:
    """Starts Postgres with a certificate that names `localhost` but not 127.0.0.1.

    A test can therefore provoke a wrong host name by connecting to the address.
    """
    authority = trustme.CA()
    server = Postgres(free_ports(1)[0], authority.cert_pem.bytes().decode(), secrets.token_hex(20))
    # Postgres refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    options: dict[str, Any] = {"user": user}
    with tempfile.TemporaryDirectory() as folder:
        data, key = Path(folder, "data"), Path(folder, "server.pem")
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(str(key))
        key.chmod(0o600)
        for path in (folder, key):
            shutil.chown(path, user or os.geteuid())
        programs = ROOT / ".tools/bin"
        subprocess.check_output(
            [programs / "initdb", "-NU", "postgres", "-E", "UTF8", "-A", "trust", data], **options
        )
        rules = "host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
        (data / "pg_hba.conf").write_text(rules)
        command: list[str | Path] = [programs / "postgres", "-F", "-D", data, "-h", "127.0.0.1", "-k", ""]
        command += [f"--port={server.port}", "--ssl=on", f"--ssl_cert_file={key}", f"--ssl_key_file={key}"]
        with running(command, logs / "postgres.log", signal.SIGQUIT, **options):
            ready = ["pg_isready", "-q", "-U", "postgres", "-h", "127.0.0.1", "-p", str(server.port)]
            wait_for("Postgres", lambda: subprocess.call(ready) == 0)
            # The password gets few rounds of hashing. A function has five seconds to connect, and its debug build
            # could spend too much of that on SCRAM's usual 4,096 rounds.
            server.sql(
                f"SET scram_iterations = 64; CREATE ROLE imgpress LOGIN CREATEROLE PASSWORD '{server.password}'"
            )
            yield server


@contextlib.contextmanager
def s3(logs: Path) -> Iterator[Any]:
    """Starts SeaweedFS and yields a client of it. It accepts the access key in this process's environment."""
    listeners = [
        f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = free_ports(len(listeners))
    flags = "-s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3.port.iceberg=0 -volume.max=0"
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [
            "weed",
            "server",
            f"-dir={folder}",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=256",
            *flags.split(),
        ]
        command += [f"-{listener}={port}" for listener, port in zip(listeners, ports, strict=True)]
        with running(
            command, logs / "s3.log", cwd=folder, env=os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        ):
            wait_for("SeaweedFS", lambda: listens(ports[0]))
            client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{ports[0]}")
            # SeaweedFS answers before it can store anything, and a function would take that for an outage.
            client.create_bucket(Bucket="ready")
            for key in ("first", "second"):
                client.put_object(Bucket="ready", Key=key, Body=b"ready?")
            yield client


@contextlib.contextmanager
def sqs() -> Iterator[Any]:
    """Starts moto and yields a client of its SQS."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield boto3.client("sqs", endpoint_url=f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    finally:
        server.stop()
