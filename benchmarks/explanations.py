"""Does deleting the highlighted passages move a score more than deleting as many random ones?

    python -m benchmarks.explanations --data DIR --run DIR/runs/NAME [--patents 30]

The passages are deleted from the text and the document is scored afresh, as a user would do it.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import bootstrap

from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.models.scoring.explanation import (
    Ablation,
    Explanation,
    Passage,
    explain,
    scores_of,
)
from msabert.pipeline.models.scoring.scorer import Scorer
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue

DRAWS = 5


def deleted(patent: Patent, passages: Sequence[Passage]) -> Patent:
    texts = list(patent.sections)
    for section, start, end in sorted(passages, reverse=True):
        texts[section] = texts[section][:start] + texts[section][end:]
    return replace(patent, **dict(zip(SECTIONS, texts, strict=True)))


def moves(
    scorer: Scorer, explanation: Explanation, chosen: Sequence[Passage], seed: str
) -> list[float]:
    """The score's change and the characters deleted: for `chosen`, then as means over random draws."""
    scored_run, draw = scorer.scored_runs[0], random.Random(seed)
    removals = [chosen, *(draw.sample(list(explanation.effects), len(chosen)) for _ in range(DRAWS))]
    patents = [deleted(explanation.ablation.patent, passages) for passages in removals]
    rows = scorer.embedder(scored_run).embed([patent.sections for patent in patents])
    changes = abs(
        scores_of(scored_run.predict(patents, rows).estimates, explanation.column) - explanation.score
    )
    sizes = [sum(passage.end - passage.start for passage in passages) for passages in removals]
    return [changes[0], changes[1:].mean(), sizes[0], float(np.mean(sizes[1:]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--run", required=True)
    parser.add_argument("--patents", type=int, default=30)
    arguments = parser.parse_args()
    scorer = Scorer([arguments.run])
    scored_run = scorer.scored_runs[0]
    embedder = scorer.embedder(scored_run)
    tested = (
        scored_run.run.table("predictions", ["id", "split"]).query("split == 'test'")["id"].tolist()
    )
    ids = random.Random(0).sample(sorted(tested), min(arguments.patents, len(tested)))
    found: dict[str, list[list[float]]] = {"all highlights": [], "those that raise the score": []}
    for patent in read_catalogue(Dataset.at(arguments.data)).patents(ids):
        explanation = explain(
            Ablation(scored_run, embedder.spec, patent, embedder.embed([patent.sections])[0])
        )
        raising = [passage for passage in explanation.highlights if explanation.effects[passage] > 0]
        for results, chosen in zip(found.values(), (explanation.highlights, raising), strict=True):
            if chosen:
                results.append(moves(scorer, explanation, chosen, patent.id))
    print(f"{scored_run.run.name}: mean absolute change of the score")
    for name, results in found.items():
        table = np.array(results)
        marked, chance, marked_size, chance_size = table.mean(0)
        low, high = bootstrap(
            table.T[:2],
            lambda ours, others: ours.mean() / others.mean(),
            paired=True,
            method="percentile",
            random_state=0,
        ).confidence_interval
        print(
            f"  {name}: {marked:.3f} against {chance:.3f} at random, {marked / chance:.1f} times "
            f"(95%: {low:.1f} to {high:.1f}); larger for {(table[:, 0] > table[:, 1]).sum()} of "
            f"{len(table)} patents; {marked_size:.0f} characters deleted against {chance_size:.0f}"
        )


if __name__ == "__main__":
    main()
