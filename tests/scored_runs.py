"""A synthetic data folder with trained runs, built once for all tests that score or report."""

import random
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.plain import embed_dataset
from msabert.patent.record import Patent
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from tests.datasets import prose, store_patents

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script> [bold red]\x1b[31m'
SIGNAL = (
    "The vaccine treats cancer in patients, and the antibody heals tumors, viruses and blood disease."
)
"""In the abstract of exactly those patents whose `winner` is 1."""
_home = tempfile.TemporaryDirectory(prefix="msabert-runs-")


def sentence(seed):
    return prose(19, seed).capitalize() + "."


def patent(number):
    sentences = [sentence(10 * number + n) for n in range(3)]
    if number % 2:
        sentences[number % 3] = SIGNAL + " " + prose(2, number) + "."
    return Patent(
        id=f"US{9_000_000 + number}",
        title=f"{MARKUP} {number}" if number % 4 == 1 else prose(4, number),
        abstract=" ".join(sentences),
        claims=f"1. {sentence(10 * number + 3)}",
        description=" ".join(sentence(10 * number + n) for n in range(4, 10)),
        cpc=(("A61K9/00", "H01M4/13", "G06F3/01")[number % 3],),
    )


PATENTS = [patent(number) for number in range(160)]


@cache
def dataset():
    folder = Path(_home.name)
    data = store_patents(folder / "data", PATENTS)
    noise = random.Random(0)
    rows = (f"{p.id},{n % 2},{30 * (n % 2) + 20 * noise.random():.2f}" for n, p in enumerate(PATENTS))
    (folder / "labels.csv").write_text("id,winner,value\n" + "\n".join(rows))
    build_labels(data, LabelSettings(labels=[str(folder / "labels.csv")]))
    data.save(synthetic=True)
    return data


@cache
def trained(task="winner", **choices):
    """A finished run. The folder is shared, so a test copies what it changes."""
    defaults = {
        "encoder": ENCODER,
        "max_tokens": 80,
        "epochs": 8,
        "batch_size": 16,
        "residual_size": 32,
    }
    settings = TrainSettings(task=[task], **defaults | choices)
    spec = choose_spec(settings, settings.stream_of(settings.model))
    embed_dataset(dataset(), spec)
    (run,) = train(dataset(), settings, spec)
    return run
