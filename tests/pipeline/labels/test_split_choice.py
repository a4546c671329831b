"""The split of a folder whose user names none."""

from datetime import date, timedelta

import pandas as pd
import pytest

from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from tests.datasets import prose, store_patents


def patents(count, years, first=0, start=2000, dated=lambda n: True):
    return [
        Patent(
            f"US{9_000_000 + first + n}",
            title=f"{prose(5, first + n)} x{first + n}",
            cpc=(("A61K9/00", "H01M4/13")[n % 2],),
            filing_date=date(start, 1, 1) + timedelta(365 * years * n // count) if dated(n) else None,
        )
        for n in range(count)
    ]


def labelled(path, held, outcomes=None, **flags):
    dataset = store_patents(path / "data", held)
    if outcomes:
        columns = {
            name: [n % 2 if has(n) else None for n in range(len(held))] for name, has in outcomes
        }
        pd.DataFrame({"id": [p.id for p in held]} | columns).to_csv(path / "labels.csv", index=False)
        flags["labels"] = [str(path / "labels.csv")]
    return dataset, build_labels(dataset, LabelSettings(**flags))


@pytest.mark.parametrize(
    ("held", "reason"),
    [
        (patents(100, 2), "within 2.5 years"),
        (patents(100, 10, dated=lambda n: n % 3 == 0), "66 of 100 patents have no date"),
    ],
)
def test_without_dates_over_several_years_it_is_random_and_says_why(tmp_path, held, reason):
    info = labelled(tmp_path, held)[1].info
    assert info.split.method == "random" and reason in " ".join(info.report.joins[0].notes)


def test_dates_over_several_years_split_by_time_and_the_undated_are_trained_on(tmp_path):
    held = patents(200, 4, dated=lambda n: n % 5)
    dataset, labels = labelled(tmp_path, held)
    frame = labels.frame.assign(day=pd.to_datetime([p.filing_date for p in held]))
    ends = frame.groupby("split")["day"].agg(["min", "max"])
    assert (
        ends["max"]["train"]
        < ends["min"]["validation"]
        < ends["max"]["validation"]
        < ends["min"]["test"]
    )
    assert list(frame["split"][frame["day"].isna()]) == ["train"] * 40
    [run] = train(dataset, TrainSettings(model="tf-idf", folds=3), None)
    assert set(run.table("out_of_fold")["id"]) == {p.id for p in held[50:] if p.filing_date}


def test_an_outcome_that_ends_early_still_has_a_test_split(tmp_path):
    outcomes = [("cited", lambda n: True), ("renewed", lambda n: n < 140)]
    labels = labelled(tmp_path, patents(200, 10), outcomes)[1]
    assert labels.info.split.method == "time"
    assert min(min(balance.labelled.values()) for balance in labels.info.report.balance) > 15


def test_outcomes_of_different_times_are_split_at_random(tmp_path):
    outcomes = [("early", lambda n: n < 100), ("late", lambda n: n >= 100)]
    split = labelled(tmp_path, patents(200, 10), outcomes)[1].info.split
    assert split.method == "random" and "too few patents with" in split.reason


def test_a_stored_split_is_kept_whatever_a_new_folder_would_get(tmp_path):
    first = labelled(tmp_path, patents(60, 1))[1].frame
    later = labelled(tmp_path, patents(200, 10, first=60))[1]
    assert later.info.split.method == "random" and later.frame["split"][:60].equals(first["split"])


@pytest.mark.parametrize("has_run", [False, True])
def test_dates_that_the_folder_outgrows_move_only_while_no_run_was_tested(tmp_path, caplog, has_run):
    dataset, first = labelled(tmp_path, patents(20, 5))
    if has_run:
        train(dataset, TrainSettings(model="tf-idf"), None)
    later = labelled(tmp_path, patents(300, 10, first=20, start=2006))[1]
    assert (
        (later.info.split.starts == first.info.split.starts) == has_run == ("--resplit" in caplog.text)
    )
    assert (later.frame["split"] == "train").sum() == (14 if has_run else 224)
