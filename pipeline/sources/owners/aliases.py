"""The user's table of subsidiaries and old names. The data folder remembers it."""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from msabert.notices import MsabertError, Remedy
from msabert.patent.owners import owner_key, spelling_key
from msabert.pipeline.sources.remembered import origin_of, path_of
from msabert.pipeline.sources.tables.columns import find, listing
from msabert.pipeline.sources.tables.table_reader import open_table
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.aliases import Aliases, read_aliases, write_aliases

MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class AliasTable:
    rows: tuple[tuple[str, str], ...] = ()
    """Each name with its owner."""

    def owner_of(self, name: str) -> str | None:
        """The last of a chain of owners, if the table lists the name."""
        chain: list[str] = []
        while owner := self._next(chain[-1] if chain else name):
            if owner_key(owner) == owner_key(chain[-1] if chain else name):
                return owner
            if owner in chain:
                raise MsabertError(f"The aliases go in a circle: {', '.join(chain)}. Take a row out.")
            chain.append(owner)
        return chain[-1] if chain else None

    def _next(self, name: str) -> str | None:
        """Where rows differ only in the legal form, and in their owners, the legal form decides."""
        rows = self._by_key.get(owner_key(name), {}) if self.rows else {}
        if len(set(map(owner_key, rows.values()))) == 1:
            return next(iter(rows.values()))
        return rows.get(spelling_key(name)) if rows else None

    @cached_property
    def _by_key(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for name, owner in self.rows:
            first = found[owner_key(name)].setdefault(spelling_key(name), owner)
            if owner_key(first) != owner_key(owner):
                raise MsabertError(f"The aliases give {name} to both {first} and {owner}. Keep one.")
        return found


def remember_aliases(dataset: Dataset, path: str) -> None:
    """`none` forgets them."""
    if path.strip().lower() == "none":
        write_aliases(dataset, Aliases())
    else:
        path = path if "://" in path else os.path.abspath(os.path.expanduser(path))
        rows = list(_read(path).rows)
        write_aliases(dataset, Aliases(origin=origin_of(dataset, path), rows=rows))


def current_aliases(dataset: Dataset) -> AliasTable:
    """As the user's file is now, or else as it was when it was given."""
    stored = read_aliases(dataset)
    if not stored.origin or not os.path.isfile(path := path_of(dataset, stored.origin)):
        return AliasTable(tuple(stored.rows))
    try:
        return _read(path)
    except MsabertError as error:
        remedy = Remedy("Mend it, or forget it with {command}.", command="owners", aliases="none")
        raise MsabertError(f"The folder's aliases have changed. {error}", remedy) from None


def _read(path: str) -> AliasTable:
    rows: list[tuple[str, str]] = []
    with open_table(path) as table:
        for row in table.rows():
            columns = [find(wanted, row.cells) for wanted in ("name", "owner")]
            if row.fault or not all(columns):
                problem = f"it needs the columns name and owner, and has {listing(row.cells)}"
                raise MsabertError(f"{path}, {row.place}: {row.fault or problem}.")
            name, owner = (" ".join((row.cells[column or ""] or "").split()) for column in columns)
            if owner and not name:
                raise MsabertError(f"{path}, {row.place}: the owner {owner} has no name beside it.")
            rows += [(name, owner)] if owner else []
            if len(rows) > MOST_ROWS:
                raise MsabertError(f"{path} is past the limit of {MOST_ROWS:,} aliases.")
    if not rows:
        raise MsabertError(f"{path} has no row under the columns name and owner.")
    aliases = AliasTable(tuple(rows))
    for name, _ in rows:
        aliases.owner_of(name)  # Finds circles and contradictions.
    return aliases
