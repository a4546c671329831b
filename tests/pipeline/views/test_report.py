import base64
import shutil
from pathlib import Path

import lxml.etree
import lxml.html
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.plain import ingest_file
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import transfer
from msabert.pipeline.synthetic.sample import write_sample
from msabert.pipeline.views.report.build import build_report
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.changes import add_sources
from msabert.storage.runs.runs import CONFIG, METRICS, open_run
from tests.scored_runs import MARKUP, dataset, trained


@pytest.fixture
def folder(tmp_path):
    """The shared data folder without its runs."""
    trained()
    shutil.copytree(str(dataset()), tmp_path / "data", ignore=shutil.ignore_patterns("runs"))
    return Dataset.at(tmp_path / "data")


def add(folder, run, name, auc=None, **config):
    target = Path(shutil.copytree(run.folder.url, folder.runs.at(name)))
    (target / CONFIG).write_text(run.config.model_copy(update=config).model_dump_json())
    if auc is not None:
        test = run.metrics.test | {"auc": auc}
        (target / METRICS).write_text(run.metrics.model_copy(update={"test": test}).model_dump_json())
    return target


def page_of(folder):
    return lxml.html.parse(build_report(folder).page).getroot()


def table(folder, name):
    return pd.read_csv(folder.report.at(name))


def test_without_runs_the_report_shows_the_join_and_the_grant_rates(tmp_path):
    sample, folder = write_sample(tmp_path / "sample", 120), Dataset.at(tmp_path / "data")
    add_sources(folder, [ingest_file(folder, str(sample.files)).key])
    build_labels(folder, LabelSettings(oecd=str(sample.oecd)))
    page = page_of(folder)
    assert (
        "No model has been trained" in page.text_content()
        and page.find_class("tag")[0].text == "synthetic"
    )
    assert page.xpath("//img[starts-with(@alt, 'Grant rate')]")
    assert set(table(folder, "grant-rates.csv")["line"]) == {"USPTO", "EPO", "JPO"}
    assert table(folder, "joins.csv")["kept"].max() == 120


def test_one_run_gets_its_figures_baselines_and_charts_on_a_self_contained_page(folder):
    run = trained("cpc-section", model="bert", blend=False)
    add(folder, run, "only")
    page = page_of(folder)
    results = table(folder, "cpc-section-results.csv").set_index("model")
    assert results.loc[run.config.label, "accuracy"] == pytest.approx(run.metrics.test["accuracy"])
    assert results.loc[run.config.label, "thesis, other data"] == 0.698
    assert set(results.index) == {run.config.label, *run.metrics.baselines}
    matrix = table(folder, "cpc-section-confusion-1.csv").iloc[:, 1:].to_numpy()
    assert np.trace(matrix) / matrix.sum() == pytest.approx(run.metrics.test["accuracy"])
    assert table(folder, "cpc-section-coverage.csv").iloc[-1, 1:].tolist() == pytest.approx(
        [1, run.metrics.test["accuracy"]]
    )
    assert len(page.xpath("//img")) == 3 and "nan" not in page.text_content().split()
    for *_, link, _ in page.iterlinks():
        assert link.startswith(("data:", "#"))
    for link in page.xpath("//a[@download]"):
        content = base64.b64decode(link.get("href").partition(",")[2])
        assert content == folder.report.read_bytes(link.get("download"))
    assert {name[-3:] for name in page.xpath("//a/@download")} == {"csv", "tex", "svg"}
    assert set(table(folder, "cpc-section-learning.csv")["seed"]) == {0}
    (summary,) = table(folder, "summary.csv").to_dict("records")
    assert summary["95% low"] <= summary["lead"] <= summary["95% high"]
    assert summary["lead"] == pytest.approx(summary["test"] - summary["strongest baseline"])
    assert summary["test patents"] == run.metrics.test["patents"]
    assert "H (Electricity)" in page.text_content()


def test_seeds_are_averaged_and_tested_and_a_copy_counts_once(folder):
    figures = {"msabert": [0.7, 0.74, 0.75], "msabert-mean": [0.6, 0.66, 0.69]}
    for model, values in figures.items():
        for seed, value in enumerate(values):
            add(folder, trained(), f"{model}-{seed}", value, model=model, seed=seed, variant="")
    add(folder, trained(), "refit", 0.7, refit=True, variant="refit")
    build_report(folder)
    assert "msabert-refit" not in set(table(folder, "winner-results.csv")["model"])
    row = table(folder, "winner-results.csv").set_index("model").loc["msabert"]
    assert (row["seeds"], row["AUC"]) == ("3", pytest.approx(0.73))
    assert row["AUC deviation"] == pytest.approx(0.0007**0.5)
    (test,) = table(folder, "winner-t-tests.csv").to_dict("records")
    expected = stats.ttest_ind(figures[test["model"]], figures[test["against"]])
    assert (test["t"], test["p"]) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize(
    ("model", "baseline", "verdict"),
    [
        (0, 20, "beats"),
        (1, 2, "within sampling error"),
        (2, 2, "does not beat"),
        (9, 2, "does not beat"),
    ],
)
def test_the_verdict_follows_the_mistakes_of_model_and_baseline(folder, model, baseline, verdict):
    run = open_run(add(folder, trained(), "run"))
    frame = run.table("predictions").query("split == 'test'").reset_index(drop=True)

    def with_mistakes(count):
        return frame["label"].where(frame.index >= count, 1 - frame["label"]).astype(float)

    frame["probability_1"], frame["probability_0"] = with_mistakes(model), 1 - with_mistakes(model)
    for name in run.metrics.baselines:
        frame[f"baseline_probability_{name}"] = with_mistakes(baseline)
    frame.to_parquet(run.folder.at("predictions.parquet"))
    report = build_report(folder)
    (row,) = table(folder, "winner-intervals.csv").to_dict("records")
    ours, theirs = (roc_auc_score(frame["label"], with_mistakes(count)) for count in (model, baseline))
    assert row["lead"] == pytest.approx(ours - theirs)
    assert (
        verdict in row["verdict"]
        and verdict in report.markdown
        and verdict in Path(report.page).read_text()
    )


def test_transfers_form_a_matrix_and_a_regression_is_reported(folder):
    run = transfer(folder, open_run(add(folder, trained(), "body")), "value")
    build_report(folder)
    matrix = table(folder, "transfer.csv")
    assert matrix["body trained on"][0] == "winner"
    best = min(result.test["mse"] for result in run.metrics.baselines.values())
    assert matrix["→ value (MSE)"].tolist() == pytest.approx([run.metrics.test["mse"], best])
    assert table(folder, "value-intervals.csv")["MSE"][0] == pytest.approx(run.metrics.test["mse"])


def test_a_tasks_name_stays_text_in_the_page_the_charts_the_files_and_the_summary(folder):
    name = f"=../{MARKUP}|$x^$"
    add(folder, trained(), "odd", task=name, variant=name)
    report = build_report(folder)
    page = lxml.html.parse(report.page).getroot()
    assert len(page.xpath("//script")) == 1 and not page.xpath("//*[@onerror]")
    for source in page.xpath("//img[not(starts-with(@alt, 'Which words'))]/@src"):
        chart = lxml.etree.fromstring(base64.b64decode(source.partition(",")[2]))
        assert "<img src=x" in "".join(chart.itertext())
    assert table(folder, "summary.csv")["task"][0].startswith("'=../")
    latex = folder.report.read_bytes("summary.tex").decode().replace(r" \\ ", "")
    assert r"\$x\textasciicircum{}\$" in latex and "$<$script$>$" in latex
    assert r"\<script\>" in report.markdown and "<script>" not in report.markdown


def test_a_refresh_names_a_damaged_run_drops_its_tables_and_keeps_the_users_files(folder):
    add(folder, trained(), "good")
    broken = add(folder, trained("value"), "broken")
    build_report(folder)
    assert folder.report.exists("value-results.csv")
    folder.report.write_bytes("mine.csv", b"1")
    (broken / "predictions.parquet").write_bytes(b"cut")
    assert "broken/predictions.parquet is missing or damaged" in page_of(folder).text_content()
    assert folder.report.exists("mine.csv") and not folder.report.exists("value-results.csv")


def test_runs_on_different_data_are_not_compared(folder):
    add(folder, trained(), "old", data="aaaaaa")
    add(folder, trained(), "new", data="bbbbbb")
    build_report(folder)
    assert table(folder, "summary.csv")["task"].str[:20].tolist() == [
        "winner (data aaaaaa)",
        "winner (data bbbbbb)",
    ]


def test_a_baseline_that_two_runs_name_differently_is_listed_once(folder):
    add(folder, trained(), "plain")
    add(folder, trained(control=("field",)), "controlled")
    page_of(folder)
    names = table(folder, "winner-results.csv")["model"]
    assert names.str.startswith("tf-idf").sum() == 2 and names.str.contains("with controls").any()
