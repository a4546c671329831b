"""Figures that must not look better than they are. All patents are synthetic."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks.plain import embed_dataset
from msabert import open_dataset
from msabert.notices import MsabertError
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.data.problem import load_problem, load_problems
from msabert.pipeline.models.metrics.verdicts import patent_scores
from msabert.pipeline.models.solvers.calibration import calibrate
from msabert.pipeline.models.standing import Standing, compare
from msabert.pipeline.models.training.train import train
from msabert.pipeline.sources.ingest import file_sources, ingest
from msabert.pipeline.views.report.build import build_report
from msabert.pipeline.views.report.results import side_by_side
from msabert.settings.labels import LabelSettings
from msabert.settings.resolve import resolve
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import Labels, Task, read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import add_sources
from tests.datasets import prose, store_patents
from tests.indexes import dated_patents
from tests.latex import faults, needs_latex
from tests.token_tables import small_table

draw = np.random.default_rng


def built(path, columns=None, **flags):
    """A folder from one table, which is its documents and its labels."""
    file, dataset = path / "table.csv", Dataset.at(path / "data")
    if columns:
        frame = pd.DataFrame(columns)
        frame["title"] = [f"{text} {prose(3, n)} x{n}" for n, text in enumerate(frame["title"])]
        frame.assign(id=[f"US{9_000_000 + n}" for n in frame.index]).to_csv(file, index=False)
    settings = resolve(LabelSettings, flags | {"labels": [str(file)]}, {})
    add_sources(
        dataset, [ingest(dataset, s).key for s in file_sources(dataset, [str(file)], settings.columns)]
    )
    return dataset, build_labels(dataset, settings).frame


def trained(dataset, model="tf-idf", **flags):
    flags = {"task": ["y"], "encoder": small_table(), "epochs": 4, "residual_size": 16} | flags
    spec = choose_spec(settings := TrainSettings(model=model, **flags)) if model == "msabert" else None
    if spec:
        embed_dataset(dataset, spec)
    return train(dataset, TrainSettings(model=model, **flags) if not spec else settings, spec)[0]


def families(name):
    family = np.arange(600) // 5
    return {
        "title": [f"mark{f} sign{f}" for f in family],
        name: family + 1,
        "y": draw(0).integers(0, 2, 120)[family],
    }


@pytest.mark.parametrize(
    ("name", "column"), [("family_id", []), ("Family number", []), ("kin", ["family=kin"])]
)
def test_a_signal_only_within_families_gives_chance(tmp_path, name, column):
    dataset, labels = built(tmp_path, families(name), column=column)
    run = trained(dataset, folds=3)
    known = labels.merge(run.table("out_of_fold"), on="id").groupby("own_family")[["split", "fold"]]
    assert len(known) == 120 and (known.nunique() == 1).all(axis=None)
    assert abs(run.metrics.pooled.test["auc"] - 0.5) < 0.15


def test_a_stored_split_that_cuts_newly_named_families_is_kept_until_resplit(tmp_path, caplog):
    dataset, before = built(tmp_path, families("kin"))
    assert trained(dataset).metrics.test["auc"] > 0.9
    assert built(tmp_path, families("family_id"))[1]["split"].equals(before["split"])
    assert "--resplit" in caplog.text
    (tmp_path / "new").mkdir()
    fresh = built(tmp_path / "new", families("family_id"))[1]
    assert built(tmp_path, resplit=True)[1]["split"].equals(fresh["split"])


def test_an_interval_counts_a_family_once(tmp_path):
    target = trained(built(tmp_path, families("family_id"))[0]).config.target
    frame = pd.DataFrame({"label": [0, 1] * 20, "probability": draw(0).random(40), "group": range(40)})
    once, fivefold = (
        patent_scores([pd.concat([frame] * n, ignore_index=True)], target) for n in (1, 5)
    )
    assert fivefold.interval().model_dump() == pytest.approx(once.interval().model_dump())


def periods():
    period = np.arange(1200) // 200
    y, flips = draw(0).integers(0, 2, 1200), draw(1).random(1200) < 0.1 * period
    days = [date(2000, 1, 1) + timedelta(n) for n in range(1200)]
    y |= flips
    return {
        "title": [f"era{p}kind{k}" for p, k in zip(period, y, strict=True)],
        "filing date": days,
        "y": y,
    }


def test_one_large_family_does_not_choose_the_weights(tmp_path):
    dataset, _ = built(tmp_path, {"title": ["valve"] * 400, "y": draw(0).normal(size=400)})
    problem = load_problem(read_catalogue(dataset), read_labels(dataset), "y")
    validation = problem.patents("validation")
    outputs = draw(1).normal(size=(len(validation), 1))
    outputs[:30, 0] = problem.validation_targets()[:30]
    groups = problem.frame["group"].mask(problem.frame.index.isin(validation[:30]), "one")
    joined = replace(problem, frame=problem.frame.assign(group=groups))
    apart, family = (calibrate(p, {"words": outputs}).weights["words"] for p in (problem, joined))
    assert family < apart / 2


def test_the_years_trend_is_not_carried_into_later_periods(tmp_path):
    days = pd.Series(pd.date_range("2000", "2020", 900).normalize())
    y = (draw(0).random(900) < np.linspace(0.1, 0.9, 900)) * 1
    dataset, _ = built(tmp_path, {"title": ["valve"] * 900, "filing date": days, "y": y})
    chances = (
        trained(dataset).table("predictions").query("split == 'test'")["baseline_probability_controls"]
    )
    assert chances.std() < 1e-6 and chances.min() > 0.5


def test_a_signal_only_within_a_period_gives_chance_under_time_folds(tmp_path):
    assert (
        trained(built(tmp_path, periods(), split="random")[0], folds=5).metrics.pooled.test["auc"]
        > 0.95
    )
    dataset, _ = built(tmp_path, split="time")
    run = trained(dataset, folds=5)
    assert abs(run.metrics.pooled.test["auc"] - 0.5) < 0.06
    assert run.metrics.pooled.baselines["majority"].test["auc"] == 0.5
    assert run.table("out_of_fold")["fold"].tolist() == [n // 200 for n in range(1000)]
    assert run.table("out_of_fold")["id"].min() == "US9000200"


def test_a_split_is_pinned_by_dates_or_by_a_column(tmp_path):
    own = periods() | {"part": ["Train", "val", "test", None] * 300}
    pinned = built(tmp_path, own, split_dates="2001,2002-01-01")[1]["split"]
    assert pinned.value_counts(sort=False).to_dict() == {"train": 366, "validation": 365, "test": 469}
    assert (
        built(tmp_path, column="split=part")[1]["split"].tolist()
        == ["train", "validation", "test"] * 300
    )
    with pytest.raises(MsabertError, match="has the split"):
        built(tmp_path, column="split=y")


@pytest.fixture(scope="module")
def correlated(tmp_path_factory):
    """The text and `apart` each give a part of y. `proxy` is a noisy copy of the text's part."""
    random, count = draw(0), 900
    level, apart = random.integers(0, 9, count), random.normal(0, 1, count)
    columns = {
        "title": ["drug " * n + "radio " * (8 - n) for n in level],
        "claims": ["1. A pot of tin. 2. The pot of claim 1. 3. A lid."] * count,
        "filing date": [date(2000 + n % 3, 1, 1) for n in range(count)],
        "cpc": ["A61K9/00", "H01M4/13"] * (count // 2),
        "proxy": level + random.normal(0, 2, count),
        "copy": level,
        "apart": apart,
        "y": level / 2 + apart + random.normal(0, 0.4, count),
        "three": np.array(["low", "middle", "high"])[level // 3],
    }
    return built(tmp_path_factory.mktemp("synthetic"), columns)[0]


@pytest.mark.parametrize("model", ["tf-idf", "msabert"])
@pytest.mark.parametrize(
    ("task", "given", "metric"), [("y", [], "r2"), ("y", ["apart"], "r2"), ("three", [], "accuracy")]
)
def test_a_correlated_control_lowers_no_model(correlated, model, task, given, metric):
    without, added = (
        trained(correlated, model, task=[task], control=c, folds=2) for c in (given, [*given, "proxy"])
    )
    assert added.metrics.pooled.test[metric] > without.metrics.pooled.test[metric] - 0.02
    assert "tf-idf without controls" in added.metrics.baselines


def test_text_that_only_repeats_the_controls_adds_nothing(correlated):
    gain = trained(correlated, "msabert", control=["copy", "apart"], blend=True).metrics.leads[
        "controls"
    ]
    assert gain.low <= 0 and abs(gain.lead) < 0.02


def test_every_level_of_a_control_counts(tmp_path):
    firm = np.arange(12_600) // 6
    columns = {"title": [f"firm{f}" for f in firm], "firm": [f"f{f}" for f in firm], "y": firm % 2}
    run = trained(
        built(tmp_path, columns | {"y": np.where(firm == 0, np.arange(12_600) % 2, firm % 2)})[0],
        control=["firm"],
    )
    assert len(run.config.controls[0].levels) == 2100
    assert (
        run.metrics.baselines["controls"].test["auc"] > 0.99 > 0.01 > run.metrics.leads["controls"].lead
    )


def test_three_positives_are_too_few_to_judge(tmp_path):
    dataset, _ = built(tmp_path, {"title": ["a"] * 600, "y": [1, 1, 1] + [0] * 597})
    run = trained(dataset, folds=5)
    assert run.metrics.pooled.baselines["majority"].test["auc"] == 0.5
    assert "too few to judge" in Standing(run.metrics.pooled, run.config.target).verdict


@pytest.fixture(scope="module")
def reported(correlated):
    correlated.save(synthetic=True)
    run = trained(
        correlated, "msabert", control=["apart", "year", "claim_count"], folds=2, name="paper"
    )
    build_report(correlated)
    return correlated, run


def test_the_report_has_slices_methods_and_tables_for_a_paper(reported):
    dataset, run = reported
    by_year = pd.read_csv(dataset.report.at("y-by-year.csv"))
    assert by_year["filing year"].tolist() == [2000, 2001, 2002]
    assert by_year["N, test"].sum() == run.metrics.test["patents"]
    assert "630 for training, 135 for validation" in dataset.report.read_bytes("index.html").decode()
    latex = dataset.report.read_bytes("y-gains.tex").decode()
    assert all(part in latex for part in ("95\\%", "synthetic"))
    assert "N = 135" in dataset.report.read_bytes("y-results.tex").decode()
    assert "not in the data" in dataset.report.read_bytes("y-weights.csv").decode()


def test_all_is_exported_with_statas_labels_and_the_folder_can_be_scored(reported, command, tmp_path):
    dataset, run = reported
    assert (
        command(
            "export",
            "--data",
            dataset,
            "--what",
            "all",
            "--run",
            run.folder,
            "--out",
            tmp_path / "a.dta",
        ).code
        == 0
    )
    with pd.read_stata(tmp_path / "a.dta", iterator=True) as file:
        meanings, table = file.variable_labels(), file.read()
    measures = ["claim_count", "independent_claims", "first_claim_words", "shortest_independent_words"]
    assert len(table) == 900 and table[measures].iloc[0].tolist() == [3, 2, 4, 2]
    assert "cluster" in meanings["group"] and table["text_effect"].notna().all()
    assert command("score", dataset, "--run", run.folder, "--out", tmp_path / "s.csv").code == 0
    scores = pd.read_csv(tmp_path / "s.csv").merge(run.table("predictions"), on="id")
    np.testing.assert_allclose(scores["prediction_x"], scores["prediction_y"], atol=1e-4)


def test_the_table_for_a_paper_and_the_exported_baselines_have_the_pooled_figures(reported):
    dataset, run = reported
    headings, *rows = side_by_side(compare([run])[0], "").records()
    table = pd.DataFrame(rows, columns=headings).set_index("model")
    scores = open_dataset(str(dataset)).export("all", run.name)
    columns = {
        "Controls": "baseline_controls",
        "TF-IDF": "baseline_tf_idf_without_controls",
        "TF-IDF with controls": "baseline_tf_idf",
        "msabert with controls": "prediction",
    }
    errors = {name: ((scores[column] - scores["y"]) ** 2).mean() for name, column in columns.items()}
    assert table["MSE"].to_dict() == pytest.approx(errors)
    assert table["model's lead"][:3].tolist() == pytest.approx(
        (table["MSE"] - table["MSE"].iloc[-1])[:3].tolist()
    )
    for name in dataset.report.names(".tex"):
        assert run.name not in dataset.report.read_bytes(name).decode(), name


@pytest.mark.slow
@needs_latex
def test_every_table_fits_a_default_latex_page(reported, tmp_path):
    report = reported[0].report
    assert not faults((report.read_bytes(name).decode() for name in report.names(".tex")), tmp_path)


def test_a_control_that_is_a_part_of_the_label_is_noted(tmp_path):
    dataset = store_patents(tmp_path, dated_patents(60))
    labels = build_labels(dataset, LabelSettings())
    frame = labels.frame.assign(quality_index_4=np.linspace(0, 1, 60), family_size=np.arange(60) % 5)
    task = Task(name="quality", column="quality_index_4", kind="regression", meaning="Synthetic.")
    labels = Labels(frame, labels.info.model_copy(update={"tasks": [task]}))
    [problem] = load_problems(read_catalogue(dataset), labels, ["quality"], ["family_size"])
    assert "family_size is a part of the label quality" in problem.controls.notes[0]
