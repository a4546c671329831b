"""Grants and applications in XML 4.0 to 4.7, from 2005 on."""

import re

from lxml import etree

from msabert.patent.record import Patent
from msabert.pipeline.sources.formats.markup import claim_lines, names, paragraphs
from msabert.pipeline.sources.formats.record import UnreadableError, make_patent

_CLAIMED = (
    "priority-claims/priority-claim/date",
    "us-related-documents//parent-doc/document-id/date",
    "us-related-documents//parent-pct-document/document-id/date",
    "us-related-documents/us-provisional-application/document-id/date",
    "pct-or-regional-filing-data/document-id/date",
)
_NAME, _INVENTOR = ("orgname", "first-name", "last-name"), "applicant-inventor"


def read_xml4(root: etree._Element) -> Patent:
    granted = root.tag == "us-patent-grant"
    front = root.find("us-bibliographic-data-" + ("grant" if granted else "application"))
    if front is None:
        raise UnreadableError("no patent number", "it has no bibliographic data")
    version = re.match(r"v?(\d)\.?(\d)", root.get("dtd-version", ""))
    cpc = [
        *front.iterfind("classifications-cpc/main-cpc//classification-cpc"),
        *front.iterfind("classifications-cpc//classification-cpc"),
    ]
    ipc = [
        *map(_joined, front.iterfind("classifications-ipcr/classification-ipcr")),
        *(code.text or "" for code in front.iterfind("classification-ipc/main-classification")),
        *(code.text or "" for code in front.iterfind("classification-ipc/further-classification")),
    ]
    # Before 2012 every inventor was listed as an applicant, and that names no owner.
    applicants = (p for p in front.iter("us-applicant", "applicant") if p.get("app-type") != _INVENTOR)
    return make_patent(
        number=front.findtext("publication-reference/document-id/doc-number", ""),
        kind=front.findtext("publication-reference/document-id/kind", ""),
        published=front.findtext("publication-reference/document-id/date", ""),
        application=front.findtext("application-reference/document-id/doc-number", ""),
        filed=front.findtext("application-reference/document-id/date", ""),
        claimed=(day.text or "" for path in _CLAIMED for day in front.iterfind(path)),
        owners=names(front.iterfind("assignees/assignee"), *_NAME) or names(applicants, *_NAME),
        sections=(
            paragraphs(front.iterfind("invention-title")),
            paragraphs(root.iterfind("abstract")),
            claim_lines(root.iterfind("claims")),
            paragraphs(root.iterfind("description")),
        ),
        cpc=map(_joined, cpc),
        ipc=ipc,
        granted=granted,
        format=f"xml-{version[1]}.{version[2]}" if version else "xml-4",
    )


def _joined(code: etree._Element) -> str:
    parts = {part.tag: part.text or "" for part in code}
    head = "".join(parts.get(name, "") for name in ("section", "class", "subclass", "main-group"))
    return f"{head}/{parts.get('subgroup', '')}"
