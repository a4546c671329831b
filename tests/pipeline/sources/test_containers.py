import gzip
import warnings
import zipfile
from datetime import date
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.pipeline.sources import archives
from msabert.pipeline.sources.read import read_documents
from msabert.pipeline.sources.tables import grids as sheets
from tests.full_text import grant
from tests.user_files import ENDINGS, table, zipped

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
SAVED = [(ending, ",", "utf-8") for ending in ENDINGS]
SAVED += [("csv", separator, encoding) for separator in ",;\t|" for encoding in ENCODINGS]
SAVED += [(f"csv.{packing}", ";", encoding) for packing in ("gz", "zip") for encoding in ENCODINGS]
WORDS = ["loom", "reed,", '2"', "a;b", "x|y", "Société", "Müller", "25 °C", "l’eau", "5 µm", "Peña"]
TEXT = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
ROW = st.tuples(
    st.integers(4_000_000, 12_000_000), TEXT, TEXT, st.dates(date(1976, 1, 1), date(2024, 1, 1))
)


def read(folder, name, content):
    (folder / name).write_bytes(content)
    return list(read_documents(str(folder / name)))


@settings(max_examples=4, phases=[Phase.generate])
@given(st.lists(ROW, min_size=1, max_size=4))
def test_a_table_gives_the_same_patents_in_every_container_encoding_and_separator(
    tmp_path_factory, rows
):
    cells = [
        ["Patent Number", "Title", "Abstract", "Filing Date"],
        *([*r[:3], str(r[3])] for r in rows),
    ]
    expected = [(f"US{number}", *rest) for number, *rest in rows]
    for saved in SAVED:
        patents = read(tmp_path_factory.getbasetemp(), f"table.{saved[0]}", table(cells, *saved))
        assert [(p.id, p.title, p.abstract, p.filing_date) for p in patents] == expected, saved


@pytest.mark.parametrize("rows_before", [0, 1100])
def test_one_accent_in_windows_1252_is_read(tmp_path, rows_before):
    names = ["Nestlé", "Würth", "Ørsted", "São", "Weiß", "Citroën", "Åkesson", "Niño", "Brand®"]
    for name in names[:1] if rows_before else names:
        rows = [["title"], *[["loom " * 200]] * rows_before, [name]]
        assert read(tmp_path, "a.csv", table(rows, "csv", encoding="cp1252"))[-1].title == name


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Ткацкий станок", "cp1251"), ("自動織機の株式会社", "cp932")],
)
def test_text_in_another_encoding_is_read(tmp_path, name, encoding):
    assert read(tmp_path, "a.csv", f"id,title\nx,{name}\n".encode(encoding))[0].title == name


@pytest.mark.parametrize(("separator", "encoding"), [("\t", "utf-16"), (",", "utf-8")])
def test_a_table_may_be_saved_as_txt(tmp_path, separator, encoding):
    content = table([["id", "title"], ["x", "Métier"]], "csv", separator, encoding)
    assert [(p.id, p.title) for p in read(tmp_path, "a.txt", content)] == [("x", "Métier")]


def test_typed_cells_keep_their_values(tmp_path):
    rows = [["id", "title", "filed"], [7861515, "Loom", date(2008, 2, 3)]]
    assert read(tmp_path, "a.xls", table(rows, "xls"))[0].filing_date == date(2008, 2, 3)
    frame = pd.DataFrame({"id": np.float32([7861515]), "title": ["Loom"], "xi": np.float32([0.1])})
    frame.assign(filed=pd.Timestamp("2008-02-03")).to_stata(tmp_path / "a.dta", write_index=False)
    (patent,) = read_documents(str(tmp_path / "a.dta"))
    assert (patent.id, patent.cells["xi"], patent.filing_date) == ("US7861515", "0.1", date(2008, 2, 3))


def test_a_zip_may_hold_a_note_beside_its_table_but_no_second_table(tmp_path):
    members = {"README.txt": "Hello", "__MACOSX/._t.csv": "\0", "t.csv": "title\nLoom"}
    assert read(tmp_path, "t.csv.zip", zipped(members))[0].id == "t-1"
    with pytest.raises(MsabertError, match="just one table"):
        read(tmp_path, "t.zip", zipped(members | {"u.csv": "title\nReed"}))


def test_uspto_text_is_never_taken_for_a_table(tmp_path):
    assert (
        read(tmp_path, "a.zip", zipped({"a.xml": grant(), "list.csv": "title\nLoom"}))[0].id
        == "US9000001"
    )
    assert read(tmp_path, "a.xml.gz", gzip.compress(grant().encode()))[0].id == "US9000001"


def test_a_workbook_with_features_unknown_to_the_library_reads_quietly(tmp_path):
    with zipfile.ZipFile(BytesIO(table([["title"], ["Loom"]], "xlsx"))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet, extra = "xl/worksheets/sheet1.xml", b'<extLst><ext uri="{0}"/></extLst></worksheet>'
    parts[sheet] = parts[sheet].replace(b"</worksheet>", extra)
    with warnings.catch_warnings(action="error"):
        assert read(tmp_path, "a.xlsx", zipped(parts))[0].title == "Loom"


@pytest.mark.parametrize("ending", ["csv.gz", "csv.zip", "xls", "dta", "dta.zip"])
def test_a_container_that_is_cut_short_is_refused(tmp_path, ending):
    content = table([["title"], *([f"Loom {n}"] for n in range(200))], ending)
    with pytest.raises(MsabertError, match=r"damaged|not a readable"):
        read(tmp_path, f"a.{ending}", content[: len(content) // 2])


@pytest.mark.parametrize("ending", ["csv.gz", "csv.zip", "dta.gz", "xls"])
def test_every_container_is_held_to_its_limit(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(archives, "MAX_PACKING_RATIO", 5)
    monkeypatch.setattr(sheets, "MAX_XLS_BYTES", 1000)
    with pytest.raises(MsabertError, match="past the limit"):
        read(tmp_path, f"a.{ending}", table([["title"], *[["loom " * 200]] * 100], ending))
