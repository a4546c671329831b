"""The Dask cluster that runs when none is given: a worker per GPU, or one for the CPU."""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster

from msabert.flows.runtime.processes import Child, child
from msabert.notices import MsabertError
from msabert.storage.base.memory import WORKERS_VARIABLE

START_SECONDS = 180
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Dask's own value makes malloc hand every large tensor back to the system, and fault it in again.
MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(256 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}
# These feed a dashboard that is off, and each wake-up stalls all of the encoder's threads.
QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.worker.memory.monitor-interval": "10s",
}


@dataclass(frozen=True)
class Cluster:
    address: str
    workers: list[Child]


def usable_gpus() -> list[str]:
    """By the names that CUDA_VISIBLE_DEVICES takes."""
    if not shutil.which("nvidia-smi"):
        return []
    from msabert.pipeline.encoders.transformer.device import survey_gpus

    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [listed.split(",")[index] if listed else str(index) for index in survey_gpus()[0]]


@contextmanager
def local_cluster(workers: int | None) -> Iterator[Cluster]:
    gpus = usable_gpus()
    count = workers or len(gpus) or 1
    threads = os.environ.get("OMP_NUM_THREADS", str(max(1, CPU_COUNT // count)))
    tuning = dict.fromkeys(THREAD_VARIABLES, threads) | MALLOC
    # Dask's nanny sets these in the worker, whatever the environment holds.
    environment = {"DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON": repr(tuning)} | tuning
    environment |= {
        f"DASK_{key.upper().replace('.', '__').replace('-', '_')}": repr(v) for key, v in QUIET.items()
    }
    environment[WORKERS_VARIABLE] = str(count)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(QUIET))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        scheduler = stack.enter_context(
            LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
        children = []
        for index in range(count):
            command = ["distributed.cli.dask_worker", scheduler.scheduler_address, "--nthreads", "1"]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command += ["--memory-limit", "0", "--local-directory", scratch]
            command += ["--resources", "GPU=1"] if gpus else []
            device = {"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]} if gpus else {}
            children.append(stack.enter_context(child("A Dask worker", command, environment | device)))
        deadline = time.monotonic() + START_SECONDS
        while len(scheduler.scheduler.workers) < count:
            for worker in children:
                worker.check()
            if time.monotonic() > deadline:
                raise MsabertError(f"No Dask worker started in {START_SECONDS} seconds. Try again.")
            time.sleep(0.1)
        yield Cluster(scheduler.scheduler_address, children)
