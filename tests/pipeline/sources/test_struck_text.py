import io

import docx
import pytest

from msabert.pipeline.sources.drafts.drafts import read_draft


@pytest.mark.parametrize("mark", ["strike", "double_strike"])
def test_struck_text_is_deleted_and_a_struck_claim_keeps_its_automatic_number(mark):
    document = docx.Document()
    for text in ("Abstract", "A pot with a [[red]] lid.", "Claims"):
        document.add_paragraph(text)
    for claim in ("A pot with a |handle|housing| and a lid|.", "|A cup.|", "A |big| lid."):
        paragraph = document.add_paragraph(style="List Number")
        for place, text in enumerate(claim.split("|")):
            setattr(paragraph.add_run(text).font, mark, bool(place % 2))
    document.save(file := io.BytesIO())
    draft = read_draft(file, "draft.docx", "word")
    assert draft.abstract == "A pot with a lid."
    assert draft.claims == "1. A pot with a housing.\n2. (Canceled)\n3. A lid."


@pytest.mark.parametrize("kind", ["text", "markdown"])
def test_typed_deletions_go_from_every_section_and_rows_of_tildes_delete_nothing(kind):
    text = (
        "Abstract\n\nA pot with a [[red]] lid.\n\nDescription\n\n~~~\nThe ~~old~~ lid.\n~~~\n\n"
        "It shuts.\n\n~~~~\n\nClaims\n\n1. A [[big]] pot.\n"
    )
    draft = read_draft(io.BytesIO(text.encode()), "draft", kind)
    assert (draft.abstract, draft.claims) == ("A pot with a lid.", "1. A pot.")
    assert "The lid." in draft.description and "It shuts." in draft.description
