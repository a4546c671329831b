"""What a data folder holds, without reading a patent, and the checksum pass of `verify`."""

from collections import Counter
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
from msabert.storage.index import index
from msabert.storage.labels.labels import has_labels, read_label_info
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.patents.changes import forget_unread, merge_again
from msabert.storage.patents.published import publish
from msabert.storage.patents.sources import counted_sources, source_order
from msabert.storage.runs.runs import list_runs
from msabert.storage.upkeep.counts import Built, CurrentData, Fill, read_counts
from msabert.storage.upkeep.layout import PARTS, foreign_files
from msabert.storage.upkeep.removal import is_current, source_names

READERS = 8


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


def read_status(dataset: Dataset, current_data: CurrentData) -> Status:
    info, counts = dataset.require().info(), read_counts(dataset, current_data)
    sources, runs = counted_sources(dataset), list_runs(dataset)
    joins = read_label_info(dataset).report.joins if has_labels(dataset) else []
    names, files, sizes = source_names(sources), dataset.root.sizes(), Counter[str]()
    current = {spec.key: is_current(spec, info.settings) for spec in EmbeddingStore.specs(dataset)}
    for path, size in files.items():
        place, inner, *_ = [*path.split("/"), ""]
        sizes.update({place: size, f"{place}/{inner.removesuffix('.parquet')}": size})
    return Status(
        data=str(dataset),
        synthetic=info.synthetic,
        settings=info.settings,
        patents=counts.patents,
        sources=len(sources),
        source_list=[
            Source(
                name=names[s.key], patents=s.patents, bytes=sum(sizes[f"parsed/{n}"] for n in s.shards)
            )
            for s in sources
        ],
        bytes={part.place: sizes[part.place] for part in PARTS if sizes[part.place]},
        sources_to_fetch_again=len(source_order(dataset).keys) - len(sources),
        dropped=counts.dropped,
        skipped=[item for source in sources for item in source.skipped],
        fill=counts.fill,
        splits=counts.splits,
        tasks=counts.tasks,
        dropped_from_labels={
            f"{join.source}: {reason}": count
            for join in joins
            for step in join.steps
            for reason, count in step.left.items()
        },
        tokens=counts.tokens,
        embeddings=[b.model_copy(update={"current": current[b.key]}) for b in counts.embeddings],
        index=_index(dataset),
        runs=[
            RunStatus(
                name=run.name,
                model=run.config.model,
                task=run.config.task,
                test=run.metrics.test,
                bytes=sizes[f"runs/{run.name}"],
                data_changed=counts.data.get(run.config.task) != run.config.data,
                forgotten=run.metrics.forgotten,
            )
            for run in runs
        ],
        foreign_files=foreign_files(dataset, files),
    )


def _index(dataset: Dataset) -> IndexStatus | None:
    if not (info := index.read_info(dataset)):
        return None
    current = info.state == index.folder_state(dataset)
    return IndexStatus(embeddings=info.embedding.key, patents=info.patents, current=current)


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
        forget_unread(dataset)  # Those of an earlier repair, which have been reported since.
    files = dict.fromkeys(url for item in damage for url in item.files if Folder(url).exists())
    for url in files:
        Folder(url).remove()
    merge_again(dataset)
    return [*files, *publish(read_catalogue(dataset))]


def _fault(unit: Unit, remedy: str) -> Damage | NewerFormatError | None:
    try:
        unit.check()
    except DamagedError as error:
        return Damage(error.path, unit.files, remedy)
    except NewerFormatError as error:
        return error
    return None
