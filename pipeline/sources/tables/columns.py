"""Which of a table's columns holds which field: as the user says, or else as their names suggest."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files

_TABLE = tomllib.loads((files(__package__) / "column_names.toml").read_text("utf-8"))
NAMES: dict[str, str] = _TABLE["fields"]
ABBREVIATIONS = {short: word for word, row in _TABLE["abbreviations"].items() for short in row.split()}
QUALIFIERS, SOMEONES_COUNTRY, US_NUMBERS, PATENTSVIEW = (
    tuple(_TABLE[key].split())
    for key in ("qualifiers", "someones_country", "us_numbers", "patentsview")
)

Cells = Mapping[str, str | None]
Choices = Mapping[str, str]
"""What `--column` says: a column's name by field. An empty name leaves the field empty."""

KEY_FIELDS = ("id", "link", "country")
_MEANINGS = {
    name: (field, rank) for field, names in NAMES.items() for rank, name in enumerate(names.split())
}
COUNTER = "_position"
"""The column that msabert adds to a data frame. No message names it."""
_SHOWN = 40


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    fields: Mapping[str, tuple[str, ...]]
    """The columns of each field that has any, the best first."""
    chosen: frozenset[str] = frozenset()
    """The fields that the user settled."""

    @cached_property
    def patentsview(self) -> bool:
        return "patent_id" in self.names and not set(PATENTSVIEW).isdisjoint(self.names)

    @property
    def sifted(self) -> tuple[str, ...]:
        """The columns whose digits show if a row is wanted. None do if the first may be a counter."""
        ids = self.of("id")
        return () if self.of("link") or (len(ids) > 1 and plain(ids[0]) == "id") else ids

    def of(self, *fields: str) -> tuple[str, ...]:
        return tuple(name for field in fields for name in self.fields.get(field, ()))

    def describe(self, fields: Iterable[str] = NAMES) -> str:
        """Such as `id from Patent No., title from Title or DWPI Title`."""
        filled = (field for field in fields if field in self.fields)
        return ", ".join(f"{field} from {' or '.join(self.fields[field])}" for field in filled)

    def unused(self, fields: Iterable[str] = NAMES) -> str:
        used = set(self.of(*fields))
        return listing([name for name in self.names if name not in used])


def listing(names: Iterable[str]) -> str:
    names = [" ".join(name[:60].split()) for name in names if name != COUNTER]
    return ", ".join(names[:_SHOWN]) + (
        f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    )


def is_known(name: str, choices: Choices | None = None) -> bool:
    """Whether a cell may be a column's name."""
    if not 0 < len(name) < 200:
        return False
    return bool(meaning(name)) or plain(name) in SOMEONES_COUNTRY or is_chosen(name, choices)


def is_chosen(name: str, choices: Choices | None) -> bool:
    return any(find(choice, (name,)) for choice in (choices or {}).values())


def find(choice: str, names: Iterable[str]) -> str | None:
    """The column that the user means: the one spelt so, or else one that differs only in form."""
    names = list(names)
    alike = (name for name in names if plain(choice) and plain(name) == plain(choice))
    return choice if choice in names else next(alike, None)


@lru_cache(maxsize=64)
def match_columns(
    names: tuple[str, ...], choices: tuple[tuple[str, str], ...] = (), regional: bool = False
) -> Columns:
    """`regional` says that a `country` column holds EP or WO, where nobody lives."""
    chosen = {field: find(name, names) for field, name in choices if not name or find(name, names)}
    meanings = {
        name: found for name in names if name not in chosen.values() and (found := meaning(name))
    }
    fields: dict[str, tuple[str, ...]] = {}
    for name in sorted(meanings, key=meanings.__getitem__):
        fields[meanings[name][0]] = (*fields.get(meanings[name][0], ()), name)
    fields |= {field: (name,) if name else () for field, name in chosen.items()}
    if "id" in chosen or any(plain(name) != "id" for name in fields.get("id", ())):
        fields.pop("link", None)
    us_only = any(plain(name) in US_NUMBERS for name in fields.get("id", ())[:1])
    if "country" not in fields and (regional or not us_only):
        fields["country"] = tuple(name for name in names if plain(name) in SOMEONES_COUNTRY)[:1]
    return Columns(names, {field: found for field, found in fields.items() if found}, frozenset(chosen))


@lru_cache(maxsize=1024)
def meaning(name: str) -> tuple[str, int, int] | None:
    """The field that a name suggests, and two numbers by which the better name sorts first."""
    words = _words(name)
    field, rank = _MEANINGS.get("".join(words), ("", 0))
    if field:
        return field, rank, 0
    if len(words) > 1:
        field, rank = _MEANINGS.get("".join(ABBREVIATIONS.get(word, word) for word in words), ("", 0))
        if field and words[-1] != "id":
            return field, rank, 1
    if number := claim_column(name):
        return "claims", len(_MEANINGS), number
    # Such as claimtext, written as one word
    words = [re.sub(r"(?<=.)(?:text|en)$", "", word) if len(words) == 1 else word for word in words]
    field, rank = _MEANINGS.get("".join(w for w in words if w not in QUALIFIERS), ("", 0))
    if field not in ("title", "abstract", "claims", "description", "cpc", "ipc"):
        return None
    return field, rank, 1 + max((QUALIFIERS.index(w) for w in words if w in QUALIFIERS), default=0)


def claim_column(name: str) -> int | None:
    """2 for a column such as `Claim 2`."""
    return int(found[1]) if (found := re.fullmatch(r"claim(\d{1,3})(?:text)?", plain(name))) else None


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    return "".join(_words(name))


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W_]+|#", name[:200].casefold())
    if len(words) > 1 and words[-1] in ("no", "num", "#"):
        words[-1] = "number"
    return words
