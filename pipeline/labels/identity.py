"""What ties patents together, so that no split separates them."""

import hashlib
import re

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from msabert.pipeline.formats.numbers import application_number

FAMILY = "family:"
SAME_TEXT = "text:"
"""Ties patents that have no abstract, and whose other sections are equal."""


def abstract_link(abstract: str | None) -> str | None:
    words = re.findall(r"\w+", (abstract or "").casefold())
    if not words:
        return None
    return "abstract:" + hashlib.blake2b(" ".join(words).encode(), digest_size=12).hexdigest()


def application_link(number: str | None) -> str | None:
    known = application_number(number or "") or (number or "").strip()
    return f"application:{known}" if re.search("[1-9]", known) else None


def ties_of(*links: pd.Series) -> pd.DataFrame:
    """The links that several patents share: `patent`, `link` (a number), `family` and `same_text`.

    Each series holds links, indexed by position. Two series never hold the same link.
    """
    ties, count = [], 0
    for series in links:
        numbers, names = pd.factorize(series := series.dropna().astype("string"))
        shared = np.bincount(numbers)[numbers] > 1
        kinds = {"family": FAMILY, "same_text": SAME_TEXT}
        columns = {
            name: series[shared].str.startswith(start).to_numpy(bool) for name, start in kinds.items()
        }
        patents = series.index[shared].to_numpy(np.int64)
        ties.append(pd.DataFrame({"patent": patents, "link": count + numbers[shared]} | columns))
        count += len(names)
    return pd.concat(ties, ignore_index=True)


def leaders(ties: pd.DataFrame, among: np.ndarray) -> np.ndarray:
    """For each patent, the first of its group. Only the ties of those in the mask `among` count."""
    ties = ties[among[ties["patent"]]]
    links, size = len(among) + pd.factorize(ties["link"])[0], len(among) + len(ties)
    graph = sparse.coo_matrix((np.ones(len(ties), bool), (ties["patent"], links)), (size, size))
    groups = csgraph.connected_components(graph, directed=False)[1][: len(among)]
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[numbers]
