"""Patent numbers by the million."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.patent.numbers import patent_id

_KIND = r"^(US\d+)[AB]\d?$"
_PLAIN = r"^(US)?(0?[1-9]\d{6}|1\d{7}|20\d{8,9})$"


def patent_ids(numbers: pa.ChunkedArray) -> pa.Array:
    """`patent_id` of a column known to hold US numbers. Only unusual spellings go through Python."""
    numbers = numbers.combine_chunks()
    if pc.any(pc.match_substring_regex(numbers, _KIND)).as_py():
        numbers = pc.replace_substring_regex(numbers, _KIND, r"\1")
    digits = pc.ascii_ltrim(numbers, "US0")
    # The EPO writes a publication's serial with six digits, the USPTO with seven.
    short = pc.equal(pc.binary_length(digits), 10)
    digits = pc.if_else(short, pc.binary_replace_slice(digits, 4, 4, "0"), digits)
    ids = pc.binary_replace_slice(digits, 0, 0, "US")
    unusual = pc.invert(pc.match_substring_regex(numbers, _PLAIN))
    others = [patent_id(text) or patent_id("US" + text) for text in numbers.filter(unusual).to_pylist()]
    return pc.replace_with_mask(ids, unusual, pa.array(others, pa.string()))


def is_pre_grant(ids: pd.Index) -> pd.Series:
    return pd.Series(ids.str.fullmatch(r"US20\d{9}"), index=ids, dtype=bool)
