"""Shared fixtures: the reference files, a small encoder, and real servers for the whole test run."""

import gc
import io
import os
import shutil
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from msabert.cli.main import QUIET, run
from msabert.notices import worded
from msabert.wording import as_flags

_home = tempfile.TemporaryDirectory(prefix="msabert-tests-", ignore_cleanup_errors=True)
for _name in ("PREFECT_API_URL", "USPTO_API_KEY", "MSABERT_DATA", "MSABERT_SCHEDULER"):
    os.environ.pop(_name, None)
os.environ.update(
    QUIET,
    PREFECT_HOME=f"{_home.name}/prefect",
    MSABERT_CACHE=f"{_home.name}/cache",
    # Tolerances are float32's, whatever the processor has.
    MSABERT_PRECISION="float32",
    # Should a test forget its stand-in for the portal, it reaches nothing beyond this machine.
    USPTO_API_URL="http://127.0.0.1:9/api/v1",
    MSABERT_ARCHIVE_URL="http://127.0.0.1:9",
)
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all flows, so only one starts the servers. Other tests stay with their file."""
    for item in items:
        group = "flows" if "msabert" in item.fixturenames else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
    gc.freeze()  # Else each full collection walks through all that torch and transformers hold.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def flags_in_remedies():
    """Tests read a remedy as the command line words it, unless they choose another wording."""
    with worded(as_flags):
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference files in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def tiny_encoder():
    return "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture
def released(request, tmp_path, monkeypatch):
    """The working folder, holding what `tests/released/record.py` wrote with version 1 or the given."""
    version = getattr(request, "param", 1)
    shutil.unpack_archive(Path(__file__).parent / f"released/version-{version}.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def command():
    """Run the command line in this process. Enough for commands that start no server."""

    def call(*arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = run([str(argument) for argument in arguments])
        return Outcome(code, out.getvalue(), err.getvalue())

    return call


@pytest.fixture(scope="session")
def msabert(command):
    """The same, with one Prefect server and one Dask cluster for all tests that run flows."""
    from msabert.flows.runtime.fan_out import keeping_cluster
    from msabert.flows.runtime.server import prefect_api

    with prefect_api(), keeping_cluster():
        yield command
