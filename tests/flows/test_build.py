import json
import os
import signal

import psutil
import pytest

from msabert.flows.runtime import progress
from msabert.pipeline.synthetic.sample import write_sample
from tests.folders import alive, contents, finish, start, wait_for

pytest_plugins = ["tests.portal_fixtures"]


def embedded_shards(data):
    return {path: path.stat().st_mtime_ns for path in data.glob("embeddings/*/[!_]*.json")}


def test_a_rerun_embeds_nothing_and_a_new_file_only_itself(msabert, tmp_path, tiny_encoder):
    data, files = tmp_path / "data", write_sample(tmp_path, patents=40).files
    first = msabert("build-dataset", "--data", data, "--files", files, "--encoder", tiny_encoder)
    assert first.code == 0, first.err
    assert "to store" in first.err
    before = embedded_shards(data)
    assert "Embedded 0 patents" in msabert("build-dataset", "--data", data, "--files", files).err

    (more := tmp_path / "more.csv").write_text("id,title\na,A valve\nb,A pump\n")
    assert "Embedded 2 patents" in msabert("build-dataset", "--data", data, "--files", more).err
    assert before.items() < embedded_shards(data).items()

    assert "Embedded 42 patents" in msabert("embed", "--data", data, "--window", 4).err
    status = json.loads(msabert("status", "--data", data, "--json").out)
    assert [built["patents"] for built in status["embeddings"]] == [42, 42]
    assert status["settings"]["window"] == 4


def test_a_stage_that_cannot_run_says_what_to_do_in_one_line(msabert, tmp_path):
    data, files = tmp_path / "data", write_sample(tmp_path, patents=20).files
    assert msabert("fetch-patents", "--data", data, "--files", files).code == 0
    for arguments, advice in [
        (["fetch-patents", "--files", tmp_path / "absent.zip"], "absent.zip"),
        (["tokenize", "--encoder", "./no/such/encoder"], "google-bert/bert-base-uncased"),
        (["train"], "msabert build-labels"),
    ]:
        result = msabert(*arguments, "--data", data)
        assert (result.code, result.err.count("\n")) == (1, 1), result.err
        assert advice in result.err
    assert "encoder" not in json.loads((data / "dataset.json").read_text())["settings"]


@pytest.mark.parametrize(("total", "warnings"), [(1_000, 0), (1_000_000, 1)])
def test_hours_left_are_said_once_with_the_advice(monkeypatch, caplog, total, warnings):
    now = [0]
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    with progress.ProgressBar("Embedding", total, "tokens", "Try less.") as bar:
        for now[0] in range(60):
            bar.advance(10)
    assert caplog.text.count("more hours. Try less.") == warnings


@pytest.fixture(scope="module")
def undisturbed(msabert, tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("undisturbed")
    options = ["--files", write_sample(folder, patents=1500).files, "--encoder", tiny_encoder]
    finish(start("build-dataset", "--data", folder / "data", *options))
    return options, contents(folder / "data")


@pytest.mark.slow
def test_a_flow_killed_in_each_stage_ends_as_an_undisturbed_one(undisturbed, tmp_path):
    options, expected = undisturbed
    for written in ("parsed/*-00001.json", "tokens/*/[!_]*.json", "embeddings/*/[!_]*.json"):
        flow = start("build-dataset", "--data", tmp_path, *options)
        wait_for(lambda written=written: any(tmp_path.glob(written)), flow)
        children = psutil.Process(flow.pid).children(recursive=True)
        flow.kill()
        finish(flow, -signal.SIGKILL)
        wait_for(lambda children=children: not alive(children))
    kept = embedded_shards(tmp_path)
    finish(start("build-dataset", "--data", tmp_path, *options))
    assert kept.items() < embedded_shards(tmp_path).items()
    assert contents(tmp_path) == expected


@pytest.mark.slow
def test_a_killed_worker_and_a_second_build_do_no_damage(undisturbed, tmp_path):
    options, expected = undisturbed
    first = start("build-dataset", "--data", tmp_path, *options)
    wait_for(lambda: any(tmp_path.glob("parsed/*.json")), first)
    second = start("build-dataset", "--data", tmp_path, *options)
    wait_for(lambda: embedded_shards(tmp_path), first)
    family = psutil.Process(first.pid).children(recursive=True)
    [worker] = [p for p in alive(family) if "--multiprocessing-fork" in p.cmdline()]
    worker.kill()
    kept = embedded_shards(tmp_path)
    finish(first)
    assert "Embedded 0 patents" in finish(second)
    assert kept.items() < embedded_shards(tmp_path).items()
    assert contents(tmp_path) == expected


@pytest.mark.slow
def test_ctrl_c_stops_the_server_and_the_cluster_that_a_command_started(undisturbed, tmp_path):
    own_server = {"PREFECT_API_URL": None}
    flow = start("build-dataset", "--data", tmp_path, *undisturbed[0], env=own_server, process_group=0)
    wait_for(lambda: any(tmp_path.glob("parsed/*.json")), flow)
    children = psutil.Process(flow.pid).children(recursive=True)
    assert any("uvicorn" in child.cmdline() for child in alive(children))
    os.killpg(flow.pid, signal.SIGINT)
    output = finish(flow, 130)
    assert "Stopped" in output
    assert "Traceback" not in output
    wait_for(lambda: not alive(children))


def test_a_dry_run_with_a_cohort_creates_nothing(msabert, portal, tmp_path):
    oecd = write_sample(tmp_path, patents=40).oecd
    result = msabert(
        "build-dataset", "--data", tmp_path / "d", "--oecd", oecd, "--sample", 5, "--dry-run"
    )
    assert "Plan" in result.err
    assert not (tmp_path / "d").exists()
