"""Prefect's server, as uvicorn loads it in a child process."""

import gc
from functools import partial
from typing import Any


def _app(ephemeral: bool) -> Any:
    gc.disable()  # It would take a quarter of the start, and find next to nothing.
    from prefect.server.api.server import create_app

    app = create_app(final=True, ephemeral=ephemeral)
    gc.freeze()
    gc.enable()
    return app


lasting, ephemeral = partial(_app, False), partial(_app, True)
