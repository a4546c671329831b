import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from msabert import open_dataset
from msabert.notices import MsabertError, collected
from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.pipeline.models.which_words import which_words
from msabert.pipeline.views.report.build import build_report
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.runs import open_run
from msabert.storage.upkeep.layout import foreign_files
from tests.datasets import store_patents

COUNT = 900
seeded = np.random.default_rng
RAISES, LOWERS, SECTOR = seeded(0).random((3, COUNT)) < [[0.2], [0.3], [0.5]]
VALUE = 3 * RAISES - 1.2 * LOWERS + 3 * SECTOR + seeded(1).normal(size=COUNT)


def filler(draw):
    return " ".join(f"w{rank}" for rank in (2000 ** draw.random(40)).astype(int))


def folder(path, abstracts, **columns):
    patents = [Patent(id=f"US{9_000_000 + n}", abstract=text) for n, text in enumerate(abstracts)]
    dataset = store_patents(path / "data", patents)
    pd.DataFrame({"id": [p.id for p in patents]} | columns).to_csv(path / "labels.csv", index=False)
    build_labels(dataset, LabelSettings(labels=[str(path / "labels.csv")]))
    return dataset


def trained(dataset, task, **flags):
    return train(
        dataset, TrainSettings(task=[task], model="controls", control=["sector"], **flags), None
    )[0]


def words(dataset, run):
    return open_dataset(str(dataset)).export("words", run.name).set_index("term")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """`marker` stands mostly in the sector that has the higher values, and does nothing itself."""
    draw = seeded(2)
    marker = SECTOR ^ (draw.random(COUNT) < 0.1)
    texts = [
        f"{filler(draw)} {'Graphene' * up} {filler(draw)}. {'Rubber band' * down}. {'marker' * mark}"
        for up, down, mark in zip(RAISES.tolist(), LOWERS.tolist(), marker.tolist(), strict=True)
    ]
    return folder(
        tmp_path_factory.mktemp("planted"),
        texts,
        sector=np.where(SECTOR, "high", "low"),
        value=VALUE,
        top=1 * (VALUE > 3.2),
        material=np.where(RAISES, "carbon", np.where(LOWERS, "elastic", "other")),
        noise=draw.random(COUNT),
    )


def test_planted_words_lead_with_their_effects_and_a_controls_proxy_is_left_out(planted):
    table = words(planted, trained(planted, "value"))
    assert list(table) == ["effect", "patents", "example"]
    assert table.index[0] == "graphene" and table.index[1] in ("rubber", "band", "rubber band")
    assert table["effect"].iloc[:2].tolist() == pytest.approx([3, -1.2], abs=0.5)  # 3 standard errors
    assert table["patents"].iloc[:2].tolist() == [RAISES.sum(), LOWERS.sum()]
    assert "marker" not in table.index
    patent, _, passage = table["example"].iloc[0].partition(": ")
    assert RAISES[int(patent[2:]) - 9_000_000] and " Graphene " in passage


def test_each_of_many_classes_has_its_own_words(planted):
    table = words(planted, trained(planted, "material")).loc["graphene"].set_index("class")["effect"]
    assert table["carbon"] == pytest.approx(1, abs=0.02) and table["other"] < -0.5


@pytest.mark.parametrize("task", ["top", pytest.param("value", marks=pytest.mark.slow)])
def test_shuffled_labels_list_no_word_in_19_of_20_seeds(planted, tmp_path, task):
    run = open_run(shutil.copytree(trained(planted, task).folder.url, tmp_path / "run"))
    catalogue, labels, patents = read_catalogue(planted), read_labels(planted), run.table("patents")
    assert which_words(catalogue, labels, run).effects[0].term == "graphene"
    listed = 0
    for seed in range(20):
        shuffled = seeded(seed).permutation(patents["label"])
        patents.assign(label=shuffled).to_parquet(run.folder.at("patents.parquet"))
        listed += bool(which_words(catalogue, labels, run).effects)
    assert listed <= 1


@pytest.mark.parametrize("tie", ["family", "wording"])
def test_one_applicants_batch_is_no_evidence(tmp_path, tie):
    draw = seeded(3)
    shared = " ".join(f"clause{n}" for n in range(20)) * (tie == "wording")
    texts = [filler(draw) + f" zebra. {shared}" * (n < 28) for n in range(600)]
    family = [f"f{n * (n >= 28 or tie != 'family')}" for n in range(600)]
    outcome = 1 * ((np.arange(600) < 28) | (draw.random(600) < 0.1))
    dataset = folder(tmp_path, texts, y=outcome, family_id=family, sector=SECTOR[:600] * 1)
    with collected() as notices:
        assert words(dataset, trained(dataset, "y")).empty
    assert "None held up" in str(notices)


@pytest.mark.slow
def test_the_report_draws_them_or_says_that_none_held_up(planted):
    table = words(planted, trained(planted, "value"))
    trained(planted, "noise")
    build_report(planted)
    page = planted.report.read_bytes("index.html")
    drawn = pd.read_csv(planted.report.at("value-words-chart.csv")).set_index("term").iloc[:, 0]
    assert drawn.to_dict() == pytest.approx(table["effect"].to_dict())
    assert b"graphene" in planted.report.read_bytes("value-words-chart.svg")
    assert b"None held up" in page and not planted.report.exists("noise-words.csv")
    build_report(planted)
    assert planted.report.read_bytes("index.html") == page and not foreign_files(planted)


def test_a_run_needs_its_own_patents(planted, tmp_path):
    run = trained(planted, "value")
    other = store_patents(tmp_path, [Patent(id="US9000001", title="Another document")])
    with pytest.raises(MsabertError, match="none of the patents"):
        which_words(read_catalogue(other), read_labels(planted), run)
    shared = replace(run, config=run.config.model_copy(update={"shared": True}))
    with pytest.raises(MsabertError, match="without its patents"):
        which_words(read_catalogue(planted), read_labels(planted), shared)


@pytest.mark.parametrize("task", ["top", pytest.param("material", marks=pytest.mark.slow)])
def test_a_baselines_out_of_fold_scores_are_those_of_the_same_model_as_a_run(planted, task):
    own = trained(planted, task, folds=2).table("out_of_fold")
    settings = TrainSettings(task=[task], model="tf-idf", control=["sector"], folds=2)
    theirs = train(planted, settings, None)[0].table("out_of_fold")["baseline_controls"]
    expected = own["probability_1" if task == "top" else "prediction"]
    pd.testing.assert_series_equal(theirs, expected, check_names=False, check_dtype=False)
