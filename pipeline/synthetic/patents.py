"""Synthetic patents: short English texts whose words hint, with noise, at their labels."""

from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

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
