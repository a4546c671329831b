"""A synthetic data folder whose labels have signals planted in the text."""

import random

import numpy as np

from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.settings.labels import LabelSettings
from msabert.storage.labels.labels import Labels, Task, write_labels
from tests.datasets import prose, store_patents

TOPICS = {
    "A61K": "drug tablet patient",
    "A01B": "plough soil tractor",
    "G06F": "computer software memory",
    "H04W": "radio antenna wireless",
}
TASKS = [
    Task(name="planted", column="planted", kind="binary", meaning="Whether the claims are novel."),
    Task(name="cohort", column="planted", kind="binary", meaning="The same.", population_rate=0.1),
    Task(name="shuffled", column="shuffled", kind="binary", meaning="Noise."),
    Task(name="value / year", column="value", kind="regression", meaning="A skewed value.", log=True),
]


def planted_patents(count, first=0):
    for number in range(first, first + count):
        code = list(TOPICS)[number % 4]
        topic = f"{TOPICS[code]} " * 2
        signal = "novel excellent surprising " if number // 4 % 2 else "ordinary cheap boring "
        yield Patent(
            id=f"US{9_000_000 + number}",
            title=f"{TOPICS[code]} {prose(2, number)}",
            abstract=topic + prose(10 + number % 7, -number - 1),
            claims=signal * 3 + prose(4, number),
            description="" if number % 10 == 0 else topic + prose(number % 30, number),
            cpc=(f"{code}1/00", "Y02E10/00"),
        )


def planted_dataset(path, count=200, first=0):
    """Every ninth patent has no value, and half of the patents are of class 1."""
    dataset = store_patents(path, planted_patents(count, first))
    labels = build_labels(dataset, LabelSettings())
    number = labels.frame["id"].str[2:].astype(int) - 9_000_000
    planted = number // 4 % 2
    noise = np.random.default_rng(0).normal(0, 0.2, len(number))
    frame = labels.frame.assign(
        planted=planted,
        shuffled=random.Random(0).sample(list(planted), len(planted)),
        value=np.expm1(2 + 3 * planted + noise).where(number % 9 != 0),
        filing_year=2000 + number % 3,
    )
    info = labels.info.model_copy(update={"tasks": [*labels.info.tasks, *TASKS]})
    write_labels(dataset, Labels(frame, info))
    return dataset
