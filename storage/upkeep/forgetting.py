"""Take removed patents out of what was made from them: runs, evaluations and the weeks' tables."""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder, remove_files
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.weekly import WATCH
from msabert.storage.runs import adapted_encoders, evaluations, runs
from msabert.storage.runs.runs import REMOVED, Run, TableName
from msabert.storage.upkeep.removal import own_files

Weights = dict[str, np.ndarray]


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
    caches = [*own_files(dataset, "baselines"), *own_files(dataset, "checkpoints")]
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
