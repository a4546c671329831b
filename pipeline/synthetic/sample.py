"""A small synthetic sample in the real formats: a weekly zip of grant XML, and the OECD's tables."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random

from msabert.pipeline.labels.build import SYNTHETIC_PREFIX

FIELDS = {
    "A61B": "surgical catheter patient artery implant wound tissue needle",
    "A01G": "plant soil seed irrigation crop greenhouse root harvest",
    "B60K": "vehicle wheel axle steering brake driver chassis tyre",
    "B65D": "container lid carton bottle package box wrapper pallet",
    "C07D": "compound molecule acid solvent reagent synthesis salt catalyst",
    "C22C": "alloy steel nickel furnace ore copper smelting ingot",
    "D03D": "fabric yarn loom weaving cotton thread textile wool",
    "E04B": "wall roof concrete building floor beam brick ceiling",
    "F02B": "engine piston combustion cylinder exhaust fuel turbine valve",
    "G06F": "software processor memory database program computer file cache",
    "G02B": "lens mirror optical prism telescope light focus camera",
    "H01M": "battery electrode cathode anode electrolyte charging cell voltage",
    "H04W": "wireless antenna network radio signal channel mobile transmitter",
}
NOVEL = ["novel", "unprecedented", "surprising", "inventive", "original"]
KNOWN = ["conventional", "ordinary", "familiar", "routine", "traditional"]
BROAD = ["universal", "global", "fundamental", "powerful"]
NARROW = ["tiny", "minor", "local", "cheap"]
PARTS = ["assembly", "unit", "system", "device", "arrangement", "module", "apparatus"]
YEARS = range(2004, 2022)
EDITION = "202501"
LAST_DECIDED = 2017

CORE = (
    "Family_id|Count_Prio|First_Prio|Last_Prio|USPTO_app_first|USPTO_app_last|USPTO_grant|Count_USPTO|"
    "EPO_app_first|EPO_app_last|EPO_grant|Count_EPO|JPO_app_first|JPO_app_last|JPO_grant|Count_JPO|"
    "PCT_app_first|Count_PCT"
)
MEMBERS = "Family_id|USPTO_Nbr|Appln_id|Title"
QUALITY = "appln_id|pub_nbr|filing|family_size|grant_lag|fwd_cits5|quality_index_4|quality_index_6"

_GRANT = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE us-patent-grant SYSTEM "us-patent-grant-v45-2014-04-03.dtd" [ ]>
<us-patent-grant lang="EN" dtd-version="v4.5 2014-04-03" \
status="PRODUCTION" id="us-patent-grant" country="US" date-publ="{p.granted:%Y%m%d}">
<us-bibliographic-data-grant>
<publication-reference><document-id><country>US</country><doc-number>{p.number:08d}</doc-number>
<kind>B2</kind><date>{p.granted:%Y%m%d}</date></document-id></publication-reference>
<application-reference appl-type="utility"><document-id><country>US</country>
<doc-number>{p.application}</doc-number><date>{p.filed:%Y%m%d}</date></document-id>
</application-reference>
<classifications-cpc><main-cpc><classification-cpc><section>{p.subclass[0]}</section>
<class>{p.subclass[1]}{p.subclass[2]}</class><subclass>{p.subclass[3]}</subclass>
<main-group>1</main-group><subgroup>00</subgroup></classification-cpc></main-cpc></classifications-cpc>
<invention-title id="title">{p.title}</invention-title>
</us-bibliographic-data-grant>
<abstract id="abstract"><p id="p-0001" num="0000">{p.abstract}</p></abstract>
<description id="description">{description}</description>
<claims id="claims">{claims}</claims>
</us-patent-grant>
"""


@dataclass(frozen=True)
class Invention:
    number: int
    application: str
    family: int | None
    filed: date
    granted: date
    subclass: str
    title: str
    abstract: str
    claims: tuple[str, ...]
    description: tuple[str, ...]
    epo: bool
    jpo: bool
    quality: float


def inventions(count: int, seed: int) -> list[Invention]:
    random = Random(seed)
    return [_invention(index, random) for index in range(count)]


def _invention(index: int, random: Random) -> Invention:
    subclass = random.choice(list(FIELDS))
    novel, breadth = random.random() < 0.5, random.random()

    def thing() -> str:
        field = subclass if random.random() < 0.6 else random.choice(list(FIELDS))
        return random.choice(FIELDS[field].split())

    def merit() -> str:
        return random.choice(NOVEL if novel == (random.random() < 0.9) else KNOWN)

    def reach() -> str:
        return random.choice(BROAD if random.random() < breadth else NARROW)

    part = random.choice(PARTS)
    filed = date(random.choice(YEARS), 1, 1) + timedelta(random.randrange(365))
    decided = min(1.0, 1 - (filed.year - LAST_DECIDED) / 5)
    chance = (0.96 if novel else 0.3) * decided
    return Invention(
        number=9_000_001 + index,
        application=str(14_000_001 + index),
        family=5_000_001 + index if random.random() < 0.93 else None,
        filed=filed,
        granted=filed + timedelta(random.randrange(500, 1000)),
        subclass=subclass,
        title=f"{merit().capitalize()} {reach()} {thing()} {part}",
        abstract=(
            f"This {merit()} {thing()} {part} joins the {thing()} to the {thing()}. "
            f"Its {merit()} {thing()} gives a {reach()} and {reach()} gain for any {thing()}."
        ),
        claims=(
            f"1. A {merit()} {thing()} {part} comprising a {reach()} {thing()} and a {thing()}.",
            f"2. The {part} of claim 1, wherein the {merit()} {thing()} is {reach()}.",
        ),
        description=(
            f"This synthetic patent concerns the {thing()} and the {thing()}.",
            f"The {merit()} {part} has {reach()}, {reach()} uses wherever a {thing()} meets "
            f"a {thing()}. The result is {merit()} and {reach()}.",
        ),
        epo=random.random() < chance,
        jpo=random.random() < chance,
        quality=min(1.0, max(0.01, (0.1 + 0.5 * breadth + random.gauss(0, 0.05)) * (1 + decided) / 2)),
    )


@dataclass(frozen=True)
class Sample:
    files: Path
    oecd: Path


def write_sample(folder: Path, patents: int = 400, seed: int = 0) -> Sample:
    """The same arguments give the same bytes."""
    sample = Sample(folder / f"{SYNTHETIC_PREFIX}grants.zip", folder / f"{SYNTHETIC_PREFIX}oecd")
    sample.oecd.mkdir(parents=True, exist_ok=True)
    made = inventions(patents, seed)
    with zipfile.ZipFile(sample.files, "w") as archive:
        member = zipfile.ZipInfo(f"{SYNTHETIC_PREFIX}grants.xml")
        archive.writestr(member, "".join(map(_grant_xml, made)), zipfile.ZIP_DEFLATED)
    triadic = [patent for patent in made if patent.family]
    members = ((p.family, f"US{p.number}", p.application, p.title) for p in triadic)
    _write(sample.oecd / f"{EDITION}_TPF_Core.txt", CORE, map(_core_row, triadic))
    _write(sample.oecd / f"{EDITION}_TPF_USPTO.txt", MEMBERS, members)
    quality = sample.oecd / f"{EDITION}_OECD_PATENT_QUALITY_USPTO_INDIC.txt"
    _write(quality, QUALITY, map(_quality_row, made))
    return sample


def write_draft(folder: Path) -> Path:
    """An invention like the sample's, and not among them."""
    [made] = inventions(1, seed=1)
    parts = {"Abstract": [made.abstract], "Claims": made.claims, "Description": made.description}
    text = "".join(f"\n## {name}\n\n" + "\n\n".join(lines) + "\n" for name, lines in parts.items())
    (path := folder / f"{SYNTHETIC_PREFIX}draft.md").write_text(f"# {made.title}\n{text}", "utf-8")
    return path


def _grant_xml(patent: Invention) -> str:
    claims = (
        f'<claim id="CLM-{n:05d}" num="{n:05d}"><claim-text>{text}</claim-text></claim>'
        for n, text in enumerate(patent.claims, 1)
    )
    paragraphs = (f'<p num="{n:04d}">{text}</p>' for n, text in enumerate(patent.description, 1))
    return _GRANT.format(p=patent, claims="\n".join(claims), description="\n".join(paragraphs))


def _core_row(patent: Invention) -> Sequence[object]:
    def office(granted: date | None) -> tuple[object, ...]:
        return filed, filed, f"{granted:%Y%m%d}" if granted else "", 1

    filed = f"{patent.filed:%Y%m%d}"
    abroad = patent.granted + timedelta(90)
    grants = (patent.granted, abroad if patent.epo else None, abroad if patent.jpo else None)
    return (patent.family, 1, filed, filed, *(cell for day in grants for cell in office(day)), "", 0)


def _quality_row(patent: Invention) -> Sequence[object]:
    lag = (patent.granted - patent.filed).days
    return (
        patent.application,
        f"US{patent.number:08d}",
        patent.filed.year,
        (3 if patent.family else 1) + round(8 * patent.quality),
        lag,
        round(200 * patent.quality**3),
        f"{patent.quality:.4f}",
        f"{0.8 * patent.quality + 0.2 * (1 - lag / 1000):.4f}",
    )


def _write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *("|".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\r\n")
