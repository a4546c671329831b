"""What a data folder holds, from its manifests alone, and the checksum pass of `verify`."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msabert.notices import DamagedError, NewerFormatError
from msabert.patent.record import Skipped
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit
from msabert.storage.base.records import Record, Stored
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.tokens import TokenStore
from msabert.storage.index import index
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents import catalogue
from msabert.storage.patents import sources as patents
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.patents.sources import FIELDS
from msabert.storage.runs.runs import list_runs
from msabert.storage.upkeep.layout import PARTS, foreign_files
from msabert.storage.upkeep.removal import is_current, source_names

READERS = 8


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


class Source(Record):
    name: str
    patents: int
    bytes: int


class IndexStatus(Record):
    embeddings: str
    """The key of the embeddings that it was built from."""
    patents: int
    current: bool


class RunStatus(Record):
    name: str
    model: str
    task: str
    test: dict[str, float]
    bytes: int
    data_changed: bool
    """The task's patents, texts, labels or split are no longer those that it was trained on."""
    forgotten: int
    """How many of its patents were removed from the folder."""


class Status(Stored):
    data: str
    synthetic: bool
    settings: dict[str, Any]
    patents: int
    sources: int
    source_list: list[Source]
    bytes: dict[str, int]
    """By part of the folder."""
    sources_to_fetch_again: int
    dropped: dict[str, int]
    skipped: list[Skipped]
    fill: list[Fill]
    splits: dict[str, int]
    tasks: dict[str, int]
    """Labelled patents by task."""
    dropped_from_labels: dict[str, int]
    tokens: list[Built]
    embeddings: list[Built]
    index: IndexStatus | None
    runs: list[RunStatus]
    foreign_files: list[str]
    """Files that msabert did not write, among its own."""


def read_status(
    dataset: Dataset, current_data: Callable[[Dataset, list[str]], dict[str, str]]
) -> Status:
    """`current_data` gives, by task, the `data` that a run trained now would have."""
    info, catalogue = dataset.require().info(), read_catalogue(dataset)
    labels = read_labels(dataset) if has_labels(dataset) else None
    runs, files, sizes = list_runs(dataset), dataset.root.sizes(), Counter[str]()
    current, names = (
        current_data(dataset, [run.config.task for run in runs]),
        source_names(catalogue.sources),
    )
    for path, size in files.items():
        place, inner, *_ = [*path.split("/"), ""]
        sizes.update({place: size, f"{place}/{inner.removesuffix('.parquet')}": size})
    return Status(
        data=str(dataset),
        synthetic=info.synthetic,
        settings=info.settings,
        patents=len(catalogue),
        sources=len(catalogue.sources),
        source_list=[
            Source(
                name=names[s.key], patents=s.patents, bytes=sum(sizes[f"parsed/{n}"] for n in s.shards)
            )
            for s in catalogue.sources
        ],
        bytes={part.place: sizes[part.place] for part in PARTS if sizes[part.place]},
        sources_to_fetch_again=catalogue.unread,
        dropped=catalogue.left_out,
        skipped=[item for source in catalogue.sources for item in source.skipped],
        fill=_fill(catalogue),
        splits=labels.frame["split"].value_counts().to_dict() if labels else {},
        tasks={t.name: labels.frame[t.column].count() for t in labels.info.tasks} if labels else {},
        dropped_from_labels={
            f"{join.source}: {reason}": count
            for join in (labels.info.report.joins if labels else [])
            for step in join.steps
            for reason, count in step.left.items()
        },
        tokens=[_built(catalogue, TokenStore(dataset, spec)) for spec in TokenStore.specs(dataset)],
        embeddings=[
            _built(catalogue, EmbeddingStore(dataset, spec)) for spec in EmbeddingStore.specs(dataset)
        ],
        index=_index(dataset),
        runs=[
            RunStatus(
                name=run.name,
                model=run.config.model,
                task=run.config.task,
                test=run.metrics.test,
                bytes=sizes[f"runs/{run.name}"],
                data_changed=current.get(run.config.task) != run.config.data,
                forgotten=run.metrics.forgotten,
            )
            for run in runs
        ],
        foreign_files=foreign_files(dataset),
    )


def _built(catalogue: Catalogue, store: TokenStore | EmbeddingStore) -> Built:
    sizes: list[int] = []
    places = store.locate(catalogue.text_hashes, lambda shard: sizes.append(getattr(shard, "size", 0)))
    size, current = None, False
    if isinstance(store, EmbeddingStore):
        size, current = sum(sizes), is_current(store.spec, catalogue.dataset.info().settings)
    return Built(
        key=store.spec.key,
        patents=int((~places.missing).sum()),
        shards=len(sizes),
        bytes=size,
        current=current,
    )


def _index(dataset: Dataset) -> IndexStatus | None:
    if not (info := index.read_info(dataset)):
        return None
    current = info.state == index.folder_state(dataset)
    return IndexStatus(embeddings=info.embedding.key, patents=info.patents, current=current)


def _fill(catalogue: Catalogue) -> list[Fill]:
    masks: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)
    for shard, positions in catalogue.by_shard():
        manifest = patents.read_manifest(catalogue.dataset, shard)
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


@dataclass(frozen=True)
class Damage:
    path: str
    files: tuple[str, ...]
    remedy: str


@dataclass(frozen=True)
class Findings:
    checked: int
    damage: list[Damage]
    newer: list[NewerFormatError]


def check_folder(dataset: Dataset) -> Findings:
    units: list[tuple[Unit, str]] = []
    for part in PARTS:
        with suppress(DamagedError):  # A part's own list is its first unit, and is reported there.
            for unit in part.to_check(dataset):
                units.append((unit, unit.remedy or part.remedy))
    with ThreadPoolExecutor(READERS) as pool:
        faults = list(pool.map(lambda entry: _fault(*entry), units))
    damage = [fault for fault in faults if isinstance(fault, Damage)]
    return Findings(len(units), damage, [f for f in faults if isinstance(f, NewerFormatError)])


def repair(dataset: Dataset, damage: list[Damage]) -> list[str]:
    """Drop the damaged units, and return the files removed. Call it under the folder's lock."""
    with suppress(DamagedError):
        catalogue.forget_unread(dataset)  # Those of an earlier repair, which have been reported since.
    files = dict.fromkeys(url for item in damage for url in item.files if Folder(url).exists())
    for url in files:
        Folder(url).remove()
    catalogue.merge_again(dataset)
    return [*files, *catalogue.publish(catalogue.read_catalogue(dataset))]


def _fault(unit: Unit, remedy: str) -> Damage | NewerFormatError | None:
    try:
        unit.check()
    except DamagedError as error:
        return Damage(error.path, unit.files, remedy)
    except NewerFormatError as error:
        return error
    return None
