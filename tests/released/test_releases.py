"""What 95c7b2a, 7d72791 and 41e4c44 stored and offered still works. Their data here is synthetic."""

import json
import sys
from pathlib import Path
from shutil import copytree, ignore_patterns

import pandas as pd
import pytest

import msabert as package
from msabert import Predictor, open_dataset
from msabert.settings.training import RecipeSettings
from msabert.storage.runs.records import Recipe
from tests.folders import contents, finish, start
from tests.released.record import COMMANDS, SEARCH, interface

ROOT = Path(__file__).resolve().parents[2]
each_release = pytest.mark.parametrize("released", [1, 2, 3], indirect=True)
EMBEDDED = ("tokens/", "embeddings/")


def commands():
    listed = Path("commands.json")
    return json.loads(listed.read_text()) if listed.exists() else COMMANDS


def run_count():
    return sum(line.startswith(("train", "transfer")) for line in commands())


def costly(data):
    """The files that take long to make."""
    parts = ("tokens/", "embeddings/", "runs/", "earlier-runs/", "index/")
    return {name: sha256 for name, sha256 in contents(data).items() if name.startswith(parts)}


@each_release
def test_a_name_that_its_manual_showed_remains_or_has_an_upgrade_step(released):
    old, new = json.loads(Path("interface.json").read_text()), interface()
    gone = {*old["names"]} - {*new["names"]}
    gone |= {
        entry[0].partition(":")[2] for entry in old["deployments"] if entry not in new["deployments"]
    }
    gone |= {
        name for name, was in old["calls"].items() if new["calls"].get(name, [])[: len(was)] != was
    }
    for command, flags in old["flags"].items():
        gone |= {*flags} - {*new["flags"][command]} if command in new["flags"] else {command}
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [name for name in gone if f"`{name}`" not in changelog] == []


@each_release
def test_its_data_folder_opens_whole(released, command):
    verified = command("verify", "--data", "data")
    assert (verified.code, len(verified.out.splitlines())) == (0, 1), verified.out
    status = json.loads(command("status", "--data", "data", "--json").out)
    assert status["patents"] == status["embeddings"][0]["patents"] == 64
    assert (len(status["runs"]), status["foreign_files"]) == (run_count(), [])
    data = package.open_dataset("data")
    assert len(data.patents()) == len(data.labels()) == len(list(data.embeddings())) == 64


@each_release
def test_its_runs_score_alike(released, command):
    tables = sorted(Path("scores").iterdir())
    assert len(tables) == run_count()
    for table in tables:
        old = pd.read_csv(table)
        arguments = [old["source"][0], "--run", f"data/runs/{table.stem}", "--out", "new.csv"]
        assert command("score", *arguments).code == 0
        new = pd.read_csv("new.csv")[old.columns]
        # A validation patent lies above or below its own stored score, by the last digit.
        splits = pd.read_parquet(f"data/runs/{table.stem}/predictions.parquet")["split"]
        one_rank = 100 / (splits == "validation").sum()
        assert (new.pop("percentile") - old.pop("percentile")).abs().max() < one_rank + 1e-6
        pd.testing.assert_frame_equal(new, old, atol=2e-3)


@each_release
def test_its_commands_keep_its_encoder_and_split_and_lose_no_run(released, msabert):
    before, labels = costly(released / "data"), pd.read_parquet("data/labels.parquet")
    for line in [
        "build-dataset --files synthetic-grants.zip --labels notes.csv --oecd synthetic-oecd",
        *commands(),
    ]:
        result = msabert(*line.split(), "--data", "data")
        assert result.code == 0, result.err
    after = costly(released / "data")
    assert not [path for path, _ in after.items() ^ before.items() if path.startswith(EMBEDDED)]
    # Today's defaults train some runs again, and the earlier ones move to `earlier-runs/`.
    assert {sha256 for path, sha256 in before.items() if path.startswith("runs/")} <= {*after.values()}
    assert "behind the folder" not in msabert("status", "--data", "data").out
    pd.testing.assert_frame_equal(pd.read_parquet("data/labels.parquet")[labels.columns], labels)


@each_release
def test_the_changelogs_options_give_its_run_without_training(released, msabert):
    line = f"{COMMANDS[4]} --no-blend --control none --data data"
    assert "finished already" in msabert(*line.split()).err


@pytest.mark.parametrize("released", [2, 3], indirect=True)
def test_its_index_finds_the_same_before_and_after_it_gains_priority_dates(released, msabert):
    old = pd.read_csv("hits.csv")
    for outdated in (True, False):
        result = msabert(*SEARCH.split(), "new.csv", "--before", "none")
        pd.testing.assert_frame_equal(pd.read_csv("new.csv")[old.columns], old, atol=2e-3)
        assert ("priority dates" in result.err) == outdated
        assert msabert(*SEARCH.split(), "new.csv").code == 0
        assert "filed before" in set(pd.read_csv("new.csv")["prior_art"])
        assert msabert("build-index", "--data", "data").code == 0


@pytest.mark.parametrize("released", [3], indirect=True)
def test_its_token_table_stays_in_use(released, msabert):
    before = contents(released / "tabled/encoders") | contents(released / "tabled/embeddings")
    for line in (
        "verify",
        "search synthetic-grants.zip --top 5 --before none --out hits.csv",
        "score synthetic-grants.zip --task quality --out scores.csv",
        "build-dataset",
        "train --task acceptance --epochs 1",
    ):
        result = msabert(*line.split(), "--data", "tabled")
        assert result.code == 0, result.err
    assert contents(released / "tabled/encoders") | contents(released / "tabled/embeddings") == before
    for name in ("hits.csv", "scores.csv"):
        old = pd.read_csv(f"tabled-{name}").drop(columns="percentile", errors="ignore")
        pd.testing.assert_frame_equal(pd.read_csv(name)[old.columns], old, atol=2e-3)


def test_every_hyperparameter_is_stored():
    assert Recipe.model_fields.keys() == RecipeSettings.model_fields.keys()


@pytest.mark.slow
def test_a_new_column_hyperparameter_and_version_redo_nothing(released, msabert):
    """A copy of the source is changed as a later release would change it."""
    source = copytree(ROOT / "src/msabert", released / "later/msabert", ignore=ignore_patterns("*.pyc"))
    for file, line, addition in (
        ("patent/record.py", '    source: str = ""\n', '    assignee: str = ""\n'),
        ("storage/runs/records.py", "    select_by: str\n", "    warmup: int = 0\n"),
        ("settings/training.py", "    gru_layers: int = ", 'option(1, "")\n    warmup: int = '),
        ("storage/embeddings/tokens.py", "    sha256: str\n", "    VERSION = 9\n"),
        ("storage/embeddings/embeddings.py", "    size: int\n", "    VERSION = 9\n"),
        ("storage/runs/records.py", '    fingerprint: str = ""\n', "    VERSION = 9\n"),
    ):
        text = (source / file).read_text()
        assert text.count(line) == 1, file
        (source / file).write_text(text.replace(line, line + addition))
    for line in COMMANDS[1:3]:
        assert msabert(*line.split(), "--data", "data").code == 0
    before, later = costly(released / "data"), {"PYTHONPATH": str(source.parent)}
    for line in COMMANDS[:3]:
        finish(start(*line.split(), "--data", "data", env=later))
    assert costly(released / "data") == before
    # The table was given again, and is read by today's reader. The 40 grants stay in their old shard.
    program = "import msabert; print(msabert.open_dataset('data').patents()['assignee'].isna().sum())"
    assert finish(start("-c", program, program=[sys.executable], env=later)) == "40\n"


@pytest.mark.parametrize(
    "change",
    [lambda c: c.update(format_version=99, model="new"), lambda c: c["recipe"].update(warmup=3)],
    ids=["version", "setting"],
)
def test_a_run_from_a_later_release_asks_for_an_upgrade_and_is_left(released, msabert, change):
    file = Path("data/runs/short-texts/config.json")
    change(config := json.loads(file.read_text()))
    file.write_text(json.dumps(config))
    before = contents(file.parent)
    for line, code in (
        ("status --data data", 0),
        ("verify --data data --repair", 0),
        ("train --data data --task useful --name short-texts", 1),
        (f"score notes.csv --run {file.parent}", 1),
    ):
        result = msabert(*line.split())
        assert result.code == code
        assert "Upgrade msabert" in result.out + result.err
        assert "Missing or damaged" not in result.out
    assert contents(file.parent) == before


@each_release
def test_its_runs_score_alike_after_a_cleaning_and_when_they_are_shared(released, command):
    frame, keys = open_dataset("data").patents()[:5], set(open_dataset("data").embedding_keys())
    runs = sorted((released / "data/runs").iterdir())
    before = [Predictor.load(run).predict(frame).drop(columns="seen") for run in runs]
    assert (
        command("clean", "--data", "data", "--yes").code
        == command("verify", "--data", "data").code
        == 0
    )
    assert set(open_dataset("data").embedding_keys()) == keys
    assert "has changed" not in command("status", "--data", "data").out
    for run, expected in zip(runs, before, strict=True):
        result = command("export", "--what", "model", "--run", run, "--out", run.name)
        if run.name == "short-texts":  # Under twenty of its patents have an abstract.
            assert result.code == 1 and "--task useful" in result.err and not Path(run.name).exists()
            continue
        assert result.code == 0, result.err
        shared = Predictor.load(run.name).predict(frame).drop(columns=["seen", "percentile"])
        pd.testing.assert_frame_equal(shared, expected.drop(columns="percentile"), atol=0.01)
