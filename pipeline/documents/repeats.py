"""What happens when one id stands for two texts.

A table without ids has its rows numbered after the file, as in `export-1`. Two such tables of one
name would become one, so the second is refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msabert.errors import MsabertError
from msabert.pipeline.documents.files import stem
from msabert.pipeline.documents.remembered import origin_of
from msabert.storage.catalogue import source_order
from msabert.storage.dataset import Dataset
from msabert.storage.patents import Skipped, SourceRecord, read_manifest, read_source

Texts = dict[tuple[str, str], str]
"""The hash of a text, by id and variant."""


def numbered_tables(dataset: Dataset, given: Mapping[str, SourceRecord]) -> dict[str, str]:
    """By stem, where each of the `given` tables without ids lies. `given` maps paths to sources."""
    order = source_order(dataset)
    origins: dict[str, str] = {}
    for path, source in given.items():
        name, origin = stem(path), origin_of(dataset, path)
        numbered = re.compile(rf"{re.escape(name)}-\d+")
        if not (texts := {k: text for k, text in _texts(dataset, source) if numbered.fullmatch(k[0])}):
            continue
        other = origins.get(name)
        if not other and {source.key, *source.files}.isdisjoint(order.keys):
            other = order.origins.get(name) or _unplaced(dataset, name, texts)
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
    wanted = {key for source in fresh for key, _ in _texts(dataset, source)}
    versions: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for source in [*_sources(dataset, held), *fresh]:
        for key, text in _texts(dataset, source):
            if key in wanted:
                versions[key].setdefault(text, source.name)
    reason = "with different text; the later one counts"
    return [
        Skipped(document=patent, reason=reason, detail=" and ".join(dict.fromkeys(names.values())))
        for (patent, _), names in versions.items()
        if len(names) > 1
    ]


def _unplaced(dataset: Dataset, name: str, texts: Texts) -> str | None:
    """Early data folders do not say where a table lay. One that shares no row with it is another."""
    for source in reversed(_sources(dataset, source_order(dataset).keys)):
        old = dict(_texts(dataset, source)) if stem(source.name) == name else {}
        if old.keys() & texts.keys():
            return None if set(old.values()) & set(texts.values()) else f"an earlier {source.name}"
    return None


def _sources(dataset: Dataset, keys: Sequence[str]) -> list[SourceRecord]:
    return [source for key in keys if (source := read_source(dataset, key))]


def _texts(dataset: Dataset, source: SourceRecord) -> Iterator[tuple[tuple[str, str], str]]:
    for manifest in (read_manifest(dataset, shard) for shard in source.shards):
        yield from zip(
            zip(manifest.ids, manifest.variants, strict=True), manifest.text_hashes, strict=True
        )
