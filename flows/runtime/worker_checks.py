"""Make sure that a cluster's workers can do our work before any is sent, as Dask would wait."""

import uuid
from typing import Any

from prefect.settings import get_current_settings

from msabert import __version__
from msabert.errors import MsabertError
from msabert.storage.base.folder import Folder

WAIT_SECONDS = 120
ANSWER_SECONDS = 120


def await_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise MsabertError(
            f"The Dask scheduler at {address} has had no worker for {WAIT_SECONDS} seconds. "
            f"Start one with `dask worker {address} --nthreads 1`."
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
