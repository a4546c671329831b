from datetime import date

import pytest

from msabert.pipeline.sources.read import read_documents
from tests.full_text import application_2001, aps, grant, read, st32

FOREIGN = "<priority-claims><priority-claim><date>{}</date></priority-claim></priority-claims>"
RELATED = "<us-related-documents>{}</us-related-documents>"
DAY = "<document-id><date>20100504</date></document-id>"


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (grant(front=FOREIGN.format("20110301")), date(2011, 3, 1)),
        (grant(front=FOREIGN.format("01990301")), date(2012, 2, 29)),
        (grant(front=FOREIGN.format("20110000")), date(2012, 2, 29)),
        (
            grant(
                front=FOREIGN.format("20110301")
                + RELATED.format(f"<us-provisional-application>{DAY}</us-provisional-application>")
            ),
            date(2010, 5, 4),
        ),
        (
            grant(front=RELATED.format(f"<division><parent-doc>{DAY}</parent-doc></division>")),
            date(2010, 5, 4),
        ),
        (
            grant(front=RELATED.format(f"<related-publication>{DAY}</related-publication>")),
            date(2012, 2, 29),
        ),
        (aps(), date(1977, 4, 26)),
        (
            st32().replace(
                "<B500>", "<B300><B320><DATE><PDAT>19980102</PDAT></DATE></B320></B300><B500>"
            ),
            date(1998, 1, 2),
        ),
        (
            application_2001().replace(
                "<technical-information>",
                "<foreign-priority-data><filing-date>19990708</filing-date></foreign-priority-data>"
                "<technical-information>",
            ),
            date(1999, 7, 8),
        ),
    ],
    ids=range(9),
)
def test_the_priority_date_is_the_earliest_filing_that_is_claimed(document, expected):
    assert read(document)[0].priority_date == expected


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("aps/US03932709.txt", date(1973, 4, 16)),
        ("aps/US04347903.txt", date(1978, 7, 10)),
        ("st32/US06336130.xml", date(1997, 4, 8)),
        ("application-1/US20010000943A1.xml", date(1999, 4, 5)),
    ],
)
def test_real_documents_give_the_dates_that_they_print(shared, file, expected):
    assert next(read_documents(str(shared / "uspto/fulltext" / file))).priority_date == expected
