import shutil

import pytest

from benchmarks.plain import embed_dataset
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.models.training.train import train
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.resolve import resolve
from msabert.settings.training import TrainSettings
from msabert.storage.base.dataset import Dataset
from tests.runs import planted_dataset


@pytest.fixture(scope="session")
def choice(tiny_encoder):
    return EmbeddingChoice(encoder=tiny_encoder, window=8)


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, choice):
    dataset = planted_dataset(tmp_path_factory.mktemp("planted"))
    for stream in ("sections", "first512", "joined"):
        embed_dataset(dataset, choose_spec(choice, stream))
    return dataset


@pytest.fixture
def dataset(embedded, tmp_path):
    return Dataset.at(shutil.copytree(embedded.root.url, tmp_path / "data"))


@pytest.fixture
def trained(dataset, choice):
    """Train small and briefly, and return the first task's run."""

    def call(task="cpc-section", **flags):
        small = {"task": task, "epochs": 4, "batch_size": 16, "gru_size": 8, "name": "run"}
        settings = resolve(TrainSettings, small | flags, {})
        return train(dataset, settings, choose_spec(choice, settings.stream_of(settings.model)))[0]

    return call
