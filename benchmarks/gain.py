"""How often the interval of the text's gain covers zero, on synthetic patents.

Each seed draws new labels and a new split. The text names the patent's field, which is also a
control. In the planted case, one word of the text moves the label too.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd

from benchmarks.plain import embed_dataset
from msabert.patent.record import Patent
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.models.training.train import train
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import SPLITS, LabelInfo, Labels, Task, TaskKind, write_labels
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source

FIELDS = ("drug tablet", "plough soil", "computer memory", "radio antenna")
FILLER = ("valve", "layer", "wall", "signal", "method", "device", "engine", "fiber", "pump", "frame")


def synthetic_folder(path: str, count: int) -> tuple[Dataset, pd.DataFrame]:
    random, dataset = np.random.default_rng(0), Dataset.at(path)
    frame = pd.DataFrame({"id": [f"S{n}" for n in range(count)], "area": random.choice(FIELDS, count)})
    frame = frame.assign(group=frame["id"], filing_year=np.nan, novel=random.integers(2, size=count))
    patents = [
        Patent(id, title=f"{('plain', 'novel')[novel]} {area} {' '.join(random.choice(FILLER, 6))}")
        for id, area, novel in zip(frame["id"], frame["area"], frame["novel"], strict=True)
    ]
    write_source(dataset, "0" * 16, "synthetic", patents)
    add_sources(dataset, ["0" * 16])
    return dataset, frame


def relabel(dataset: Dataset, frame: pd.DataFrame, kind: TaskKind, planted: bool, seed: int) -> None:
    random = np.random.default_rng(seed)
    size = random.normal(size=len(frame))
    score = 0.7 * frame["area"].map(FIELDS.index) + np.abs(size) - 2 + random.logistic(size=len(frame))
    score += 3 * (frame["novel"] - 0.5) * planted
    frame = frame.assign(size=size, split=random.choice(SPLITS, len(frame), p=[0.7, 0.15, 0.15]))
    frame["label"] = (score > 0).astype(int) if kind == "binary" else score
    task = Task(name="label", column="label", kind=kind, meaning="", synthetic=True)
    write_labels(dataset, Labels(frame, LabelInfo(tasks=[task])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--patents", type=int, default=1000)
    options = parser.parse_args()
    encoder = "google/bert_uncased_L-2_H-128_A-2"
    settings = TrainSettings(task=["label"], control=["area", "size"], encoder=encoder)
    spec, kinds = choose_spec(settings), list[TaskKind](["binary", "regression"])
    with tempfile.TemporaryDirectory() as path:
        dataset, frame = synthetic_folder(path, options.patents)
        embed_dataset(dataset, spec)
        for kind, planted in [(kind, planted) for planted in (False, True) for kind in kinds]:
            gains = []
            for seed in range(options.seeds // 10 if planted else options.seeds):
                relabel(dataset, frame, kind, planted, seed)
                (run,) = train(dataset, settings.model_copy(update={"seed": seed}), spec)
                gains.append(run.metrics.leads["controls"])
            above, below = sum((g.low or 0) > 0 for g in gains), sum((g.high or 0) < 0 for g in gains)
            print(
                f"synthetic, {kind}, {'planted signal' if planted else 'no signal'}: of {len(gains)} "
                f"intervals, {len(gains) - above - below} cover zero, {above} lie above, {below} below",
                flush=True,
            )


if __name__ == "__main__":
    main()
