"""`msabert up`: a lasting Prefect server, every deployment, and the workers."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from msabert.flows.runtime.cluster import local_cluster
from msabert.flows.runtime.deployments import POOL, deploy
from msabert.flows.runtime.processes import child, free_port
from msabert.flows.runtime.server import local_server
from msabert.notices import MsabertError, say, warn
from msabert.pipeline.sources.portal.client import has_key
from msabert.settings.operating import UpSettings
from msabert.settings.training import THESIS_TASKS
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import has_labels, read_labels


def up(settings: UpSettings) -> None:
    if settings.schedule and not settings.data:
        raise MsabertError("--schedule needs --data: the folder to keep current.")
    for obstacle in _obstacles(settings):
        warn(obstacle)
    port = free_port(settings.port)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        say("Starting the Prefect server, the deployments and the workers. This can take a minute.")
        children = [stack.enter_context(local_server(port, lasting=True))]
        active = deploy(settings.data, settings.schedule)
        scheduler = settings.scheduler
        if not scheduler:
            cluster = stack.enter_context(local_cluster(settings.workers))
            scheduler, children = cluster.address, children + cluster.workers
        # It serves every queue and has no limit, so no run waits for another's slot.
        command = ["prefect", "worker", "start", "--pool", POOL, "--install-policy", "never"]
        polling = os.environ.get("PREFECT_WORKER_QUERY_SECONDS", "2")
        environment = {"MSABERT_SCHEDULER": scheduler, "PREFECT_WORKER_QUERY_SECONDS": polling}
        children.append(stack.enter_context(child("The Prefect worker", command, environment, grace=5)))
        print(
            f"Ready: http://127.0.0.1:{port}  (Dask: {scheduler}; schedules on: "
            f"{', '.join(active) or 'none'})\nIn another terminal:\n"
            f"  export PREFECT_API_URL=http://127.0.0.1:{port}/api\n"
            "  prefect deployment run build-dataset/default -p data=DIR -p files=PATH --watch\n"
            "Ctrl-C stops everything.",
            flush=True,
        )
        while True:
            for process in children:
                process.check()
            time.sleep(1)
    say("Stopped.")


def _obstacles(settings: UpSettings) -> Iterator[str]:
    """Why a schedule's runs would fail, as things stand."""
    if "weekly" in settings.schedule and not has_key():
        yield "The weekly update will fail without USPTO_API_KEY. Set it, and start `msabert up` again."
    if "monthly" in settings.schedule:
        dataset = Dataset.at(settings.data)
        tasks = read_labels(dataset).info.tasks if has_labels(dataset) else []
        if not any(task.name in THESIS_TASKS for task in tasks):
            yield f"The monthly training will fail until {dataset} has CPC or OECD labels."
