from types import SimpleNamespace

import psutil
import pytest

from msabert.storage.base import memory

GB = 1 << 30


@pytest.mark.parametrize(
    ("membership", "files", "variables", "expected"),
    [
        ("0::/", {"memory.max": "max"}, {}, 64),
        ("0::/", {"memory.max": 4 * GB}, {}, 4),
        ("0::/job/step", {"job/memory.max": 8 * GB, "job/step/memory.max": "max"}, {}, 8),
        ("4:memory:/docker/a\n3:cpu:/", {"memory/memory.limit_in_bytes": 2 * GB}, {}, 2),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, {}, 64),
        ("", {}, {"SLURM_MEM_PER_NODE": "16384"}, 16),
        ("0::/", {"memory.max": 8 * GB}, {memory.WORKERS_VARIABLE: "4"}, 2),
    ],
)
def test_the_tightest_limit_is_shared_among_the_workers(
    tmp_path, monkeypatch, membership, files, variables, expected
):
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n".lstrip())
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    for name in ("SLURM_MEM_PER_NODE", memory.WORKERS_VARIABLE):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert memory.memory_allowance() == expected * GB
