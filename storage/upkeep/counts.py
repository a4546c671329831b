"""The counts that take a pass over every patent. They are kept, so that `status` needs none."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress

from msabert.notices import MsabertError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.base.records import Record, Stored
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.tokens import TokenStore
from msabert.storage.labels.labels import has_labels, labels_state, read_label_info, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.patents.sources import FIELDS, counted_sources, read_manifest, source_order
from msabert.storage.runs.runs import list_runs

FILE = ".msabert-counts.json"
CurrentData = Callable[[Dataset, list[str]], dict[str, str]]
"""Gives, by task, the `data` that a run trained now would have."""


class Fill(Record):
    """The share of one publication year's and format's patents that have each field."""

    year: int | None
    format: str
    patents: int
    fields: dict[str, float]


class Built(Record):
    key: str
    patents: int
    """Of those now held."""
    shards: int
    bytes: int | None = None
    current: bool = False
    """The folder's remembered settings choose these embeddings."""


class Counts(Stored):
    state: str
    """The fingerprint of all that was counted. Under another, the counts are not used."""
    patents: int
    dropped: dict[str, int]
    fill: list[Fill]
    splits: dict[str, int]
    tasks: dict[str, int]
    tokens: list[Built]
    embeddings: list[Built]
    data: dict[str, str]
    """`CurrentData` of the runs' tasks."""


def read_counts(dataset: Dataset, current_data: CurrentData) -> Counts:
    """The kept ones if they still hold, and else new ones. It writes nothing."""
    return _kept(dataset) or _count(dataset, current_data)


def keep_counts(dataset: Dataset, current_data: CurrentData) -> None:
    """A failure here costs `status` only time, and `status` then names it."""
    with suppress(MsabertError, OSError):
        if dataset.exists() and not _kept(dataset):
            dataset.root.write_record(FILE, _count(dataset, current_data), indent=None)


def _kept(dataset: Dataset) -> Counts | None:
    try:
        counts = dataset.root.read_record(FILE, Counts)
    except (MsabertError, OSError):
        return None
    return counts if counts.state == _state(dataset) else None


def _state(dataset: Dataset) -> str:
    """Shards never change, so their names stand for their content."""
    order = source_order(dataset)
    return fingerprint(
        (order.keys, order.text, order.merged),
        [(source.key, source.shards, source.reasons) for source in counted_sources(dataset)],
        labels_state(dataset),
        [(store.PLACE, store.spec.key, store.names()) for store in _stores(dataset)],
        _tasks(dataset),
    )


def _stores(dataset: Dataset) -> list[TokenStore | EmbeddingStore]:
    return [
        *(TokenStore(dataset, spec) for spec in TokenStore.specs(dataset)),
        *(EmbeddingStore(dataset, spec) for spec in EmbeddingStore.specs(dataset)),
    ]


def _tasks(dataset: Dataset) -> list[str]:
    return sorted({run.config.task for run in list_runs(dataset)})


def _count(dataset: Dataset, current_data: CurrentData) -> Counts:
    state, data = _state(dataset), current_data(dataset, _tasks(dataset))
    splits, tasks = {}, {}
    if has_labels(dataset):
        splits = read_labels(dataset, ["split"]).frame["split"].value_counts().to_dict()
        for task in read_label_info(dataset).tasks:
            tasks[task.name] = read_labels(dataset, [task.column]).frame[task.column].count()
    catalogue, stores = read_catalogue(dataset), _stores(dataset)
    return Counts(
        state=state,
        patents=len(catalogue),
        dropped=catalogue.left_out,
        fill=_fill(catalogue),
        splits=splits,
        tasks=tasks,
        tokens=[_built(catalogue, store) for store in stores if isinstance(store, TokenStore)],
        embeddings=[_built(catalogue, store) for store in stores if isinstance(store, EmbeddingStore)],
        data=data,
    )


def _built(catalogue: Catalogue, store: TokenStore | EmbeddingStore) -> Built:
    sizes: list[int] = []
    places = store.locate(catalogue.text_hashes, lambda shard: sizes.append(getattr(shard, "size", 0)))
    return Built(
        key=store.spec.key,
        patents=int((~places.missing).sum()),
        shards=len(sizes),
        bytes=sum(sizes) if isinstance(store, EmbeddingStore) else None,
    )


def _fill(catalogue: Catalogue) -> list[Fill]:
    masks: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)
    for shard, positions in catalogue.by_shard():
        manifest = read_manifest(catalogue.dataset, shard)
        for row in catalogue.rows[positions].tolist():
            masks[manifest.years[row] or 0, manifest.formats[row]][manifest.filled[row]] += 1
    return [
        Fill(
            year=year or None,
            format=name,
            patents=counts.total(),
            fields={
                field: sum(n for mask, n in counts.items() if mask >> bit & 1) / counts.total()
                for bit, field in enumerate(FIELDS)
            },
        )
        for (year, name), counts in sorted(masks.items())
    ]
