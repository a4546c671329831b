from dataclasses import replace

import numpy as np
import pytest

from msabert.patent.record import Patent
from msabert.pipeline.encoders.embedder import Embedder
from msabert.pipeline.models.scoring.explanation import (
    MOST_PASSAGES,
    Ablation,
    Passage,
    explain,
    nearest,
)
from msabert.pipeline.models.scoring.run_columns import percentiles
from msabert.pipeline.models.scoring.scorer import Scorer
from tests.scored_runs import SIGNAL, patent, sentence, trained


def ablation_of(run, document):
    scorer = Scorer([run.folder.url])
    (scored_run,) = scorer.scored_runs
    embedder = scorer.embedder(scored_run)
    return Ablation(scored_run, embedder.spec, document, embedder.embed([document.sections])[0])


@pytest.mark.parametrize(
    "choices", [{}, {"blend": True}, {"model": "bert"}, {"model": "cls", "dtype": "int8"}], ids=str
)
def test_taking_a_passage_out_gives_the_score_of_the_document_without_it(choices):
    run = trained(**choices)
    whole = Patent("draft", title="Valve", abstract=f"{sentence(1)} {SIGNAL}", claims=sentence(2))
    passages = [Passage(1, len(sentence(1)), len(whole.abstract)), Passage(2, 0, len(whole.claims))]
    edited = [replace(whole, abstract=sentence(1)), replace(whole, claims=""), whole]
    (scored,) = Scorer([run.folder.url]).score(edited)
    estimates = ablation_of(run, whole).estimates([passages[:1], passages[1:], []])
    assert estimates[:, 1] == pytest.approx(scored.table["probability_1"].to_pylist(), abs=2e-3)


@pytest.mark.parametrize("task", ["winner", "value"])
def test_the_planted_sentence_is_the_strongest_passage_and_raises_the_score(task):
    document = patent(1003)
    explanation = explain(ablation_of(trained(task), document))
    section, start, end = strongest = explanation.highlights[0]
    assert "vaccine" in document.sections[section][start:end]
    assert explanation.effects[strongest] > 0


def test_text_beyond_the_cap_counts_only_for_a_blend():
    read = "valve " * 80
    document = Patent("draft", title="Valve", description=f"{read}{sentence(1)} {SIGNAL}")
    beyond = [[Passage(3, len(read), len(document.description))], []]
    plain, blend = (ablation_of(trained(**choices), document) for choices in ({"blend": False}, {}))
    assert plain.encoded == plain.read == blend.encoded == [5, 0, 0, len(read)]
    assert blend.read == [5, 0, 0, len(document.description)]
    assert np.ptp(plain.estimates(beyond)[:, 1]) < 1e-6
    assert "vaccine" in document.description[slice(*explain(blend).highlights[0][1:])]


def test_a_model_of_the_first_512_tokens_reads_nothing_after_them():
    run = trained(model="bert")
    spec = run.config.embedding.model_copy(update={"max_tokens": 0})
    document = Patent("draft", title="valve " * 10, abstract="valve " * 600, claims="valve")
    scored_run = ablation_of(run, document).scored_run
    ablation = Ablation(scored_run, spec, document, Embedder(spec).embed([document.sections])[0])
    assert ablation.encoded == [60, 6 * 500, 0, 0]


def test_a_long_document_has_a_bounded_number_of_passages():
    document = Patent("long", description=" ".join(map(sentence, range(3000))))
    explanation = explain(ablation_of(trained(blend=True), document))
    assert MOST_PASSAGES / 2 < len(explanation.effects) <= 2 * MOST_PASSAGES
    assert max(passage.end for passage in explanation.effects) == 10_000


def test_a_lone_passage_is_not_highlighted():
    assert explain(ablation_of(trained(), Patent("short", title="Valve"))).highlights == []


def test_neighbours_share_the_label_and_leave_out_the_document_itself():
    document = patent(3)
    vector = explain(ablation_of(trained(), document)).vector
    assert nearest(trained(), vector, "another")["id"].iloc[0] == document.id
    found = nearest(trained(), vector, document.id)
    assert document.id not in set(found["id"]) and set(found["label"]) == {1}


def test_percentiles_count_ties_as_half():
    assert percentiles(np.array([0, 2, 2.5, 9]), np.array([1, 2, 3, 4])).tolist() == [0, 37.5, 50, 100]
