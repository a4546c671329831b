"""`--control`, on synthetic labels that follow a number, a category and the text."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from msabert import Predictor
from msabert.notices import MsabertError
from msabert.pipeline.models.data.problem import load_problems
from msabert.pipeline.models.scoring.scorer import score_patents
from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.models.training.train import transfer
from msabert.pipeline.views.metrics import run_summary
from msabert.pipeline.views.report.build import build_report
from msabert.storage.labels.labels import Labels, Task, read_labels, write_labels
from msabert.storage.patents.catalogue import read_catalogue
from tests.datasets import store_patents
from tests.runs import planted_patents

GIVEN = {"control": ["Firm-Size", "route"]}


@pytest.fixture(autouse=True)
def frame(dataset):
    """`worth` is a V in the firm's size, plus 2 for the route PCT, plus 3 for the planted claims."""
    labels, random = read_labels(dataset), np.random.default_rng(0)
    size, route = random.uniform(-2, 2, 200).round(2), random.choice(["PCT", "Direct", None], 200)
    controls = 3 * np.abs(size) + 2 * (route == "PCT") + random.normal(0, 0.2, 200)
    frame = labels.frame.assign(
        firm_size=size,
        route=pd.array(route, "string"),
        worth=controls + 3 * labels.frame["planted"],
        plain=controls,
        high=(controls + 5 * labels.frame["planted"] > 6).astype(int),
        recoded=labels.frame["planted"].map({0: "no", 1: "yes"}),
        signed=pd.Timestamp("2001-01-01") + pd.to_timedelta(size * 1000, "D").round("D"),
    )
    kinds = {"worth": "regression", "plain": "regression", "high": "binary"}
    tasks = [
        Task(name=name, column=name, kind=kind, meaning="Synthetic.") for name, kind in kinds.items()
    ]
    write_labels(
        dataset, Labels(frame, labels.info.model_copy(update={"tasks": labels.info.tasks + tasks}))
    )
    return frame.set_index("id")


def documents(frame, count=200):
    texts = pd.DataFrame([patent.row() for patent in planted_patents(count)])
    return texts[["id", "title", "abstract", "claims", "description"]].join(
        frame[["firm_size", "route"]], on="id"
    )


@pytest.mark.parametrize("preset", [None, "best"])
def test_the_text_learns_what_bending_and_missing_controls_leave(trained, dataset, frame, preset):
    run = trained("worth", preset=preset, **GIVEN)
    # The claims add a variance of 1.5² that the controls cannot know, and the noise 0.2².
    assert run.metrics.baselines["controls"].test["mse"] == pytest.approx(2.29, abs=0.8)
    assert max(run.metrics.test["mse"], run.metrics.baselines["tf-idf"].test["mse"]) < 0.8
    assert run.metrics.leads["controls"].low > 0
    assert "What the text adds to the controls: MSE -" in run_summary(run)
    scores = Predictor.load(run.folder.url).predict(documents(frame, 40))
    effects = scores["text_effect"].groupby(frame["planted"].to_numpy()[:40]).mean()
    assert effects.tolist() == pytest.approx([-1.5, 1.5], abs=0.4)
    stored = score_patents(dataset, scores["id"].tolist(), [run.folder.url])
    np.testing.assert_allclose(stored["prediction"], scores["prediction"], atol=0.01)
    assert evaluate(dataset, run).test == pytest.approx(run.metrics.test, rel=1e-4)


def test_text_that_adds_nothing_shows_no_gain(trained):
    assert "no clear gain" in run_summary(trained("plain", **GIVEN))


def test_the_effect_on_two_classes_is_in_log_odds_and_the_report_gives_the_gain(trained, dataset):
    run = trained("high", **GIVEN)
    table = run.table("predictions")
    odds = special.logit(table[["probability_1", "baseline_probability_controls"]].to_numpy())
    np.testing.assert_allclose(table["text_effect"], odds[:, 0] - odds[:, 1], atol=1e-4)
    build_report(dataset)
    (row,) = pd.read_csv(dataset.report.at("high-gains.csv")).to_dict("records")
    assert row["gain"] == pytest.approx(row["AUC, with text"] - row["AUC, controls"])
    assert row["95% low"] < row["gain"] < row["95% high"]
    assert transfer(dataset, run, "planted").config.controls == []


def test_many_classes_and_a_refit_take_controls(trained):
    run = trained(control=["signed"], preset="best", refit=True)
    assert run.metrics.test["accuracy"] > 0.9 > run.metrics.baselines["controls"].test["accuracy"]


def test_controls_are_read_however_they_are_spelled_and_else_are_typical(trained, frame, caplog):
    run = trained("worth", **GIVEN)
    predict, draft = Predictor.load(run.folder.url).predict, documents(frame, 1).iloc[:, :5]

    def score(**cells):
        caplog.clear()
        return predict(draft.assign(**cells))["prediction"][0]

    assert score(firm_size=1.5, route="PCT") == score(FIRM_SIZE="1,5", Route=" pct ")
    assert score(firm_size=1.5, route="PCT") - score(firm_size=1.5, route="direct") > 1
    typical = score(**{control.name: control.typical for control in run.config.controls})
    assert "which is typical" not in caplog.text
    assert score() == typical
    assert "firm_size is not given, so the score takes it to be" in caplog.text
    assert np.isfinite(score(firm_size=99, route="by pigeon"))
    assert "new or rare" in caplog.text and "beyond the range" in caplog.text
    with pytest.raises(MsabertError, match="firm_size: 'large' is no number"):
        score(firm_size="large")


@pytest.mark.parametrize(
    ("task", "control", "cause"),
    [
        ("planted", "Planted", "is the label itself"),
        ("planted", "recoded", "another coding"),
        ("planted", "value", "another coding"),
        ("cpc-section", "field", "is the label itself"),
        ("cpc-subclass", "field", "same facts"),
        ("planted", "size", "no control size. Controls here: year, field, .*firm_size"),
        ("planted", "year", "No labelled patent has a value"),
    ],
)
def test_a_control_that_gives_the_label_away_or_is_absent_is_refused(trained, task, control, cause):
    with pytest.raises(MsabertError, match=cause):
        trained(task, control=[control])


def test_an_outcome_has_the_usual_controls_that_give_nothing_away(dataset):
    catalogue, labels = read_catalogue(dataset), read_labels(dataset)

    def controls(tasks, *names):
        return [c.name for c in load_problems(catalogue, labels, tasks, names)[0].controls.controls]

    assert controls(["planted"]) == ["field"]  # These patents have no dates.
    assert controls(["planted"], "claim_count") == ["claim_count"]
    assert controls(["planted"], "None") == controls(["cpc-section"]) == []
    assert controls(["planted", "cpc-subclass"]) == []
    with pytest.raises(MsabertError, match="excludes other controls"):
        controls(["planted"], "none", "field")


def test_the_users_column_wins_a_clash_and_its_values_are_part_of_the_run(trained, dataset, frame):
    def run(values):
        write_labels(
            dataset, Labels(frame.assign(field=values).reset_index(), read_labels(dataset).info)
        )
        return trained("plain", control=["field"], epochs=1).config

    first, second = run(frame["route"]), run(frame["route"].fillna("PCT"))
    assert set(first.controls[0].levels) == {"pct", "direct"}
    assert first.fingerprint != second.fingerprint


def test_the_year_is_the_date_that_there_is_and_a_missing_baseline_is_named(trained, dataset, frame):
    write_labels(
        dataset, Labels(frame.assign(filing_year=np.nan).reset_index(), read_labels(dataset).info)
    )
    assert "No year baseline: no training patent has a" in run_summary(trained("high", epochs=1))
    dated = (
        replace(p, publication_date=date(2000 + frame["high"][p.id], 1, 1))
        for p in planted_patents(200)
    )
    store_patents(dataset.root.url, dated, revision=1)
    assert (
        trained("high", epochs=1, name="dated").metrics.baselines["publication-year"].test["auc"] == 1
    )
    assert trained("worth", control=["year"], epochs=1).config.controls[0].knots == [2000, 2001]


def test_folds_pool_all_patents_on_one_scale(trained):
    run = trained("high", folds=3, epochs=2, **GIVEN)
    table, pooled = run.table("out_of_fold"), run.metrics.pooled
    assert pooled.test["patents"] == 200
    assert pooled.test["auc"] == pytest.approx(roc_auc_score(table["label"], table["probability_1"]))
    gain = pooled.test["auc"] - pooled.baselines["controls"].test["auc"]
    assert pooled.leads["controls"].lead == pytest.approx(gain) and pooled.leads["controls"].low > 0
    assert np.ptp(table.groupby("fold")["text_effect"].std(ddof=0)) < 1e-3
    assert np.ptp(table.groupby("fold")["label"].sum()) <= 1
