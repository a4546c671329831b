"""A running `serve` on a synthetic data folder, for the tests of its routes and pages."""

import shutil
import socket
import threading
from contextlib import contextmanager

import uvicorn

from msabert.pipeline.search.build import update_index
from msabert.settings.operating import ServeSettings
from msabert.storage.base.dataset import Dataset
from msabert.web.app import create_app
from msabert.web.workbench import Workbench
from tests.folders import wait_for
from tests.scored_runs import ENCODER, dataset, trained

TOKEN = "a-token-for-tests"


def data_folder(path, runs=(), indexed=True):
    spec = trained().config.embedding
    shutil.copytree(str(dataset()), path, ignore=shutil.ignore_patterns("runs", "report"))
    for run in runs:
        shutil.copytree(run.folder.url, path / "runs" / run.name)
    if indexed:
        update_index(Dataset.at(path), spec)
    return path


@contextmanager
def serving(data):
    bench = Workbench(ServeSettings(data=str(data), meaning_encoder=ENCODER))
    server = uvicorn.Server(uvicorn.Config(create_app(bench, TOKEN), log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
