"""Epochs of `train` on synthetic patents, with random rows of bert-base's width.

`windows` sets an epoch at window 32 beside one at window 1, `disk` one that reads its rows from disk
beside one that holds them in memory, and `run` times all epochs of a run. An epoch includes its
validation and its checkpoint.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import samples
from benchmarks.plain import embed_dataset
from msabert.notices import progress_to
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.transformer.device import describe, pick_device
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset

PATENTS = {"windows": {"cpu": 60, "cuda": 300}, "disk": {"cpu": 1000, "cuda": 2000}}
RUN_PATENTS = 6000


class Enough(Exception):
    """Ends a training before its baselines."""


def labelled(folder: Path, count: int) -> Dataset:
    dataset = samples.stored(folder, samples.patents([], count))
    build_labels(dataset, LabelSettings())
    return dataset


def epoch_seconds(
    dataset: Dataset, settings: TrainSettings, count: int, between: Callable[[], None] = lambda: None
) -> list[float]:
    """Of the first `count` epochs. The very first includes the training's preparation."""
    spec, seconds = choose_spec(settings), []
    with samples.free_encoder(spec.width):
        embed_dataset(dataset, spec)
    shutil.rmtree(dataset.runs.url, ignore_errors=True)

    def epoch_ended(amount: int) -> None:
        nonlocal start
        if amount:
            seconds.append(time.perf_counter() - start)
            if len(seconds) == count:
                raise Enough
            between()
            start = time.perf_counter()

    start = time.perf_counter()
    with suppress(Enough), progress_to(epoch_ended):
        train(dataset, settings, spec)
    return seconds


def evict(folder: Path) -> None:
    """Drop the embeddings from the system's file cache, where they would not fit either."""
    for path in filter(Path.is_file, (folder / "embeddings").rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def windows(dataset: Dataset, settings: TrainSettings) -> str:
    default = min(epoch_seconds(dataset, settings, 5)[1:])
    thesis = epoch_seconds(dataset, settings.model_copy(update={"window": 1}), 2)[1]
    return f"an epoch takes {default:.3f} s at window 32, {thesis:.2f} s at 1: {thesis / default:.1f}x"


def disk(dataset: Dataset, settings: TrainSettings) -> str:
    with mock.patch("msabert.storage.embeddings.reader.MOST_HELD_FROM_DISK", 2**62):
        held = np.median(epoch_seconds(dataset, settings, 4)[1:])
    with mock.patch("msabert.storage.embeddings.reader.memory_allowance", return_value=0):
        cached = np.median(epoch_seconds(dataset, settings, 4)[1:])
        cold = np.median(epoch_seconds(dataset, settings, 4, lambda: evict(Path(str(dataset))))[1:])
    return (
        f"an epoch takes {held:.2f} s in memory, {cached / held:.2f}x that from the file cache, "
        f"and {cold / held:.2f}x from disk"
    )


def run(dataset: Dataset, settings: TrainSettings) -> str:
    seconds = epoch_seconds(dataset, settings, settings.epochs)
    return f"{len(seconds)} epochs take {sum(seconds):.1f} s, of which the first {seconds[0]:.1f} s"


def main() -> None:
    measures = {measure.__name__: measure for measure in (windows, disk, run)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--patents", type=int, help="default: a number that suits the device")
    options, device = parser.parse_args(), pick_device()
    with tempfile.TemporaryDirectory() as scratch:
        encoder = samples.random_bert(Path(scratch) / "encoder", layers=1)
        for name in options.measures:
            count = options.patents or PATENTS.get(name, {}).get(device.type, RUN_PATENTS)
            dataset = labelled(Path(scratch) / name, count)
            result = measures[name](dataset, TrainSettings(encoder=encoder, patience=0))
            print(f"On {describe(device)}, with {count:,} patents, {result}", flush=True)


if __name__ == "__main__":
    main()
