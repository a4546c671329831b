"""Run the stages from a program."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd

from msabert.api import Location, url_of
from msabert.api.data_folder import DataFolder, open_dataset
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.frames import keep_frame
from msabert.terminal import notices_on_terminal

if TYPE_CHECKING:
    from msabert.api.predictor import Predictor


def build_dataset(data: Location, **flags: Any) -> DataFolder:
    """Run `msabert build-dataset`: read, label and embed patents. Finished work is not repeated.

    The flags are the command's, with `_` for `-`, as in `max_tokens=254`. `files` and `labels` take
    a path, a data frame, or a list of them.
    """
    from msabert.pipeline.sources.tables.user_tables import frame_lines
    from msabert.storage.upkeep.layout import require_usable

    def path_of(item: Any) -> Any:
        if not isinstance(item, pd.DataFrame):
            return item
        require_usable(dataset := Dataset.at(url_of(data)))
        return keep_frame(dataset, frame_lines(item))

    for name in flags.keys() & {"files", "labels"}:
        given = flags[name]
        flags[name] = list(map(path_of, given)) if isinstance(given, list | tuple) else path_of(given)
    _run_flow("build-dataset", data, flags)
    return DataFolder(Dataset.at(url_of(data)))


def build_index(data: Location | DataFolder, **flags: Any) -> DataFolder:
    """Run `msabert build-index`, after which the folder can be searched."""
    _run_flow("build-index", data, flags)
    return open_dataset(_url(data))


def train(data: Location | DataFolder, **flags: Any) -> "Predictor":
    """Run `msabert train`, which prints the test figures, and return a predictor of its runs.

    The flags are the command's, as in `task="renewed", control=["year", "field"], folds=5`.
    """
    from msabert.api.predictor import Predictor

    return Predictor.load(_run_flow("train", data, flags))


def _url(data: Location | DataFolder) -> str:
    return str(data._dataset) if isinstance(data, DataFolder) else url_of(data)


def _run_flow(name: str, data: Location | DataFolder, flags: dict[str, Any]) -> Any:
    from msabert.flows.runtime.launch import run_flow

    plain = {
        k: url_of(v) if isinstance(v, os.PathLike) else v for k, v in flags.items() if v is not None
    }
    with notices_on_terminal(), _without_framework_logs():
        return run_flow(name, plain | {"data": _url(data)})


@contextmanager
def _without_framework_logs() -> Iterator[None]:
    """For a call from the user's program, whose own use of Prefect and Dask logs as before."""
    import prefect  # noqa: F401  Importing it sets its loggers up.

    loggers = [logging.getLogger(name) for name in ("prefect", "distributed")]
    before = [(each.handlers, each.propagate) for each in loggers]
    for each in loggers:
        each.handlers, each.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        for each, state in zip(loggers, before, strict=True):
            each.handlers, each.propagate = state
