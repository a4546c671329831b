"""What `remove` and `clean` would delete. Every list of files starts with what marks them finished."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.settings.embedding import EmbeddingChoice, usual_window
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, remove_files
from msabert.storage.base.shards import HASH, SPEC, ShardStore
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.tokens import TokenStore
from msabert.storage.index import index
from msabert.storage.patents import merging, raw
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.sources import SourceRecord, read_source, shard_files, source_order
from msabert.storage.patents.weekly import WATCH, read_state
from msabert.storage.runs import adapted_encoders, evaluations, runs, words
from msabert.storage.runs.runs import REMOVED, Run, TableName
from msabert.storage.upkeep.layout import PARTS

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Removal:
    what: str
    files: Sequence[str]
    """By their addresses."""


def own_files(dataset: Dataset, place: str, below: str = "") -> list[str]:
    """Ours in one part, or in one folder of it."""
    [part] = (part for part in PARTS if part.place == place)
    start = f"{place}/{below}/" if below else place
    paths = [path for path in part.sort_files(dataset)[0] if path.startswith(start)]
    # A run's other files are known as ours by its configuration, which therefore goes last.
    paths.sort(
        key=lambda path: (not path.endswith((runs.METRICS, index.INFO)), path.endswith(runs.CONFIG))
    )
    return list(map(dataset.root.at, paths))


def stored_sources(dataset: Dataset) -> list[SourceRecord]:
    """Those that count, and those that were replaced or whose removal was cut short."""
    keys = (name.removesuffix(".json") for name in (dataset.parsed / "sources").names(".json"))
    records = (read_source(dataset, key) for key in keys if re.fullmatch(HASH, key))
    return [record for record in records if record and record.name != merging.NAME]


def source_names(sources: Sequence[SourceRecord]) -> dict[str, str]:
    """By key. Sources of one name are told apart by the start of their keys."""
    counts = Counter(source.name for source in sources)
    return {s.key: s.name + (f"#{s.key[:6]}" if counts[s.name] > 1 else "") for s in sources}


def source_files(dataset: Dataset, source: SourceRecord) -> list[str]:
    names = [f"sources/{source.key}.json", f"batches/{source.key}.json", *shard_files(source)]
    return list(map(dataset.parsed.at, names))


def is_current(spec: EmbeddingSpec, settings: dict[str, Any]) -> bool:
    """Whether the folder's remembered settings choose this set."""
    chosen = {name: field.default for name, field in EmbeddingChoice.model_fields.items()} | settings
    chosen["window"] = chosen["window"] or usual_window(spec.is_table)
    same = all(getattr(spec, name) == chosen[name] for name in ("max_tokens", "window", "dtype"))
    # Only the encoder knows which layer -2 is.
    layer = spec.layer == chosen["layer"] or (chosen["layer"] != -1 and spec.layer != -1)
    return same and layer and spec.encoder.name == chosen["encoder"]


def runs_by_embeddings(dataset: Dataset) -> dict[str, list[str]]:
    """The runs that need each set: the folder's own, and those that score the weeks."""
    users: dict[str, list[str]] = {}
    weekly = (Folder(url) for url in read_state(dataset).runs)
    for folder in dict.fromkeys([*runs.run_folders(dataset.runs), *filter(runs.is_finished, weekly)]):
        if spec := (run := runs.open_run(folder)).config.embedding:
            users.setdefault(spec.key, []).append(run.name)
    return users


def whole_set(store: ShardStore[Any, Any]) -> list[str]:
    return [*store.files_of(store.begun()), store.folder.at(SPEC)]


def unused(catalogue: Catalogue) -> Iterator[Removal]:
    """Each may have no files."""
    dataset = catalogue.dataset
    yield Removal("Replaced and unfinished readings of sources", unused_readings(catalogue))
    read = {source.name for source in catalogue.sources}.intersection(raw.read_numbers(dataset))
    downloads = [dataset.raw.at(name) for name in sorted(read) if dataset.raw.exists(name)]
    yield Removal("Weekly downloads that have been read", downloads)
    yield from _unused_shards(catalogue)
    finished = {folder.url for folder in runs.run_folders(dataset.runs)}
    unfinished = [url for url in own_files(dataset, "runs") if url.rpartition("/")[0] not in finished]
    yield Removal("Unfinished runs", unfinished)
    for name in (dataset.root / "earlier-runs").names():
        yield Removal(f"The earlier run {name}", own_files(dataset, "earlier-runs", name))
    yield Removal("Checkpoints of trainings that did not end", own_files(dataset, "checkpoints"))
    yield Removal("Stored baselines, which training fits again", own_files(dataset, "baselines"))
    yield Removal("Stored words, which the report finds again", own_files(dataset, words.PLACE))


def unused_readings(catalogue: Catalogue) -> list[str]:
    dataset = catalogue.dataset
    order = source_order(dataset)
    kept = {*order.keys, order.merged, *catalogue.shard_names, "order"}
    files = [url for url in own_files(dataset, "parsed") if _stem(url) not in kept]
    return sorted(files, key=lambda url: ("/sources/" not in url[-40:], url.endswith(".parquet")))


def _stem(url: str) -> str:
    return url.rpartition("/")[2].partition(".")[0]


def _unused_shards(catalogue: Catalogue) -> Iterator[Removal]:
    dataset, info = catalogue.dataset, index.read_info(catalogue.dataset)
    settings, specs = dataset.info().settings, EmbeddingStore.specs(dataset)
    needed = {*runs_by_embeddings(dataset), *(spec.key for spec in specs if is_current(spec, settings))}
    needed |= {info.embedding.key} if info else set()
    needed |= {spec.tokens.key for spec in specs if spec.key in needed}
    tokens, chosen = TokenStore.specs(dataset), (settings.get("encoder"), settings.get("max_tokens"))
    needed |= {spec.key for spec in tokens if (spec.encoder.name, spec.max_tokens) == chosen}
    stores: Iterable[ShardStore[Any, Any]] = [
        *(EmbeddingStore(dataset, spec) for spec in specs),
        *(TokenStore(dataset, spec) for spec in tokens),
    ]
    for store in stores:
        name = f"{store.PLACE} {store.spec.key}"
        if store.spec.key not in needed:
            yield Removal(f"The {name}", whole_set(store))
            continue
        places = store.locate(catalogue.text_hashes)
        used = {places.names[number] for number in np.unique(places.shards[~places.missing])}
        yield Removal(f"Outdated shards of the {name}", store.files_of(store.begun() - used))


def runs_with(dataset: Dataset, ids: Set[str]) -> list[Run]:
    """Those in use and the earlier ones whose tables name one of these patents."""
    folders = [*runs.run_folders(dataset.runs), *runs.run_folders(dataset.root / "earlier-runs")]
    return [
        run
        for run in map(runs.open_run, folders)
        if not ids.isdisjoint([*_named(run), *run.learned("id").to_pylist()])
    ]


def _named(run: Run) -> list[str]:
    """Its labelled patents, and then the others that it scored."""
    ids = run.table("patents", ["id"])["id"].tolist()
    if run.folder.exists("out_of_fold.parquet"):
        ids += run.table("out_of_fold", ["id"])["id"].tolist()
    return list(dict.fromkeys(ids))


def forget(
    catalogue: Catalogue, ids: Set[str], held: Set[str], weights_of: Callable[[Run], Weights]
) -> None:
    """`ids` are the removed sources', and `held` those that any other source has.

    `weights_of` gives a run's weights without any patent's vector.
    """
    dataset, gone = catalogue.dataset, ids - held
    for run in runs_with(dataset, ids):
        _forget_in_run(run, weights_of(run), catalogue, ids, held)
    for place in ("scores", WATCH):
        for url in own_files(dataset, place):
            folder, name = dataset.root / place, url.rpartition("/")[2]
            if (naming := _naming(table := folder.read_table(name), gone)).any():
                folder.write_table(name, table.filter(~naming))
    for folder in evaluations.finished(dataset):
        table = folder.read_table(evaluations.PREDICTIONS)
        if (naming := _naming(table, gone)).any():
            named = table["id"].to_pylist()
            aliases = {id: f"{REMOVED}{row}" for row, id in enumerate(named) if id not in held}
            folder.write_table(evaluations.PREDICTIONS, _aliased(table, aliases))
    adapted_encoders.forget(dataset, gone)
    finished = {f.url for p in ("runs", "earlier-runs") for f in runs.run_folders(dataset.root / p)}
    of_runs = [*own_files(dataset, "runs"), *own_files(dataset, "earlier-runs")]
    unfinished = [url for url in of_runs if url.rpartition("/")[0] not in finished]
    caches = [url for p in ("baselines", "checkpoints", words.PLACE) for url in own_files(dataset, p)]
    remove_files([*unfinished, *caches], dataset.root)


def _forget_in_run(
    run: Run, weights: Weights, catalogue: Catalogue, ids: Set[str], held: Set[str]
) -> None:
    """Its scores stay under ids that mean nothing, so that its figures can still be checked."""
    named = _named(run)
    aliases = {
        id: f"{REMOVED}{row}"
        for row, id in enumerate(named)
        if id not in held and not id.startswith(REMOVED)
    }
    staying = catalogue.find(id for id in named if id in ids)
    titles = dict(catalogue.frame(["id", "title"], staying[staying >= 0]).to_numpy())

    def batches(name: TableName) -> Iterator[pa.Table]:
        for table in _pieces(run.folder, f"{name}.parquet"):
            if name == "learned":
                yield table.filter(np.array([id in held for id in table["id"].to_pylist()], bool))
            else:
                yield _aliased(
                    _blanked(table, aliases, titles) if name == "patents" else table, aliases
                )

    forgotten = max(1, sum(id in ids or id not in held for id in named))
    metrics = run.metrics.model_copy(update={"forgotten": forgotten})
    present = [name for name in get_args(TableName) if run.folder.exists(f"{name}.parquet")]
    # What names its patents goes last, so that a removal that was killed finds the run again.
    present.sort(key=lambda name: name == "learned")
    runs.rewrite_run(replace(run, metrics=metrics), weights, {name: batches(name) for name in present})


def _pieces(folder: Folder, name: str) -> Iterator[pa.Table]:
    """At least one."""
    tables = (pa.Table.from_batches([batch]) for batch in folder.read_batches(name))
    yield next(tables, None) or folder.read_table(name)
    yield from tables


def _naming(table: pa.Table, ids: Set[str]) -> np.ndarray:
    return np.array([id in ids for id in table["id"].to_pylist()], bool)


def _with(table: pa.Table, name: str, values: object) -> pa.Table:
    place = table.schema.get_field_index(name)
    return table.set_column(place, table.field(place), pa.array(values, table.field(place).type))


def _aliased(table: pa.Table, aliases: Mapping[str, str]) -> pa.Table:
    for name in {"id", "group"}.intersection(table.column_names):
        table = _with(table, name, [aliases.get(id, id) for id in table[name].to_pylist()])
    return table


def _blanked(table: pa.Table, aliases: Mapping[str, str], titles: Mapping[str, str]) -> pa.Table:
    """A patent that another source also holds gets the title that it has there."""
    gone, pairs = _naming(table, aliases.keys()), table.select(["id", "title"]).to_pydict().values()
    current = ["" if id in aliases else titles.get(id, title) for id, title in zip(*pairs, strict=True)]
    table = _with(table, "title", current)
    table = _with(table, "label", pc.if_else(gone, None, table["label"]).to_pylist())
    if "vector" not in table.column_names or not len(table):
        return table
    vectors = np.asarray(pc.list_flatten(table["vector"])).reshape(len(table), -1)
    return _with(table, "vector", runs.vector_column(np.where(gone[:, None], 0, vectors)))
