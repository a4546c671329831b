import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, BertForMaskedLM

from msabert.notices import MsabertError
from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder
from msabert.pipeline.encoders.transformer.masked import load_masked_model
from msabert.pipeline.encoders.words import MaskedPassage
from tests.masked_models import patent_style_encoder, roberta_style_encoder


def test_the_head_at_masks_alone_equals_the_full_pass_whatever_the_batch(model, reference):
    passages = [
        MaskedPassage("a ", " opens"),
        MaskedPassage("the long pipe has a ", " at its far end ."),
    ]
    ours = list(model.predict([model.mask(passage, 48) for passage in passages]))
    for passage, scores in zip(passages, ours, strict=True):
        expected = reference(f"{passage.before}[MASK]{passage.after}")
        torch.testing.assert_close(scores.exp(), expected, atol=1e-5, rtol=1e-3)


@settings(max_examples=30)
@given(st.integers(0, 700), st.integers(0, 700), st.integers(1, 400))
def test_the_window_uses_all_the_context_allowed_and_fits_the_encoder(model, before, after, context):
    item = model.mask(MaskedPassage("left " * before, " right" * after), context)
    tokens = model.tokenizer.convert_ids_to_tokens(item.ids)
    assert len(tokens) == 3 + min(before + after, 2 * context, 509)
    assert tokens[item.positions[0]] == "[MASK]"
    assert tokens.count("left") >= min(before, context, 254)
    assert tokens.count("right") >= min(after, context, 254)


def test_a_special_token_typed_in_the_text_stays_text(model):
    item = model.mask(MaskedPassage("a [SEP] or [MASK] ", " b"), 48)
    assert (item.ids.count(102), item.ids.count(103)) == (1, 1)


def test_a_patent_encoder_gets_its_own_mask_and_section_tokens_by_id(tiny_encoder, tmp_path):
    model = load_masked_model(patent_style_encoder(tiny_encoder, tmp_path))
    assert len(model.encode("[claim]")) == 3
    tokens = {"title": "[abstract]", "claims": "[claim]", "description": "[invention]"}
    for section, token in tokens.items():
        item = model.mask(MaskedPassage("the united ", " of america", section), 48)
        assert item.ids[item.positions[0]] == 4
        assert model.tokenizer.convert_ids_to_tokens(item.ids[:3]) == ["[CLS]", token, "the"]
    assert model.words[int(next(model.predict([item]))[0].argmax())] == "states"


def test_a_bpe_encoder_gets_its_own_specials_length_and_words(tmp_path):
    model = load_masked_model(roberta_style_encoder(tmp_path))
    item = model.mask(MaskedPassage(" the ", " of"), 48)
    assert model.tokenizer.convert_ids_to_tokens(item.ids) == ["<s>", "Ġthe", "<mask>", "Ġof", "</s>"]
    longest = model.mask(MaskedPassage(" the" * 100, " of" * 100), 48)
    assert len(longest.ids) == 64
    assert next(model.predict([longest])).shape == (1, len(model.tokenizer))
    assert "valve" in model.words.values()
    assert all(model.tokenizer.convert_ids_to_tokens(index)[0] == "Ġ" for index in model.words)


@pytest.mark.parametrize("saved_with_a_fresh_head", [False, True])
def test_an_encoder_without_a_trained_head_is_refused(tiny_encoder, tmp_path, saved_with_a_fresh_head):
    origin = encoder_folder(resolve_encoder(tiny_encoder))
    AutoModel.from_pretrained(origin).save_pretrained(tmp_path / "body")
    folder = tmp_path / "body"
    if saved_with_a_fresh_head:
        folder = tmp_path / "fresh"
        BertForMaskedLM.from_pretrained(tmp_path / "body").save_pretrained(folder)
    shutil.copy(origin / "vocab.txt", folder)
    with pytest.raises(MsabertError, match=r"no trained masked-language head.*bert-base-uncased"):
        load_masked_model(str(folder))
