import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM, AutoTokenizer

from msabert.notices import MsabertError, progress_to
from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.pipeline.encoders.adapting.corpus import Text
from msabert.pipeline.encoders.adapting.pretraining import (
    batches,
    corrupt,
    masked_loss,
    paired_questions,
)
from msabert.pipeline.encoders.adapting.vocabulary import (
    extend,
    missing_section_tokens,
    tokens_per_word,
)
from msabert.pipeline.encoders.conventions import conventions
from msabert.pipeline.encoders.encoder_files import resolve_encoder
from msabert.pipeline.encoders.transformer.masked import load_masked_model
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.runs.adapted_encoders import learned_from
from tests.masked_models import patent_style_encoder, roberta_style_encoder, split_patents


def quick(encoder, out, **changes):
    values = {"steps": 6, "batch_size": 4, "sequence_tokens": 48, "checkpoint_seconds": 600}
    return AdaptSettings(encoder=str(encoder), out=str(out), **values | changes)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return split_patents(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def adapted(dataset, tiny_encoder, tmp_path_factory):
    return adapt(dataset, quick(tiny_encoder, tmp_path_factory.mktemp("encoders") / "new"))


@pytest.fixture(scope="module")
def base(tiny_encoder):
    return load_masked_model(tiny_encoder, trainable=True)


def test_it_learns_from_the_training_split_alone(adapted):
    assert adapted.record.new_words == ["prosthesis"]
    assert learned_from(adapted.folder) == [f"US{9_000_000 + n}" for n in range(8)]


def test_tokens_per_word_and_masked_loss_fall_on_test_patents(adapted):
    figures = adapted.record.figures["test"]
    assert figures.tokens_per_word.after < figures.tokens_per_word.before
    assert figures.masked_loss.after < figures.masked_loss.before


def test_the_folder_is_an_ordinary_one_with_true_wordpiece_entries(adapted):
    tokenizer = AutoTokenizer.from_pretrained(adapted.folder)
    network, loading = AutoModelForMaskedLM.from_pretrained(adapted.folder, output_loading_info=True)
    assert not loading["missing_keys"]
    assert network.config.vocab_size == len(tokenizer) == 30522 + 1 + 4
    assert tokenizer.tokenize("Prosthesis prosthesiss") == ["prosthesis", "prosthesis", "##s"]
    assert "prosthesis" not in tokenizer.tokenize("bioprosthesis")
    assert tokenizer.convert_ids_to_tokens(30522) == "prosthesis"
    rules = conventions(resolve_encoder(str(adapted.folder)))
    assert tokenizer.convert_ids_to_tokens(rules.prefix("claims")) == ["[CLS]", "[claim]"]
    assert len({path.stat().st_mode for path in adapted.folder.iterdir()}) == 1
    assert [path.name for path in adapted.folder.parent.iterdir()] == ["new"]


def test_a_new_word_starts_from_the_mean_of_its_pieces(base):
    pieces = base.encode("prosthesis")
    old, new = base.network, extend(base, ["prosthesis"], {}).network
    assert len(pieces) > 1
    for part in (lambda n: n.get_input_embeddings().weight, lambda n: n.get_output_embeddings().bias):
        torch.testing.assert_close(part(new)[30522], part(old)[pieces].mean(0))
        assert torch.equal(part(new)[:30522], part(old))


@pytest.mark.parametrize("stop_at", [50, 100])
def test_an_interrupted_run_resumes_to_the_same_weights(
    dataset, tiny_encoder, adapted, tmp_path, stop_at
):
    seen = []

    def interrupt(amount):
        seen.append(amount)
        if sum(seen) >= stop_at:
            raise KeyboardInterrupt

    out = tmp_path / "new"
    with pytest.raises(KeyboardInterrupt), progress_to(interrupt):
        adapt(dataset, quick(tiny_encoder, out, checkpoint_seconds=0 if stop_at < 100 else 600))
    assert not out.exists()
    resumed = []
    with progress_to(resumed.append):
        adapt(dataset, quick(tiny_encoder, out))
    assert resumed[0] == stop_at
    ours, whole = (load_file(folder / "model.safetensors") for folder in (out, adapted.folder))
    torch.testing.assert_close(ours, whole)


def test_a_finished_encoder_is_reused_and_never_replaced(dataset, tiny_encoder, adapted):
    written = (adapted.folder / "model.safetensors").stat().st_mtime_ns
    assert adapt(dataset, quick(tiny_encoder, adapted.folder)) == adapted
    with pytest.raises(MsabertError, match="other text or settings"):
        adapt(dataset, quick(tiny_encoder, adapted.folder, seed=1))
    with pytest.raises(MsabertError, match="not an empty folder"):
        adapt(dataset, quick(tiny_encoder, adapted.folder.parent))
    assert (adapted.folder / "model.safetensors").stat().st_mtime_ns == written


def test_a_second_adaptation_remembers_the_first_and_is_not_measured_on_its_patents(adapted, tmp_path):
    other = split_patents(tmp_path / "data", ["test"] * 8 + ["train"] * 2 + ["validation"] * 2)
    again = adapt(other, quick(adapted.folder, tmp_path / "again", steps=1)).record
    assert again.learned_from == [f"US{9_000_000 + n}" for n in range(10)]
    assert (list(again.figures), again.section_tokens) == (["validation"], [])


def test_a_patent_encoder_keeps_its_own_section_tokens(tiny_encoder, tmp_path):
    model = load_masked_model(patent_style_encoder(tiny_encoder, tmp_path))
    assert missing_section_tokens(model.tokenizer) == {}


def test_a_bpe_encoder_is_trained_only_without_new_words(dataset, tmp_path):
    encoder = roberta_style_encoder(tmp_path / "bpe")
    with pytest.raises(MsabertError, match="--new-words 0"):
        adapt(dataset, quick(encoder, tmp_path / "new"))
    model = load_masked_model(str(adapt(dataset, quick(encoder, tmp_path / "new", new_words=0)).folder))
    assert model.tokenizer.convert_ids_to_tokens(model.prefixes["title"]) == ["<s>", "[title]"]


def test_both_vocabularies_are_asked_the_same_whole_words(base):
    extended = extend(base, ["prosthesis"], {"claims": "[claim]"})
    passages = [Text("claims", "prosthesis , valve prosthesis 12 " * 30)]
    [old], [new] = paired_questions(base, extended, passages, 64)
    assert old.truth == new.truth
    assert set(old.truth) == set(base.encode("valve"))
    texts = [m.tokenizer.decode(q.masked.ids) for m, q in ((base, old), (extended, new))]
    assert texts[0] == texts[1].replace(" [claim]", "")
    assert len(new.masked.ids) < len(old.masked.ids) <= 64


def test_masked_loss_is_the_cross_entropy_of_the_true_word(base, reference):
    asked, _ = paired_questions(base, base, [Text("title", "12 valve .")], 64)
    expected = -reference("12 [MASK] .")[0, base.encode("valve")[0]].log()
    assert masked_loss(base, asked) == pytest.approx(float(expected), rel=1e-4)


def test_tokens_per_word_counts_punctuation_with_its_word(base):
    assert tokens_per_word(base.tokenizer, {"valve": 3, "valve,": 1}) == 5 / 4


@pytest.mark.parametrize(("words", "masks"), [(1, 1), (100, 15), (300, 45), (900, 45)])
def test_fifteen_percent_of_tokens_are_chosen_but_at_most_45(base, words, masks):
    item, truth = corrupt(base, Text("abstract", "valve " * words), 512, np.random.default_rng(0))
    assert truth == base.encode("valve") * masks
    assert len(item.ids) == min(words + 2, 512)
    assert 0 < min(item.positions) <= max(item.positions) < len(item.ids) - 1


@settings(max_examples=25)
@given(st.integers(1, 200), st.integers(1, 5), st.integers(0, 9))
def test_an_epoch_holds_every_passage_once(count, size, seed):
    passages = [Text("title", "x" * n) for n in range(count)]
    stream = batches(passages, size, seed)
    assert sorted(p for _ in range(-(-count // size)) for p in next(stream)) == passages
