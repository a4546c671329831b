"""A checksum pass over a data folder, and the repair that lets the next run remake what is damaged."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from msabert.notices import DamagedError, NewerFormatError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, Unit
from msabert.storage.patents import catalogue
from msabert.storage.upkeep.layout import PARTS

READERS = 8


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
