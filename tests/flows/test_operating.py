import subprocess
import sys
from pathlib import Path

import pytest
from prefect import get_client
from prefect.client.schemas.filters import LogFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import PrefectHTTPStatusError
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings

from msabert.cli.up import _obstacles
from msabert.settings.operating import UpSettings
from tests.archive import serving_archive, write_archive
from tests.cli.test_upkeep import source, state
from tests.folders import artifacts, contents, finish, start
from tests.token_tables import small_table

ROOT = Path(__file__).parents[2]


def test_force_makes_every_stage_again_and_a_build_has_one_artifact(msabert, tmp_path):
    data = tmp_path / "data"
    building = ["--data", data, "--files", source(tmp_path, 0, 60), "--encoder", small_table()]
    training = ["train", "--data", data, "--epochs", 1, "--name", "mine"]
    assert msabert("build-dataset", *building).code == 0
    [summary] = artifacts(data).values()
    assert "holds 60 patents" in summary and "Join report" in summary and "Embedded 60" in summary
    assert msabert("build-index", "--data", data).code == msabert(*training).code == 0
    before, old = state(data), contents(data)
    again = msabert("build-dataset", *building, "--force").err
    assert all(f"{verb} 60 patents" in again for verb in ("Tokenized", "Embedded", "Indexed")), again
    kept = {path.partition("/")[0] for path in contents(data).keys() & old.keys() if "parquet" in path}
    assert state(data) == before and not kept & {"tokens", "index", "patents"}
    assert "earlier run named mine" in msabert(*training, "--force").err
    assert len(list(data.glob("earlier-runs/*"))) == 1 and msabert("verify", "--data", data).code == 0


def test_a_mistake_is_the_message_of_a_named_run_and_logs_no_traceback(msabert, tmp_path):
    data, labels = tmp_path / "kettles", tmp_path / "labels.csv"
    labels.write_text("id,won\nUS1234567,1\nUS1234568,0\n")
    failed = msabert(
        "build-dataset",
        "--data",
        data,
        "--files",
        source(tmp_path, 0),
        "--labels",
        labels,
        "--encoder",
        small_table(),
    )
    cause = failed.err.splitlines()[-1].removeprefix("msabert: ")
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=3)
        assert {run.name: run.state.message for run in runs if run.state.is_failed()} == {
            "build-dataset kettles": cause,
            "build-labels kettles": cause,
        }
        assert "labels.csv" in cause and runs[0].tags == ["data:kettles"]

        def logs():
            own = LogFilter(flow_run_id={"any_": [run.id for run in runs]})
            return [log.message for log in client.read_logs(own)]

        APILogWorker.drain_all()
        assert cause in logs()
        assert not any("Traceback" in text or "serialize" in text for text in logs())


def test_up_says_why_a_schedule_cannot_work(tmp_path, monkeypatch):
    monkeypatch.delenv("USPTO_API_KEY", raising=False)
    weekly, monthly = _obstacles(UpSettings(data=str(tmp_path), schedule=["weekly", "monthly"]))
    assert "USPTO_API_KEY" in weekly and "labels" in monthly


@pytest.mark.slow
def test_deploying_twice_asks_nothing_keeps_schedules_and_a_failure_says_why(
    msabert, tmp_path, monkeypatch
):
    environment = {"PREFECT_API_URL": get_current_settings().api.url, "MSABERT_DIRECTORY": tmp_path}
    there = {"program": [sys.executable, "-m", "prefect"], "env": environment, "cwd": ROOT}
    quiet = {**there, "stdin": subprocess.DEVNULL}
    finish(start("work-pool", "create", "msabert", "--type", "process", **quiet))
    finish(start("deploy", "--all", **quiet))
    with get_client(sync_client=True) as client:
        weekly = client.read_deployment_by_name("update-weekly/default")
        assert not weekly.schedules[0].active
        client.update_deployment_schedule(weekly.id, weekly.schedules[0].id, active=True)
        finish(start("deploy", "--all", **quiet))
        asking = {**there, "env": environment | {"PREFECT_CLI_PROMPT": "true"}, "stdin": quiet["stdin"]}
        assert "Would you like" not in finish(start("deploy", "--all", **asking))
        on = {s.slug: s.active for d in client.read_deployments() for s in d.schedules}
        assert on == {"weekly": True, "monthly": False}
        client.update_deployment_schedule(
            weekly.id, client.read_deployment(weekly.id).schedules[0].id, active=False
        )
        train = client.read_deployment_by_name("train/default").id
        with pytest.raises(PrefectHTTPStatusError, match="epoks"):
            client.create_flow_run_from_deployment(train, parameters={"epoks": 1})

        def ended(flow, **parameters):
            deployment = client.read_deployment_by_name(f"{flow}/default").id
            run = client.create_flow_run_from_deployment(
                deployment, parameters=parameters | {"data": "pots"}
            )
            finish(start("worker", "start", "--pool", "msabert", "--run-once", **quiet))
            return client.read_flow_run(run.id)

        with serving_archive(write_archive(tmp_path / "served")[0], monkeypatch):
            keyless = {"outcomes": "uspto", "fetch_outcomes": True, "sample": 60, "preset": "fast"}
            assert ended("build-dataset", **keyless, encoder=small_table()).state.is_completed()
        assert ended(
            "train", task="us-citation-percentile", control="year", epochs=1
        ).state.is_completed()
        run = ended("train", task="relevnt")
        assert run.name == "train pots relevnt" and run.state.is_failed()
        assert "relevnt" in run.state.message and "cpc-section" in run.state.message
