"""The user's examples: numbers of the folder's patents, or whole documents."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, collected, tell
from msabert.patent.record import SECTIONS, Patent, Skipped, warn_by_reason
from msabert.pipeline.labels.identity import applications, one_of_each, related
from msabert.pipeline.search.entries import index_rows
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.sources.files import file_name, filesystem, open_file
from msabert.pipeline.sources.read import expand, peek_table, read_documents, read_open_file
from msabert.pipeline.sources.tables.columns import Choices, match_columns
from msabert.pipeline.sources.tables.lists import list_entries, looks_like_number
from msabert.pipeline.sources.tables.rows import one_number
from msabert.pipeline.sources.tables.user_tables import frame_documents

MOST_SEEDS = 3000
Seed = str | Patent | Skipped
"""An id, or a document."""


@dataclass(frozen=True)
class Examples:
    rows: pa.Table
    """As the index would hold them."""
    places: np.ndarray
    """Where they stand in the index, under these numbers or others."""
    own: np.ndarray
    """The place of each of the first rows. The others are `documents`, which the folder lacks."""
    documents: list[Patent]

    def __len__(self) -> int:
        return len(self.rows)


class SeedFile(NamedTuple):
    path: str
    columns: Choices


Seeds: TypeAlias = pd.DataFrame | Iterable[Seed | SeedFile]


def read_seeds(searcher: Searcher, given: Seeds) -> list[Seed]:
    if isinstance(given, pd.DataFrame):
        if (columns := match_columns(tuple(map(str, given.columns)))).of(*SECTIONS):
            return list(frame_documents(given))
        if not (keys := columns.of("id", "link")):
            raise MsabertError("The data frame has no column of ids or of text.")
        return list(map(one_number, given.rename(columns=str)[keys[0]].dropna().astype(str)))
    found: list[Seed] = []
    for item in given:
        found += (
            seeds_in_files(searcher, [item.path], item.columns)
            if isinstance(item, SeedFile)
            else [item]
        )
    return found


def seeds_in_files(searcher: Searcher, paths: Iterable[str], columns: Choices) -> list[Seed]:
    found: list[Seed] = []
    for path in expand(paths):
        if filesystem(path).isdir(path):
            found += islice(read_documents(path, columns=columns), MOST_SEEDS + 1)
        else:
            with open_file(path) as file:
                found += seeds_in(searcher, file, file_name(path), columns)
    return found


def seeds_in(searcher: Searcher, file: IO[bytes], name: str, columns: Choices) -> list[Seed]:
    """A file is a list if it has no column of text, and most of its lines are numbers or ids."""
    with suppress(MsabertError), peek_table(file, name, columns) as table:
        first = None
        with suppress(MsabertError):
            first = next(table.rows(), None)
        if not (first and first.columns.of(*SECTIONS)):
            with collected(private=True) as notices:
                listed = [entry for entry in islice(list_entries(table), MOST_SEEDS + 1) if entry[1]]
            entries = [text for _, text in listed]
            known = (searcher.places(entries) >= 0) | np.array([*map(looks_like_number, entries)], bool)
            lines = pd.Series(known).groupby([place for place, _ in listed]).any() if listed else known
            if not entries or lines.mean() >= 0.5 or (first and first.columns.of("id")):
                for notice in notices:
                    tell(notice)
                return list(entries)
    file.seek(0)
    return list(islice(read_open_file(file, name, columns), MOST_SEEDS + 1))


def examples(searcher: Searcher, seeds: Sequence[Seed], role: str) -> Examples:
    """A document that the folder holds is taken as it is held. What cannot be had is named."""
    if len(seeds) > MOST_SEEDS:
        raise MsabertError(f"A landscape takes up to {MOST_SEEDS:,} {role}. Give fewer.")
    places = searcher.places(list(map(name_of, seeds)))
    absent = [seed for seed, place in zip(seeds, places, strict=True) if place < 0]
    warn_by_reason(
        f"Of the {role}, left out",
        (
            Skipped(document=seed, reason="not in the folder") if isinstance(seed, str) else seed
            for seed in absent
            if not isinstance(seed, Patent)
        ),
    )
    entries = searcher.embed(list({s.sections: s for s in absent if isinstance(s, Patent)}.values()))
    held = np.unique(places[places >= 0])
    links = searcher.index.facts.links
    rows = searcher.index.take(chosen := one_of_each(links, held))
    same = [np.flatnonzero(related(links, entry.links)) for entry in entries]
    same.append(
        np.setdiff1d(np.flatnonzero(np.isin(applications(links), applications(links[held]))), held)
    )
    own = index_rows(entries, len(searcher.info.centre)).select(rows.column_names)
    rows = pa.concat_tables([rows, own.cast(rows.schema)])
    return Examples(rows, np.concatenate([held, *same]), chosen, [entry.patent for entry in entries])


def name_of(seed: Seed) -> str:
    return seed if isinstance(seed, str) else seed.id if isinstance(seed, Patent) else seed.document
