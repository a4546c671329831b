"""Which passages moved a score, and which labelled patents the document is nearest to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from msabert.pipeline.scoring.explain.ablation import Ablation, Passage
from msabert.pipeline.scoring.explain.passages import split_passages
from msabert.storage.runs.runs import REMOVED, Run

MOST_PASSAGES = 40
SHORTEST_PASSAGE = 100
MOST_HIGHLIGHTS = 8
LEAST_SHARE = 0.1
NEIGHBOURS = 8


@dataclass(frozen=True)
class Explanation:
    ablation: Ablation
    column: int | None
    """The class whose probability is explained; None for a value."""
    score: float
    effects: dict[Passage, float]
    """In reading order: how much lower the score is without each passage."""
    vector: np.ndarray

    @property
    def highlights(self) -> list[Passage]:
        """The strongest first, down to a tenth of its effect."""
        ranked = sorted(self.effects, key=lambda passage: -abs(self.effects[passage]))[:MOST_HIGHLIGHTS]
        return [p for p in ranked if abs(self.effects[p]) > LEAST_SHARE * abs(self.effects[ranked[0]])]


def explain(ablation: Ablation) -> Explanation:
    """Explains a value, a binary task's positive class, or else the likeliest class."""
    whole = ablation.scored_run.predict([ablation.patent], [ablation.rows])
    classes = ablation.scored_run.target.classes
    column = None if not classes else 1 if len(classes) == 2 else int(whole.estimates.argmax())
    score = float(scores_of(whole.estimates, column)[0])
    passages = _passages(ablation)
    effects = {}
    if len(passages) > 1:
        without = scores_of(ablation.estimates([[passage] for passage in passages]), column)
        effects = dict(zip(passages, (score - without).tolist(), strict=True))
    return Explanation(ablation, column, score, effects, whole.vectors[0])


def scores_of(estimates: np.ndarray, column: int | None) -> np.ndarray:
    return estimates if column is None else estimates[:, column]


def nearest(run: Run, vector: np.ndarray, own_id: str) -> pd.DataFrame:
    """The run's labelled patents by the cosine of their document vectors, taken from their mean."""
    table = run.table("patents", ["id", "title", "label", "split"])
    kept = ~table["id"].str.startswith(REMOVED)
    centre = np.sum([block.sum(0) for block in run.vectors()], axis=0) / max(1, kept.sum())

    def cosines(block: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(block, axis=1) * np.linalg.norm(vector - centre)
        return block @ (vector - centre) / np.maximum(lengths, 1e-12)

    table["similarity"] = np.concatenate([cosines(block - centre) for block in run.vectors()])
    return table[kept & (table["id"] != own_id)].nlargest(NEIGHBOURS, "similarity")


def _passages(ablation: Ablation) -> list[Passage]:
    """A longer document gets longer passages, so that the cost of an explanation is bounded."""
    zones = [([0] * len(ablation.read), ablation.encoded), (ablation.encoded, ablation.read)]
    passages = []
    for starts, stops in zones:
        size = max(SHORTEST_PASSAGE, (sum(stops) - sum(starts)) // MOST_PASSAGES)
        for section, text in enumerate(ablation.patent.sections):
            spans = split_passages(text, starts[section], stops[section], size)
            passages += [Passage(section, *span) for span in spans if text[slice(*span)].strip()]
    return sorted(passages)
