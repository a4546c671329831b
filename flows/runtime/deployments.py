"""Register the deployments of `prefect.yaml`, for `msabert up` and for `prefect deploy`."""

import atexit
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import yaml
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.filters import WorkPoolFilter, WorkPoolFilterName
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from msabert.flows.runtime.processes import child

POOL = "msabert"


def deploy(data: str | None, schedules: Sequence[str]) -> list[str]:
    """Of our two schedules, just these are on. Returns all that are."""
    project = yaml.safe_load((files("msabert") / "prefect.yaml").read_text("utf-8"))
    for deployment in project["deployments"]:
        if data:
            deployment["parameters"] = {**deployment.get("parameters", {}), "data": data}
        for schedule in deployment["schedules"] or []:
            schedule["active"] = schedule["slug"] in schedules
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "prefect.yaml"
        file.write_text(yaml.safe_dump(project), "utf-8")
        command = ["prefect", "--no-prompt", "deploy", "--all", "--prefect-file", str(file)]
        with child("Registering the deployments", command, {}) as registering:
            if registering.process.wait():
                registering.check()
    return _schedules_on()


def prepare() -> dict[str, object]:
    """The build step of `prefect.yaml`. Runs start in `MSABERT_DIRECTORY`, or else in this folder."""
    # Prefect has no step that runs after it has deployed.
    atexit.unregister(_refuse_unknown_parameters)
    atexit.register(_refuse_unknown_parameters)
    on = _schedules_on()
    directory = os.environ.get("MSABERT_DIRECTORY") or os.getcwd()
    return {"directory": directory, "weekly": "weekly" in on, "monthly": "monthly" in on}


def _ours(client: SyncPrefectClient) -> list[DeploymentResponse]:
    return client.read_deployments(
        work_pool_filter=WorkPoolFilter(name=WorkPoolFilterName(any_=[POOL]))
    )


def _schedules_on() -> list[str]:
    with get_client(sync_client=True) as client:
        return [
            schedule.slug or f"one of {client.read_flow(deployment.flow_id).name}/{deployment.name}"
            for deployment in _ours(client)
            for schedule in deployment.schedules
            if schedule.active
        ]


def _refuse_unknown_parameters() -> None:
    """Else a run with a misspelt parameter is started, and only its log says why it crashed."""
    with get_client(sync_client=True) as client:
        for deployment in _ours(client):
            if (deployment.entrypoint or "").startswith("msabert."):
                schema = (deployment.parameter_openapi_schema or {}) | {"additionalProperties": False}
                client.update_deployment(
                    deployment.id, DeploymentUpdate(parameter_openapi_schema=schema)
                )
