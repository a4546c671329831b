import io
from datetime import date

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.drafts.drafts import read_draft

TITLE, BODY = (
    "# A quiet kettle\n\n",
    "## Abstract\nA kettle with a foam wall.\n\n## Claims\n1. A kettle.\n",
)
DAY = date(2012, 3, 15)


def read(text):
    return read_draft(io.BytesIO(text.encode()), "draft.md", "markdown")


@pytest.mark.parametrize(
    "line",
    [
        "Priority date: 2012-03-15",
        "**PRIORITY DATE:** March 15, 2012",
        "Earliest priority date - 15.03.2012 (US 61/611,111)",
        "Date of priority: 3/15/2012.",
        "| Priority date | 15 Mar 2012 |",
        "### Priority date\n2012/03/15",
        "Priority date: 2013-01-01\nPriority: 2012-03-15",
    ],
)
@pytest.mark.parametrize(
    "layout", ["{line}\n\n{title}{body}", "{title}{line}\n\n{body}", "{title}{body}\n{line}"]
)
def test_a_priority_line_is_a_date_and_no_text(line, layout):
    draft = read(layout.format(line=line, title=TITLE, body=BODY))
    assert (draft.priority_date, draft.filing_date) == (DAY, None)
    assert draft.sections == read(TITLE + BODY).sections


def test_filing_and_publication_lines_are_read_too():
    draft = read(f"{TITLE}Filed: 2012-03-15\nPublication date: 2013-09-19\nDate: 2020-01-01\n\n{BODY}")
    assert (draft.filing_date, draft.publication_date) == (DAY, date(2013, 9, 19))


def test_the_date_of_a_cited_patent_is_not_the_drafts():
    text = "## Background\nIt improves on US 7,000,000, which was\nfiled March 15, 2002.\n"
    draft = read(TITLE + BODY + text + "More text.\n" * 20 + "Filed: 2001-01-01\n")
    assert draft.earliest_date is None and "2002" in draft.description


def test_a_date_that_cannot_be_read_is_named(caplog):
    with pytest.raises(MsabertError, match="day/month or month/day"):
        read(f"{TITLE}Priority date: 03/04/2012\n{BODY}")
    assert read(f"{TITLE}Priority date: spring 2012\n{BODY}").priority_date is None
    assert "found no date in 'Priority date: spring 2012'" in caplog.text
