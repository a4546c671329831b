from msabert.storage.base.dataset import Dataset
from msabert.storage.runs.adapted_encoders import learned_from
from tests.datasets import random_patents, store_patents
from tests.masked_models import split_patents


def test_the_adapted_encoder_is_reported_and_tokenize_takes_it(msabert, tiny_encoder, tmp_path):
    split_patents(tmp_path).save({"encoder": "sentence-transformers/all-MiniLM-L6-v2"})
    result = msabert("adapt-encoder", "--data", tmp_path, "--encoder", tiny_encoder, "--steps", 2)
    assert result.code == 0, result.err
    [folder] = (tmp_path / "encoders").iterdir()
    assert len(learned_from(folder)) == 8
    assert "test (2 patents): tokens per word" in result.out + result.err
    assert "MiniLM" in Dataset.at(tmp_path).info().settings["encoder"]
    assert msabert("tokenize", "--data", tmp_path, "--encoder", folder).code == 0


def test_a_folder_without_a_split_is_told_to_build_labels(msabert, tmp_path):
    store_patents(tmp_path, random_patents(2))
    result = msabert("adapt-encoder", "--data", tmp_path)
    assert result.code == 1
    assert "build-labels" in result.err
