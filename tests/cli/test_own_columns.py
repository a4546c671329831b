"""The user's own columns come back as they were."""

import csv
import json
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from msabert.notices import collected
from msabert.pipeline.sources.read import read_documents
from tests.scored_runs import trained

HEADER = [
    "Ref",
    "Fee",
    "Title",
    "Title - DWPI",
    "Due",
    "Code",
    "percentile",
    "Note",
    "Note",
    "Count",
    "Filed",
]
ROWS = [
    [
        "4711.1",
        "$1,200",
        "A valve",
        "Valve of a wall",
        "2020-01-02 14:35",
        "2E5",
        "a",
        "N/A",
        "x ",
        "3",
        "2020-01-02",
    ],
    [
        "4711.10",
        "€900",
        "A wall",
        "Wall of fiber",
        "2020-01-03 09:00",
        "007",
        "b",
        "",
        "y",
        "12",
        "2021-03-04",
    ],
]


def scored(command, path, ending):
    out = path.with_name(f"out{ending}")
    result = command("score", path, "--run", trained().folder, "--out", out, "--keep-columns")
    assert result.code == 0, result.err
    return out


def read(path):
    if path.suffix == ".csv":
        return list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    if path.suffix == ".xlsx":
        return list(openpyxl.load_workbook(path).active.values)
    if path.suffix == ".jsonl":
        records = list(map(json.loads, path.read_text().splitlines()))
        return [list(records[0]), *(list(record.values()) for record in records)]
    if path.suffix == ".dta":
        with pd.read_stata(path, iterator=True) as file:
            return [list(file.variable_labels().values()), *file.read().to_numpy().tolist()]
    table = pq.read_table(path)
    return [table.column_names, *zip(*table.to_pydict().values(), strict=True)]


def save(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Old" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".jsonl", ".parquet", ".dta"])
@pytest.mark.parametrize("source", [".csv", ".xlsx"])
def test_texts_come_back_first_and_unchanged_in_every_format(command, tmp_path, source, ending):
    if (path := tmp_path / f"in{source}").suffix == ".xlsx":
        save(path, {"US": [HEADER, *ROWS]})
    else:
        with path.open("w", encoding="utf-8") as file:
            csv.writer(file).writerows([HEADER, *ROWS])
    header, *rows = read(scored(command, path, ending))
    twice = "Note" if ending in (".csv", ".xlsx") else "Note (2)"
    assert list(header[:11]) == [*HEADER[:8], twice, *HEADER[9:]] and "msabert_percentile" in header
    assert [[str(cell or "").removesuffix(" 00:00:00") for cell in row[:11]] for row in rows] == ROWS
    assert isinstance(rows[0][9], str) == (source == ".xlsx" or ending == ".csv")


def test_a_workbooks_numbers_keep_their_types_and_formats(command, tmp_path):
    values = ["A valve", 1200, 0.25, datetime(2020, 1, 2, 14, 35), time(14, 35), True, "=1+1", "12"]
    book = save(
        path := tmp_path / "in.xlsx", {"US": [["title", *"bcdefgh"], values, ["A wall", "N/A"]]}
    )
    book.active["B2"].number_format, book.active["C2"].number_format = '"$"#,##0', "0%"
    book.active["G2"].data_type = "s"
    book.save(path)
    sheet = openpyxl.load_workbook(scored(command, path, ".xlsx")).active
    assert [cell.value for cell in sheet[2][:8]] == values and sheet["B3"].value == "N/A"
    assert [cell.number_format for cell in sheet[2][:8]] == [c.number_format for c in book.active[2]]
    assert sheet["G2"].data_type == "s"
    assert pd.read_parquet(scored(command, path, ".parquet"))["b"].tolist() == ["1200", "N/A"]


def test_typed_columns_keep_their_types_across_batches(command, tmp_path):
    late = [None] * 70
    own = pa.table(
        {
            "title": ["A valve"] * 71,
            "big": [*late, 2**60],
            "codes": [*late, ["A61K", "H01M"]],
            "day": [*late, date(2020, 1, 2)],
            "share": [*late, 1.0],
        }
    )
    pq.write_table(own, path := tmp_path / "in.parquet")
    assert pq.read_table(scored(command, path, ".parquet")).select(own.column_names).equals(own)
    assert read(scored(command, path, ".xlsx"))[-1][1:3] == (str(2**60), '["A61K", "H01M"]')


def test_a_row_with_a_stray_comma_keeps_its_id_and_cells(command, tmp_path):
    (path := tmp_path / "in.csv").write_text("id,title,fee\nA1,A valve,5\nA2,A wall, with fiber,6\n")
    found = pd.read_csv(scored(command, path, ".csv"), dtype=str)
    assert found.iloc[1, :4].tolist() == ["A2", "A wall", "with fiber", "6"]
    assert found["reason"][1].startswith("malformed row") and "msabert_id" not in found


def test_every_sheet_with_patents_is_read_or_named(tmp_path):
    sheets = {
        "Cover": [["Our portfolio"]],
        "US": [["id", "title", "abstract"], [1, "A valve", "It shuts."]],
        "EP": [["Sorted by date"], ["Title", "Id"], ["A wall", 1], ["A loom", 2]],
        "Claims": [["id", "claims"], [1, "1. A valve."]],
        "Old": [["id", "title"], [3, "A rake"]],
    }
    save(path := tmp_path / "in.xlsx", sheets)
    with collected() as said:
        found = {patent.id: (patent.title, patent.source[-2:]) for patent in read_documents(path)}
    assert found == {"1": ("A valve", "US"), "EP/1": ("A wall", "EP"), "2": ("A loom", "EP")}
    assert "not read: Claims, Old" in said[-1].text
