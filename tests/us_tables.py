"""Small synthetic PatentsView tables and fee events, whose outcomes can be worked out by hand."""

import zipfile
from datetime import date

from msabert.patent.record import Patent
from msabert.pipeline.synthetic.us_tables import fee_line, write_fees, write_table, write_zip
from tests.datasets import store_patents

END = date(2021, 1, 5)
GRANTS = {  # number: grant date, WIPO fields in order, claims
    "7900000": ("2011-03-01", [1], 3),
    "8000001": ("2012-01-03", [1], 12),
    "8000002": ("2012-01-03", [1, 2], 7),
    "8000003": ("2012-06-05", [1], 20),
    "8000004": ("2012-06-05", [1], 1),
    "8000005": ("2012-06-05", [1], 9),
    "8000006": ("2012-06-05", [2, 1], 4),
    "8000007": ("2012-06-05", [1], 5),
    "D650000": ("2012-01-03", [1], 1),
    "RE44000": ("2012-01-03", [], 30),
    "9000001": ("2015-01-06", [], 2),
    "9300000": ("2016-01-05", [1], 2),
    "9400000": ("2016-06-07", [1], 2),
    "9500001": ("2017-01-03", [1], 2),
    "9500002": ("2017-01-04", [1], 2),
    "10900000": (str(END), [1], 2),
}
WITHDRAWN = {"8000005"}
CITATIONS = [  # citing, cited
    ("9500001", "8000001"),  # On the last day of the window,
    ("9500001", "8000001"),  # twice,
    ("9500001", "20100000001"),  # and once more by its publication.
    ("9500002", "8000001"),  # A day late.
    ("9000001", "20100000001"),  # The publication only.
    ("7900000", "20100000001"),  # The publication, before there is a grant.
    ("8000005", "8000001"),  # By a withdrawn patent.
    ("9500001", "8000002"),
    ("9500001", "8000005"),
    ("9500001", "D650000"),
    ("9500001", "3000000"),  # Older than the tables.
    ("9500002", "8000004"),
    ("10900000", "8000003"),  # Years late.
]
PUBLICATIONS = {  # number: filing date, grant
    "20100000001": ("2009-02-02", "8000001"),
    "20100000002": ("2009-02-02", ""),
    "20100000005": ("2009-02-02", "8000005"),
    "20140000001": ("2013-01-05", ""),
    "20140000002": ("2013-01-06", "9000001"),
    "20140000003": ("2013-01-06", ""),
}
CPC = {
    "8000001": ["H01M4/13", "H01M10/05", "Y02E60/10"],
    "8000002": ["H01M4/131"],
    "8000003": ["H01M40/00"],
    "8000004": ["H04W4/13"],
    "8000005": ["H01M4/13"],
    "8000006": ["A61B17/00", "H01M4/02"],
    "10900000": ["H01M4/13"],
}
EVENTS = {
    "7900000": "M183 M184",
    "8000001": "M1551 M1552",
    "8000002": "M1551 REM. EXP.",
    "8000003": "M2551 EXP. EXPX M2552",  # Lapsed, and reinstated.
    "8000006": "EXP. EXPX M1551 M1555 EXP.",  # Reinstated; then only a surcharge.
    "RE44000": "M1552",
    "9000001": "M1551",
}


def write_tables(
    folder, grants=GRANTS, withdrawn=WITHDRAWN, citations=CITATIONS, published=PUBLICATIONS
):
    """A patent without a publication was filed on 1 January, three years before its grant."""
    applications = {
        grant or number: f"13{n:06d}" for n, (number, (_, grant)) in enumerate(published.items())
    }
    filed = {number: f"{int(day[:4]) - 3}-01-01" for number, (day, _, _) in grants.items()}
    filed |= {grant: day for day, grant in published.values() if grant}
    tables = {
        "g_patent": [
            {
                "patent_id": number,
                "patent_date": day,
                "patent_title": 'A 2" valve,\twith a\nlid',
                "num_claims": claims,
                "withdrawn": int(number in withdrawn),
            }
            for number, (day, _, claims) in grants.items()
        ],
        "g_application": [{"patent_id": number, "filing_date": day} for number, day in filed.items()],
        "g_us_patent_citation": [
            {"patent_id": by, "citation_patent_id": to} for by, to in citations if len(to) < 11
        ],
        "g_us_application_citation": [
            {"patent_id": by, "citation_document_number": to} for by, to in citations if len(to) == 11
        ],
        "g_wipo_technology": [
            {"patent_id": number, "wipo_field_sequence": place, "wipo_field_id": field}
            for number, (_, fields, _) in grants.items()
            for place, field in reversed(list(enumerate(fields)))
        ],
        "g_cpc_current": [
            {"patent_id": number, "cpc_subclass": code[:4], "cpc_group": code}
            for number in grants
            for code in CPC.get(number, ["G06F1/00"] * (number != "8000007"))
        ],
        "pg_granted_pgpubs_crosswalk": [
            {"pgpub_id": number, "patent_id": grant, "application_id": applications[grant or number]}
            for number, (_, grant) in published.items()
        ]
        + [
            {"patent_id": number, "application_id": f"14{n:06d}"}
            for n, number in enumerate(grants)
            if number not in applications
        ],
        "pg_published_application": [
            {"pgpub_id": number, "filing_date": day} for number, (day, _) in published.items()
        ],
    }
    for table, rows in tables.items():
        write_table(folder, table, rows)
    return folder


def fee_lines(events=EVENTS, grants=GRANTS):
    return [
        fee_line(number, date(1999, 1, 1), date.fromisoformat(grants[number][0]), END, code)
        for number, codes in events.items()
        for code in codes.split()
    ]


def write_all(folder):
    write_fees(write_tables(folder), END, fee_lines())
    return folder


def text_of(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read(archive.namelist()[0]).decode()


def rewrite(folder, table, change):
    path = folder / f"{table}.tsv.zip"
    write_zip(path, {f"{table}.tsv": change(text_of(path))})


def hold(path, numbers=(*GRANTS, *PUBLICATIONS)):
    """A data folder whose documents do not show which of them belong together."""
    return store_patents(path, (Patent(f"US{n}", abstract=f"Invention {n}.") for n in numbers))
