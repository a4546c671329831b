"""How much memory this process may count on."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyarrow as pa

WORKERS_VARIABLE = "MSABERT_HOST_WORKERS"
"""How many workers share this machine, container or job. The local cluster sets it."""
MEMBERSHIP = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def memory_allowance() -> int:
    """Bytes: what the machine has free, or its container's or job's limit, split among the workers."""
    limits = [psutil.virtual_memory().available, *_group_limits()]
    if megabytes := _number(os.environ.get("SLURM_MEM_PER_NODE", "")):
        limits.append(megabytes << 20)
    return int(min(limits)) // (_number(os.environ.get(WORKERS_VARIABLE, "")) or 1)


def release_memory() -> None:
    """Hand what is free back to the system: Arrow, NumPy and DuckDB cannot use each other's."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)


@contextmanager
def freeing_at_once() -> Iterator[None]:
    """Meanwhile glibc hands large blocks back when they are freed, and keeps none for each thread."""
    release_memory()
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: 0)
    mallopt(_MMAP_THRESHOLD, 2**17)
    try:
        yield
    finally:  # The values that glibc would reach by itself.
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**26)


def _group_limits() -> Iterator[int]:
    """A scheduler limits a control group above the process's own, which Dask does not look at."""
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            top, names = CONTROL_GROUPS, ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            top, names = CONTROL_GROUPS / "memory", ["memory.limit_in_bytes"]
        else:
            continue
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            yield from filter(None, (_number(_read(top / group / name)) for name in names))


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""


def _number(text: str) -> int:
    """0 for `max`, and whatever else sets no limit."""
    return int(text) if text.strip().isdecimal() else 0
