from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

from benchmarks.plain import embed_dataset
from msabert import Encoder, MsabertError
from msabert.notices import progress_to
from msabert.patent.record import Patent
from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.pipeline.encoders.adapting.contrastive import Example, Pairs, read_citations, targets
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.models.training.train import train, transfer
from msabert.settings.labels import LabelSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.settings.training import TrainSettings
from msabert.storage.labels.labels import read_labels
from tests.datasets import prose, store_patents

# Each code has two words that mean nothing alike, so only the pairs can show that they belong together.
WORDS = {
    "A01B1/00": ("violin", "glacier"),
    "H04W4/00": ("piano", "desert"),
    "C07D1/00": ("cello", "river"),
}


def invented(count):
    for n in range(count):
        code, words = list(WORDS.items())[n % 3]
        yield Patent(
            f"US{9_000_000 + n}",
            title=prose(2, n),
            abstract=f"{prose(6, -n)} {words[0]}",
            claims=f"{prose(6, n + 999)} {words[1]}",
            cpc=(code,),
        )


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    build_labels(data := store_patents(tmp_path_factory.mktemp("data"), invented(150)), LabelSettings())
    return data


@pytest.fixture(scope="module")
def headless(tiny_encoder, tmp_path_factory):
    for kind in (AutoModel, AutoTokenizer):
        kind.from_pretrained(tiny_encoder).save_pretrained(tmp_path_factory.getbasetemp() / "headless")
    return str(tmp_path_factory.getbasetemp() / "headless")


def quick(encoder, out, **changes):
    values = {
        "objective": "similarity",
        "steps": 40,
        "epochs": 9,
        "batch_size": 12,
        "learning_rate": 1e-3,
    }
    return AdaptSettings(encoder=encoder, out=str(out), **values | changes)


@pytest.fixture(scope="module")
def tuned(dataset, headless, tmp_path_factory):
    return adapt(dataset, quick(headless, tmp_path_factory.mktemp("encoders") / "tuned"))


def test_an_encoder_without_a_head_learns_what_belongs_together_from_the_training_split(
    dataset, headless, tuned
):
    frame = read_labels(dataset).frame
    assert tuned.record.learned_from == sorted(frame["id"][frame["split"] == "train"])
    share = tuned.record.figures["test"].shares["same_subclass"]
    assert share.before < 0.9 < share.after
    sides = [[f"{prose(6, 5 + side)} {words[side]}" for words in WORDS.values()] for side in (0, 1)]
    abstracts, claims = map(Encoder.load(tuned.folder).vectors, sides)
    assert (abstracts @ claims.T).argmax(1).tolist() == [0, 1, 2]


def test_an_interrupted_run_resumes_to_the_same_weights(dataset, headless, tuned, tmp_path):
    seen, resumed = [], []

    def interrupt(amount):
        seen.append(amount)
        if sum(seen) >= 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress_to(interrupt):
        adapt(dataset, quick(headless, tmp_path / "new", checkpoint_seconds=0))
    with progress_to(resumed.append):
        folder = adapt(dataset, quick(headless, tmp_path / "new")).folder
    assert resumed[0] == 5
    torch.testing.assert_close(*(load_file(f / "model.safetensors") for f in (folder, tuned.folder)))


def test_folds_transfer_and_evaluate_respect_what_the_encoder_saw(dataset, tuned, tmp_path):
    settings = TrainSettings(encoder=str(tuned.folder), folds=2, epochs=1)
    embed_dataset(dataset, spec := choose_spec(settings))
    [run] = train(dataset, settings, spec)
    unseen = set(read_labels(dataset).frame["id"]) - set(tuned.record.learned_from)
    assert set(run.table("out_of_fold")["id"]) == unseen and run.metrics.pooled.test["patents"] == len(
        unseen
    )
    assert "no out-of-fold score" in run.metrics.note
    build_labels(other := store_patents(tmp_path, invented(150)), LabelSettings(seed=1))
    for attempt in (lambda: evaluate(other, run), lambda: transfer(other, run, "cpc-subclass")):
        with pytest.raises(MsabertError, match="or its encoder learned from"):
            attempt()


@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from([(), ("A01B1/00",), ("A01B3/00", "H04W4/00")])),
        min_size=2,
        max_size=30,
    )
)
def test_every_partner_is_related_and_every_text_has_a_target(kinds):
    examples = [
        Example(str(n), f"front {n}", (f"claim {n}",) * own, codes)
        for n, (own, codes) in enumerate(kinds)
    ]
    for batch in islice(Pairs(examples, [("0", "1")]).batches(4, 0), 5):
        half = len(batch.texts) // 2
        for n, (anchor, partner) in enumerate(
            zip(batch.owners[:half], batch.owners[half:], strict=True)
        ):
            assert batch.texts[n] != batch.texts[half + n]
            assert (
                anchor is partner
                or {anchor.id, partner.id} == {"0", "1"}
                or anchor.codes == partner.codes != ()
            )
        wanted = targets(batch)
        assert (
            np.allclose(wanted.sum(1), 1)
            and not wanted.diagonal().any()
            and wanted.diagonal(half).all()
        )


def test_citations_count_only_between_the_given_patents(tmp_path):
    (path := tmp_path / "c.csv").write_text(
        "Cited;Citing\nUS 9,000,001 B2;9000002\nUS9000003;US9000001\n"
    )
    assert read_citations(str(path), {"US9000001", "US9000002"}) == [("US9000002", "US9000001")]
    with pytest.raises(MsabertError, match="no citation between two training patents"):
        read_citations(str(path), {"US9000001"})
    path.write_text("id,other\nUS9000001,US9000002\n")
    with pytest.raises(MsabertError, match="needs the columns citing and cited"):
        read_citations(str(path), {"US9000001"})


def test_titles_alone_give_no_pairs(tmp_path, tiny_encoder):
    data = store_patents(tmp_path / "data", [Patent(f"A{n}", title=prose(5, n)) for n in range(9)])
    build_labels(data, LabelSettings())
    with pytest.raises(MsabertError, match="no pairs"):
        adapt(data, quick(tiny_encoder, tmp_path / "new"))
