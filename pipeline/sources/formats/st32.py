"""Grants in ST.32: SGML 2.4 of 2001, and XML 2.5 of 2002 to 2004."""

import re

from lxml import etree

from msabert.patent.record import Patent
from msabert.pipeline.sources.formats.markup import claim_lines, names, paragraphs
from msabert.pipeline.sources.formats.record import make_patent

# Foreign priorities, US parents, provisional applications, and an international filing.
_CLAIMED = ("B300/B320/DATE", "B600//PDOC/DOC/DATE", "B600/B680US/DOC/DATE", "B800/B860/B861/DOC/DATE")
_OPENING = re.compile(rb"<([A-Za-z][\w.-]*+)[^<>]*+>")
_CLOSING = re.compile(rb"</([\w.-]+)")


def read_st32(root: etree._Element) -> Patent:
    return make_patent(
        number=root.findtext("SDOBI/B100/B110/DNUM/PDAT", ""),
        kind=root.findtext("SDOBI/B100/B130/PDAT", ""),
        published=root.findtext("SDOBI/B100/B140/DATE/PDAT", ""),
        application=root.findtext("SDOBI/B200/B210/DNUM/PDAT", ""),
        filed=root.findtext("SDOBI/B200/B220/DATE/PDAT", ""),
        claimed=(day.text or "" for path in _CLAIMED for day in root.iterfind(f"SDOBI/{path}/PDAT")),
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
