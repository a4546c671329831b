"""Cut patents' tokens into the chunks that the encoder reads."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.conventions import Conventions
from msabert.settings.embedding import Stream
from msabert.storage.embeddings.tokens import Sequences, offsets_of, places_within

N = TypeVar("N", int, np.ndarray)


@dataclass(frozen=True)
class Layout:
    """Where the chunks of some patents lie. All arrays but `counts` have an entry for each chunk."""

    counts: np.ndarray
    """(patents, parts): how many chunks each part has."""
    starts: np.ndarray
    """Among the tokens of all the patents, end to end."""
    sizes: np.ndarray
    sections: np.ndarray
    """The section in which the chunk starts, whose token marks it."""
    lengths: np.ndarray
    """With the special tokens."""

    def rows(self, window: int) -> np.ndarray:
        """(patents, parts): how many rows each part gives."""
        ends = offsets_of(row_count(self.lengths, window))[offsets_of(self.counts.ravel())]
        return np.diff(ends).reshape(self.counts.shape)


def row_count(tokens: N, window: int) -> N:
    """How many rows a chunk of this many tokens gives. The last window may be short."""
    return -(-tokens // window)


def lay_out(lengths: np.ndarray, stream: Stream, encoder: Conventions) -> Layout:
    """From the token counts alone, four for each patent. Neighbouring chunks share `overlap` tokens."""
    specials = np.array([len(encoder.prefix(section) + encoder.suffix) for section in SECTIONS])
    size = encoder.max_length - specials.max()
    overlap = min(encoder.overlap, size // 2)
    by_patent = lengths.reshape(-1, len(SECTIONS))
    by_part = by_patent if stream == "sections" else by_patent.sum(1, keepdims=True)
    counts = row_count(np.maximum(by_part - overlap, 1), size - overlap) * (by_part > 0)
    counts = counts.clip(0, 1 if stream == "first512" else None)
    parts, numbers = places_within(counts.ravel())
    skipped = numbers * (size - overlap)
    starts = offsets_of(by_part.ravel())[parts] + skipped
    sizes = np.minimum(size, by_part.ravel()[parts] - skipped)
    sections = lengths.cumsum().searchsorted(starts, "right") % len(SECTIONS)
    return Layout(counts, starts, sizes, sections, sizes + specials[sections])


def cut(tokens: Sequences, layout: Layout, encoder: Conventions) -> Sequences:
    """The ids of each chunk, special tokens included."""
    if layout.sizes.sum() == layout.lengths.sum() == len(tokens.ids) and not encoder.overlap:
        return Sequences(tokens.ids, offsets_of(layout.sizes))
    marks = Sequences.of(
        [np.array(m, np.int32) for m in (*map(encoder.prefix, SECTIONS), encoder.suffix)]
    )
    # Each chunk is three runs of one array: its prefix, its text and the suffix.
    kinds = np.column_stack(
        [layout.sections, layout.sections, np.full_like(layout.sections, len(SECTIONS))]
    )
    starts, sizes = len(tokens.ids) + marks.offsets[kinds], marks.lengths[kinds]
    starts[:, 1], sizes[:, 1] = layout.starts, layout.sizes
    runs = Sequences.gather(np.append(tokens.ids, marks.ids), starts.ravel(), sizes.ravel())
    return Sequences(runs.ids, runs.offsets[::3])
