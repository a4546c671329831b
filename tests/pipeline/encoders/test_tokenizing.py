import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.pipeline.encoders.conventions import conventions, load_tokenizer
from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder
from msabert.pipeline.encoders.tokenizing import tokenize
from msabert.storage.embeddings.tokens import TokenSpec

PIECES = ["characterization", "a", "(SiO2)", " ", "   ", "\n", "électrode", "x" * 150, "1,024", "电池"]


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    return resolve_encoder(tiny_encoder)


@given(st.lists(st.sampled_from(PIECES), max_size=80).map("".join), st.integers(0, 12))
def test_capped_tokens_are_the_first_of_the_whole_text(encoder, text, cap):
    whole = load_tokenizer(encoder)(text, add_special_tokens=False)["input_ids"]
    document = tokenize(TokenSpec(encoder=encoder, max_tokens=cap), ["", "", text, ""])
    assert [list(section) for section in document] == [[], [], whole[: cap or None], []]


def test_a_typed_special_token_stays_text(encoder):
    document = tokenize(TokenSpec(encoder=encoder, max_tokens=0), ["a [SEP] [MASK]"])
    assert not set(document[0]) & set(load_tokenizer(encoder).all_special_ids)


def test_conventions_come_from_the_model(encoder):
    found = conventions(encoder)
    assert (found.prefix("claims"), found.suffix, found.max_length, found.width) == (
        [101],
        [102],
        512,
        128,
    )


def test_a_changed_encoder_folder_is_another_revision(encoder, tmp_path):
    folder = shutil.copytree(encoder_folder(encoder), tmp_path / "encoder")
    before = resolve_encoder(str(folder))
    assert resolve_encoder(str(shutil.copytree(folder, tmp_path / "copy"))).revision == before.revision
    with (folder / "config.json").open("a") as config:
        config.write("\n")
    with pytest.raises(MsabertError, match="revision"):
        encoder_folder(before)


def test_pickled_weights_are_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder_folder(encoder), tmp_path / "encoder")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(MsabertError, match="Pickled weights are never loaded"):
        resolve_encoder(str(folder))


def test_an_unknown_encoder_names_one_that_works():
    with pytest.raises(MsabertError, match="google-bert/bert-base-uncased"):
        resolve_encoder("./no/such/folder")
