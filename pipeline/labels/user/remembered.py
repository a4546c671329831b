"""The tables of labels that a data folder remembers, and whether they have changed since the join."""

import os
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.labels.user.user_table import HeldIds, read_label_table
from msabert.pipeline.sources.files import file_name, filesystem
from msabert.pipeline.sources.ingest import file_key
from msabert.pipeline.sources.remembered import recall_columns
from msabert.settings.labels import FORGETTABLE, LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import has_labels, read_label_info
from msabert.storage.patents.catalogue import Catalogue


def remembered_tables(dataset: Dataset) -> list[str]:
    return list(dataset.info().settings.get("labels", []))


def tables_to_join(dataset: Dataset, settings: LabelSettings) -> list[str]:
    """The remembered ones, and then the given ones. A table that has moved counts once."""
    kept = [] if "labels" in settings.forget else remembered_tables(dataset)
    for name in set(settings.forget).difference(FORGETTABLE, ["labels"]):
        if not (found := named(kept, name)):
            raise MsabertError(
                f"The folder remembers no such table as {name}.",
                Remedy(
                    "Give {forget} one of {0}.",
                    ", ".join([*map(file_name, kept), "labels", *FORGETTABLE]),
                ),
            )
        kept.remove(found)
    names = set(map(file_name, settings.labels))
    kept = [path for path in kept if file_name(path) not in names or filesystem(path).exists(path)]
    return [*(path for path in kept if path not in settings.labels), *dict.fromkeys(settings.labels)]


def tables_in_use(catalogue: Catalogue, tables: Sequence[str]) -> list[str]:
    """Those that label a held patent, or cannot be read to tell."""
    if not (tables and len(catalogue)):
        return []
    held = HeldIds(catalogue, pd.Index(catalogue.ids.to_pandas()))
    unused = set()
    for path, columns in recall_columns(catalogue.dataset, tables, {}).items():
        with suppress(MsabertError):
            if (held.ids.get_indexer(read_label_table(path, held, columns).cells.index) < 0).all():
                unused.add(path)
    return [path for path in tables if path not in unused]


def named(tables: Sequence[str], name: str) -> str | None:
    """The table that has this path, or else whose path ends so."""
    found = [path for path in tables if path in (name, os.path.abspath(name))]
    found = found or [path for path in tables if path.endswith(f"/{name}")]
    if len(found) > 1:
        raise MsabertError(f"Several tables are named {name}: {', '.join(found)}. Give the whole path.")
    return found[0] if found else None


def changed_tables(dataset: Dataset, unknown: bool = True) -> list[str]:
    """A table that is gone has not changed: its labels stay as they were joined.

    `unknown` is the answer for the tables that an earlier release joined, without their checksums.
    """
    if not (tables := remembered_tables(dataset)) or not has_labels(dataset):
        return []
    joined, present = read_label_info(dataset).tables, [p for p in tables if filesystem(p).exists(p)]
    return [path for path in present if (unknown if joined is None else file_key(path) not in joined)]
