import json
import logging

import pandas as pd
import pytest

from msabert.notices import MsabertError
from msabert.pipeline.labels.user import user_table
from msabert.pipeline.sources.read import read_documents
from msabert.pipeline.views.labels import report_text
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_labels
from tests import user_files
from tests.datasets import store_patents
from tests.oecd import column, held, labelled, notes, patent, us


def table(folder, columns, name="own.csv", **options):
    count = len(next(iter(columns.values())))
    frame = pd.DataFrame({"Patent Number": [f"US 8,000,{n:03d} B2" for n in range(count)], **columns})
    frame.to_csv(folder / name, index=False, **options)
    return str(folder / name)


def own_tasks(labels):
    tasks = (task for task in labels.info.tasks if not task.name.startswith("cpc-"))
    return {task.name: "log" if task.log else task.kind for task in tasks}


def test_each_column_becomes_the_kind_of_task_that_its_values_suggest(tmp_path):
    columns = {
        "kept": [0, 1, 1] * 8,
        "licensed": ["yes", "No", "no"] * 8,
        "flag": ["TRUE", "FALSE", "NA"] * 8,
        "tier": [1, 2, 2] * 8,
        "rating": [1, 2, 3] * 8,
        "unit": ["drugs", "tools", "seeds"] * 8,
        "margin": [n / 10 - 1 for n in range(24)],
        "value": [1.5**n for n in range(24)],
        "permno": range(10001, 10025),
        "renewed": ["01/02/2020", "03/04/2021"] * 12,
        "comment": [f"see memo {n}" for n in range(24)],
        "Title": ["Valve", "Pump"] * 12,
        "owner": ["us"] * 24,
    }
    dataset = held(tmp_path, 25)
    labelled(dataset, labels=[table(tmp_path, columns)])
    labels = read_labels(dataset)
    assert own_tasks(labels) == dict.fromkeys(["kept", "licensed", "flag", "tier"], "binary") | {
        "rating": "multiclass",
        "unit": "multiclass",
        "margin": "regression",
        "value": "log",
    }
    assert column(labels, "value")[us(2)] == 2.25
    assert set(column(labels, "licensed").values()) in ({"yes", "no"}, {"yes", "No"})
    assert set(column(labels, "tier").values()) == {"1", "2"}
    assert column(labels, "flag") == {us(n): 1 - n % 3 for n in range(24) if n % 3 < 2}
    assert "renewed (dates), comment (free text)" in notes(labels)


def test_a_kind_can_be_overridden(tmp_path):
    path = table(
        tmp_path,
        {"rating": [1, 2, 3] * 4, "cites": range(12), "firm_id": [5, 6, 7] * 4, "x": range(12)},
    )
    kinds = ["Rating=regression", "cites=log", "firm_id=multiclass", "x=skip"]
    labels = labelled(held(tmp_path, 12), labels=[path], label_kind=kinds)
    assert own_tasks(labels) == {"rating": "regression", "cites": "log", "firm_id": "multiclass"}


def test_a_taken_name_is_stored_with_a_prefix_and_a_notice(tmp_path, caplog):
    caplog.set_level(logging.INFO, "msabert")
    path = table(tmp_path, {"split": ["a", "b", "a"], "claims": [3, 20, 7], "patent_scope": [1, 2, 4]})
    labels = labelled(held(tmp_path, 3), labels=[path])
    assert list(own_tasks(labels)) == ["user_split", "user_claims", "user_patent_scope"]
    assert set(labels.frame["split"]) == {"train", "validation", "test"}
    assert "stored as user_split" in caplog.text


def test_rows_of_one_patent_must_agree_within_a_table_and_a_later_table_counts(tmp_path):
    first = table(tmp_path, {"value": [1.5, 2.5, None]}, "a.csv")
    second = table(tmp_path, {"Value": [1.5, 9.5, 3.5, 4.5]}, "b.csv", sep=";", decimal=",")
    labels = labelled(held(tmp_path, 4), labels=[first, second])
    assert column(labels, "value") == {us(0): 1.5, us(1): 9.5, us(2): 3.5, us(3): 4.5}
    assert "the tables differ on 1 patents" in notes(labels)
    torn = table(tmp_path, {"Patent Number": [us(0), us(0), us(1)], "won": [0, 1, 1]}, "c.csv")
    labels = labelled(Dataset.at(tmp_path / "data"), labels=[torn])
    assert column(labels, "won") == {us(1): 1} and len(column(labels, "value")) == 4
    assert "1 patents have rows that disagree" in notes(labels)
    with pytest.raises(MsabertError, match=r"no such table.*a\.csv, b\.csv, c\.csv"):
        labelled(Dataset.at(tmp_path / "data"), forget=["d.csv"])
    labels = labelled(Dataset.at(tmp_path / "data"), forget=["labels"], labels=[first])
    assert column(labels, "value") == {us(0): 1.5, us(1): 2.5} and "won" not in labels.frame


def test_held_patents_are_found_anywhere_in_a_long_table_of_bare_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(user_table, "EXTRA_ROWS", 5)
    lines = [f"{7_999_900 + n},1{n:04d},01/0{n % 9 + 1}/2012,{n / 4}" for n in range(102)]
    (tmp_path / "firms.csv").write_text("\n".join(["patent_num,permno,issue_date,xi_real", *lines]))
    labels = labelled(held(tmp_path, 3), labels=[str(tmp_path / "firms.csv")])
    assert list(own_tasks(labels)) == ["xi_real"]
    assert column(labels, "xi_real") == {us(0): 25, us(1): 25.25}


def test_a_table_of_documents_without_ids_labels_its_own_rows(tmp_path):
    path = tmp_path / "drafts.csv"
    path.write_text("title,abstract,kept\nValve,A valve.,1\n\n,,1\nPump,A pump.,0\n")
    patents = [item for item in read_documents(str(path)) if hasattr(item, "title")]
    labels = labelled(store_patents(tmp_path / "data", patents), labels=[str(path)])
    assert {p.title: column(labels, "kept")[p.id] for p in patents} == {"Valve": 1, "Pump": 0}


def test_filing_years_limit_the_users_labels(tmp_path):
    dataset = store_patents(tmp_path / "data", [patent(0), patent(1, filing_date=None)])
    path = table(tmp_path, {"kept": [1, 0]})
    assert column(labelled(dataset, labels=[path], filing_years="2010.."), "kept") == {us(0): 1}


@pytest.mark.parametrize(
    ("columns", "kinds", "message"),
    [
        ({"v": [1, 2, "tbd", 4]}, [], "column v: 'tbd' is not a number"),
        ({"v": ["1,234", "2,500", "7"]}, [], "'1,234' may be"),
        ({"v": ["low", "high"]}, ["v=regression"], "'low' is not a number"),
        ({"v": [1, 2, 3]}, ["v=binary"], "3 values"),
        ({"v": [-1, 2, 3]}, ["v=log"], "negative"),
        ({"v": [1, 2]}, ["w=log"], "w is no column.*found: Patent Number, kept, v"),
        ({"v": [1, 1]}, [], r"no column of labels.*v \(one value\)"),
        ({"Patent Number": ["US7000001"], "v": [1]}, [], "US7000001.*US8000000"),
    ],
)
def test_a_doubtful_table_is_refused_and_the_earlier_labels_stay(tmp_path, columns, kinds, message):
    dataset = held(tmp_path, 4)
    labelled(dataset, labels=[table(tmp_path, {"kept": [0, 1]}, "good.csv")])
    with pytest.raises(MsabertError, match=message):
        labelled(dataset, labels=[table(tmp_path, columns)], label_kind=kinds)
    assert column(read_labels(dataset), "kept") == {us(0): 0, us(1): 1}


def test_the_report_shows_no_control_character_of_a_users_file(tmp_path):
    info = labelled(held(tmp_path, 2), labels=[table(tmp_path, {"v": ["\x1b[2Ja", "b"]})]).info
    text = report_text(info.report, info.tasks)
    assert "[2Ja: 50%" in text and "\x1b" not in text


def test_a_real_export_gives_its_outcomes_and_not_its_texts_as_tasks(tmp_path, shared):
    path = str(shared / "outcomes" / "gene_editing.csv")
    labels = labelled(store_patents(tmp_path, read_documents(path)), labels=[path])
    assert own_tasks(labels) == {
        "Cited by Patent Count": "log",
        "Legal Status": "multiclass",
        "granted": "binary",
    }
    assert labels.frame["granted"].value_counts().to_dict() == {1: 28, 0: 25}


def test_the_real_weeks_labels_are_three_tasks(tmp_path, shared):
    path = str(shared / "week" / "labels.csv")
    labels = labelled(store_patents(tmp_path, [patent(0, id="US20230000015")]), labels=[path])
    assert own_tasks(labels) == {
        "technology": "multiclass",
        "foreign_priority": "binary",
        "cpc_codes": "log",
    }
    assert list(labels.frame.loc[0, list(own_tasks(labels))]) == ["A", 0, 3]


@pytest.mark.parametrize("spelling", ["CAFÉ NOIR", "cafe\u0301 noir", " café\u00a0 noir "])
def test_spellings_that_read_the_same_are_one_class(tmp_path, spelling):
    dataset = held(tmp_path, 12)
    labelled(dataset, labels=[table(tmp_path, {"unit": ["café noir"] * 6 + [spelling] + ["thé"] * 5})])
    assert set(column(read_labels(dataset), "unit").values()) == {"café noir", "thé"}


@pytest.mark.parametrize("ending", ["csv", "csv.zip", "dta"])
def test_an_inventors_country_hides_no_patent_of_a_long_table(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(user_table, "EXTRA_ROWS", 5)
    rows = ([7_999_900 + n, ["US", "JP"][n % 2], n / 4] for n in range(102))
    (path := tmp_path / f"a.{ending}").write_bytes(
        user_files.table([["PATENT", "COUNTRY", "xi"], *rows], ending)
    )
    labels = labelled(held(tmp_path, 2), labels=[str(path)])
    assert column(labels, "xi") == {us(0): 25, us(1): 25.25}
    assert "2 of 102 rows" in notes(labels) and "--column country=COUNTRY" in notes(labels)


def test_the_chosen_id_column_is_remembered_with_its_table(tmp_path):
    (path := tmp_path / "a.csv").write_text(f"id,Ours,kept\n1,{us(0)},1\n2,{us(1)},0\n")
    dataset = held(tmp_path, 2)
    for choice in ("Ours", "another table's"):
        labelled(dataset, labels=[str(path)], column=[f"id={choice}"])
    assert column(labelled(dataset, labels=[str(path)]), "kept") == {us(0): 1, us(1): 0}


def test_a_folder_of_json_files_gives_labels(tmp_path):
    (folder := tmp_path / "2018").mkdir()
    for n, decision in enumerate(["ACCEPTED", "REJECTED"]):
        record = {"publication_number": f"{us(n)}B2-20180104", "date_produced": f"2018010{n + 1}"}
        (folder / f"{n}.json").write_text(json.dumps(record | {"decision": decision}))
    labels = labelled(held(tmp_path, 2), labels=[str(folder)])
    assert own_tasks(labels) == {"decision": "binary"}


@pytest.mark.parametrize(
    ("header", "cells", "ids"),
    [
        (
            "Publication number",
            "US2019000777 (A1); US1030000{} (B2)",
            "US2019000777 (A1); US1030000{} (B2)",
        ),
        ("patent,country", "610000{},JP", "JP 610000{}"),
        ("Application Id", "WO201800000{}", "a-{}"),
    ],
)
def test_patents_held_under_the_ids_of_an_earlier_reading_keep_their_labels(
    tmp_path, header, cells, ids
):
    lines = [f"{header},title,kept", *(f"{cells.format(n)},Loom {n},{n % 2}" for n in (1, 2))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    dataset = store_patents(
        tmp_path / "data", [patent(n, id=ids.format(n), title=f"Loom {n}") for n in (1, 2)]
    )
    labels = labelled(dataset, labels=[str(tmp_path / "a.csv")])
    assert column(labels, "kept") == {ids.format(1): 1, ids.format(2): 0}
