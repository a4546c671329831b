"""Kinds of file that are easily misread, with invented content."""

import importlib.util
import io
import json
import random
import textwrap
import zipfile
from datetime import date

import docx
import openpyxl
import pyarrow as pa
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from msabert.notices import MsabertError
from msabert.patent.record import Patent, WrittenRow
from msabert.pipeline.sources.read import read_documents
from msabert.pipeline.views.scores.input_columns import with_input_columns
from msabert.storage.base.scores import write_table

SENTENCE = (
    "The shuttle 15 crosses the warp of loom {}, and the reed 20 then beats the weft into its place."
)


def one(path):
    [patent] = read_documents(path)
    return patent


def published(path, seed):
    """A grant whose lines stand in the file in a random order."""
    front = ["(54) LOOM WITH A QUIET", "SHUTTLE", "(73) Assignee: Looms, Inc., Weaverton, OH (US)"]
    front += [
        "(21) Appl. No.: 13/100,002",
        "(22) Filed: May 3, 2011",
        "(52) U.S. Cl.",
        "CPC .... D03D 49/24 (2013.01)",
    ]
    front += ["(58) Field of Classification Search", "CPC .... D03J 5/00"]
    abstract = [
        "(57) ABSTRACT",
        "A loom has a shuttle that is cush-",
        "ioned.",
        "2 Claims, 1 Drawing Sheet",
    ]
    body = [
        "LOOM WITH A QUIET",
        "SHUTTLE",
        *textwrap.wrap(" ".join(map(SENTENCE.format, range(12))), 48),
    ]
    body += [
        "   We claim:",
        "   1. A loom having the shuttle of FIG.",
        "2.",
        "   2. The loom of claim 1.",
        "* * * * *",
    ]

    def columns(left, right):
        return [
            (x + 9 * t.startswith(" "), 680 - 11 * n, t.strip())
            for x, c in ((72, left), (318, right))
            for n, t in enumerate(c)
        ]

    pages = [
        [
            (72, 720, "(12) United States Patent"),
            (330, 720, "(10) Patent No.: US 8,100,002 B1"),
            (330, 705, "(45) Date of Patent: Jan. 24, 2012"),
            (520, 750, "bar"),
            *columns(front, abstract),
        ],
        [(72, 735, "U.S. Patent   Jan. 24, 2012   Sheet 1 of 1"), (250, 400, "FIG. 1 shuttle")],
        [
            (260, 740, "US 8,100,002 B1"),
            (180, 722, "1"),
            (426, 722, "2"),
            (302, 636, "5"),
            (300, 581, "10"),
            *columns(body[:17], body[17:]),
        ],
    ]
    with rc_context({"pdf.use14corefonts": True}), PdfPages(path) as file:
        for page in pages:
            figure = Figure(figsize=(8.5, 11))
            for x, y, text in random.Random(seed).sample(page, len(page)):
                figure.text(x / 612, y / 792, text, size=9, family="Helvetica", weight="medium")
            file.savefig(figure)
    return path


@pytest.mark.parametrize("seed", [0, 1])
def test_a_published_patent_is_read_by_its_codes_and_columns(tmp_path, seed):
    patent = one(published(tmp_path / "a.pdf", seed))
    assert (patent.id, patent.cpc, patent.owners) == ("US8100002", ("D03D49/24",), ("Looms, Inc.",))
    assert (patent.filing_date, patent.publication_date) == (date(2011, 5, 3), date(2012, 1, 24))
    assert patent.sections[:3] == (
        "LOOM WITH A QUIET SHUTTLE",
        "A loom has a shuttle that is cushioned.",
        "1. A loom having the shuttle of FIG. 2.\n2. The loom of claim 1.",
    )
    assert patent.description.split() == " ".join(map(SENTENCE.format, range(12))).split()


@pytest.mark.parametrize("step", [1, 5])
def test_line_numbers_leave_and_a_wrapped_title_is_whole(tmp_path, step):
    lines = [
        "Loom with a Shuttle That Is Cushioned by",
        "Felt",
        "Description:",
        *["It has", "20 reeds."] * 5,
    ]
    numbered = (f"{n if n % step == 0 else '':>2}  {line}" for n, line in enumerate(lines, 1))
    (path := tmp_path / "a.txt").write_text("\n".join(numbered))
    assert one(path).title == "Loom with a Shuttle That Is Cushioned by Felt"
    assert one(path).description.split("\n") == ["It has 20 reeds."] * 5


def test_word_keeps_symbols_and_powers_and_drops_hidden_text(tmp_path):
    paragraph = (document := docx.Document()).add_paragraph("1. A loom comprising 10")
    paragraph.add_run("4").font.superscript = True
    paragraph.add_run(" threads of 5 ")
    paragraph.add_run("W").font.name = "Symbol"
    paragraph.add_run(" ask the weaver").font.hidden = True
    document.save(tmp_path / "a.docx")
    assert one(tmp_path / "a.docx").claims == "1. A loom comprising 10^4 threads of 5 Ω"


def repacked(content, path, part, change):
    with zipfile.ZipFile(content) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if name == part else source.read(name))
    return path


@pytest.mark.parametrize(
    "part", ["word/document.xml", "word/styles.xml", "xl/styles.xml", "xl/worksheets/sheet1.xml"]
)
def test_any_part_that_expands_without_end_is_refused(tmp_path, part):
    (docx.Document() if "word" in part else openpyxl.Workbook()).save(content := io.BytesIO())
    path = repacked(
        content, tmp_path / "file", part, lambda xml: xml.replace(b"</", b"<p/>" * 2_000_000 + b"</", 1)
    )
    with pytest.raises(MsabertError, match="past the limit"):
        one(path)


def test_notes_and_empty_formatted_cells_count_for_nothing(tmp_path):
    (book := openpyxl.Workbook()).active.append(["Title", "My search"])
    for cells in (["Title", "Abstract"], ["Loom", "It weaves."]):
        (book["hits"] if "hits" in book else book.create_sheet("hits")).append(cells)
    book.save(content := io.BytesIO())
    rows = b"".join(b'<row r="%d"><c r="XFD%d" s="0"/></row>' % (n, n) for n in range(3, 50_000))
    path = repacked(
        content,
        tmp_path / "a.xlsx",
        "xl/worksheets/sheet2.xml",
        lambda xml: xml.replace(b"</sheetData>", rows + b"</sheetData>"),
    )
    assert one(path).sections[:2] == ("Loom", "It weaves.")


def test_short_names_entities_claim_columns_codes_and_owners(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Pat. No.,TI,Claim 2,Claim 1,Appl. Dt,IPC Classes,Applicants\n"
        "8100002,Warp &amp; TiO<sub>2</sub>,The loom of claim 1.,A loom.,"
        "2011-05-03,D03D049241,A [US]; B\n"
    )
    patent = one(path)
    assert (patent.id, patent.title, patent.ipc) == ("US8100002", "Warp & TiO2", ("D03D",))
    assert (patent.claims, patent.filing_date) == (
        "1. A loom.\n2. The loom of claim 1.",
        date(2011, 5, 3),
    )
    assert patent.owners == ("A", "B")


def test_written_tables_keep_types_accents_and_say_what_excel_cuts(caplog):
    cells = {"n": "1200.5", "day": "2020-03-04", "zip": "01234", "long": "é\uffff" * 20_000}
    patent = Patent("a", written=WrittenRow(list(cells), list(cells.values()), typed=False))
    [table] = with_input_columns([([patent], pa.table({"id": ["a"]}))], ".xlsx")
    write_table(sheet := io.BytesIO(), ".xlsx", [table])
    number, day, code, long, _ = list(openpyxl.load_workbook(sheet).active.values)[1]
    assert (number, day.date(), code) == (1200.5, date(2020, 3, 4), "01234")
    assert long.startswith("é é") and long.endswith("[cut]") and "too long for Excel" in caplog.text
    write_table(text := io.BytesIO(), ".csv", [table])
    assert text.getvalue().startswith(b"\xef\xbb\xbfn,")


def test_the_shared_misread_files_read_rightly(shared, command, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    spec = importlib.util.spec_from_file_location("check", shared / "misread/check.py")
    spec.loader.exec_module(check := importlib.util.module_from_spec(spec))
    for name, checks in json.loads((shared / "misread/expected.json").read_text()).items():
        rows = list(map(json.loads, command("parse", shared / "misread" / name).out.splitlines()))
        assert not list(filter(None, (check.fault(each, rows) for each in checks))), name
