"""A checksum pass over a data folder, and the repair that lets the next run remake what is damaged."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from msabert.errors import DamagedError, MsabertError
from msabert.storage import catalogue, labels, patents, runs
from msabert.storage.dataset import Dataset
from msabert.storage.embeddings import EmbeddingShard
from msabert.storage.folder import Folder
from msabert.storage.tokens import TokenShard, manifest_names

READERS = 8


@dataclass(frozen=True)
class Unit:
    """Something that is made, checked and dropped as a whole."""

    check: Callable[[], object]
    files: tuple[str, ...]
    """What to remove, the marker of completeness first."""
    remedy: str


@dataclass(frozen=True)
class Damage:
    path: str
    unit: Unit


def find_damage(dataset: Dataset) -> tuple[int, list[Damage]]:
    """How many units were checked, and those that failed."""
    units = [*_parsed(dataset), *_published(dataset), *_derived(dataset), *_results(dataset)]
    with ThreadPoolExecutor(READERS) as pool:
        return len(units), [damage for damage in pool.map(_damage_of, units) if damage]


def repair(dataset: Dataset, damage: list[Damage]) -> None:
    """Drop the damaged units. Call it under the folder's lock."""
    catalogue.forget_unread(dataset)  # Those of an earlier repair, which have been reported since.
    for item in damage:
        for url in item.unit.files:
            Folder(url).remove()
    catalogue.publish(catalogue.read_catalogue(dataset))


def _damage_of(unit: Unit) -> Damage | None:
    try:
        unit.check()
    except DamagedError as error:
        return Damage(error.path, unit)
    return None


def _parsed(dataset: Dataset) -> Iterator[Unit]:
    def check(shard: str) -> None:
        dataset.parsed.read_bytes(f"{shard}.parquet", patents.read_manifest(dataset, shard).sha256)

    for key in catalogue.source_order(dataset).keys:
        marker = dataset.parsed.at(f"sources/{key}.json")
        try:
            source = patents.read_source(dataset, key)
        except DamagedError:
            yield Unit(partial(patents.read_source, dataset, key), (marker,), "fetch the source again")
            continue
        if source is None:
            continue
        for shard in source.shards:
            files = (marker, dataset.parsed.at(f"{shard}.json"), dataset.parsed.at(f"{shard}.parquet"))
            yield Unit(partial(check, shard), files, f"fetch {source.name} again")


def _published(dataset: Dataset) -> Iterator[Unit]:
    remedy = "it is copied again from parsed/"
    try:
        index = catalogue.read_index(dataset)
    except DamagedError:
        yield Unit(partial(catalogue.read_index, dataset), (dataset.patents.url,), remedy)
        return
    for name, sha256 in index.files.items():
        check = partial(dataset.patents.read_bytes, name, sha256)
        yield Unit(check, (dataset.patents.at(name),), remedy)


def _derived(dataset: Dataset) -> Iterator[Unit]:
    def tokens(folder: Folder, name: str) -> None:
        folder.read_bytes(f"{name}.parquet", folder.read_record(f"{name}.json", TokenShard).sha256)

    def rows(folder: Folder, name: str) -> None:
        for file, sha256 in folder.read_record(f"{name}.json", EmbeddingShard).files.items():
            folder.read_bytes(f"{name}.zarr/{file}", sha256)

    for part, check, suffix, flow in (
        (dataset.tokens, tokens, "parquet", "tokenize"),
        (dataset.embeddings, rows, "zarr", "embed"),
    ):
        for folder in (part / key for key in part.names()):
            for manifest in manifest_names(folder):
                name = manifest.removesuffix(".json")
                files = (folder.at(manifest), folder.at(f"{name}.{suffix}"))
                yield Unit(partial(check, folder, name), files, f"run `msabert {flow}`")


def _results(dataset: Dataset) -> Iterator[Unit]:
    def check(folder: Folder) -> None:
        run = runs.open_run(folder)
        run.weights()
        run.table("predictions")

    def as_damage(folder: Folder) -> None:
        try:
            check(folder)
        except MsabertError as error:
            if "damaged" not in str(error):  # A run from a newer release is not ours to drop.
                raise
            raise DamagedError(folder.url) from None

    if labels.has_labels(dataset):
        files = (dataset.root.at(labels.FILE),)
        yield Unit(partial(labels.read_labels, dataset), files, "run `msabert build-labels`")
    for folder in filter(runs.is_finished, (dataset.runs / name for name in dataset.runs.names())):
        yield Unit(partial(as_damage, folder), (folder.at(runs.METRICS),), "train it again")
