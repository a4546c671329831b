"""Make sources count or cease to count, and merge the copies that they hold."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from msabert.storage.base.dataset import Dataset
from msabert.storage.patents import sources as patents
from msabert.storage.patents.catalogue import Catalogue, ranked_rows, read_catalogue, source_rows
from msabert.storage.patents.merging import merge_copies
from msabert.storage.patents.published import publish
from msabert.storage.patents.sources import (
    SourceRecord,
    change_order,
    counted_sources,
    source_order,
)


def add_sources(
    dataset: Dataset,
    keys: Sequence[str],
    text: str | None = None,
    corrected: Mapping[str, str] | None = None,
    paths: Mapping[str, list[str]] | None = None,
) -> Catalogue:
    """Make written sources count, the last given winning ties. Call it under the folder's lock.

    A new reading of a file takes the place of the earlier one, whose ids may have been wrong. So does
    a corrected file: `corrected` gives the new source's key by the old one's.
    """
    old, added = source_order(dataset), dict.fromkeys(keys)
    successors = replaced_sources(dataset, keys) | dict(corrected or {})
    dataset.save()
    _count(
        dataset,
        [*(key for key in old.keys if key not in added and key not in successors), *added],
        text or old.text,
        paths=old.paths | dict(paths or {}),
        labelled={path: [successors.get(k, k) for k in keys] for path, keys in old.labelled.items()},
    )
    catalogue = read_catalogue(dataset)
    publish(catalogue)
    return catalogue


def drop_sources(dataset: Dataset, sources: Sequence[SourceRecord]) -> None:
    """From here on they do not count. Call it under the folder's lock."""
    old, keys = source_order(dataset), {source.key for source in sources}
    names = [source.name for source in counted_sources(dataset) if source.key not in keys]
    origins = {stem: at for stem, at in old.origins.items() if any(n.startswith(stem) for n in names)}
    if keys.intersection(old.keys):
        _count(dataset, [key for key in old.keys if key not in keys], old.text, origins=origins)


def replaced_sources(dataset: Dataset, keys: Sequence[str]) -> dict[str, str]:
    """By the key of each source that counts now, the one of `keys` that is a new reading of it."""
    readings = [new for key in keys if (new := patents.read_source(dataset, key)) and new.files]
    by_file = {file: new for new in readings for file in new.files}
    return {
        old.key: new.key
        for old in (counted_sources(dataset) if readings else ())
        if (new := by_file.get([*old.files, old.key][0])) and new.replaces(old)
    }


def forget_unread(dataset: Dataset) -> None:
    keys = source_order(dataset).keys
    change_order(dataset, keys=[key for key in keys if dataset.parsed.exists(f"sources/{key}.json")])


def merge_again(dataset: Dataset) -> None:
    """After a repair, which may have dropped the merged rows or one of their copies."""
    if (order := source_order(dataset)).merged:
        _count(dataset, order.keys, order.text)


def _count(dataset: Dataset, keys: list[str], text: str, **changes: object) -> None:
    """The merged rows are written first, so that they and their sources count from one moment."""
    sources = [record for key in keys if (record := patents.read_source(dataset, key))]
    merged = merge_copies(dataset, _copies_to_merge(dataset, sources, text))
    change_order(dataset, keys=keys, text=text, merged=merged, **changes)


def _copies_to_merge(dataset: Dataset, sources: Sequence[SourceRecord], text: str) -> pd.DataFrame:
    """A user's row completes any other copy, and is completed by it. The USPTO's stay as issued."""
    rows = source_rows(dataset, sources)
    ranked, ranks, usable = ranked_rows(rows, sources, text)
    ranked = ranked[usable[ranked]][::-1]
    ranked = ranked[np.argsort(ranks[ranked], kind="stable")]
    ranks, own = ranks[ranked], pc.equal(rows["variant"], "own").to_numpy()[ranked]
    best = np.diff(ranks, prepend=-1) != 0
    taken = best | own | own[best][best.cumsum() - 1]
    ranked, ranks = ranked[taken], ranks[taken]
    copies = rows.select(["shard", "row"]).take(ranked[np.bincount(ranks)[ranks] > 1]).to_pandas()
    names = np.array([shard for source in sources for shard in source.shards], object)
    return copies.assign(shard=names[copies["shard"]])
