"""A real S3-compatible server on loopback."""

import json
import shutil
import socket
from contextlib import ExitStack, suppress

import pytest
import requests
import s3fs

from tests.folders import start, wait_for

PARTS = ("master", "volume", "filer", "s3")


def free_ports(count):
    """All are held until the last is found, because a port that was let go can be given again."""
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`, from conda-forge) is not on PATH")
    folder = tmp_path_factory.mktemp("seaweed")
    names = [f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    identity = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-master.telemetry=false"]
    options += ["-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-volume.max=50"]
    options += ["-master.volumeSizeLimitMB=64", *(f"-{name}={port}" for name, port in ports.items())]
    server = start(
        "server", *options, program=["sh", "-c", 'exec weed "$@" >log 2>&1', "weed"], cwd=folder
    )
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def answers():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(requests.ConnectionError):
            return requests.get(endpoint, timeout=30) is not None

    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AWS_ENDPOINT_URL", endpoint)
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
            patch.setenv("AWS_ACCESS_KEY_ID", "test")
            patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
            patch.delenv("AWS_SESSION_TOKEN", raising=False)
            wait_for(answers)
            s3fs.S3FileSystem().mkdir("patents")
            yield "s3://patents"
    finally:
        server.kill()
        server.communicate()
        s3fs.S3FileSystem.clear_instance_cache()
