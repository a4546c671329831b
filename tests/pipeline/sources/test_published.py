"""Published PDFs: invented pages with the faults of real ones, and the real files where they are."""

import io
import json
import re
import zlib
from datetime import date

import pytest

from msabert.notices import MsabertError, collected
from msabert.patent.claims import numbered_claims
from msabert.pipeline.sources.drafts import pdf_pages
from msabert.pipeline.sources.drafts.headings import DraftLine
from msabert.pipeline.sources.drafts.mending import Mender, tidied
from msabert.pipeline.sources.drafts.published.reader import read_published
from msabert.pipeline.sources.read import read_open_file
from tests.user_files import pdf, pdf_of_streams

PROSE = ["The reed of the loom beats the weft into the", "cloth, and the shuttle returns to the box."]
CLAIMS = ["1. A loom comprising a shuttle.", "2. The loom of claim 1, with a reed."]
FIELDS = [
    "(54) LOOM WITH A SHUTTLE",
    "(73) Assignee: Looms Co., Ltd., Osaka (JP)",
    "(21) Appl. No.: 13/100,002",
    "(22) Filed: May 3, 2011",
    "(51) Int. Cl.",
    "D03D 49/24 (2006.01)",
]
ABSTRACT = ["(57) ABSTRACT", "A loom has a shuttle that runs on felt.", "2 Claims, 1 Drawing Sheet"]


def column(x, lines, y=660):
    return [(x, y - 11 * n, text) for n, text in enumerate(lines) if text]


def content(*pages):
    """Each page is a list of texts with their places."""

    def show(x, y, text):
        return "BT /F 9 Tf {} {} Td ({}) Tj ET\n".format(x, y, re.sub(r"([()])", r"\\\1", text))

    streams = ("".join(show(*piece) for piece in page).encode("cp1252") for page in pages)
    return pdf_of_streams(list(map(zlib.compress, streams)))


def read(*pages, name="a.pdf"):
    """The patent, and all that was said."""
    with collected() as notices:
        [patent] = read_open_file(io.BytesIO(content(*pages)), name)
    return patent, " ".join(map(str, notices))


def us_front(number="8,100,002", code="US008100002B1", fields=FIELDS, abstract=ABSTRACT):
    head = [(380, 741, code), (78, 704, "(12) United States Patent")]
    head += [(330, 704, f"(10) Patent No.: US {number} B1"), (330, 690, "(45) Date: Jan. 24, 2012")]
    return [*head, *column(78, fields), *column(312, abstract)]


def us_page(left=PROSE, right=("What is claimed is:", *CLAIMS), number="8,100,002"):
    head = [(260, 721, f"US {number} B1"), (180, 709, "1"), (420, 709, "2")]
    return [*head, *column(78, left, 690), *column(312, right, 690)]


def test_a_clean_grant_is_read_without_a_word():
    patent, said = read(us_front(), us_page())
    assert (patent.id, patent.kind, patent.application_number) == ("US8100002", "B1", "13100002")
    assert (patent.owners, patent.ipc, said) == (("Looms Co., Ltd.",), ("D03D49/24",), "")
    assert patent.sections == ("LOOM WITH A SHUTTLE", ABSTRACT[1], "\n".join(CLAIMS), " ".join(PROSE))


@pytest.mark.parametrize("scale", [0.3, 4])
def test_the_size_of_the_page_changes_nothing(scale):
    pages = pdf_pages.pdf_pages(io.BytesIO(content(us_front(), us_page())), "a.pdf")
    words = [[w._make([w.text, *(scale * x for x in w[1:])]) for w in page.words] for page in pages]
    scaled = [pdf_pages.Page(own, 0, 0, 612 * scale, 792 * scale) for own in words]
    assert read_published(scaled, "a.pdf") == read(us_front(), us_page())[0]


def test_spaces_around_every_mark_change_nothing():
    def spaced(page):
        return [(x, y, " ".join(re.sub(r"([^\w\s])", r" \1 ", text).split())) for x, y, text in page]

    assert read(spaced(us_front()), spaced(us_page())) == read(us_front(), us_page())


@pytest.mark.parametrize("damage", [r"\1 ", r"\1) ", r"[\g<1>1 ", r"@ (\1) "])
def test_fields_are_found_though_their_marks_are_broken(damage):
    front = [(x, y, re.sub(r"^\((\d\d)\) ", damage, text)) for x, y, text in us_front()]
    assert read(front, us_page()) == read(us_front(), us_page())


@pytest.mark.parametrize(
    ("number", "code", "running", "warning"),
    [
        ("8.100,002", "USOO81 OOOO2B1", "8,100,002", ""),
        ("8,1OO,002", "", "", ""),
        ("8,100,062", "US008100002B1", "8,100,002", ""),
        ("3,100,002", "", "8,100,002", "front page reads US3100002"),
        ("8,100,002", "", "8,100,062", "but also US8100062"),
    ],
)
def test_the_number_is_checked_against_bar_code_headers_and_year(number, code, running, warning):
    patent, said = read(us_front(number, code), us_page(number=running))
    assert patent.id == "US8100002" and warning in said and bool(said) == bool(warning)


def test_a_number_that_nothing_confirms_and_the_year_refutes_is_named():
    assert "does not fit the year 2012" in read(us_front("3,100,002", ""), us_page(number=""))[1]


def test_fewer_claims_than_the_front_page_counts_are_told():
    front = us_front(abstract=[*ABSTRACT[:2], "20 Claims, No Drawings"])
    assert 'found 2 claims. The front page says "20 Claims"' in read(front, us_page())[1]
    assert "found no claims" in read(front)[1]


def test_codes_are_mended_or_named():
    patent, said = read(us_front(fields=[*FIELDS, "HO4O 3/00 (2006.01)", "B60O 1/00", "D03J 700"]))
    assert patent.ipc == ("D03D49/24", "H04Q3/00") and "B60O 1/00, D03J 700" in said


def test_an_abstract_goes_on_over_the_page_and_takes_no_labels():
    front = us_front(abstract=["(57) ABSTRACT", "A loom has a shuttle that runs", "(Continued)"])
    second = [(256, 724, "US 8,100,002 B1"), (289, 713, "Page 2")]
    second += column(78, ["on felt in a box.", "2 Claims, 1 Drawing Sheet"], 685)
    patent, _ = read([*front, (330, 560, "the weft and the warp")], second, us_page())
    assert patent.abstract == "A loom has a shuttle that runs on felt in a box."


@pytest.mark.parametrize(
    "end", [["* * * * *"], ["k k k k k"], ["References Cited", "3,304,434 Koster"]]
)
def test_drawings_and_closing_matter_stay_out(end):
    sheet = [(78, 722, "U.S. Patent Jan. 24, 2012 Sheet 1 of 1"), *column(200, PROSE * 9)]
    page = us_page(right=["We claim:", *CLAIMS, *end])
    assert read(us_front(), sheet, page) == read(us_front(), us_page())


def test_a_text_page_is_no_drawing_for_speaking_of_sheets():
    patent, _ = read(us_front(), us_page(right=[]), us_page(["Sheets of felt line the box."]))
    assert patent.description.endswith("Sheets of felt line the box.")


def test_a_claims_numbered_steps_start_no_claim():
    steps = ["1. A method comprising:", "1) Warping;", "2) Weaving; and", "3) Cutting."]
    patent, said = read(us_front(), us_page(right=["I claim:", *steps, "2. The method of claim 1."]))
    assert (patent.claims, said) == (" ".join(steps) + "\n2. The method of claim 1.", "")


def test_a_patent_of_before_1971_starts_after_its_drawings():
    drawing = [(80, 746, "Nov. 17, 1970 A. WEAVER 3,540,002"), (200, 400, "FIG. 1")]
    head = [(450, 736, "3,540,002"), (62, 723, "United States Patent Office Patented Nov. 17, 1970")]
    facts = ["3,540,002", "LOOM WITH A SHUTTLE", "Ann Weaver, Lowell, Mass., assignor to Looms"]
    facts += ["Company, Lowell, Mass.", "Filed June 21, 1967, Ser. No. 647,002", "Int. Cl. D03d 49/24"]
    facts += ["U.S. Cl. 139-1 2 Claims", "ABSTRACT OF THE DISCLOSURE", ABSTRACT[1], "", *PROSE]
    patent, said = read(drawing, [*head, *column(62, facts, 690), *column(312, ["I claim:", *CLAIMS])])
    assert (patent.id, patent.filing_date, said) == ("US3540002", date(1967, 6, 21), "")
    assert patent.sections == ("LOOM WITH A SHUTTLE", ABSTRACT[1], "\n".join(CLAIMS), " ".join(PROSE))


def ep_front(kind, rest):
    head = [(362, 748, f"(11) EP 2 100 002 {kind}"), (70, 723, "(12) EUROPEAN PATENT APPLICATION")]
    left = [
        "(43) Date of publication:",
        "12.06.2013 Bulletin 2013/24",
        "(22) Date of filing: 29.07.2011",
    ]
    left += [
        "(30) Priority: 04.08.2010 JP 2010100002",
        "(71) Applicant: Looms AG",
        "8400 Winterthur (CH)",
    ]
    right = [
        "(51) Int Cl.:",
        "D03D 49/24 (2006.01)",
        "(72) Inventor: Weber, Anna, 8400 Winterthur ZH (CH)",
    ]
    foot = [(255, 27, "Printed by Jouve, 75001 PARIS (FR)")]
    return [*head, *column(70, left, 690), *column(318, right, 690), *rest, *foot]


@pytest.mark.parametrize(
    "abstract",
    [
        column(70, ["(57) A loom has a shuttle", "that runs on felt"], 520)
        + column(318, ["in a box."], 520),
        [
            (70, 520, "(57) A loom has a shuttle"),
            (280, 520, "that runs on felt"),
            (70, 509, "in a box."),
        ],
    ],
)
def test_a_european_application_in_one_column(abstract):
    front = ep_front("A1", [(70, 550, "(54) LOOM WITH A SHUTTLE"), *abstract])
    page = [(266, 770, "EP 2 100 002 A1"), *column(70, ["Description", *PROSE, "", "Claims", *CLAIMS])]
    report = column(70, ["EUROPEAN SEARCH REPORT", "The whole document, claim 1 and the figure"], 740)
    patent, said = read(front, [*page, (47, 649, "5")], report)
    assert (patent.id, patent.owners, said) == ("EP2100002A1", ("Looms AG",), "")
    assert (patent.priority_date, patent.publication_date) == (date(2010, 8, 4), date(2013, 6, 12))
    assert patent.abstract == "A loom has a shuttle that runs on felt in a box."
    assert (patent.claims, patent.description) == ("\n".join(CLAIMS), " ".join(PROSE))


@pytest.mark.parametrize("english_first", [True, False])
def test_a_european_grant_gives_its_english_claims(english_first):
    titles = [(70, 550, "(54) LOOM"), (93, 532, "WEBSTUHL"), (93, 514, "METIER A TISSER")]
    sets = [["Claims", *CLAIMS], ["Patentansprüche", "1. Webstuhl mit einem Schützen."]]
    first, second = sets if english_first else sets[::-1]
    page = [(178, 770, "1"), (266, 770, "EP 2 100 002 B1"), (426, 770, "2"), (302, 649, "5")]
    page += column(70, ["Description", *PROSE, *first]) + column(318, second)
    patent, said = read(ep_front("B1", titles), page)
    assert (patent.sections, said) == (("LOOM", "", "\n".join(CLAIMS), " ".join(PROSE)), "")


def wo(claims, number="WO 2018/100002 Al", name="a.pdf"):
    front = [(94, 775, "(12) APPLICATION PUBLISHED UNDER THE PATENT COOPERATION TREATY (PCT)")]
    front += [(377, 719, number), (92, 706, "30 August 2018 (30.08.2018)")]
    left = ["(51) International Patent Classification:", "D03D 49/24 (2006.01)", "(22) Filing Date:"]
    left += ["22 May 2017 (22.05.201 7)", "(71) Applicant: LOOMS, INC. [US/US]; Lowell (US)."]
    front += column(75, left, 680) + column(319, ["(84) Designated States: OAPI (BF, BJ)"], 680)
    front += [(75, 434, "(54) Title: LOOM"), (105, 389, "Start the loom")]
    front += column(268, ["(57) Abstract: A loom has a shuttle that", "runs on felt."], 400)
    report = column(70, ["A . CLASSIFICATION OF SUBJECT MATTER", "Relevant to claim 1 of the file"])
    return read(front, column(70, PROSE), column(70, ["CLAIMS", *claims]), report, name=name)


def test_an_international_application_with_lost_claim_numbers():
    patent, said = wo(
        [". A loom comprising a shuttle.", CLAIMS[1], "The loom of claim 2.", "4, A reed."]
    )
    assert (patent.id, patent.owners) == ("WO2018100002A1", ("LOOMS, INC.",))
    assert patent.sections[:2] == ("LOOM", "A loom has a shuttle that runs on felt.")
    assert patent.claims.split("\n") == [*CLAIMS, "3. The loom of claim 2.", "4. A reed."]
    assert "follow from their order: 1, 3." in said


def test_numbers_are_not_supplied_where_the_gap_is_in_doubt():
    patent, said = wo([CLAIMS[0], "The loom of claim 1.", "5. A reed."])
    assert [claim.number for claim in numbered_claims(patent.claims)] == [1, 5]
    assert "claim 5 follows claim 1" in said


def test_without_a_number_in_its_text_the_file_names_it():
    patent, said = wo(CLAIMS, number="", name="WO2018100002A1.pdf")
    assert patent.id == "WO2018100002A1" and "does not give the document's number" in said


@pytest.mark.parametrize(
    ("origin", "lines", "expected"),
    [
        ("recognised", ["cells are seri", "ally joined"], "cells are serially joined"),
        ("recognised", ["it may", "be so"], "it may be so"),
        ("recognised", ["of sodium", "carboxymethylcellulose"], "of sodium carboxymethylcellulose"),
        ("recognised", ["a high-speed loom of high", "speed"], "a high-speed loom of high-speed"),
        ("recognised", ["the ?rst ?uid is ef?cient. Why?"], "the first fluid is efficient. Why?"),
        ("typeset", ["a cush-", "ioned air-", "cooled box"], "a cushioned air-cooled box"),
        ("typed", ["a ﬁne co-", "operative"], "a fine co-operative"),
    ],
)
def test_words_are_mended_by_how_the_text_came_about(origin, lines, expected):
    mended = Mender(lines, origin).lines(list(map(DraftLine, lines)))
    assert " ".join(line.text for line in mended) == expected


def test_a_title_is_mended_only_where_one_reading_fits():
    mender = Mender(["so the display of an anode and a stent is lit"], "recognised")
    assert (
        mender.title("DSPLAY FORSTENT INA ANODE OF ZORBIUM")
        == "DISPLAY FOR STENT IN A ANODE OF ZORBIUM"
    )


def test_only_text_that_is_spaced_throughout_loses_the_spaces_at_dashes():
    assert tidied("a U . S . hot - rolled ( 0 . 5 % ) bar , rod") == "a U.S. hot-rolled (0.5%) bar, rod"
    assert tidied("a bar - or rod, wire, or .5 mm foil") == "a bar - or rod, wire, or .5 mm foil"


def test_a_file_that_is_damaged_or_too_slow_does_not_stop_the_next(monkeypatch):
    good = pdf([["Abstract", "It weaves."]])
    with pytest.raises(MsabertError, match="damaged PDF"):
        next(read_open_file(io.BytesIO(good[:60]), "a.pdf"))
    with monkeypatch.context() as patch, pytest.raises(MsabertError, match="seconds to read"):
        patch.setattr(pdf_pages, "MAX_SECONDS", 0)
        next(read_open_file(io.BytesIO(good), "a.pdf"))
    assert next(read_open_file(io.BytesIO(good), "a.pdf")).abstract == "It weaves."


def test_each_real_file_is_read_rightly_or_with_a_warning_of_it(shared):
    def bare(text):
        return re.sub(r"[\W_]", "", text.lower())

    wrong = []
    for name, wanted in json.loads((shared / "published/expected.json").read_text()).items():
        with (shared / "published" / name).open("rb") as file, collected() as notices:
            [patent] = read_open_file(file, "a.pdf")
        said, claims = " ".join(map(str, notices)), numbered_claims(patent.claims)
        assert bare(patent.title) == bare(wanted["title"])
        assert bare(patent.abstract).startswith(bare(wanted["abstract"]))
        if not re.fullmatch(wanted["id"] + r"([AB]\d)?", patent.id):
            wrong.append(name)
            assert "number" in said
        elif len(claims) != (wanted["claims"] or 0):
            wrong.append(name)
            assert "follows claim" in said
        elif claims:
            assert bare(claims[0].text).startswith(bare(wanted["claim_1"]))
    assert len(wrong) <= 2, wrong
