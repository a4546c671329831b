"""What databases and scripts put into cells, and the headings that drafts have among their claims."""

import io
import json

import docx
import pytest
from matplotlib.figure import Figure

from msabert.notices import MsabertError
from msabert.pipeline.sources.read import read_open_file, read_together
from tests.user_files import table

CLAIMS = ["1. A loom comprising a reed.", "2. The loom of claim 1, with a weaver's bench."]


def read(content, name="a.csv"):
    return list(read_open_file(io.BytesIO(content), name))


def row(**cells):
    [patent] = read(table([list(cells), list(cells.values())], "csv"))
    return patent


@pytest.mark.parametrize(
    "cell",
    [
        repr(CLAIMS),
        json.dumps(CLAIMS),
        json.dumps([{"num": n, "text": text} for n, text in enumerate(CLAIMS)]),
        f"[{CLAIMS[0]!r}\n {CLAIMS[1]!r}]",
    ],
)
def test_a_list_in_a_cell_gives_its_items(cell):
    assert row(claims=cell).claims.split("\n") == CLAIMS


@pytest.mark.parametrize("text", ["[1,2,3]triazole [4]", "['Loom' is a mark]", '[{"unknown": "Loom"}]'])
def test_other_brackets_stay(text):
    assert row(title=text).title == text


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p id='a' num=\"1\">One.</p><p num=2>Two<img file='a.tif'/>parts.</p>", "One.\nTwo parts."),
        ('See <figref idref="D">FIG. 1</figref>.', "See FIG. 1."),
        ("It reads <title>x</title> and <img src=y>.", "It reads <title>x</title> and <img src=y>."),
        ("If a<b and c>d, print <name>.", "If a<b and c>d, print <name>."),
    ],
)
def test_tags_leave_and_comparisons_stay(cell, text):
    assert row(abstract=cell).abstract == text


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("keys", [["patents"], ["data", "results"]])
def test_rows_inside_an_answer_are_found(indent, keys):
    value = [{"patent_id": "8100001", "title": "Loom"}, {"patent_id": "8100002", "title": "Reed"}]
    for key in keys:
        value = {"count": 2, "errors": [], key: value}
    found = read(json.dumps(value, indent=indent).encode(), "a.json")
    assert [(p.id, p.title) for p in found] == [("US8100001", "Loom"), ("US8100002", "Reed")]


@pytest.mark.parametrize("before", ["```json", "// an export"])
def test_json_with_something_before_it_is_refused_with_the_line(before):
    with pytest.raises(MsabertError, match="In line 1, it is not valid JSON"):
        read(f"{before}\n{json.dumps([{'title': 'Loom'}], indent=1)}".encode(), "a.json")


def test_a_patents_citations_are_not_taken_for_the_rows():
    value = {"id": "US8100001", "title": "Loom", "cited": [{"id": "US7000001", "title": "Reed"}]}
    assert [patent.id for patent in read(json.dumps(value).encode(), "a.json")] == ["US8100001"]


@pytest.mark.parametrize(
    ("cells", "id"),
    [
        ({"id": "1", "publication_number": "US-8100002-B2"}, "US8100002"),
        ({"id": "1", "publication_number": ""}, "1"),
        ({"id": "ACME-17", "publication_number": "US8100002"}, "ACME-17"),
        ({"id": "1", "url": "https://patents.google.com/patent/EP2100002B1/en"}, "EP2100002B1"),
        ({"url": "https://example.org/news/8100002"}, "a-1"),
        ({"id": "JP2019100002      A  2019-06-18 [JP2019100002]"}, "JP2019100002A"),
        ({"id": "110100002", "jurisdiction": "CN"}, "CN110100002"),
        ({"id": "AB123456.pdf"}, "AB123456.pdf"),
        ({"id": "8100002 rev 2"}, "8100002 rev 2"),
        ({"公开(公告)号": "US8100002B2"}, "US8100002"),
    ],
)
def test_a_row_gets_the_number_wherever_it_stands(cells, id):
    assert row(**cells, title="Loom").id == id


@pytest.mark.parametrize("column", ["url", "publication_number"])
def test_a_wanted_row_is_found_behind_its_counter(tmp_path, column):
    rows = [[n, f"https://patents.google.com/patent/US{8100000 + n}", "Loom"] for n in range(1, 3000)]
    (path := tmp_path / "a.csv").write_bytes(table([["id", column, "title"], *rows], "csv"))
    assert [patent.id for patent in read_together({str(path): {}}, {"US8102500"})] == ["US8102500"]


def test_chinese_names_and_dates_are_read():
    patent = row(**{"标题(英文)": "Loom", "申请日": "2015年3月2日", "申请人": "Looms Co"})
    assert (patent.title, str(patent.filing_date), patent.owners) == (
        "Loom",
        "2015-03-02",
        ("Looms Co",),
    )


@pytest.mark.parametrize(
    "lines",
    [
        [CLAIMS[0], "### Claims 2-3: Seats", CLAIMS[1]],
        ["**Apparatus claims 1 to 2**", *CLAIMS],
        [CLAIMS[0], "## Dependent Claims 2–2", CLAIMS[1]],
        ["### Claim 1: Widest Claim", CLAIMS[0][3:], "**Claim 2 - Seat**", CLAIMS[1][3:]],
    ],
)
def test_headings_and_labels_among_the_claims_are_left_out(lines):
    [patent] = read("\n\n".join(["# Loom", "## Claims", *lines]).encode(), "a.md")
    assert patent.claims.split("\n") == CLAIMS


def test_a_cancelled_range_and_a_claims_first_words_stay():
    lines = ["Claims", "Claim 1: Loom comprising:", "A reed.", "Claims 2-3 (canceled)", "4. A reed."]
    [patent] = read("\n\n".join(lines).encode(), "a.md")
    assert "Loom comprising: A reed." in patent.claims and "canceled" in patent.claims


def word(*parts):
    document = docx.Document()
    for part in parts:
        document.add_paragraph(part) if isinstance(part, str) else part(document)
    document.save(sink := io.BytesIO())
    return sink.getvalue()


def test_a_cell_named_claims_is_no_heading():
    def grid(document):
        cells = [cell for line in document.add_table(2, 2).rows for cell in line.cells]
        for cell, text in zip(cells, ["Year", "Claims", "1998", "Steel reed"], strict=True):
            cell.text = text

    [patent] = read(word("Loom", "Description", grid, "It weaves.", "Claims", *CLAIMS), "a.docx")
    assert patent.claims.split("\n") == CLAIMS and "Steel reed" in patent.description


@pytest.mark.parametrize("heading", [[], ["Title"]])
@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("Loom with a Reed and", "Method of Weaving", True),
        ("Loom with a Reed", "for Weaving Felt", True),
        ("LOOM WITH A CUSHIONED SHUTTLE AND REED", "WEAVING METHOD THEREFOR", True),
        ("Loom with a Reed", "Ann Weaver", False),
        ("Loom with a Reed", "by Ann Weaver", False),
    ],
)
def test_a_title_may_run_over_two_paragraphs(heading, first, second, joined):
    [patent] = read(word(*heading, first, second, "Abstract", "It weaves."), "a.docx")
    assert patent.title == (f"{first} {second}" if joined else first)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tiff", "a", "a.docx"])
def test_a_picture_is_called_a_scan(name):
    kind = name[2:] if name[2:] not in ("", "docx") else "png"
    Figure(figsize=(1, 1)).savefig(picture := io.BytesIO(), format=kind)
    content = word("Page 1", lambda d: d.add_picture(picture)) if "docx" in name else picture.getvalue()
    with pytest.raises(MsabertError, match="is a scan"):
        read(content, name)


def test_a_table_of_numbers_alone_advises_no_option_that_a_command_may_lack():
    with pytest.raises(MsabertError, match="no table of text") as error:
        read(b"id\nUS8100002\n")
    assert set(error.value.notice.remedy.settings) == {"column"}
