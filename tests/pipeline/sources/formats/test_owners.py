import pytest

from tests.full_text import aps, grant, read, st32

FIRM = "<addressbook><orgname>{}</orgname></addressbook>"
APPLICANTS = (
    f'<us-parties><us-applicants><us-applicant app-type="applicant">{FIRM.format("Kettle Co.")}'
    "</us-applicant></us-applicants></us-parties>"
)
ASSIGNEES = f"<assignees><assignee>{FIRM.format('Pot &amp; Pan Inc.')}</assignee></assignees>"
ST32 = "<B700><B730><B731><NAM><ONM><PDAT>Kettle Co.</PDAT></ONM></NAM></B731></B730></B700>"


@pytest.mark.parametrize(
    ("document", "owners"),
    [
        (grant(), ()),
        (grant(front=APPLICANTS), ("Kettle Co.",)),
        (grant(front=APPLICANTS + ASSIGNEES), ("Pot & Pan Inc.",)),
        (st32().replace("</SDOBI>", f"{ST32}</SDOBI>"), ("Kettle Co.",)),
        (aps(claims="ASSG\nNAM  Kettle Co.\nASSG\nNAM  Pot Inc."), ("Kettle Co.", "Pot Inc.")),
    ],
    ids=["none", "applicant", "assignee", "st32", "aps"],
)
def test_the_owners_are_the_assignees_or_else_the_applicants(document, owners):
    assert [patent.owners for patent in read(document)] == [owners]
