import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from msabert.errors import MsabertError
from msabert.pipeline.documents.read import read_documents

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
    assert patent.sections == ("", "", "Claim 1 A pot.", "Trials\nIt worked.")


@pytest.mark.parametrize("text", ["Dear all,\nlunch is at noon.", "Abstract\n\nClaims\n"])
def test_a_draft_without_sections_says_which_headings_to_use(tmp_path, text):
    with pytest.raises(MsabertError, match=r"note.txt has no recognisable section.*Abstract"):
        draft(tmp_path / "note.txt", text)
