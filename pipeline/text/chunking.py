"""Cut a patent's tokens into the chunks that the encoder reads."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from msabert.pipeline.text.encoder_files import Conventions
from msabert.settings.embedding import Stream
from msabert.storage.patents import SECTIONS
from msabert.storage.tokens import Tokens

N = TypeVar("N", int, np.ndarray)


class Span(NamedTuple):
    start: int
    end: int


class Chunk(NamedTuple):
    """A span of one part's tokens, and the section whose token marks it."""

    span: Span
    section: str
    length: int
    """With its special tokens."""


def chunk_spans(length: int, size: int, overlap: int) -> list[Span]:
    """Cover `length` tokens with spans of at most `size`, neighbours sharing `overlap`."""
    starts = range(0, max(length - overlap, 1), size - overlap) if length else ()
    return [Span(start, min(start + size, length)) for start in starts]


def row_count(tokens: N, window: int) -> N:
    """How many rows a chunk of this many tokens gives. The last window may be short."""
    return -(-tokens // window)


def lay_out(lengths: Sequence[int], stream: Stream, encoder: Conventions) -> list[list[Chunk]]:
    """The chunks of each part, from the sections' token counts alone."""
    specials = {section: len(encoder.prefix(section) + encoder.suffix) for section in SECTIONS}
    size = encoder.max_length - max(specials.values())
    overlap = min(encoder.overlap, size // 2)

    def chunk(span: Span, section: str) -> Chunk:
        return Chunk(span, section, span.end - span.start + specials[section])

    if stream == "sections":
        return [
            [chunk(span, section) for span in chunk_spans(length, size, overlap)]
            for section, length in zip(SECTIONS, lengths, strict=True)
        ]
    ends = np.cumsum(lengths)
    spans = chunk_spans(int(ends[-1]), size, overlap)[: 1 if stream == "first512" else None]
    return [[chunk(span, SECTIONS[ends.searchsorted(span.start, "right")]) for span in spans]]


def cut(tokens: Tokens, stream: Stream, encoder: Conventions) -> list[list[np.ndarray]]:
    """The ids of each part's chunks, special tokens included."""
    parts = tokens if stream == "sections" else [np.concatenate(list(tokens))]
    layout = lay_out([len(section) for section in tokens], stream, encoder)
    suffix = np.array(encoder.suffix, np.int32)
    return [
        [np.concatenate([encoder.prefix(c.section), ids[slice(*c.span)], suffix]) for c in chunks]
        for ids, chunks in zip(parts, layout, strict=True)
    ]
