"""Prefect's server, as uvicorn loads it in a child process."""

from functools import partial

from prefect.server.api.server import create_app

lasting = partial(create_app, final=True)
ephemeral = partial(create_app, final=True, ephemeral=True)
