import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from model2vec import StaticModel
from safetensors.numpy import load_file, save_file
from sentence_transformers import SentenceTransformer

from msabert import Encoder, MsabertError
from msabert.notices import progress_to
from msabert.pipeline.encoders.adapting import distilling as module
from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.pipeline.encoders.vectors import unit
from msabert.storage.labels.labels import Labels, read_labels, write_labels
from msabert.storage.runs.adapted_encoders import read_adaptation
from tests.datasets import random_patents, store_patents
from tests.runs import planted_dataset
from tests.token_tables import distilling, small_table

TEXTS = ["A drug tablet for the patient.", "radio radio antenna", "Valve 12; engine wall"]


def rows(folder):
    return load_file(Path(folder) / "model.safetensors")["embeddings"]


def test_model2vec_and_sentence_transformers_open_it_and_give_our_vectors():
    ours = Encoder.load(small_table()).vectors(TEXTS)
    assert ours.shape == (3, 16)
    for peer in (StaticModel.from_pretrained(small_table()), SentenceTransformer(small_table())):
        np.testing.assert_allclose(peer.encode(TEXTS), ours, atol=1e-3)


def test_it_comes_closer_to_its_teacher_and_stores_no_id():
    record = read_adaptation(Path(small_table()))
    assert record.figures["test"].cosine.after > record.figures["test"].cosine.before
    assert record.steps and record.patents == 140
    assert not any(b"US90" in file.read_bytes() for file in Path(small_table()).iterdir())


def test_no_label_shapes_it(tmp_path):
    labels = read_labels(dataset := planted_dataset(tmp_path / "data"))
    write_labels(dataset, Labels(labels.frame.assign(planted=0, cpc_section="B"), labels.info))
    np.testing.assert_array_equal(rows(adapt(dataset, distilling()).folder), rows(small_table()))


def test_a_killed_distillation_resumes_to_the_same_table(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(module, "TEACHER_BATCH", 256)
    dataset, calls = planted_dataset(tmp_path / "data"), []

    def stop(count):
        calls.append(count)
        if len(calls) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress_to(stop):
        adapt(dataset, distilling(checkpoint_seconds=0))
    caplog.set_level("INFO", "msabert")
    resumed = adapt(dataset, distilling()).folder
    assert "Resuming after 512" in caplog.text
    np.testing.assert_allclose(rows(resumed), rows(small_table()), atol=0.05)


def test_one_patent_without_labels_is_enough(tmp_path):
    table = adapt(store_patents(tmp_path, random_patents(1)), distilling()).folder
    assert np.isfinite(Encoder.load(table).vectors(TEXTS)).all()


@pytest.mark.parametrize("dtype", [np.int8, np.float16])
def test_model2vecs_mapping_and_weights_are_applied(tmp_path, dtype):
    folder, draw = shutil.copytree(small_table(), tmp_path / "t"), np.random.default_rng(0)
    count = len(rows(folder))
    tensors = {
        "embeddings": draw.integers(-99, 99, (20, 8)).astype(dtype),
        "mapping": draw.integers(0, 20, count),
        "weights": draw.random(count, np.float32),
    }
    save_file(tensors, folder / "model.safetensors")
    (folder / "modules.json").unlink()
    expected = unit(StaticModel.from_pretrained(folder).encode(TEXTS).astype(np.float32))
    np.testing.assert_allclose(Encoder.load(folder).vectors(TEXTS), expected, atol=2e-3)


@pytest.mark.parametrize("place", ["", "0_StaticEmbedding"])
def test_sentence_transformers_layouts_open(tmp_path, place):
    (tmp_path / place).mkdir(exist_ok=True)
    shutil.copy(Path(small_table()) / "tokenizer.json", tmp_path / place)
    save_file({"embedding.weight": rows(small_table())}, tmp_path / place / "model.safetensors")
    kind = "sentence_transformers.models.StaticEmbedding"
    (tmp_path / "modules.json").write_text(json.dumps([{"path": place, "type": kind}]))
    expected = Encoder.load(small_table()).vectors(TEXTS)
    np.testing.assert_array_equal(Encoder.load(tmp_path).vectors(TEXTS), expected)


def test_a_table_with_too_few_rows_is_refused(tmp_path):
    folder = shutil.copytree(small_table(), tmp_path / "t")
    save_file({"embeddings": rows(folder)[:5]}, folder / "model.safetensors")
    with pytest.raises(MsabertError, match="5 rows for"):
        Encoder.load(folder).vectors(TEXTS)
