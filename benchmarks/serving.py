"""A draft's score and closest patents from a running `serve`, beside a cold `score`."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draft", type=Path)
    parser.add_argument("--data", required=True, help="an indexed data folder")
    parser.add_argument("--run", required=True)
    options = parser.parse_args()
    program, cold, warm = [sys.executable, "-m", "msabert"], [], []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(
            [*program, "score", options.draft, "--run", options.run], check=True, capture_output=True
        )
        cold.append(time.perf_counter() - start)
    command = [*program, "serve", "--data", options.data, "--run", options.run, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            site, token = server.stdout.readline().split()[1].split("/?token=")
            headers = {"Authorization": f"Bearer {token}", "X-File-Name": options.draft.name}
            for _ in range(3):
                start = time.perf_counter()
                read = requests.post(f"{site}/read", options.draft.read_bytes(), headers=headers)
                for step in ("answers", "closest"):
                    requests.post(
                        f"{site}/draft/{step}", json=read.json()["draft"], headers=headers
                    ).raise_for_status()
                warm.append(time.perf_counter() - start)
        finally:
            server.kill()
    print(f"Cold score: {median(cold):.1f} s. Warm, with the closest patents: {median(warm):.2f} s")
    print(f"Ratio: {median(warm) / median(cold):.2f}; the first warm draft took {warm[0]:.2f} s")


if __name__ == "__main__":
    main()
