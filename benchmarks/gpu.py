"""Every GPU test and benchmark, on random weights and synthetic text: nothing is downloaded."""

import os
import subprocess
import sys
import time

import torch

# Each step is stopped at its limit, and the limits add up to under eight minutes.
STEPS = (
    (130, "pytest", "-q", "-m", "gpu", "tests/pipeline/embedding", "tests/pipeline/training"),
    (220, "benchmarks.embedding", "--patents", "1500"),
    (120, "benchmarks.training"),
)


def main() -> int:
    if not torch.cuda.is_available():
        print("There is no CUDA device here, so nothing was measured.", file=sys.stderr)
        return 1
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1"}
    failures = 0
    for limit, *command in STEPS:
        start = time.perf_counter()
        try:
            code = subprocess.call([sys.executable, "-m", *command], env=environment, timeout=limit)
            outcome = "failed" if code else "passed"
        except subprocess.TimeoutExpired:
            outcome = "ran out of time"
        failures += outcome != "passed"
        print(f"== {command[0]} {outcome} after {time.perf_counter() - start:.0f} s", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
