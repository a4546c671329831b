"""What happens when one id stands for two texts.

A table without ids has its rows numbered after the file, as in `export-1`. Two such tables of one
name would become one, so the second is refused.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.errors import MsabertError
from msabert.pipeline.documents.files import stem
from msabert.pipeline.documents.remembered import origin_of
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import source_order, source_rows
from msabert.storage.patents.patents import Skipped, SourceRecord, read_source

KEY = ["id", "variant"]


def numbered_tables(dataset: Dataset, given: Mapping[str, SourceRecord]) -> dict[str, str]:
    """By stem, where each of the `given` tables without ids lies. `given` maps paths to sources."""
    order = source_order(dataset)
    origins: dict[str, str] = {}
    for path, source in given.items():
        name, origin = stem(path), origin_of(dataset, path)
        rows = source_rows(dataset, [source])
        counted = pc.ascii_is_decimal(pc.utf8_slice_codeunits(rows["id"], len(name) + 1))
        if not len(rows := rows.filter(pc.and_(pc.starts_with(rows["id"], f"{name}-"), counted))):
            continue
        other = origins.get(name)
        if not other and {source.key, *source.files}.isdisjoint(order.keys):
            other = order.origins.get(name) or _unplaced(dataset, name, rows)
        if other not in (None, origin):
            raise MsabertError(
                f"{path} has no id column, so its rows would be {name}-1, {name}-2 and so on, which "
                f"are the ids of another table ({other}). Rename the file, or add an id column."
            )
        origins[name] = origin
    return origins


def changed_texts(dataset: Dataset, given: Sequence[SourceRecord]) -> list[Skipped]:
    """The ids to which sources that do not count yet give a second text."""
    held = source_order(dataset).keys
    if not (fresh := [source for source in given if source.key not in held]):
        return []
    sources = [*_sources(dataset, held), *fresh]
    names = [source.name for source in sources for _ in source.shards]
    rows = source_rows(dataset, sources)
    ranks = pc.rank(rows["id"], tiebreaker="dense").to_numpy().astype(np.int64)
    rows = rows.filter(np.bincount(ranks)[ranks] > 1)
    counts = rows.group_by(KEY).aggregate([("text_hash", "count_distinct"), ("shard", "max")])
    first_fresh = len(names) - sum(len(source.shards) for source in fresh)
    changed = counts.filter(
        (pc.field("text_hash_count_distinct") > 1) & (pc.field("shard_max") >= first_fresh)
    )
    versions: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
    for row in (
        rows.join(changed, KEY, join_type="left semi")
        .sort_by([("shard", "ascending"), ("row", "ascending")])
        .to_pylist()
    ):
        versions[row["id"], row["variant"]].setdefault(row["text_hash"], names[row["shard"]])
    reason = "with different text; the later one counts"
    return [
        Skipped(document=patent, reason=reason, detail=" and ".join(dict.fromkeys(texts.values())))
        for (patent, _), texts in versions.items()
    ]


def _unplaced(dataset: Dataset, name: str, rows: pa.Table) -> str | None:
    """Early data folders do not say where a table lay. One that shares no row with it is another."""
    for source in reversed(_sources(dataset, source_order(dataset).keys)):
        old = source_rows(dataset, [source] if stem(source.name) == name else [])
        if len(old.join(rows, KEY, join_type="left semi")):
            shared = pc.any(pc.is_in(old["text_hash"], rows["text_hash"].combine_chunks())).as_py()
            return None if shared else f"an earlier {source.name}"
    return None


def _sources(dataset: Dataset, keys: Sequence[str]) -> list[SourceRecord]:
    return [source for key in keys if (source := read_source(dataset, key))]
