"""Applications in XML 1.5 and 1.6, of 2001 to 2004."""

from lxml import etree

from msabert.patent.record import Patent
from msabert.pipeline.sources.formats.markup import claim_lines, names, paragraphs
from msabert.pipeline.sources.formats.record import make_patent

_FRONT = "subdoc-bibliographic-information"
_CLAIMED = (
    "foreign-priority-data/filing-date",
    "continuity-data//parent/document-id/document-date",
    "continuity-data//non-provisional-of-provisional/document-id/document-date",
    "international-conventions/pct-application/document-id/document-date",
)


def read_xml1(root: etree._Element) -> Patent:
    return make_patent(
        number=root.findtext(f"{_FRONT}/document-id/doc-number", ""),
        kind=root.findtext(f"{_FRONT}/document-id/kind-code", ""),
        published=root.findtext(f"{_FRONT}/document-id/document-date", ""),
        application=root.findtext(f"{_FRONT}/domestic-filing-data/application-number/doc-number", ""),
        filed=root.findtext(f"{_FRONT}/domestic-filing-data/filing-date", ""),
        claimed=(day.text or "" for path in _CLAIMED for day in root.iterfind(f"{_FRONT}/{path}")),
        owners=names(
            root.iterfind(f"{_FRONT}//assignee"), "organization-name", "given-name", "family-name"
        ),
        sections=(
            paragraphs(root.iterfind(f"{_FRONT}//title-of-invention")),
            paragraphs(root.iterfind("subdoc-abstract")),
            claim_lines(root.iterfind("subdoc-claims//claim")),
            paragraphs(root.iterfind("subdoc-description")),
        ),
        ipc=(code.text or "" for code in root.iterfind(f"{_FRONT}//classification-ipc//ipc")),
        granted=False,
        format="xml-1",
    )
