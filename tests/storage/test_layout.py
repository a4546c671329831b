"""msabert changes and deletes only what it wrote."""

import random
from datetime import date
from pathlib import Path
from shutil import copytree

import pandas as pd
import pytest

from msabert.storage.base.dataset import Dataset
from msabert.storage.upkeep.layout import PARTS, foreign_files
from tests.folders import contents
from tests.portal_documents import weekly_grants
from tests.released.record import COMMANDS, ENCODER, SMALL
from tests.scored_runs import trained
from tests.storage.test_verify import alter

pytest_plugins = ["tests.portal_fixtures"]
PARQUET = pd.DataFrame({"title": ["Mine"]}).to_parquet()
NAMES = """mine.parquet notes.json own.zarr/zarr.json own.zarr/c/0/0 own/metrics.json own/config.json
    own/model.safetensors own/_spec.json index.html summary.csv table.csv .partial-mine 2023-01-03.txt
    metrics.json out_of_fold.parquet not-found.csv cohort.parquet"""


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(PARQUET if path.suffix == ".parquet" else b'{"whose": "mine"}')
    return path


def scatter(data, random):
    """Two files in each folder, also in those that are yet to be made."""
    folders = {data, *(data / part.place for part in PARTS if part.names)}
    folders |= {path for path in data.rglob("*") if path.is_dir()}
    paths = [folder / name for folder in sorted(folders) for name in random.sample(NAMES.split(), 2)]
    # No run could be trained again beside such a file, which a test below covers.
    return {place(p): p.read_bytes() for p in paths if not p.exists() and "out_of" not in p.name}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_scattered_files_survive_every_writing_command_and_a_repair(released, msabert, portal, seed):
    data = released / "data"
    ours = sorted(p for p in data.rglob("*") if p.is_file() and p.name[0] != ".")
    strangers = scatter(data, chance := random.Random(seed))
    assert msabert("verify", "--data", data).code == 0
    for part in ("patents", "tokens", "embeddings", "runs", "evaluations", "baselines"):
        path = chance.choice([p for p in ours if data / part in p.parents and p.suffix != ".json"])
        path.write_bytes(path.read_bytes()[:-9])
    portal.publish(weekly_grants(date(2023, 1, 3), 2, 3))
    Path("numbers.txt").write_text("US1234567\nUS11000000\n")
    for line in [
        "verify --repair",
        COMMANDS[0],
        "update-weekly --since 2023-01-10",
        "fetch-patents --granted 2023-01-03",
        "build-labels --split-shares 60/20/20",
        "tokenize",
        "embed",
        *COMMANDS[4:],
        "train --task useful --name short-texts --epochs 1",
        f"run-experiments --task quality --model bert --seeds 1 {SMALL}",
        f"adapt-encoder --encoder {ENCODER} --steps 1 --test-passages 1",
        "verify --repair",
    ]:
        result = msabert(*line.split(), "--data", data)
        assert result.code == 0, (line, result.err)
    for line in ("select-cohort --sample 5", "fetch-patents --patents numbers.txt", "verify"):
        result = msabert(
            *line.split(), "--data", data
        )  # The first two may find their file's name taken.
    assert result.code == 0
    assert {path: path.read_bytes() for path in strangers} == strangers
    named = {data / path for path in foreign_files(Dataset.at(data))}
    places = {part.place for part in PARTS}
    assert named == {path for path in strangers if path.relative_to(data).parts[0] in places}
    assert all(str(path) in result.out for path in named)


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.place)
def test_a_folder_in_which_our_names_are_taken_is_refused_untouched(tmp_path, msabert, part):
    mine = place(tmp_path / part.place / "mine.parquet" if part.names else tmp_path / part.place)
    (tmp_path / "docs.csv").write_text("id,title\n1,A kettle\n")
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    for line in (f"build-dataset --files {tmp_path}/docs.csv", "demo"):
        result = msabert(*line.split(), "--data", tmp_path)
        assert result.code == 1
        assert mine.name in result.err
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


def test_a_folder_that_holds_the_inputs_works(tmp_path, msabert):
    (tmp_path / "patents.csv").write_text("id,title\n1,A kettle\n")
    assert msabert("fetch-patents", "--data", tmp_path, "--files", tmp_path / "patents.csv").code == 0


@pytest.mark.parametrize(
    ("file", "line", "code"),
    [
        ("labels.parquet", "build-labels --forget oecd --labels notes.csv", 1),
        ("cohort.parquet", "select-cohort --sample 5 --oecd synthetic-oecd", 1),
        ("weekly.json", "update-weekly", 1),
        ("runs/mine/metrics.json", "train --name mine", 1),
        ("runs/mine/predictions.parquet", "train --name mine", 1),
        ("runs/short-texts/out_of_fold.parquet", "train --name short-texts", 1),
        ("report/index.html", COMMANDS[1], 0),
        ("report/tables.json", COMMANDS[1], 0),
    ],
)
def test_a_file_under_one_of_our_names_is_named_and_left(released, msabert, file, line, code):
    mine = place(released / "data" / file)
    before = mine.read_bytes()
    result = msabert(*line.split(), "--data", "data")
    assert result.code == code
    assert f"{mine} was not written by msabert" in result.err
    assert "none damaged" in msabert("verify", "--data", "data", "--repair").out
    assert mine.read_bytes() == before


@pytest.mark.parametrize(
    "pattern",
    [
        "labels.parquet",
        "parsed/order.json",
        "patents/_index.json",
        "tokens/*/_spec.json",
        "baselines/*.parquet",
        "evaluations/*/predictions.parquet",
        "report/tables.json",
        "runs/*/patents.parquet",
        "runs/*/out_of_fold.parquet",
    ],
)
def test_verify_covers_every_part_and_repair_lists_what_it_removes(released, command, pattern):
    path = min((data := released / "data").glob(pattern))
    path.write_bytes(path.read_bytes()[:-9])
    found, before = command("verify", "--data", data), contents(data)
    assert found.code == 1
    assert str(path) in found.out
    lines = command("verify", "--data", data, "--repair").out.splitlines()
    listed = {line.removeprefix(f"Removed {data}/") for line in lines if line.startswith("Removed")}
    assert listed >= before.keys() - contents(data).keys() and listed
    assert command("verify", "--data", data).code == 0


@pytest.mark.parametrize(
    "file", ["model.safetensors", "learned.parquet", "config.json", "metrics.json"]
)
def test_an_altered_file_of_a_run_is_found(tmp_path, command, file):
    data = copytree(trained().folder.url, tmp_path / "runs/run").parents[1]
    Dataset.at(data).save()
    assert command("verify", "--data", data).code == 0
    if (path := data / "runs/run" / file).suffix == ".json":
        path.write_text(path.read_text().replace("0.", "1.", 1))
    else:
        alter(path)
    assert str(path) in command("verify", "--data", data).out
