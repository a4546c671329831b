import json
import random
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from benchmarks.plain import embed_dataset
from msabert import Predictor, open_dataset
from msabert.pipeline.encoders.plan import choose_spec, plan_embedding
from msabert.pipeline.encoders.shards import embed_shards
from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.pipeline.search.build import update_index
from msabert.pipeline.sources.ingest import file_sources, ingest
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.base.shards import replacing
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.tokens import TokenStore
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import add_sources
from tests.datasets import prose
from tests.folders import contents
from tests.token_tables import small_table

FOREIGN = [
    "notes.txt",
    "index/.DS_Store",
    "parsed/mine.json",
    "embeddings/mine/a.zarr",
    "runs/x/config.json",
]


class Killed(BaseException):
    pass


def source(folder, number, count=20):
    """Each shares five ids with the next, under other text."""
    rows = [
        {
            "id": f"US{7_000_000 + (count - 5) * number + n}",
            "title": prose(3, 1000 * number + n),
            "abstract": prose(30, 1000 * number + n + 500),
            "cpc": ("A61K9/00", "H01M4/13")[n % 2],
        }
        for n in range(count)
    ]
    pd.DataFrame(rows).to_csv(path := folder / f"synthetic-{number}.csv", index=False)
    return path


def spec_of(window=32, encoder=None):
    return choose_spec(EmbeddingChoice(encoder=encoder or small_table(), window=window))


def build(data, paths, force=False, window=32, encoder=None):
    """What the flows do, as plain calls."""
    dataset, spec = Dataset.at(data), spec_of(window, encoder)
    dataset.save({"encoder": spec.encoder.name, "window": window})
    found = file_sources(dataset, list(map(str, paths)))
    catalogue = add_sources(dataset, [ingest(dataset, s, force=force).key for s in found])
    build_labels(dataset, LabelSettings(resplit=True))
    with replacing(TokenStore(dataset, spec.tokens), force):
        tokenize_shards(dataset, spec.tokens, plan_tokens(catalogue, spec.tokens, force))
    with replacing(EmbeddingStore(dataset, spec), force) as salt:
        embed_shards(dataset, spec, plan_embedding(catalogue, spec, force=force).shards, salt=salt)
    update_index(dataset, spec, force)
    return dataset


def state(data):
    folder = open_dataset(data)
    rows = {id: np.vstack(list(own.values())).tolist() for id, own in folder.embeddings()}
    hits = folder.search(text=prose(5, 1), top=200).set_index("id")["score"].round(3).to_dict()
    stored = pd.read_parquet(data / "patents").set_index("id")["abstract"].to_dict()
    return stored, folder.labels().to_csv(), rows, hits


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))])
def test_any_mix_of_builds_removals_and_kills_ends_like_a_fresh_build(
    command, tmp_path, monkeypatch, seed
):
    draw, data, paths = random.Random(seed), tmp_path / "data", [source(tmp_path, n) for n in range(5)]
    build(data, paths[:3])
    for name in FOREIGN:
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).write_text("{}")
    countdown, remove, write = [0], Folder.remove, Folder.write_record

    def mortal(action):
        def act(*arguments, **options):
            countdown[0] -= 1
            if not countdown[0]:
                raise Killed
            return action(*arguments, **options)

        return act

    monkeypatch.setattr(Folder, "remove", mortal(remove))
    monkeypatch.setattr(Folder, "write_record", mortal(write))
    steps = [
        lambda: build(data, [draw.choice(paths)], window=draw.choice([8, 32])),
        lambda: build(data, [draw.choice(paths)], force=True),
        lambda: command("remove", "--data", data, "--source", draw.choice(paths[1:]), "--yes"),
        lambda: command("clean", "--data", data, "--yes"),
    ]
    for step in [*steps, *draw.choices(steps, k=8)]:
        countdown[0] = draw.choice([0, draw.randint(1, 5), draw.randint(1, 30)])
        with suppress(Killed):
            step()
        countdown[0] = 0
        assert command("verify", "--data", data).code == 0
    left = [tmp_path / each.name for each in read_catalogue(Dataset.at(data)).sources]
    build(data, [])
    assert command("clean", "--data", data, "--yes").code == command("verify", "--data", data).code == 0
    assert "nothing to free" in command("clean", "--data", data).out
    build(tmp_path / "fresh", left)
    assert state(data) == state(tmp_path / "fresh")
    assert [(data / name).read_text() for name in FOREIGN] == ["{}"] * len(FOREIGN)


def test_a_removed_source_gives_its_patents_back_to_the_earlier_one(command, tmp_path):
    data, paths = tmp_path / "data", [source(tmp_path, n) for n in range(2)]
    build(data, paths)
    assert command("report", "--data", data).code == 0
    before, removing = contents(data), ["remove", "--data", data, "--source", paths[1].name]
    assert "20 patents" in command(*removing).out and " kB" in command(*removing).out
    assert contents(data) == before
    assert command(*removing, "--yes").code == 0
    build(tmp_path / "fresh", paths[:1])
    (stored, _, *rest), (expected, _, *fresh) = state(data), state(tmp_path / "fresh")
    assert (stored, rest) == (expected, fresh) and set(open_dataset(data).labels()["id"]) == set(stored)
    assert "20 patents, 0 runs" in (data / "report/index.html").read_text()
    assert paths[0].name in command(*removing).err
    assert command("remove", "--data", data, "--source", paths[0], "--yes").code == 0
    assert (
        command("verify", "--data", data).code == 0
        and "0 patents" in command("status", "--data", data).out
    )


@pytest.mark.slow
def test_twenty_updates_and_a_cleaning_take_little_more_than_a_fresh_build(command, tmp_path):
    paths = [source(tmp_path, n, 100) for n in range(20)]
    for path in paths:
        grown = build(tmp_path / "data", [path])
    fresh = sum(build(tmp_path / "fresh", paths).root.sizes().values())
    assert sum(grown.root.sizes().values()) > 1.2 * fresh
    command("clean", "--data", grown, "--yes")
    assert sum(grown.root.sizes().values()) < 1.2 * fresh


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with its inputs, its token table and a run with a control."""
    home = tmp_path_factory.mktemp("upkeep") / "project"
    table = str(shutil.copytree(small_table(), home / "data/encoders/table-0123abcd"))
    dataset = build(home / "data", [path := source(home, 0, 90)], encoder=table)
    labels = pd.read_csv(path)[["id"]].assign(
        won=np.arange(90) % 2, firm=["north", "south", "west"] * 30
    )
    labels.to_csv(home / "labels.csv", index=False)
    dataset.save({"labels": [str(home / "labels.csv")]})
    build_labels(dataset, LabelSettings(labels=[str(home / "labels.csv")]))
    settings = TrainSettings(
        task=["won"], control=["firm"], epochs=1, name="mine", encoder=table, folds=2
    )
    train(dataset, settings, spec_of(encoder=table))
    return home.rename(home.with_name("moved"))


@pytest.fixture
def data(project, tmp_path):
    return shutil.copytree(project, tmp_path / "copy") / "data"


def status(command, data):
    return json.loads(command("status", "--data", data, "--json").out)


def test_a_moved_project_finds_its_inputs_and_its_table(command, data):
    found = status(command, data)
    assert found["settings"]["labels"] == [str(data.parent / "labels.csv")]
    assert found["embeddings"][0]["current"] and not found["runs"][0]["data_changed"]
    assert command("search", "--data", data, "--text", "valve").code == 0
    assert command("score", data, "--run", data / "runs/mine").code == 0


def test_status_marks_a_stale_run_and_what_it_needs_is_refused_by_name(command, data):
    dataset, key = Dataset.at(data), spec_of(encoder=str(data / "encoders/table-0123abcd")).key
    embed_dataset(dataset, other := spec_of(8))
    add_sources(dataset, [ingest(dataset, file_sources(dataset, [str(source(data.parent, 1))])[0]).key])
    shown = command("status", "--data", data).out
    assert "synthetic-1.csv: 20 patents" in shown and "its data has changed" in shown
    assert [line.split(":")[0].strip() for line in shown.splitlines() if "(current)" in line] == [key]
    listed = command("clean", "--data", data).out
    assert other.key in listed and f"The embeddings {key}" not in listed
    removing = ["remove", "--data", data, "--embeddings", key, "--yes"]
    assert "still need" in (refused := command(*removing).err) and "mine" in refused
    assert "has no run" in command("remove", "--data", data, "--run", "../runs", "--yes").err
    (data / "runs/mine/notes.txt").write_text("Mine")
    assert command(*removing, "--run", "mine").code == 0
    assert [path.name for path in (data / "runs/mine").iterdir()] == ["notes.txt"]
    assert not (data / "index").exists() and open_dataset(data).embedding_keys() == [other.key]


def test_a_shared_model_scores_alike_elsewhere_and_names_no_patent(command, data, tmp_path):
    patents = pd.read_csv(data.parent / "synthetic-0.csv").assign(firm="west")
    expected = Predictor.load(data / "runs/mine").predict(patents)
    sharing = ["export", "--what", "model", "--run", data / "runs/mine", "--out", tmp_path / "out"]
    assert command(*sharing).code == 0 and "not an empty folder" in command(*sharing).err
    shutil.rmtree(data.parent)
    model = (tmp_path / "out").rename(tmp_path / "elsewhere")
    scores = Predictor.load(model).predict(patents)
    np.testing.assert_allclose(scores["probability_1"], expected["probability_1"], atol=0.01)
    assert scores["seen"].isna().all()
    for file in filter(lambda path: path.is_file(), model.rglob("*")):
        content = (
            pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
        )
        assert not any(
            text.encode() in content for text in ["US70000", str(tmp_path.parent), *patents["title"]]
        )
    card = (model / "README.md").read_text()
    assert "3 of its values, by name" in card and "strongest baseline" in card
    (draft := tmp_path / "draft.md").write_text(f"Abstract\n{prose(40, 1)}")
    assert command("score", draft, "--run", model, "--explain", tmp_path / "page.html").code == 0
