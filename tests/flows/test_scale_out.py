"""A scheduler and two workers that were started apart, and a real S3-compatible server."""

import json
import threading
from contextlib import ExitStack

import pytest
from distributed import Client

from msabert.flows.runtime import cluster as worker_checks
from msabert.flows.runtime.processes import child, free_port
from msabert.notices import MsabertError
from msabert.pipeline.synthetic.sample import write_sample
from msabert.storage.base.folder import Folder
from msabert.storage.upkeep import locks
from tests.folders import wait_for

pytestmark = pytest.mark.slow
pytest_plugins = ["tests.object_store"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def scheduler():
    """Its address, and a function that adds a worker."""
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:
        stack.enter_context(
            child("scheduler", ["dask", "scheduler", "--port", str(port), *LOOPBACK], {})
        )

        def add_worker(name, *options, **environment):
            command = ["dask", "worker", address, "--nthreads", "1", "--name", name, "--no-nanny"]
            command += ["--memory-limit", "0", *LOOPBACK, *options]
            stack.enter_context(child(name, command, {"OMP_NUM_THREADS": "1", **environment}))

        yield address, add_worker


def test_every_stage_runs_on_an_object_store_and_gpu_work_goes_to_gpu_workers(
    bucket, scheduler, msabert, tmp_path, tiny_encoder
):
    address, add_worker = scheduler
    add_worker("plain")
    add_worker("gpu", "--resources", "GPU=1")
    sample, data = write_sample(tmp_path, patents=600), f"{bucket}/data"
    where = ["--data", data, "--scheduler", address]
    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        for arguments in (
            [
                "build-dataset",
                "--files",
                sample.files,
                "--oecd",
                sample.oecd,
                "--encoder",
                tiny_encoder,
            ],
            ["train", "--task", "cpc-section", "--name", "body"],
            ["transfer", "--run", f"{data}/runs/body", "--task", "quality"],
            ["evaluate", "--run", f"{data}/runs/body"],
        ):
            result = msabert(*arguments, *where)
            assert result.code == 0, result.err

        def ran_a_model(dask_worker):
            import sys

            models = (
                "msabert.pipeline.encoders.transformer.encoder",
                "msabert.pipeline.models.training.train",
            )
            return dask_worker.name, [name in sys.modules for name in models]

        assert dict(client.run(ran_a_model).values()) == {"plain": [False, False], "gpu": [True, True]}

    root = Folder(data)
    metrics = json.loads(root.read_bytes("runs/body/metrics.json"))
    assert metrics["test"]["accuracy"] > metrics["baselines"]["majority"]["test"]["accuracy"] + 0.1
    assert root.exists("report/index.html")
    assert (
        msabert("score", "--run", f"{data}/runs/body", sample.files, "--out", tmp_path / "s.csv").code
        == 0
    )
    assert (
        json.loads(msabert("status", "--data", data, "--json").out)["embeddings"][0]["patents"] == 600
    )
    assert msabert("verify", "--data", data).code == 0
    root.fs.rm(root.fs.glob(root.at("embeddings/*/*.zarr/rows/c/0/0"))[0])
    assert msabert("verify", "--data", data).code == 1


def test_a_lease_makes_a_second_build_wait_and_a_dead_holders_is_taken(bucket, monkeypatch, caplog):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.2)
    caplog.set_level("INFO", "msabert")
    folder, order = Folder(f"{bucket}/locked"), []

    def second():
        with locks.locked(folder):
            order.append("second")

    folder.write_bytes(locks.LOCK, b"a holder that was killed")
    with locks.locked(folder):
        (waiting := threading.Thread(target=second)).start()
        waiting.join(2 * locks.MISSED_BEATS * locks.BEAT_SECONDS)
        order.append("first")
    waiting.join()
    assert order == ["first", "second"]
    assert not folder.exists(locks.LOCK)


def test_a_holder_whose_lease_was_taken_over_stops_and_leaves_it(bucket, monkeypatch):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.2)
    folder = Folder(f"{bucket}/taken")
    with pytest.raises(locks.LeaseLostError), locks.locked(folder):
        wait_for(lambda: not folder.write_bytes(locks.LOCK, b"the next holder"), pause=0.05)
    assert folder.read_bytes(locks.LOCK) == b"the next holder"


def test_a_flow_keeps_to_its_own_cluster_beside_the_users_client(msabert, tmp_path):
    files = write_sample(tmp_path, patents=10).files
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**options):
        assert msabert("fetch-patents", "--data", tmp_path / "d", "--files", files).code == 0


def test_unfit_workers_are_named_and_never_waited_for(scheduler, msabert, tmp_path, monkeypatch):
    address, add_worker = scheduler
    files = write_sample(tmp_path, patents=10).files

    def failure():
        result = msabert(
            "fetch-patents", "--data", tmp_path / "d", "--files", files, "--scheduler", address
        )
        assert result.code == 1
        return result.err

    with Client(address, timeout=120, set_as_default=False) as client:
        with monkeypatch.context() as patch:
            patch.setattr(worker_checks, "WAIT_SECONDS", 1)
            assert "has had no worker" in failure()
        add_worker("odd")
        client.wait_for_workers(1, timeout=120)
        with pytest.raises(MsabertError, match="cannot see the data folder"):
            worker_checks.check_workers(client, Folder("memory://only-in-this-process"))
        client.run(lambda: setattr(__import__("msabert"), "__version__", "0.0.1"))
        assert "has msabert 0.0.1" in failure()
        client.run(lambda: __import__("sys").modules.update(msabert=None))
        assert "does not have msabert" in failure()
