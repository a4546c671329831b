"""Which of the tables' grants are wanted. Patents are numbers here, as `values` gives them."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.pipeline.sources.patentsview.reader import LAYOUTS, read_table
from msabert.pipeline.sources.patentsview.table_files import TableFile
from msabert.pipeline.sources.patentsview.values import NUMBER, SYMBOL


def with_codes(cpc: TableFile, codes: Sequence[str]) -> np.ndarray:
    """The patents with a symbol that is one of `codes`, or lies in its section, class or main group."""
    # With a slash after both, H01M4 takes H01M4/13 and not H01M40/00, and H01M4/13 not H01M4/131.
    pattern = (
        "^(" + "|".join(code + ("(/|$)" if len(code) > len("H01M") else "") for code in codes) + ")"
    )
    found = []
    for part in read_table(cpc, {"patent_id": NUMBER, "cpc_group": SYMBOL}, []):
        coded = part["patent_id"].filter(pc.match_substring_regex(part["cpc_group"], pattern))
        found.append(np.unique(coded.drop_null()))
    return np.unique(np.concatenate(found))


def grants(patents: TableFile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every number in ascending order, with its day of grant and whether it was withdrawn."""
    layout = {k: v for k, v in LAYOUTS["g_patent"].items() if k != "num_claims"}
    table = pa.concat_tables(read_table(patents, layout, []))
    table = table.filter(pc.and_(table["patent_id"].is_valid(), table["patent_date"].is_valid()))
    numbers, firsts = np.unique(table["patent_id"], return_index=True)
    days, withdrawn = np.asarray(table["patent_date"]), np.asarray(table["withdrawn"].fill_null(False))
    return numbers, days[firsts], withdrawn[firsts]


def within(days: np.ndarray, span: tuple[date, date]) -> np.ndarray:
    return (days >= np.datetime64(span[0])) & (days <= np.datetime64(span[1]))
