"""Large delimited tables, a block of whole rows at a time."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from msabert.notices import MsabertError

BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 2**20


def blocks(
    stream: IO[Any], name: object, quoted: bool = True, longest: int = MAX_LINE_BYTES
) -> Generator[bytes, None, None]:
    """Whole rows. The next block is unpacked while this one is parsed."""

    def read() -> bytes:
        lines = [stream.read(BLOCK_BYTES), stream.readline(longest)]
        if len(lines[1]) == longest:
            raise MsabertError(
                f"{name} has a line of over {longest >> 20} MB. Use the file as its makers serve it."
            )
        # A text may hold a line break. A stray quote only costs some lines more in this block.
        quotes = sum(map(_quotes, lines)) if quoted else 0
        more = 0
        while quotes % 2 and more < longest and (line := stream.readline(longest)):
            lines.append(line)
            quotes, more = quotes + _quotes(line), more + len(line)
        block = lines[0][:0].join(lines)
        return block.encode() if isinstance(block, str) else block

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(read)
        while block := coming.result():
            coming = pool.submit(read)
            yield block


def _quotes(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"')))


def parse_block(
    block: bytes, width: int, places: Sequence[int], nulls: bool = False, **dialect: Any
) -> pa.Table:
    """The text of the columns at `places`. With `nulls`, an empty cell is null."""
    names = list(map(str, range(width)))
    return csv.read_csv(
        pa.py_buffer(block),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        csv.ParseOptions(**dialect),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[place] for place in places],
            strings_can_be_null=nulls,
        ),
    )
