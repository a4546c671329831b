"""The GPU tests and benchmarks, on random weights and synthetic text.

It runs from a checkout in which msabert is not installed, and downloads nothing.
"""

import os
import re
import subprocess
import sys
import time
import tomllib
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ("hypothesis", "pytest", "sentence-transformers")
NOT_NEEDED = (
    *("dask", "prefect", "prefect-dask", "s3fs", "starlette", "uvicorn", "duckdb", "lancedb"),
    *("chardet", "openpyxl", "py7zr", "pypdfium2", "python-docx", "xlrd"),
)
# Each step is stopped at its limit, and the limits add up to under ten minutes.
STEPS = (
    (150, "pytest", "-q", "-m", "gpu", "tests/pipeline/embedding"),
    (180, "benchmarks.embedding", "--patents", "4000"),
    (50, "benchmarks.writing"),
    (100, "benchmarks.training", "run"),
    (100, "benchmarks.stages"),
)


def lacking() -> list[str]:
    """The requirements of which no version is installed."""

    def name(requirement: str) -> str:
        return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")

    needed = [*tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], *TOOLS]
    present = {name(distribution.name or "") for distribution in distributions()}
    return [requirement for requirement in needed if name(requirement) not in {*present, *NOT_NEEDED}]


def main() -> int:
    if absent := lacking():
        quoted = " ".join(f"'{requirement}'" for requirement in absent)
        print(f"Some packages are missing. Install them with: pip install {quoted}", file=sys.stderr)
        return 1
    sys.path.insert(0, str(ROOT / "src"))
    from msabert.pipeline.encoders.transformer.device import pick_device

    if pick_device().type != "cuda":
        print("There is no GPU that torch can use here, so nothing was measured.", file=sys.stderr)
        return 1
    path = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1", "PYTHONPATH": path}
    failures = 0
    for limit, *command in STEPS:
        start = time.perf_counter()
        try:
            arguments = [sys.executable, "-m", *command]
            code = subprocess.call(arguments, cwd=ROOT, env=environment, timeout=limit)
            outcome = "failed" if code else "passed"
        except subprocess.TimeoutExpired:
            outcome = "ran out of time"
        failures += outcome != "passed"
        print(f"== {command[0]} {outcome} after {time.perf_counter() - start:.0f} s", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
