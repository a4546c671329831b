"""Which passages moved a score, and which labelled patents the document is nearest to.

A passage's tokens leave the chunks that hold them, and only those chunks are embedded again. Text
beyond a cap does not move up into the gap, so a change in the score is due to the passage alone.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.encoders.conventions import conventions, cut, lay_out, row_count
from msabert.pipeline.encoders.embedder import load_encoder
from msabert.pipeline.encoders.tokenizing import CHARACTERS_PER_TOKEN, token_starts, tokenize
from msabert.pipeline.models.scoring.run_columns import RunColumns
from msabert.settings.embedding import Precision
from msabert.storage.embeddings import embeddings as quantising
from msabert.storage.embeddings.embeddings import DocumentRows, EmbeddingSpec
from msabert.storage.embeddings.tokens import Sequences, places_within
from msabert.storage.runs.runs import REMOVED, Run

BATCH_ROWS = 50_000


_BREAK = re.compile(r"\n\s*|(?<=[.;:?!])\s+|(?<=[。；？！])\s*")
_ABBREVIATION = re.compile(r"(?:^|[\s(])(?:\d{1,3}|figs?|nos?|pat|ser|e\.g|i\.e|u\.s|al|vs)\.\Z", re.I)
_LONGEST_ABBREVIATION = 6

MOST_PASSAGES = 40
SHORTEST_PASSAGE = 100
MOST_HIGHLIGHTS = 8
LEAST_SHARE = 0.1
NEIGHBOURS = 8


class Passage(NamedTuple):
    """Characters `start` to `end` of the section with this index."""

    section: int
    start: int
    end: int


@dataclass(frozen=True)
class _EncodedChunk:
    part: int
    ids: np.ndarray
    places: np.ndarray
    """(tokens, 2): each token's section and first character; -1 for a special token."""
    rows: np.ndarray
    cls: np.ndarray
    """One row, or none for a token table."""


class Ablation:
    def __init__(
        self,
        scored_run: RunColumns,
        spec: EmbeddingSpec | None,
        patent: Patent,
        rows: DocumentRows,
        precision: Precision = "auto",
    ) -> None:
        self._precision = precision
        self.scored_run, self.spec, self.patent, self.rows = scored_run, spec, patent, rows
        self._chunks: list[_EncodedChunk] = []
        self.encoded = self._find_chunks(spec, patent, rows) if spec else [0] * len(SECTIONS)
        """For each section, how many of its characters the encoder reads."""
        counted = max(member.characters for member in scored_run.model.blend.members.values())
        self.read = np.maximum(self.encoded, [min(counted, len(s)) for s in patent.sections]).tolist()
        """The same for any member of the model: TF-IDF may read further."""

    def _find_chunks(self, spec: EmbeddingSpec, patent: Patent, rows: DocumentRows) -> list[int]:
        encoder = conventions(spec.encoder, spec.chunking)
        tokens = tokenize(spec.tokens, patent.sections)
        starts = [
            _starts(spec, text, len(ids)) for text, ids in zip(patent.sections, tokens, strict=True)
        ]
        places = [np.column_stack([np.full(len(s) - 1, i), s[:-1]]) for i, s in enumerate(starts)]
        layout, source = lay_out(tokens.lengths, spec.stream, encoder), np.concatenate(places)
        pieces, firsts = list(cut(tokens, layout, encoder)), np.concatenate(rows.cls)
        parts = places_within(layout.counts[0])[0]
        split = _by_chunk(np.concatenate(rows.parts), pieces, spec.window)
        for n, ids in enumerate(pieces):
            margins = (len(encoder.prefix(SECTIONS[layout.sections[n]])), len(encoder.suffix))
            own = source[layout.starts[n] :][: layout.sizes[n]]
            padded = np.pad(own, (margins, (0, 0)), constant_values=-1)
            self._chunks.append(_EncodedChunk(parts[n], ids, padded, split[n], firsts[n : n + 1]))
        seen = np.unique(np.concatenate([chunk.places for chunk in self._chunks]), axis=0)
        return [_reach(s, seen[seen[:, 0] == i, 1]) for i, s in enumerate(starts)]

    def estimates(self, removals: Sequence[Sequence[Passage]]) -> np.ndarray:
        """The probabilities or the value, once for each set of passages to take out."""
        step = max(1, BATCH_ROWS // (1 + sum(map(len, self.rows.parts))))
        batches = (removals[start : start + step] for start in range(0, len(removals), step))
        return np.concatenate([self._estimate(batch) for batch in batches])

    def _estimate(self, removals: Sequence[Sequence[Passage]]) -> np.ndarray:
        variants = [list(self._without(passages)) for passages in removals]
        changed = [ids for variant in variants for _, ids in variant if ids is not None]
        fresh = zip(*self._encode(changed), strict=True)
        documents = []
        for variant in variants:
            parts = [[part[:0]] for part in self.rows.parts]
            firsts = [[part[:0]] for part in self.rows.cls]
            for chunk, ids in variant:
                rows, cls = (chunk.rows, chunk.cls) if ids is None else next(fresh)
                parts[chunk.part].append(rows)
                firsts[chunk.part].append(cls)
            documents.append(DocumentRows(*(tuple(map(np.concatenate, p)) for p in (parts, firsts))))
        patents = [self._blanked(passages) for passages in removals]
        return self.scored_run.predict(patents, documents).estimates

    def _without(
        self, passages: Sequence[Passage]
    ) -> Iterator[tuple[_EncodedChunk, np.ndarray | None]]:
        """The chunks that keep some text, each with its new ids if it lost any."""
        for chunk in self._chunks:
            section, place = chunk.places.T
            gone = np.zeros(len(chunk.ids), bool)
            for passage in passages:
                gone |= (section == passage.section) & (place >= passage.start) & (place < passage.end)
            if not gone[section >= 0].all():
                yield chunk, chunk.ids[~gone] if gone.any() else None

    def _encode(self, chunks: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        if not self.spec:
            return [], []
        rows, cls = load_encoder(self.spec, self._precision).encode(
            Sequences.of(chunks), self.spec.window
        )
        if self.spec.dtype == "int8" and chunks:
            rows = quantising.restore(*quantising.quantise(rows))
        return _by_chunk(rows, chunks, self.spec.window), [cls[n : n + 1] for n in range(len(chunks))]

    def _blanked(self, passages: Sequence[Passage]) -> Patent:
        texts = [text[:reach] for text, reach in zip(self.patent.sections, self.read, strict=True)]
        for section, start, end in passages:
            texts[section] = texts[section][:start] + " " * (end - start) + texts[section][end:]
        return replace(self.patent, **dict(zip(SECTIONS, texts, strict=True)))  # type: ignore[arg-type]


def _by_chunk(rows: np.ndarray, chunks: Sequence[np.ndarray], window: int) -> list[np.ndarray]:
    return np.split(rows, np.cumsum([row_count(len(ids), window) for ids in chunks], dtype=int))[:-1]


def _starts(spec: EmbeddingSpec, text: str, count: int) -> np.ndarray:
    """Where each of the first `count` tokens starts, and then where the rest of the text does."""
    reach = (count + 200) * CHARACTERS_PER_TOKEN
    while True:
        starts = token_starts(spec.encoder, text[:reach])
        # A word that is cut off splits otherwise, so the cut must lie well past the last token.
        if reach >= len(text) or len(starts) > count + 100:
            return np.array([*starts, len(text)][: count + 1])
        reach *= 2


def _reach(starts: np.ndarray, seen: np.ndarray) -> int:
    """The first character after the tokens that start at `seen`."""
    if not len(seen):
        return 0 if len(starts) > 1 else int(starts[-1])
    return int(starts[min(starts.searchsorted(seen.max(), "right"), len(starts) - 1)])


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


def split_passages(text: str, start: int, stop: int, size: int) -> list[tuple[int, int]]:
    """Spans that cover `text[start:stop]` without gaps.

    Each ends at the first break after `size` characters. Without a break in four times that length,
    it ends at a space.
    """
    spans = []
    while start < stop:
        end = _end(text, start, stop, size)
        if stop - end < size // 2:
            end = stop
        spans.append((start, end))
        start = end
    return spans


def _end(text: str, start: int, stop: int, size: int) -> int:
    limit = min(stop, start + 4 * size)
    for found in _BREAK.finditer(text, min(start + size, limit), limit):
        before = text[max(0, found.start() - _LONGEST_ABBREVIATION) : found.start()]
        if "\n" in found.group() or not _ABBREVIATION.search(before):
            return found.end()
    if limit == stop:
        return stop
    return text.rfind(" ", start + size, start + 2 * size) + 1 or limit
