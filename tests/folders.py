"""Compare data folders, and run the command line as a process of its own."""

import hashlib
import os
import subprocess
import sys
import time

import psutil

from msabert.storage.base.fingerprints import fingerprint

PATIENCE = 600


def contents(folder):
    """The checksum of every stored file, by its path in the folder."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(p.relative_to(folder)): hashlib.sha256(p.read_bytes()).hexdigest() for p in files}


def start(*arguments, program=(sys.executable, "-m", "msabert"), env=None, **options):
    """A None in `env` unsets that variable."""
    environment = {k: str(v) for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    return subprocess.Popen(
        [*map(str, program), *map(str, arguments)],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def finish(process, code=0):
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == code, output
    return output


def wait_for(condition, process=None, pause=0.02):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process is None or process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(pause)


def alive(processes):
    """Those that still run. One that has ended may wait for ever to be collected."""

    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(running, processes))


def artifacts(data):
    """The latest text under each of a data folder's keys, by the key's first word."""
    from prefect import get_client

    with get_client(sync_client=True) as client:
        found = sorted(client.read_artifacts(), key=lambda artifact: artifact.created)
    mark = fingerprint(str(data))[:6]
    return {a.key.partition("-")[0]: a.data for a in found if str(a.key).endswith(mark)}
