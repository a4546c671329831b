"""Register the deployments of `prefect.yaml` on the current server."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import yaml
from prefect import get_client
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker

from msabert.flows.runtime.processes import child

POOL = "msabert"


def deploy(data: str | None, schedules: Sequence[str]) -> list[str]:
    """Runs start in the current folder. Returns the schedules that are on: just those asked for."""
    project = yaml.safe_load((files("msabert") / "prefect.yaml").read_text("utf-8"))
    step = {"directory": os.getcwd()}
    project["pull"] = [{"prefect.deployments.steps.set_working_directory": step}]
    active = []
    for deployment in project["deployments"]:
        if data:
            deployment["parameters"] = {**deployment.get("parameters", {}), "data": data}
        for schedule in deployment.get("schedules", []):
            schedule["active"] = schedule["slug"] in schedules
            active += [schedule["slug"]] if schedule["active"] else []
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
    _refuse_unknown_parameters()
    return active


def _refuse_unknown_parameters() -> None:
    """Else a run with a misspelt parameter is started, and only its log says why it crashed."""
    with get_client(sync_client=True) as client:
        for deployment in client.read_deployments():
            if deployment.work_pool_name == POOL:
                schema = (deployment.parameter_openapi_schema or {}) | {"additionalProperties": False}
                client.update_deployment(
                    deployment.id, DeploymentUpdate(parameter_openapi_schema=schema)
                )
