"""Run a flow from the command line, on the configured Prefect server or on one of its own."""

from collections.abc import Mapping
from typing import Any

from msabert.flows.runtime.settings import open_stage
from msabert.settings.flows import FLOWS


def run_flow(name: str, flags: Mapping[str, Any]) -> Any:
    _, settings = open_stage(name, flags)  # Bad settings are refused before anything is started.

    from msabert.flows.runtime.server import prefect_api

    with prefect_api([f"msabert.flows.{FLOWS[name].module}", *FLOWS[name].loads]):
        from msabert.flows.runtime.stage import load_flow

        return load_flow(name)(**settings.model_dump(mode="json", include=set(flags)))
