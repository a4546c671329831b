"""Synthetic PatentsView tables and fee events, in the formats in which the USPTO serves them."""

import csv
import io
import zipfile
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from pathlib import Path
from random import Random

from msabert.pipeline.labels.build import SYNTHETIC_PREFIX
from msabert.pipeline.synthetic.sample import FIELDS, Invention, inventions

END = date(2024, 12, 31)
OTHERS = 5
"""For each patent of the sample, so many more are in the tables only, to cite it and be its peers."""
_CITATION = "patent_id citation_sequence {} citation_date record_name wipo_kind citation_category"
HEADERS = {
    "g_patent": (
        "patent_id patent_type patent_date patent_title wipo_kind num_claims withdrawn filename"
    ),
    "g_application": (
        "application_id patent_id patent_application_type filing_date series_code rule_47_flag"
    ),
    "g_us_patent_citation": _CITATION.format("citation_patent_id"),
    "g_us_application_citation": _CITATION.format("citation_document_number"),
    "g_wipo_technology": (
        "patent_id wipo_field_sequence wipo_field_id wipo_sector_title wipo_field_title"
    ),
    "g_cpc_current": "patent_id cpc_sequence cpc_section cpc_class cpc_subclass cpc_group cpc_type",
    "pg_granted_pgpubs_crosswalk": (
        "pgpub_id patent_id application_id current_pgpub_id_flag current_patent_id_flag"
    ),
    "pg_published_application": (
        "pgpub_id application_id filing_date patent_type filing_type published_date wipo_kind "
        "series_code application_title rule_47_flag filename"
    ),
}
CODES = {
    "M1551": "Payment of Maintenance Fee, 4th Year",
    "M1552": "Payment of Maintenance Fee, 8th Year",
    "EXP.": "Expired",
}


def write_table(
    folder: Path, table: str, rows: Iterable[Mapping[str, object]], header: str = ""
) -> Path:
    """A column that a row leaves out is empty."""
    text = io.StringIO()
    columns = (header or HEADERS[table]).split()
    writer = csv.DictWriter(
        text, columns, delimiter="\t", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return write_zip(folder / f"{table}.tsv.zip", {f"{table}.tsv": text.getvalue()})


def fee_line(patent: object, filed: date, granted: date, day: date, code: str) -> str:
    return f"{patent:0>13} 14000000 N {filed:%Y%m%d} {granted:%Y%m%d} {day:%Y%m%d} {code:<5}"


def write_fees(folder: Path, day: date, lines: Iterable[str], codes: Mapping[str, str] = CODES) -> Path:
    """The events up to `day`, in a zip of the day after."""
    members = {
        f"MaintFeeEvents_{day:%Y%m%d}.txt": "".join(f"{line}\n" for line in lines),
        f"MaintFeeEventsDesc_{day:%Y%m%d}.txt": "".join(f"{c:<5} {t}\n" for c, t in codes.items()),
    }
    return write_zip(folder / f"MaintFeeEvents_{day + timedelta(1):%Y%m%d}.zip", members)


def write_zip(path: Path, members: Mapping[str, str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return path


def write_us_tables(parent: Path, patents: int = 400, seed: int = 0) -> Path:
    """A folder of tables for the patents of `write_sample`. Better ones are cited and renewed more."""
    folder, random = parent / f"{SYNTHETIC_PREFIX}outcomes", Random(seed)
    rows: dict[str, list[dict[str, object]]] = {table: [] for table in HEADERS}
    events = []
    grants = sorted(inventions(patents * (1 + OTHERS), seed), key=lambda patent: patent.granted)
    for place, patent in enumerate(grants):
        number, publication = str(patent.number), f"{patent.filed.year + 1}{patent.number % 10**7:07d}"
        for table, row in _own_rows(patent, publication).items():
            rows[table].append(row)
        soon = range(place + 1, min(len(grants), place + len(grants) // 3))
        count = int(40 * patent.quality**2 * random.uniform(0.5, 1))
        for citing in random.sample(soon, min(len(soon), count)):
            table, column, cited = random.choice(
                [
                    ("g_us_patent_citation", "citation_patent_id", number),
                    ("g_us_application_citation", "citation_document_number", publication),
                ]
            )
            rows[table].append({"patent_id": str(grants[citing].number), column: cited})
        second = "M1552" if random.random() < 0.1 + 1.4 * patent.quality else "EXP."
        for days, code in ((1280, "M1551"), (2740 if second == "M1552" else 2950, second)):
            if (day := patent.granted + timedelta(days)) <= END:
                events.append(fee_line(number, patent.filed, patent.granted, day, code))
    for table in HEADERS:
        write_table(folder, table, rows[table])
    write_fees(folder, END, events)
    return folder


def _own_rows(patent: Invention, publication: str) -> dict[str, dict[str, object]]:
    grant, filing = {"patent_id": str(patent.number)}, {"application_id": patent.application}
    filed = {"filing_date": str(patent.filed)}
    front = {"patent_type": "utility", "patent_date": str(patent.granted), "patent_title": patent.title}
    field = 1 + list(FIELDS).index(patent.subclass) // 5
    codes = {"cpc_subclass": patent.subclass, "cpc_group": f"{patent.subclass}1/00"}
    return {
        "g_patent": {**grant, **front, "num_claims": len(patent.claims), "withdrawn": 0},
        "g_application": {**grant, **filing, **filed},
        "g_wipo_technology": {**grant, "wipo_field_sequence": 0, "wipo_field_id": field},
        "g_cpc_current": {**grant, "cpc_sequence": 0, **codes},
        "pg_granted_pgpubs_crosswalk": {"pgpub_id": publication, **grant, **filing},
        "pg_published_application": {"pgpub_id": publication, **filing, **filed},
    }
