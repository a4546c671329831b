"""Servers and workers as child processes that cannot outlive us."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from msabert.notices import MsabertError, Remedy


@dataclass(frozen=True)
class Child:
    title: str
    process: subprocess.Popen[bytes]
    log: IO[bytes]

    def check(self) -> None:
        if self.process.poll() is not None:
            self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - 2000))
            lines = self.log.read().decode(errors="replace").strip().splitlines()
            raise MsabertError(f"{self.title} has stopped. Its last words: {' | '.join(lines[-3:])}")


@contextmanager
def child(
    title: str, command: Sequence[str], environment: Mapping[str, str], grace: float = 0
) -> Iterator[Child]:
    """Run `python -m COMMAND`, with its output kept off the terminal. `grace` is its time to end."""
    with tempfile.TemporaryFile("a+b") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "msabert.flows.runtime.tether", *command],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={**os.environ, "PYTHONSAFEPATH": "1", **environment},
            start_new_session=True,
        )
        with process:
            try:
                yield Child(title, process, log)
            finally:
                if grace:
                    process.terminate()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(grace)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


def free_port(port: int = 0) -> int:
    """Any free loopback port, or the given one if it is free."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise MsabertError(
            f"Cannot listen on port {port}: {error.strerror}.", Remedy("Try {port}.")
        ) from None
