"""`train` and `score` without options, on real patents that were or were not challenged."""

import random
import time
from datetime import date

import pandas as pd
import pytest

from msabert import Predictor
from msabert.pipeline.models.parts.familiarity import UNLIKE
from msabert.pipeline.models.scoring.run_columns import load_run_columns
from msabert.pipeline.models.standing import compare
from msabert.pipeline.views.metrics import run_summary
from msabert.pipeline.views.report import overview
from msabert.pipeline.views.scores.cards import track_record
from msabert.settings.operating import ServeSettings
from msabert.storage.runs.runs import open_run
from msabert.web.app import Job
from msabert.web.workbench import Workbench
from tests.token_tables import small_table

BREAD = (
    "Preheat the oven to 175 degrees. Mash three ripe bananas in a bowl, then stir in melted butter, "
    "sugar and a beaten egg. Add the flour, pour the batter into a greased pan and bake for one hour."
)
KETTLE = (
    "A kettle includes a vessel and a heater. A sensor in the vessel provides a signal to a controller."
)


@pytest.fixture(scope="module")
def challenges(shared, msabert, tmp_path_factory):
    """The column `examiner` is made up, to give much of the label away."""
    folder, frame = (
        tmp_path_factory.mktemp("plain"),
        pd.read_parquet(shared / "outcomes/challenges.parquet"),
    )
    frame["examiner"] = frame["challenged"] * 2 + frame.index % 3
    frame.to_parquet(file := folder / "patents.parquet")
    for line in (
        f"build-dataset --files {file} --labels {file} --encoder {small_table()}",
        "train --task challenged --epochs 2 --folds 2",
        "train --task challenged --model tf-idf --control examiner --name told",
    ):
        result = msabert(*line.split(), "--data", folder / "data")
        assert result.code == 0, result.err
    return (
        frame,
        folder / "data",
        open_run(folder / "data/runs/challenged-msabert-epochs2-folds2-seed0"),
    )


def test_an_outcome_is_split_by_time_and_learned_from_words_on_top_of_the_year(challenges):
    run = challenges[2]
    assert run.metrics.split == "time" and [control.name for control in run.config.controls] == ["year"]
    assert {"network", "kernel", "words"} <= run.metrics.calibration.weights.keys()


def test_a_draft_is_scored_as_filed_today_without_a_warning(challenges, caplog):
    predictor, text = Predictor.load(challenges[2].folder.url), {"title": "Kettle", "abstract": KETTLE}
    frames = [
        pd.DataFrame([text | day]) for day in ({}, {"filed": date.today()}, {"filed": "1990-01-01"})
    ]
    undated, today, old = (predictor.predict(frame)["probability_1"][0] for frame in frames)
    assert undated == today != old
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []


def test_text_unlike_any_it_learned_from_gets_a_reason_and_real_patents_a_score(challenges):
    frame, _, run = challenges
    predictor, later = (
        Predictor.load(run.folder.url),
        frame[frame["id"].isin(run.table("predictions")["id"])],
    )
    assert predictor.predict(later)["reason"].notna().mean() <= 0.01
    junk = predictor.predict(pd.DataFrame({"abstract": [BREAD, "asdf qwer", "12 34", KETTLE]}))
    assert list(junk["reason"].str.startswith(UNLIKE).fillna(False)) == [True] * 3 + [False]
    assert list(junk["percentile"].isna()) == [True] * 3 + [False]
    shuffled = [" ".join(random.Random(0).sample(w, len(w))) for w in later["abstract"].str.split()]
    assert predictor.predict(pd.DataFrame({"abstract": shuffled}))["reason"].notna().mean() > 0.9


@pytest.mark.parametrize("has_control", [True, False])
def test_score_and_serve_take_the_best_run_that_the_columns_allow(
    challenges, command, tmp_path, has_control
):
    frame, data, plain = challenges
    frame = frame[:3] if has_control else frame[:3].drop(columns="examiner")
    frame.rename(columns=str.upper).to_csv(tmp_path / "mine.csv", index=False)
    name = "told" if has_control else plain.name
    result = command("score", tmp_path / "mine.csv", "--task", "Challenged", "--data", data)
    assert f"the best run for this input is {name}." in result.out + result.err
    bench = Workbench(ServeSettings(data=str(data)))
    job = Job(bench.loaded, "mine.csv", (tmp_path / "mine.csv").read_bytes(), {})
    while not job.progress()["ended"]:
        time.sleep(0.05)
    assert f"The run is {name}," in b"".join(job.page()).decode()


def test_a_task_without_a_run_is_named(challenges, command):
    result = command("score", challenges[1], "--task", "renewed")
    assert result.code == 1 and "no run for renewed, only for challenged" in result.err


def test_with_folds_the_pooled_figure_is_the_headline_everywhere(challenges):
    _, data, run = challenges
    count, auc = (run.metrics.pooled.test[name] for name in ("patents", "auc"))
    assert run_summary(run).startswith(f"challenged: {count:.0f} patents, pooled over 2 folds")
    assert track_record(load_run_columns([run.folder.url])[0]).startswith(f"Pooled AUC {auc:.3f}")
    comparisons = compare([run])
    assert f"On {count:.0f} patents, pooled" in overview.answer(comparisons[0])
    assert {f"{count:.0f}", f"{auc:.3f}"} <= {
        c.text for c in overview.summary(comparisons).rows[0].cells
    }
    assert "N =" not in (data / "report/challenged-pooled.tex").read_text()
