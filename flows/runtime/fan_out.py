"""Run a stage's tasks: a lone one in this process, and others on a Dask cluster.

Dask takes seconds to load and to start, so neither happens before it is needed.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from prefect import Task

from msabert.flows.runtime.progress import ProgressBar
from msabert.notices import Remedy, progress_to
from msabert.settings.base import FlowSettings

T = TypeVar("T")
TASKS_PER_WORKER = 4
LONGEST_GROUP = 16


@dataclass
class _Kept:
    users: int = 0
    stack: ExitStack = field(default_factory=ExitStack)
    addresses: dict[int | None, str] = field(default_factory=dict)
    """Of the local clusters, by their number of workers."""


_kept = _Kept()


@contextmanager
def keeping_cluster() -> Iterator[None]:
    """A local cluster started inside this block lives until the outermost such block ends."""
    _kept.users += 1
    try:
        yield
    finally:
        _kept.users -= 1
        if not _kept.users:
            _kept.addresses.clear()
            _kept.stack.close()


def groups(
    shards: Sequence[T], settings: FlowSettings, longest: int = LONGEST_GROUP, quick: bool = False
) -> list[list[T]]:
    """Split shards into tasks: few, as each costs half a second, but enough to even the load.

    One task's worth of `quick` shards is done sooner than a cluster starts.
    """
    if not _has_cluster(settings) and len(shards) <= (longest if quick else 1):
        return [list(shards)]
    with _connected(settings) as cluster:
        tasks = TASKS_PER_WORKER * len(cluster.workers())
    size = min(longest, max(1, -(-len(shards) // max(1, tasks))))
    return [list(shards[start : start + size]) for start in range(0, len(shards), size)]


def all_have_gpus(settings: FlowSettings) -> bool:
    if not (_has_cluster(settings) or shutil.which("nvidia-smi")):
        return False
    with _connected(settings) as cluster:
        return bool(cluster.workers(gpu=True) == cluster.workers())


def fan_out(
    task: Task[..., Any],
    calls: Sequence[Mapping[str, Any]],
    settings: FlowSettings,
    *,
    title: str,
    total: int,
    unit: str,
    gpu: bool = False,
    keep_going: bool = False,
    cpu_advice: Remedy | None = None,
) -> list[Any]:
    """Run `task` for each call, and return the results in order.

    With `keep_going`, a failed call's exception stands in its place; otherwise it is raised at once.
    `gpu` sends the calls to workers with a GPU resource, where there are any.
    """
    if not calls:
        return []
    if len(calls) == 1 and not _has_cluster(settings):
        with ProgressBar(title, total, unit, cpu_advice) as bar, progress_to(bar.advance):
            result = task(**calls[0], return_state=True).result(raise_on_failure=not keep_going)
        return [result]
    with _connected(settings) as cluster:
        gpu = gpu and bool(cluster.workers(gpu=True))
        with ProgressBar(title, total, unit, None if gpu else cpu_advice) as bar:
            return list(cluster.run(task, calls, bar, gpu, keep_going))


def _has_cluster(settings: FlowSettings) -> bool:
    """Whether one is running, or asked for."""
    return bool(settings.scheduler or settings.workers or None in _kept.addresses)


@contextmanager
def _connected(settings: FlowSettings) -> Iterator[Any]:
    from msabert.flows.runtime.cluster import connected, local_cluster

    with keeping_cluster():
        if not settings.scheduler and settings.workers not in _kept.addresses:
            started = _kept.stack.enter_context(local_cluster(settings.workers))
            _kept.addresses[settings.workers] = started.address
        address = settings.scheduler or _kept.addresses[settings.workers]
        with connected(address, foreign=bool(settings.scheduler)) as cluster:
            yield cluster
