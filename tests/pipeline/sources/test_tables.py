import csv
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.patent.record import Patent
from msabert.pipeline.sources.read import read_documents
from msabert.pipeline.sources.tables.table_reader import open_table

ROWS = [["US 7,861,515 B2", "Pot; lid", "3"], ["007", "Kettle", None], [None, "Pan", "0.5"]]
COLUMNS = ["Patent No.", "Title", "score"]
CLEAN = 'Patent No.,Title,score\n"US 7,861,515 B2",Pot; lid,3\n007,Kettle,\n,Pan,0.5\n'


def written(folder, text, name="docs.csv"):
    (folder / name).write_bytes(text.encode())
    return str(folder / name)


def cells(path):
    with open_table(str(path)) as table:
        return [row.cells for row in table.rows()]


def check(path):
    assert cells(path) == [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
    ids = ["US7861515", "007", "docs-3"]
    titles = [row[1] for row in ROWS]
    assert [(p.id, p.title) for p in read_documents(path)] == list(zip(ids, titles, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My portfolio,,\nTitle:,Spring\n\n" + CLEAN.replace("\n007", "\n,,\n007"),
        'sep=;\nPatent No.;Title;score\nUS 7,861,515 B2;"Pot; lid";3\n007;Kettle\n;Pan;0.5',
        "\tPatent No.\tTitle\tscore\n0\tUS 7,861,515 B2\tPot; lid\t3\n1\t007\tKettle\t\n2\t\tPan\t0.5",
        CLEAN.replace("\n007", "\nPatent No.,Title,score\n007"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    check(written(tmp_path, text))


def test_other_formats_read_like_csv(tmp_path):
    frame = pd.DataFrame(ROWS, columns=COLUMNS).astype({"score": float})
    frame.to_parquet(tmp_path / "docs.parquet")
    frame.to_json(tmp_path / "docs.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "docs.json", orient="records", indent=2)
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Portfolio"], [], COLUMNS, [*ROWS[0][:2], 3], ROWS[1], [None, "Pan", 0.5]):
        sheet.append(row)
    book.save(tmp_path / "docs.xlsx")
    for ending in ("parquet", "jsonl", "json", "xlsx"):
        check(str(tmp_path / f"docs.{ending}"))


@given(st.lists(st.text('ab,;"|\t\n ', max_size=9), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cell_survives_any_separator(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "note"), *enumerate(texts)])
    assert [row["note"] for row in cells(path)] == [text.strip() or None for text in texts]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,title\na,"Pot\nb,Pan\n', "line 2: a quoted cell does not end"),
        ("id,title,Title\na,b,c\n", "2 columns are named 'title'"),
        ("id,title\n", "has no readable rows"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(MsabertError, match=message):
        next(read_documents(written(tmp_path, text)))


def test_a_row_with_an_unquoted_separator_is_skipped(tmp_path):
    skipped, patent = read_documents(written(tmp_path, "id,title\nUS 7,861,515,Pot\nb,Pan\n"))
    assert (skipped.reason, patent.id) == ("malformed row", "b")
    assert "line 2: 4 cells under 2 columns" in skipped.detail


def test_bare_digits_of_another_office_do_not_become_a_us_id(tmp_path):
    path = written(tmp_path, "Jurisdiction,Number,Title\nEP,3857543,Pot\nUS,3957543,Pan\n")
    assert [patent.id for patent in read_documents(path)] == ["EP 3857543", "US3957543"]


def test_a_row_gives_codes_dates_and_one_claim_a_line(tmp_path):
    text = (
        "ID,CLAIMS,Abstract,CPC,Filing date,Application Number\n"
        'a,"We claim:\n1. A pot with:\n  a lid.\n2. The pot of claim\n1. ",N/A,"A47J 27/21;;b01d1/00",'
        '03/04/2020,"15/458,258"\nb,1. A pan.,,,25/04/2020,\n'
    )
    assert next(read_documents(written(tmp_path, text))) == Patent(
        id="a",
        application_number="15458258",
        claims="1. A pot with: a lid.\n2. The pot of claim 1.",
        cpc=("A47J27/21", "B01D1/00"),
        cpc_source="document",
        filing_date=date(2020, 4, 3),
        format="own-csv",
        source="docs.csv",
    )


def test_a_doubtful_date_is_left_empty_with_a_warning(tmp_path, command):
    outcome = command("parse", written(tmp_path, "title,filed\nPot,03/04/2020\n"))
    assert '"filing_date": null' in outcome.out
    assert "line 2" in outcome.err
    assert "day/month or month/day" in outcome.err


def test_a_bad_row_is_skipped_and_the_rest_are_read(tmp_path):
    text = '{"id": "a", "title": null}\n{"id": \n[1]\n{"claims": ["1. A pot.", "2. A \\ud800pan."]}\n'
    *skipped, patent = read_documents(written(tmp_path, text, "docs.jsonl"))
    assert [(item.document, item.reason) for item in skipped] == [
        ("a", "no text"),
        ("docs-2", "malformed row"),
        ("docs-3", "malformed row"),
    ]
    assert (patent.id, patent.claims) == ("docs-4", "1. A pot.\n2. A ?pan.")


def test_a_cell_may_hold_three_million_characters(tmp_path):
    text = "word, " * 520_000 + "end"
    (patent,) = read_documents(written(tmp_path, f'id,description\na,"{text}"\n'))
    assert patent.description == text


def test_a_table_without_sections_names_its_columns(tmp_path):
    with pytest.raises(MsabertError, match=r"no title, abstract.*found: id, score"):
        list(read_documents(written(tmp_path, "id,score\na,1\n")))
