"""Where each field stands in the USPTO's tagged formats.

XML 4 has grants and applications from 2005 on, XML 1 the applications of 2001 to 2004, and
ST.32 the grants of those years."""

import re

from lxml import etree

from msabert.patent.record import Patent
from msabert.pipeline.sources.formats.record import (
    UnreadableError,
    claim_lines,
    make_patent,
    names,
    paragraphs,
)

# Foreign priorities, US parents, provisional applications, and an international filing.
_ST32_CLAIMED = (
    "B300/B320/DATE",
    "B600//PDOC/DOC/DATE",
    "B600/B680US/DOC/DATE",
    "B800/B860/B861/DOC/DATE",
)
_OPENING = re.compile(rb"<([A-Za-z][\w.-]*+)[^<>]*+>")
_CLOSING = re.compile(rb"</([\w.-]+)")


_FRONT = "subdoc-bibliographic-information"
_XML1_CLAIMED = (
    "foreign-priority-data/filing-date",
    "continuity-data//parent/document-id/document-date",
    "continuity-data//non-provisional-of-provisional/document-id/document-date",
    "international-conventions/pct-application/document-id/document-date",
)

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


def read_xml1(root: etree._Element) -> Patent:
    return make_patent(
        number=root.findtext(f"{_FRONT}/document-id/doc-number", ""),
        kind=root.findtext(f"{_FRONT}/document-id/kind-code", ""),
        published=root.findtext(f"{_FRONT}/document-id/document-date", ""),
        application=root.findtext(f"{_FRONT}/domestic-filing-data/application-number/doc-number", ""),
        filed=root.findtext(f"{_FRONT}/domestic-filing-data/filing-date", ""),
        claimed=(day.text or "" for path in _XML1_CLAIMED for day in root.iterfind(f"{_FRONT}/{path}")),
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


def read_st32(root: etree._Element) -> Patent:
    return make_patent(
        number=root.findtext("SDOBI/B100/B110/DNUM/PDAT", ""),
        kind=root.findtext("SDOBI/B100/B130/PDAT", ""),
        published=root.findtext("SDOBI/B100/B140/DATE/PDAT", ""),
        application=root.findtext("SDOBI/B200/B210/DNUM/PDAT", ""),
        filed=root.findtext("SDOBI/B200/B220/DATE/PDAT", ""),
        claimed=(
            day.text or "" for path in _ST32_CLAIMED for day in root.iterfind(f"SDOBI/{path}/PDAT")
        ),
        owners=names(root.iterfind("SDOBI/B700/B730/B731"), "ONM", "FNM", "SNM"),
        sections=(
            paragraphs(root.iterfind("SDOBI/B500/B540")),
            paragraphs(root.iterfind("SDOAB")),
            claim_lines(root.iterfind("SDOCL/CL")),
            paragraphs(root.iterfind("SDODE")),
        ),
        ipc=(code.text or "" for code in root.iterfind("SDOBI/B500/B510/*/PDAT")),
        granted=True,
        format="st32",
    )


def sgml_as_xml(content: bytes) -> bytes:
    """Close the tags that SGML leaves open, and drop attributes, which it need not quote."""
    closed = set(_CLOSING.findall(content))

    def rewritten(tag: re.Match[bytes]) -> bytes:
        empty = tag[1] not in closed or tag[0].endswith(b"/>")
        return b"<%s%s>" % (tag[1], b"/" if empty else b"")

    return _OPENING.sub(rewritten, content).decode("latin-1").encode()
