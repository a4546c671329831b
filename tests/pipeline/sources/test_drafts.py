import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from msabert.notices import MsabertError
from msabert.pipeline.sources.read import read_documents
from tests.user_files import pdf, word_draft

SECTIONS = (
    "Quiet kettle",
    "A kettle that boils quietly.",
    "1. A kettle with: a lid.\n2. The kettle of claim 1, in steel.",
    "BACKGROUND\nKettles are loud, see the claims.",
)
DRAFTS = {
    "filing.txt": "Quiet kettle\n\nBACKGROUND\n[0001] Kettles are loud, see the\nclaims.\n\nCLAIMS\n"
    "What is claimed is:\n1. A kettle with:\n\ta lid.\n2. The kettle of claim\n1, in steel.\n\n"
    "ABSTRACT OF THE DISCLOSURE\nA kettle that\nboils quietly.\n",
    "labelled.txt": "title: Quiet kettle\r\nAbstract: A kettle that boils quietly.\r\n"
    "We claim: 1. A kettle with: a lid.\r\n2. The kettle of claim 1, in steel.\r\n"
    "Description:\r\nBACKGROUND\r\nKettles are loud, see the claims.",
    "hashes.md": "# Quiet kettle\n<!-- to do -->\n## 1. Abstract\nA **kettle** that boils _quietly_.\n"
    "## BACKGROUND\n[Kettles](kettles.md) are loud, see the claims.\n"
    "## Claims\n1. A kettle with:\n   - a lid.\n1. The kettle of claim 1, in steel.\n",
    "underlined.md": "Title\n=====\nQuiet kettle\n\n**Abstract:** A kettle that boils quietly.\n\n"
    "Claims\n------\n1. A kettle with: a lid.\n2. The kettle of claim 1, in steel.\n\n"
    "BACKGROUND\n---\nKettles are loud, see the claims.",
}


def draft(path, text=None):
    if text is not None:
        path.write_text(text)
    (patent,) = read_documents(str(path))
    return patent


@pytest.mark.parametrize("name", DRAFTS)
def test_the_usual_headings_give_the_four_sections(tmp_path, name):
    patent = draft(tmp_path / name, DRAFTS[name])
    assert (patent.id, patent.sections) == (name.partition(".")[0], SECTIONS)


def test_word_gives_numbered_claims_tables_and_the_text_after_tracked_changes(tmp_path):
    document = docx.Document()
    document.add_heading("Quiet kettle", 0)
    document.add_paragraph().add_run("Abstract").bold = True
    paragraph = document.add_paragraph("A kettle that boils ")._p
    for change in (
        "del><w:r><w:delText>loudly</w:delText></w:r></w:del",
        "ins><w:r><w:t>quietly.</w:t></w:r></w:ins",
    ):
        paragraph.append(parse_xml(f"<w:{change[:3]} {nsdecls('w')}{change[3:]}>"))
    document.add_heading("BACKGROUND", 1)
    document.add_table(1, 1).cell(0, 0).text = "Kettles are\tloud, see the claims."
    document.add_heading("Claims", 1)
    document.add_paragraph("A kettle with:", "List Number")
    document.add_paragraph("a lid.")
    document.add_paragraph("The kettle of claim 1, in steel.", "List Number")
    document.save(tmp_path / "kettle.docx")
    assert draft(tmp_path / "kettle.docx").sections == SECTIONS


def test_an_unusual_heading_after_the_claims_opens_the_description(tmp_path):
    patent = draft(tmp_path / "a.md", "## Claims\n### Claim 1\nA pot.\n## Trials\nIt worked.")
    assert patent.sections == ("", "", "1. A pot.", "Trials\nIt worked.")


@pytest.mark.parametrize("text", ["Dear all,\nlunch is at noon.", "Abstract\n\nClaims\n"])
def test_a_draft_without_sections_says_which_headings_to_use(tmp_path, text):
    with pytest.raises(MsabertError, match=r"note.txt has no recognisable section.*Abstract"):
        draft(tmp_path / "note.txt", text)


@pytest.mark.parametrize(
    "heading",
    [
        *("CLAIMS (draft)", "## Proposed claims", "**Claims – version 3**", "Section 7: Claims"),
        *("5. PATENT CLAIMS (20 total: 3 independent)", "Draft Claim Set", "CLAIMS, AS AMENDED"),
    ],
)
def test_a_heading_may_have_extra_words(tmp_path, heading):
    text = f"Loom\n\nAbstract (150 words)\n\nIt weaves.\n\n{heading}\n\n1. A loom.\n"
    assert draft(tmp_path / "a.md", text).sections == ("Loom", "It weaves.", "1. A loom.", "")


@pytest.mark.parametrize(
    "line", ["## Priority claim", "CLAIM OF PRIORITY", "## Notes on claims", "Claims, however, differ"]
)
def test_a_line_that_only_mentions_claims_opens_none(tmp_path, line):
    assert draft(tmp_path / "a.md", f"Background\n\nLooms jam.\n\n{line}\n\nNone is made.").claims == ""


@pytest.mark.parametrize(
    "heading", ["OATH", "Signature of the Inventor", "### Checklist", "Keywords: a, b."]
)
def test_an_unknown_heading_ends_the_abstract_and_the_claims(tmp_path, heading):
    text = (
        f"Claims\n\n1. A loom.\n\n{heading}\n\nFirst.\n\nAbstract\n\nIt weaves.\n\n{heading}\n\nSecond."
    )
    patent = draft(tmp_path / "a.md", text)
    assert (patent.abstract, patent.claims) == ("It weaves.", "1. A loom.")
    assert "First." in patent.description and "Second." in patent.description


def test_headings_that_group_the_claims_do_not_end_them(tmp_path):
    text = "## Claims\n### Independent claims\n1. A loom of:\n\nR1-X\n\nor R2.\n### Reeds\n2. A reed.\n"
    assert draft(tmp_path / "a.md", text).claims == "1. A loom of: R1-X or R2.\n2. A reed."


@pytest.mark.parametrize(
    "cover",
    [
        "U.S. NON-PROVISIONAL UTILITY PATENT APPLICATION\n\nfor\n\nSILENT LOOM",
        "IN THE UNITED STATES PATENT AND TRADEMARK OFFICE\n\nInventor: A. N.\n\nSILENT\nLOOM",
        "Attorney Docket No. 12-3\n\nCONFIDENTIAL – DRAFT\n\nSPECIFICATION\n\nSILENT LOOM",
        "# Provisional Application for Patent\n## SILENT LOOM\n- [Claims](#claims)",
        "# Patent application: SILENT LOOM",
    ],
)
def test_a_cover_line_is_not_the_title(tmp_path, cover):
    assert draft(tmp_path / "a.md", f"{cover}\n\nABSTRACT\n\nIt weaves.").title == "SILENT LOOM"


@pytest.mark.parametrize(("depth", "by_style", "start"), [(0, False, 1), (3, False, 21), (1, True, 1)])
def test_word_may_number_claims_at_any_level_or_by_style(tmp_path, depth, by_style, start):
    (tmp_path / "a.docx").write_bytes(word_draft(depth, by_style, start))
    assert draft(tmp_path / "a.docx").claims.split("\n") == [
        f"{start}. A loom with: a frame; and a reed.",
        f"{start + 1}. The loom of claim 1.",
    ]


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Abstract: It weaves.", "a.txt: found no claims."),
        ("Background\nLooms jam.", "no claims and no abstract"),
        ("Abstract: It weaves.\nClaims: A loom.", ""),
    ],
)
def test_a_draft_without_claims_or_abstract_says_so(tmp_path, caplog, text, notice):
    draft(tmp_path / "a.txt", text)
    assert notice in caplog.text and bool(notice) == bool(caplog.text)


def test_a_pdf_is_read_without_its_line_numbers_headers_and_footers(tmp_path):
    pages = [
        ["SILENT LOOM", "", "BACKGROUND", "Looms that have a shuttle jam when they run for more than"],
        [
            "12 hours, as the thread wears thin and then wraps the shut-",
            "tle of the loom.",
            "",
            "CLAIMS",
        ],
        [
            "1. A loom with a self-",
            "threading reed.",
            "2. The loom of claim 1.",
            "ABSTRACT",
            "It weaves.",
        ],
    ]
    (tmp_path / "a.pdf").write_bytes(pdf(pages, header="Example Co, confidential", numbered=True))
    assert draft(tmp_path / "a.pdf").sections == (
        "SILENT LOOM",
        "It weaves.",
        "1. A loom with a self-threading reed.\n2. The loom of claim 1.",
        "BACKGROUND\nLooms that have a shuttle jam when they run for more than 12 hours, as the "
        "thread wears thin and then wraps the shuttle of the loom.",
    )


def test_a_scan_is_refused_as_a_scan_though_its_pages_are_stamped(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf([[], []], header="Received 2020", numbered=True))
    with pytest.raises(MsabertError, match="is a scan"):
        draft(tmp_path / "a.pdf")


def test_a_pdf_of_too_many_pages_is_refused(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf([["Loom"]] * 2001))
    with pytest.raises(MsabertError, match="2,000 pages"):
        draft(tmp_path / "a.pdf")


def test_the_text_after_a_headings_dash_is_kept(tmp_path):
    text = "Title - Loom\n\nABSTRACT — A loom that has no\nshuttle.\n\nClaims - draft\n1. A loom."
    assert draft(tmp_path / "a.txt", text).sections == (
        "Loom",
        "A loom that has no shuttle.",
        "1. A loom.",
        "",
    )
