"""A Prefect server on loopback: for the length of one command, or the lasting one of `up`."""

import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from unittest.mock import patch

import requests
from filelock import FileLock
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from msabert.flows.runtime.processes import Child, child, free_port
from msabert.notices import MsabertError, say

START_SECONDS = 300


@contextmanager
def prefect_api(imports: Iterable[str] = ()) -> Iterator[None]:
    """Use the Prefect server that is configured, or run one. `imports` fill the wait."""
    url = get_current_settings().api.url
    if not url:
        with local_server(free_port(), lasting=False, imports=imports):
            yield
        return
    try:
        requests.get(f"{url}/health", timeout=30)
    except (requests.ConnectionError, requests.Timeout, ValueError) as error:
        if not isinstance(error, requests.exceptions.SSLError):  # Prefect has its own TLS settings.
            raise MsabertError(
                f"No Prefect server answers at {url}. Start it, or unset PREFECT_API_URL."
            ) from None
    yield


@contextmanager
def local_server(port: int, lasting: bool, imports: Iterable[str] = ()) -> Iterator[Child]:
    """Our servers share one history, in a database apart from any that the user runs."""
    url = f"http://127.0.0.1:{port}/api"
    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    database = home / f"msabert-{version('prefect')}.db"
    ready = database.with_suffix(".ready")
    variables = {
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
    }
    if lasting:  # Else `prefect deployment run --watch` shows no log, and so no cause of a failure.
        variables |= {f"PREFECT_SERVER_LOGS_STREAM_{s}_ENABLED": "true" for s in ("OUT", "PUBLISHING")}
    else:
        variables |= {"PREFECT_SERVER_UI_ENABLED": "false"}
        variables |= {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    factory = f"msabert.flows.runtime.server_app:{'lasting' if lasting else 'ephemeral'}"
    command = ["uvicorn", "--factory", factory, "--log-level", "error"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--timeout-keep-alive", "600"]
    with FileLock(database.with_suffix(".lock")) as starting:
        if not ready.exists():
            say("Setting up Prefect's database. Later starts are quicker.")
            for unfinished in home.glob(f"{database.name}*"):
                unfinished.unlink()
        else:  # The file is named for Prefect's version, so it needs no migration.
            variables["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = str(not database.exists())
        with child("The Prefect server", command, variables, grace=3) as server:
            for module in imports:
                import_module(module)
            _await_health(url, server)
            ready.touch()
            starting.release()
            with _pointing_at(url):
                try:
                    yield server
                finally:
                    _deliver_records()


def _deliver_records() -> None:
    """Logs and task states are sent in the background, and would find the server gone at exit.

    Prefect has no public call that flushes both, which is why pyproject.toml bounds its version.
    """
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (APILogWorker, EventsWorker):
        # Where an event loop runs, as in a notebook, the call would only return a coroutine.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(worker.drain_all, timeout=10, at_exit=False).result()


def _await_health(url: str, server: Child) -> None:
    deadline = time.monotonic() + START_SECONDS
    with requests.Session() as session:
        session.trust_env = False
        while time.monotonic() < deadline:
            server.check()
            try:
                if session.get(f"{url}/health", timeout=5).ok:
                    return
            except requests.RequestException:
                pass
            time.sleep(0.05)
    raise MsabertError(f"The Prefect server did not start in {START_SECONDS} seconds. Try again.")


@contextmanager
def _pointing_at(url: str) -> Iterator[None]:
    """Point this process and its children at the server, past any proxy."""
    exempt = ",".join(
        filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), "127.0.0.1"])
    )
    changes = {"PREFECT_API_URL": url, "no_proxy": exempt}
    with patch.dict(os.environ, changes), temporary_settings({PREFECT_API_URL: url}):
        yield
