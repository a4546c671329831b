import os
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.schedules import IntervalSchedule

from msabert import open_dataset
from msabert.flows.runtime.processes import free_port
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.weekly import WeeklyState, write_state
from tests.folders import wait_for
from tests.portal import StandIn
from tests.portal_documents import application_xml, grant_xml, weekly_grants
from tests.scored_runs import trained

pytest_plugins = ["tests.portal_fixtures"]
DAY = date(2023, 1, 3)
GRANTS = weekly_grants(DAY, 3, 8)
IDS = [grant.id for grant in GRANTS]


def scores(data):
    return pd.read_parquet(data / "scores")


def assert_each_patent_once(data):
    for table in ("patents", "labels.parquet", "scores"):
        assert sorted(pd.read_parquet(data / table)["id"]) == IDS
    assert scores(data)["prediction"].notna().all()


def test_updates_catch_up_and_embed_only_what_is_new_or_revised(msabert, portal, tmp_path):
    data = tmp_path / "data"
    portal.publish(GRANTS[:8])
    first = msabert("update-weekly", "--data", data, "--since", DAY, "--run", trained().folder)
    assert first.code == 0, first.err
    assert list(scores(data)["id"]) == IDS[:8]
    before = scores(data)["confidence"]

    portal.publish(GRANTS[8:])
    portal.publish([replace(GRANTS[0], wording="a vaccine against cancer"), *GRANTS[1:8]], revision=1)
    portal.faults["ipg230110.zip"] = ["html"] * 2
    failed = msabert("update-weekly", "--data", data)
    assert failed.code == 1 and "ipg230110.zip" in failed.err.splitlines()[-1]
    assert "Embedded 9 patents" in failed.err
    assert list((scores(data)["confidence"][:8] - before).abs() > 1e-6) == [True] + [False] * 7

    assert "Embedded 8 patents" in msabert("update-weekly", "--data", data).err
    assert "No new week" in msabert("update-weekly", "--data", data).err
    assert_each_patent_once(data)
    assert set(portal.delivered.values()) == {1}


def test_a_run_that_does_not_exist_is_refused_before_anything_is_fetched(msabert, portal, tmp_path):
    result = msabert("update-weekly", "--data", tmp_path / "data", "--run", tmp_path / "none")
    assert result.code == 1 and "not a finished run" in result.err and not portal.requests


def schedule_soon(client):
    """Move the weekly schedule's next time to now, and return the run that the server makes of it.

    A scheduler pass that is under way still inserts the old times, and then plans nothing more. So the
    move is repeated until it takes.
    """
    deployment = client.read_deployment_by_name("update-weekly/default")
    (schedule,) = deployment.schedules
    assert schedule.active
    for _ in range(5):
        due = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=15)
        daily = IntervalSchedule(interval=timedelta(days=1), anchor_date=due)
        client.update_deployment_schedule(deployment.id, schedule.id, schedule=daily)
        while datetime.now(UTC) < due + timedelta(seconds=10):
            time.sleep(1)
            for run in client.read_flow_runs():
                if run.auto_scheduled and run.expected_start_time == due:
                    return run
    pytest.fail("the schedule did not fire")


def fire(api, count):
    """Let the schedule fire, and await what must be its `count`th finished run."""
    # Prefect's own client, as a busy server answers 503 and expects a retry.
    with SyncPrefectClient(api) as client:
        run = schedule_soon(client)
        wait_for(lambda: client.read_flow_run(run.id).state.is_final(), pause=2)
        ended = [
            other
            for other in client.read_flow_runs()
            if other.deployment_id == run.deployment_id and other.state.is_final()
        ]
    assert len(ended) == count, ended
    assert all(other.auto_scheduled and other.state.is_completed() for other in ended), ended


@pytest.mark.slow
def test_a_real_schedule_fires_misses_a_week_and_catches_up(tmp_path, request):
    portal, data, port = StandIn(), tmp_path / "data", free_port()
    request.addfinalizer(portal.close)
    write_state(Dataset.at(data), WeeklyState(runs=[str(trained().folder)]))
    environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    environment |= portal.environment | {
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "3",
    }
    command = [sys.executable, "-c", "from msabert.cli.main import main; main()", "up"]
    command += ["--port", str(port), "--data", str(data), "--schedule", "weekly"]
    with subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE) as up:
        try:
            assert up.stdout.readline().startswith(b"Ready")
            portal.publish(GRANTS[:8])
            fire(f"http://127.0.0.1:{port}/api", 1)
            assert list(scores(data)["id"]) == IDS[:8]
            portal.publish(GRANTS[8:])
            fire(f"http://127.0.0.1:{port}/api", 2)
        finally:
            up.terminate()
    assert_each_patent_once(data)
    assert portal.delivered == {"ipg230103.zip": 1, "ipg230110.zip": 1, "ipg230117.zip": 1}


def test_downloaded_weeks_are_indexed_and_watched_without_a_key(
    msabert, tmp_path, tiny_encoder, monkeypatch
):
    monkeypatch.delenv("USPTO_API_KEY", raising=False)
    data, (draft, seeds) = tmp_path / "data", (tmp_path / name for name in ("my draft.md", "seeds.txt"))
    wordings = ["a vaccine against cancer in patients", "a loom that weaves", "a bridge", "a radio"]
    grants = [replace(grant, wording=wordings[n % 4]) for n, grant in enumerate(GRANTS)]
    (first := tmp_path / "first.xml").write_bytes(b"".join(map(grant_xml, grants[:16])))
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "ipg230117.xml").write_bytes(b"".join(map(grant_xml, grants[16:])))
    draft.write_text("Abstract\nA loom that weaves.")
    seeds.write_text("\n".join(IDS[:16:4]))
    assert (
        msabert("build-dataset", "--data", data, "--files", first, "--encoder", tiny_encoder).code == 0
    )
    weekly = ["update-weekly", "--data", data, "--files", inbox]
    result = msabert(*weekly, "--watch", draft, "--watch", seeds)
    assert result.code == 0, result.err
    closest = pd.read_parquet(data / "watch/2023-01-17-my-draft.parquet")["id"]
    assert set(closest) <= set(IDS[16:]) and set(closest[:2]) == set(IDS[17::4])
    assert set(pd.read_parquet(data / "watch/2023-01-17-seeds.parquet")["id"]) <= set(IDS[16::4])
    with get_client(sync_client=True) as client:
        assert any(IDS[17] in a.data for a in client.read_artifacts() if "watch-my-draft" in str(a.key))
    assert "No new week" in msabert(*weekly).err

    published = replace(grants[1], number="11000099", published=date(2023, 1, 19))
    (inbox / "ipa230119.xml").write_bytes(application_xml(published))
    assert "New weeks: 2023-01-19." in msabert(*weekly).err
    assert len(pd.read_parquet(data / "watch/2023-01-19-my-draft.parquet")) == 1
    assert "no USPTO full text" in msabert("update-weekly", "--data", data, "--files", draft).err

    later = msabert("build-dataset", "--data", data, "--files", draft, "--max-tokens", 8)
    assert "Indexed 1 patents" in later.err
    assert "my draft" in set(open_dataset(data).search(text="loom")["id"])
