"""Passing over the rows of other patents by the million, before any becomes a Python object."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.pipeline.sources.blocks import parse_block

# Spellings whose digits are surely those of the id that they give
_SIMPLE = r"^[A-Za-z -]*(?P<digits>\d{1,12})(?:\.0|[ -]?[A-Z]\d?)?$"
_LEADING = r"^\D*(?P<digits>\d{1,12})"


class Sieve:
    """Lets through each row that may be one of `ids`, and the first `spare` of the others."""

    def __init__(self, ids: Collection[str], spare: int = 0) -> None:
        self.spare, self.dropped = spare, 0
        numbers = _digits(pa.array(list(ids), pa.string()), _LEADING)
        # The EPO writes a publication's serial with six digits, the USPTO with seven.
        publications = numbers[numbers >= 2 * 10**10]
        short = publications // 10**7 * 10**6 + publications % 10**6
        self._numbers = np.sort(np.concatenate([numbers, short, [-1, 10**12]]))

    def keep(self, columns: Sequence[pa.Array], last: bool = False) -> np.ndarray:
        """A mask of rows, given their id columns, the best first. `last` keeps the last row."""
        kept = np.zeros(len(columns[0]), bool)
        for place, column in enumerate(columns):
            numbers = _digits(column.cast(pa.string()), _SIMPLE)
            listed = self._numbers[np.searchsorted(self._numbers, numbers)] == numbers
            kept |= listed & (numbers >= 0) if place else listed
        kept[-1:] |= last
        spared = np.flatnonzero(~kept)[: self.spare]
        kept[spared] = True
        self.spare -= len(spared)
        self.dropped += len(kept) - int(kept.sum())
        return kept

    def lines(
        self, block: str, separator: str, width: int, places: Sequence[int]
    ) -> list[tuple[int, str]] | None:
        """The kept lines of delimited text, by index. None unless each line is one whole row."""
        content = block.encode()
        ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
        try:
            table = parse_block(content, width, places, delimiter=separator, ignore_empty_lines=False)
        except pa.ArrowInvalid:
            return None
        if len(table) != len(ends) or not block.endswith("\n"):
            return None
        # The last line may open a quoted cell that the next block closes.
        kept = np.flatnonzero(self.keep([c.combine_chunks() for c in table.columns], last=True))
        spans = zip(kept.tolist(), np.append(0, ends)[kept].tolist(), ends[kept].tolist(), strict=True)
        return [(index, content[start:end].decode()) for index, start, end in spans]


def _digits(texts: pa.Array, pattern: str) -> np.ndarray:
    """The number in each text, or -1 where the pattern does not fit."""
    plain = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 12))
    if not pc.all(plain).as_py():
        texts = pc.struct_field(pc.extract_regex(texts, pattern), "digits")
    return texts.cast(pa.int64()).fill_null(-1).to_numpy()
