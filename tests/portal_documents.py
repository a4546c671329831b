"""Synthetic patents in the USPTO's formats, for the stand-in portal to serve."""

import io
import zipfile
from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Grant:
    number: str
    """As search spells it: `11646472`, `D701016`."""
    granted: date
    filed: date = date(2018, 3, 5)
    cpc: str = "H01M   4/13"
    cpc_in_document: bool = True
    published: date | None = None
    """The Thursday on which the application came out, if it did."""
    own_file: bool = True
    """Whether its search record has the grant block."""
    wording: str = "granted"
    broken: bool = False

    @property
    def id(self):
        return f"US{self.number}"

    @property
    def digits(self):
        return int(self.number.lstrip("DRPE"))

    @property
    def application(self):
        return f"{'29' if self.number[0] == 'D' else '15'}{self.digits % 10**6:06d}"

    @property
    def publication(self):
        return f"{self.published.year}{self.digits % 10**6:07d}"


def weekly_grants(first_day, weeks, each, first_number=11_000_000, **fields):
    """`each` grants on every one of `weeks` Tuesdays, numbered upwards, in four CPC sections."""
    return [
        Grant(
            str(first_number + n),
            first_day + timedelta(weeks=n // each),
            **{"cpc": "ABGH"[n % 4] + "01B   4/13"} | fields,
        )
        for n in range(weeks * each)
    ]


def grant_xml(grant):
    prefix = grant.number.rstrip("0123456789")
    number = prefix + str(grant.digits).zfill(8 - len(prefix))
    cpc = grant.cpc if grant.cpc_in_document else None
    text = _xml("grant", grant, number, "B2", grant.granted, grant.wording, cpc)
    return text.replace(b"</abstract>", b"") if grant.broken else text


def application_xml(grant):
    return _xml("application", grant, grant.publication, "A1", grant.published, "filed", "F16K 1/00")


def grant_aps(grant):
    digits = grant.number.zfill(8)
    check = -sum(int(digit) * weight for weight, digit in enumerate(digits[::-1], 2)) % 11
    lines = [
        "PATN",
        f"WKU  {digits}{'0123456789&'[check]}",
        f"APD  {grant.filed:%Y%m%d}",
        f"TTL  Synthetic valve {grant.number}",
        f"ISD  {grant.granted:%Y%m%d}",
        "CLAS",
        "ICL  G06F  728",
        "ABST",
        f"PAL  A synthetic valve, number {grant.number}.",
        "CLMS",
        "NUM  1.",
        "PAR  1. A valve.",
    ]
    return "".join(line + "\n" for line in lines).encode()


def zipped(member, content):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)
    return sink.getvalue()


def _symbol(tag, text):
    group, subgroup = text[4:].strip().split("/")
    return (
        f"<{tag}><section>{text[0]}</section><class>{text[1:3]}</class><subclass>{text[3]}</subclass>"
        f"<main-group>{group}</main-group><subgroup>{subgroup}</subgroup></{tag}>"
    )


def _xml(kind, grant, number, code, day, wording, cpc):
    main = f"<main-cpc>{_symbol('classification-cpc', cpc)}</main-cpc>" if cpc else ""
    topic = {"A": "plough", "B": "boat", "G": "lens", "H": "battery"}.get(grant.cpc[:1], "valve")
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE us-patent-{kind} SYSTEM "us-patent-{kind}-v47-2022-02-17.dtd" [ ]>
<us-patent-{kind} dtd-version="v4.7 2022-02-17"><us-bibliographic-data-{kind}>
<publication-reference><document-id><country>US</country><doc-number>{number}</doc-number>
<kind>{code}</kind><date>{day:%Y%m%d}</date></document-id></publication-reference>
<application-reference appl-type="utility"><document-id><doc-number>{grant.application}</doc-number>
<date>{grant.filed:%Y%m%d}</date></document-id></application-reference>
<classifications-ipcr>{_symbol("classification-ipcr", "C07D 1/00")}</classifications-ipcr>
<classifications-cpc>{main}</classifications-cpc>
<invention-title>Synthetic {topic}</invention-title></us-bibliographic-data-{kind}>
<abstract><p>A {topic} as {wording}, number {grant.number}.</p></abstract>
<description><p>The {topic} has a wall.</p></description>
<claims><claim num="00001"><claim-text>1. A {topic}.</claim-text></claim></claims>
</us-patent-{kind}>
""".encode()
