"""Name the ids that stand for two texts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from msabert.storage.patents.catalogue import Catalogue, source_rows
from msabert.storage.patents.patents import Skipped, SourceRecord

KEY = ["id", "variant"]


def changed_texts(before: Catalogue, after: Catalogue, fresh: Sequence[SourceRecord]) -> list[Skipped]:
    """The ids to which the `fresh` sources give a second text, unless the held text stays as it was."""
    sources = [*before.sources, *fresh]
    names = [source.name for source in sources for _ in source.shards]
    rows = source_rows(before.dataset, sources)
    ranks = pc.rank(rows["id"], tiebreaker="dense").to_numpy().astype(np.int64)
    rows = rows.filter(np.bincount(ranks)[ranks] > 1)
    counts = rows.group_by(KEY).aggregate([("text_hash", "count_distinct"), ("shard", "max")])
    first_fresh = len(names) - sum(len(source.shards) for source in fresh)
    changed = counts.filter(
        (pc.field("text_hash_count_distinct") > 1) & (pc.field("shard_max") >= first_fresh)
    )
    old, new = (
        np.append(each.text_hashes, b"")[each.find(changed["id"].to_pylist())]
        for each in (before, after)
    )
    versions: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
    for row in (
        rows.join(changed.filter(old != new), KEY, join_type="left semi")
        .sort_by([("shard", "ascending"), ("row", "ascending")])
        .to_pylist()
    ):
        versions[row["id"], row["variant"]].setdefault(row["text_hash"], names[row["shard"]])
    reason = "with different text; the later one counts"
    return [
        Skipped(document=patent, reason=reason, detail=" and ".join(dict.fromkeys(texts.values())))
        for (patent, _), texts in versions.items()
    ]
