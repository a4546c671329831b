import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.patent.record import Patent
from msabert.pipeline.sources.formats import weekly_file
from tests.full_text import application_2001, aps, grant, read, st32


def code(tag, group, subgroup="21"):
    return (
        f"<{tag}><section>A</section><class>47</class><subclass>J</subclass>"
        f"<main-group>{group}</main-group><subgroup>{subgroup}</subgroup></{tag}>"
    )


def outcomes(documents):
    return [d.id if isinstance(d, Patent) else (d.document, d.reason) for d in documents]


def test_a_grant_gives_every_field_with_the_main_code_first():
    front = (
        f"<classifications-cpc><further-cpc>{code('classification-cpc', 31)}</further-cpc>"
        f"<main-cpc>{code('classification-cpc', 27)}</main-cpc></classifications-cpc>"
        "<us-field-of-classification-search><classification-cpc-text>B01D 1/00"
        "</classification-cpc-text></us-field-of-classification-search>"
    )
    assert read(grant(front=front)) == [
        Patent(
            id="US9000001",
            kind="B2",
            application_number="13123456",
            title="Kettle for H2O",
            abstract="A quiet kettle.",
            claims="1. A kettle.",
            description="It boils.",
            cpc=("A47J27/21", "A47J31/21"),
            cpc_source="document",
            priority_date=date(2012, 2, 29),
            filing_date=date(2012, 2, 29),
            publication_date=date(2015, 4, 7),
            variant="granted",
            format="xml-4.5",
            source="week",
        )
    ]


@pytest.mark.parametrize(
    "front",
    [
        "<classification-ipc><main-classification>A47J 2721</main-classification></classification-ipc>",
        f"<classifications-ipcr>{code('classification-ipcr', '')}{code('classification-ipcr', 27)}"
        "</classifications-ipcr>",
    ],
    ids=["as in 2005", "beside an empty main group"],
)
def test_the_ipc_stands_in_for_a_missing_cpc(front):
    patent = read(grant(front=front))[0]
    assert (patent.cpc, patent.ipc, patent.cpc_source) == (("A47J27/21",), ("A47J27/21",), "ipc")


def test_a_design_without_codes_keeps_its_prefix_and_survives_an_empty_claim():
    patent = read(
        grant("D0939807", claims="<claim/><claim><claim-text>The design.</claim-text></claim>")
    )[0]
    assert (patent.id, patent.cpc, patent.cpc_source) == ("USD939807", (), None)
    assert patent.claims == "The design."


def test_broken_documents_and_sequence_listings_are_named_and_the_week_goes_on():
    listing = '<?xml version="1.0"?>\n<sequence-cwu><doc-number>09000001</doc-number></sequence-cwu>'
    week = read(grant(), listing, grant("09000002")[:-60], grant(""), grant("09000003"))
    assert outcomes(week) == [
        "US9000001",
        ("US9000001", "sequence listing"),
        ("US9000002", "malformed XML"),
        ("week#4", "no patent number"),
        "US9000003",
    ]


@given(st.integers(1, 300))
def test_documents_are_found_wherever_the_reads_end(size):
    class Trickle(io.BytesIO):
        def read(self, _):
            return super().read(size)

    content = "".join(grant(f"0900000{n}") for n in range(3)).encode()
    documents = weekly_file.read_weekly(content[:200], Trickle(content[200:]), "week")
    assert outcomes(documents) == ["US9000000", "US9000001", "US9000002"]


def test_a_document_past_the_limit_is_skipped_alone(monkeypatch):
    monkeypatch.setattr(weekly_file, "MAX_DOCUMENT_BYTES", 2 * 2**20)
    content = (grant(description="<p>word</p>" * 400_000) + grant("09000002")).encode()
    documents = weekly_file.read_weekly(content[:200], io.BytesIO(content[200:]), "week")
    assert outcomes(documents) == [("US9000001", "too large"), "US9000002"]


def test_a_document_of_too_many_tags_is_skipped():
    assert outcomes(read(grant(description="<b/>" * 3_000_000))) == [("US9000001", "too large")]


def test_a_description_of_three_million_characters_is_whole():
    assert len(read(grant(description="<p>123456789</p>" * 310_000))[0].description) == 3_099_999


def test_declared_entities_are_never_expanded(tmp_path):
    (tmp_path / "note").write_text("private")
    doctype = f'[<!ENTITY a "private"><!ENTITY b SYSTEM "{(tmp_path / "note").as_uri()}">]'
    week = read(*(grant(description=f"<p>&{name};</p>", doctype=doctype) for name in "ab"))
    assert outcomes(week) == [("US9000001", "malformed XML")] * 2


def test_endless_nesting_is_refused():
    week = read(grant(description="<b>" * 5000 + "</b>" * 5000))
    assert outcomes(week) == [("US9000001", "malformed XML")]


@pytest.mark.parametrize("document", [st32, application_2001])
def test_named_entities_become_their_characters(document):
    patent = read(
        document(text="&ldquo;&agr;&lgr;&Dgr;&ohgr;&PHgr;&rdquo; &lt; 5&deg; &amp; &#65;&nosuch;")
    )[0]
    assert patent.description == "“αλΔωΦ” < 5° & A\ufffd"


def test_a_week_of_sgml_is_read_despite_open_tags():
    week = read(st32(sgml=True), st32("06200002", "R & D, 5 µm", sgml=True), encoding="latin-1")
    assert outcomes(week) == ["US6200001", "US6200002"]
    assert week[1].sections == ("Kettle", "", "1. A kettle with a lid.", "R & D, 5 µm")
    assert week[1].ipc == ("A47J27/21",)


def test_st32_drops_what_a_reissue_deleted():
    text = "a </PDAT><DEL-S/><PDAT>tin</PDAT><DEL-E/><INS-S/><PDAT>zinc</PDAT><INS-E/><PDAT> lid"
    assert read(st32(text=text))[0].description == "a zinc lid"


def test_an_early_application_has_no_paragraph_numbers_and_inline_references():
    patent = read(application_2001())[0]
    assert patent.sections == ("Kettle", "", "2. The kettle of claim 1, in steel.", "It boils.")
    assert (patent.id, patent.variant) == ("US20010000007", "as-filed")


def test_aps_survives_blank_lines_a_us_class_latin_1_and_no_abstract():
    header = "HHHHHT        APS1        ISSUE - 800429\n"
    week = read(header, aps(text="Café."), aps("XXXXXXXXX"), aps("042000028"), encoding="latin-1")
    assert outcomes(week) == ["US4200001", ("week#2", "no patent number"), "US4200002"]
    assert week[0].sections == ("Kettle with a lid", "", "1. A kettle.", "SUMMARY\nCafé.")
    assert (week[0].application_number, week[0].ipc) == ("05900001", ("A47J27/21",))
    assert (week[0].filing_date, week[0].publication_date) == (date(1978, 4, 26), date(1980, 4, 29))


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("H.sub.2 SO.sub.4 at 20.degree. C., i.e. hot", "H2SO4 at 20° C., i.e. hot"),
        ("5.times.10.sup.3 .mu.m .+-. .DELTA.x ##EQU1##", "5×10^3 μm ± Δx"),
        ("a .[.tin\n      or lead.]. .Iadd.zinc .Iaddend.lid", "a zinc lid"),
        (
            "See\nTBL  TABLE 1\n     _________\n     tin    5\n     zinc   7",
            "See\nTABLE 1\ntin 5\nzinc 7",
        ),
    ],
)
def test_aps_dot_codes_and_tables_become_plain_text(written, text):
    assert read(aps(text=written))[0].description == f"SUMMARY\n{text}"


def test_aps_finds_added_claims_that_have_no_number_line():
    claims = (
        "CLMS\nNUM  1.\nPAR  1. A lid:\nPA1  1. of tin,\nPA1  5. of zinc. .Iadd. 2. A pot. .Iaddend."
    )
    patent = read(aps("RE0286710", claims=claims).replace("\n", "\r\n"))[0]
    assert (patent.id, patent.claims) == ("USRE28671", "1. A lid: 1. of tin, 5. of zinc.\n2. A pot.")


def test_an_aps_design_has_its_claim():
    patent = read(aps("D02550017", claims="DCLM\nPAL  The ornamental design."))[0]
    assert (patent.id, patent.kind, patent.claims) == ("USD255001", "S", "The ornamental design.")
