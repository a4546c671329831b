"""What a reader should know before trusting some scores. Each is said once, with its count."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa

from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.models.parts.controls import level_of
from msabert.pipeline.models.parts.familiarity import UNLIKE
from msabert.pipeline.models.scoring.run_columns import RunColumns, cpc_section, is_usual, read_control

RELIED_ON = 0.5
"""A run relies on the sections that at least this share of its training patents have."""
_ENGLISH = frozenset(
    ["the", "of", "and", "to", "is", "for", "with", "that", "by", "are", "from", "which"]
)


class Cautions:
    def __init__(self) -> None:
        self._documents = 0
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(
        self, scored_runs: Sequence[RunColumns], patents: Sequence[Patent], scores: pa.Table
    ) -> None:
        self._documents += len(patents)
        for scored_run in scored_runs if patents else ():
            for count, text in _found(scored_run, patents, scores):
                self._counts[scored_run.name, text] += int(count)

    def sentences(self) -> list[str]:
        runs: dict[tuple[str, int], list[str]] = defaultdict(list)
        for (name, text), count in self._counts.items():
            runs[text, count].append(name)
        return [
            f"{' and '.join(names)}, {count:,} of {self._documents:,} documents: {text}"
            if self._documents > 1
            else f"{' and '.join(names)}: {text}"
            for (text, count), names in runs.items()
            if count
        ]


def _is_foreign(patent: Patent) -> bool:
    """Mostly in another script, or a long text without the commonest English words."""
    text = " ".join(section[:1000] for section in patent.sections).lower()
    letters, words = re.findall(r"[^\W\d_]", text), text.split()
    if sum(letter > "\u024f" for letter in letters) > len(letters) / 3:
        return True
    return len(words) >= 30 and sum(word in _ENGLISH for word in words) < len(words) / 40


def _found(
    scored_run: RunColumns, patents: Sequence[Patent], scores: pa.Table
) -> Iterator[tuple[int, str]]:
    yield (
        sum(bool(scored_run.objection(p)) for p in patents),
        f"the text is {UNLIKE}, so it has no score.",
    )
    yield (
        sum(map(_is_foreign, patents)),
        "the text does not look like English, so its score may mean nothing.",
    )
    yield (
        sum(map(scored_run.at_edge, scores[f"{scored_run.prefix}prediction"].to_pylist())),
        "the score is at the end of the training labels' range, and the true value may lie beyond.",
    )
    yield (
        sum(scored_run.seen(patents)),
        "the model learned from this patent, so its score looks better than a new one's would. "
        "The column `seen` marks it. Out-of-fold scores are fair to labelled patents.",
    )
    for name, share in scored_run.model.sections.items():
        having = sum(bool(patent.sections[SECTIONS.index(name)]) for patent in patents)
        if not share:
            yield (
                having,
                f"no training patent had the section `{name}`, so it takes no part in the score.",
            )
        elif share >= RELIED_ON:
            yield len(patents) - having, f"the section `{name}` is missing, so the score is less sure."
    if scored_run.run.config.recipe.cpc_input:
        yield (
            sum(not cpc_section(patent) for patent in patents),
            "the model reads the CPC section, which is missing, so the score is less sure. "
            "Add a `cpc` column, or use a run that does not read it.",
        )
    for control in scored_run.run.config.controls:
        if is_usual(control):
            continue
        values, typical = read_control(control, patents)
        usual = control.typical if isinstance(control.typical, str) else f"{control.typical:.10g}"
        yield (
            typical.sum(),
            f"{control.name} is not given, so the score takes it to be {usual}, which is typical.",
        )
        if control.knots:
            outside = (~values.dropna().between(control.knots[0], control.knots[-1])).sum()
            yield (
                outside,
                f"{control.name} lies beyond the range in training, and counts as its nearest end.",
            )
        else:
            unknown = (~values.dropna().map(level_of).isin(control.levels)).sum()
            yield (unknown, f"{control.name} has a value that is new or rare, which counts as average.")
