import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.storage.base.folder import Folder
from msabert.storage.base.scores import csv_bytes, write_scores


def cells(content, delimiter=","):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx"])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert cells(csv_bytes([[text]])) == [["'" + text]]


def test_negative_numbers_and_ordinary_text_stay_as_they_are():
    row = [-0.25, "-1", "-1e-05", "Lithium-ion cell; a=b", None]
    assert cells(csv_bytes([row])) == [["-0.25", "-1", "-1e-05", "Lithium-ion cell; a=b", ""]]


@given(st.lists(st.text('=+@a;,"\t\n ', max_size=8), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_the_spreadsheet_splits_on(row, delimiter):
    for line in cells(csv_bytes([row]), delimiter):
        assert not any(cell.lstrip(" ").startswith(("=", "+", "@")) for cell in line)


@pytest.mark.parametrize("name", ["s.csv", "s.parquet", "S.JSONL"])
def test_batches_become_one_table(tmp_path, name):
    schema = pa.schema({"id": pa.string(), "value": pa.float64()})
    batches = [
        pa.table([["a", "b"], [-1.5, None]], schema=schema),
        pa.table([["é"], [2.0]], schema=schema),
    ]
    write_scores(Folder(str(tmp_path)), name, batches)
    path = tmp_path / name
    if name.endswith("JSONL"):
        assert json.loads(path.read_text().splitlines()[1]) == {"id": "b", "value": None}
        frame = pd.read_json(path, lines=True)
    else:
        frame = pd.read_csv(path) if name.endswith("csv") else pd.read_parquet(path)
    assert frame["id"].tolist() == ["a", "b", "é"]
    assert frame["value"].fillna(0).tolist() == [-1.5, 0, 2]


def test_a_failure_midway_keeps_the_earlier_table(tmp_path):
    def batches():
        yield pa.table({"id": ["new"]})
        raise MsabertError("stopped")

    (tmp_path / "s.csv").write_text("old")
    with pytest.raises(MsabertError, match="stopped"):
        write_scores(Folder(str(tmp_path)), "s.csv", batches())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
