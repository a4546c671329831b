"""A Dask cluster, given or started here, and the tasks that run on it."""

import logging
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import KilledWorker, LocalCluster
from prefect import Task
from prefect.settings import get_current_settings
from prefect_dask.client import PrefectDaskClient

from msabert import __version__
from msabert.flows.runtime.processes import Child, child
from msabert.flows.runtime.progress import ProgressBar
from msabert.notices import MsabertError, Notice, Remedy, tell
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.base.memory import WORKERS_VARIABLE
from msabert.tasks.cancelling import StopCancelled
from msabert.tasks.policy import relay_topic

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

WAIT_SECONDS = 120
ANSWER_SECONDS = 120
WATCH_SECONDS = 5


@dataclass(frozen=True)
class Connection:
    client: PrefectDaskClient
    foreign: bool
    """Somebody else started the cluster, so its workers are checked."""

    def workers(self, gpu: bool = False) -> list[str]:
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return [name for name, info in workers.items() if not gpu or info["resources"].get("GPU")]

    def run(
        self,
        task: Task[..., Any],
        calls: Sequence[Mapping[str, Any]],
        bar: ProgressBar,
        gpu: bool,
        keep_going: bool,
    ) -> list[Any]:
        if self.foreign:
            folders = (value.root for value in calls[0].values() if isinstance(value, Dataset))
            check_workers(self.client, next(folders, None))
        self.client.register_plugin(StopCancelled())
        events: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self.client.subscribe_topic(relay_topic(), lambda event: events.put(event[1]))
        with dask.annotate(resources={"GPU": 1} if gpu else {}):
            futures = {
                i: self.client.submit(task, parameters=dict(call), return_type="state")
                for i, call in enumerate(calls)
            }
        results: list[Any] = [None] * len(calls)
        watch = _Watch(self, gpu)
        while futures:
            ended = [i for i, future in futures.items() if future.done()]
            _show(events, bar)
            for i in ended:
                results[i] = _outcome(futures.pop(i))
                if isinstance(results[i], BaseException) and not keep_going:
                    raise results[i]
            watch.check()
        return results


@contextmanager
def connected(address: str, foreign: bool) -> Iterator[Connection]:
    try:
        client = PrefectDaskClient(address, set_as_default=False, timeout=30)
    except (OSError, ValueError):
        remedy = Remedy("Start it, or leave {scheduler} out.")
        raise MsabertError(f"No Dask scheduler answers at {address}.", remedy) from None
    # Not through DaskTaskRunner, which prefers any client that the user's program has open.
    with client:
        await_workers(client, address)
        yield Connection(client, foreign)


def _show(events: SimpleQueue[dict[str, Any]], bar: ProgressBar) -> None:
    """Pass on what the workers have said, waiting a moment for it."""
    deadline = time.monotonic() + 0.1
    while True:
        try:
            event = events.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            return
        if "advance" in event:
            bar.advance(event["advance"])
        else:
            tell(Notice.from_dict(event["notice"]))


def _outcome(future: Any) -> Any:
    try:
        return future.result().result()
    except KilledWorker:
        return MsabertError(
            "A task killed its Dask worker several times, most likely for lack of memory.",
            Remedy("Finished work is kept: run again with more memory or fewer {workers}."),
        )
    except Exception as error:
        return error


class _Watch:
    """Dask waits for ever on a cluster whose workers have gone; we give up."""

    def __init__(self, connection: Connection, gpu: bool) -> None:
        self._connection, self._gpu = connection, gpu
        self._looked = self._staffed = time.monotonic()

    def check(self) -> None:
        now = time.monotonic()
        if now - self._looked < WATCH_SECONDS:
            return
        self._looked = now
        if self._connection.client.status != "running":
            raise MsabertError("The Dask scheduler has gone. Finished work is kept: run again.")
        if self._connection.workers(self._gpu):
            self._staffed = now
        elif now - self._staffed > WAIT_SECONDS:
            raise MsabertError("All Dask workers have gone. Finished work is kept: run again.")


def await_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise MsabertError(
            f"The Dask scheduler at {address} has had no worker for {WAIT_SECONDS} seconds.",
            Remedy("Start one with `dask worker {0} {nthreads} 1`.", address),
        ) from None


def check_workers(client: Any, data: Folder | None) -> None:
    """Every worker must have our version, and reach the data folder and the Prefect server."""

    # Nested, so that it travels by value and also runs on a worker that lacks this package.
    def problem(wanted: str, probe: str | None, api: str | None) -> str:
        try:
            import requests

            import msabert
            from msabert.storage.base.folder import Folder
        except ImportError:
            return f"does not have msabert. Install version {wanted} there"
        if msabert.__version__ != wanted:
            return f"has msabert {msabert.__version__}. Install version {wanted} there"
        try:
            seen = probe is None or Folder(probe).exists()
        except Exception:
            seen = False
        if not seen:
            return "cannot see the data folder. Use a shared disk, or s3:// with credentials there"
        try:
            if api:
                requests.get(f"{api}/health", timeout=20)
        except requests.exceptions.SSLError:
            pass
        except requests.RequestException:
            return f"cannot reach the Prefect server {api}. Set PREFECT_API_URL to one that it can"
        return ""

    # A new file, since another host may well have another folder under the same path.
    probe = f".probe-{uuid.uuid4().hex}"
    if data:
        data.write_bytes(probe, b"")
    try:
        arguments = (__version__, data and data.at(probe), get_current_settings().api.url)
        answers = client.run(problem, *arguments, on_error="return", callback_timeout=ANSWER_SECONDS)
    except TimeoutError:
        raise MsabertError("A Dask worker does not answer. Restart it, and try again.") from None
    finally:
        if data:
            data.remove(probe)
    for worker, answer in answers.items():
        if isinstance(answer, BaseException):
            answer = f"cannot run our code ({answer!r}). Give it the same Python and packages"
        if answer:
            raise MsabertError(f"The Dask worker {worker} {answer}.")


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
