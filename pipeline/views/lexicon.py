"""Synonyms and the validity test, as lines and as records."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from msabert.pipeline.encoders.words import Term
from msabert.pipeline.lexicon.samples import FieldSample
from msabert.settings.lexicon import SynonymSettings
from msabert.terminal import aligned, one_line

if TYPE_CHECKING:
    from msabert.pipeline.lexicon.synonyms import Synonym
    from msabert.pipeline.lexicon.validity import Validity

BAR = 12
_DIGITS = {"count": "5", "probability": ".4f", "score": ".2f"}
_OF_PATENTS = ("count", "example", "patents")


@dataclass(frozen=True)
class Synonyms:
    settings: SynonymSettings
    term: Term
    tokens: list[str]
    samples: Sequence[FieldSample]
    lists: Sequence[Sequence["Synonym"]]
    """One for each sample, as there is one query."""
    queries: Sequence[str]
    synthetic: bool

    @property
    def title(self) -> str:
        return f'Synonyms of "{self.term}"' + (" in synthetic patents" if self.synthetic else "")

    @property
    def measure(self) -> str:
        if self.settings.method == "meaning":
            return "score"
        return "count" if self.settings.text is None else "probability"

    @property
    def by_name(self) -> dict[str, Sequence["Synonym"]]:
        def name(sample: FieldSample) -> str:
            if self.measure == "count":
                return f"{sample.field}: {len(sample.passages)} of {sample.available} abstracts"
            return str(sample.field) if self.settings.text is None else "In the given text"

        return dict(zip(map(name, self.samples), self.lists, strict=True))

    def records(self) -> list[dict[str, Any]]:
        counted = self.settings.text is None
        return [
            {key: value for key, value in asdict(synonym).items() if counted or key not in _OF_PATENTS}
            | ({"cpc": sample.field.code or None, "abstracts": len(sample.passages)} if counted else {})
            | ({"term_tokens": self.tokens} if self.measure == "score" else {})
            for sample, found in zip(self.samples, self.lists, strict=True)
            for synonym in found
        ]

    def lines(self) -> list[str]:
        tables = [[name, *self._listing(found)] for name, found in self.by_name.items()]
        heading = one_line(f"{self.title}, which the encoder reads as: {' | '.join(self.tokens)}")
        return [
            heading,
            "",
            *aligned(list(zip_longest(*tables, fillvalue="")), gap=5),
            "",
            *self.queries,
        ]

    def _listing(self, found: Sequence["Synonym"]) -> list[str]:
        values = [getattr(synonym, self.measure) for synonym in found]
        rows = [["word", self.measure, "", "example" if any(each.example for each in found) else ""]]
        for synonym, value in zip(found, values, strict=True):
            bar = "#" * round(BAR * value / (max(values) or 1))
            rows.append(
                [synonym.word, format(value, _DIGITS[self.measure]), bar, synonym.example or ""]
            )
        return aligned(rows)


def validity_lines(term: str, result: "Validity") -> Iterator[str]:
    rows = [["word", "expected in", *(f"{code} (n={n})" for code, n in result.abstracts.items())]]
    for word in result.words:
        name = word.word if word.pieces == 1 else f"{word.word} ({word.pieces} tokens)"
        rows.append([name, word.cpc or "", *(f"{rank:9,.1f}" for rank in word.mean_rank.values())])
    yield from (one_line(f'Mean rank in place of "{term}" (1 is best)'), "", *aligned(rows), "")
    for code, tally in result.across_codes.items():
        yield f"Across codes: {tally} words of {code} rank better there than in the other code."
    for code, tally in result.within_code.items():
        yield f"Within {code}: its word ranks better than the other code's in {tally} pairs."
