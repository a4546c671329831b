"""Whether two documents are one invention: they share a number, application, text or family.

Splits, folds, the leak guard, `seen`, search and novelty all ask here. Different inventions may
have one title, so documents of nothing but an equal title share a split and still find each other.
"""

import hashlib
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse import csgraph

from msabert.patent.numbers import application_number, foreign_number
from msabert.patent.record import SECTIONS, Patent, text_hash
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.sources import read_manifest

FAMILY = "family:"
SAME_TEXT = "text:"
"""Ties patents that have no abstract, and whose other sections are equal."""
KEYS = ("id", "application", "abstract", "family", "own_family")
"""The columns of a run's `learned` table. `abstract` holds the `text_link`, `family` is the
OECD's, and `own_family` that of the user's tables."""
OWN_FAMILY = "own family:"
INVENTION = "same_invention_as"
"""A column of the labels, where it differs from `group`: the groups without the ties of titles."""


def text_link(abstract: str | None, whole_text: str) -> str:
    """`whole_text` is the `text_hash`, which stands in for a missing abstract."""
    if words := re.findall(r"\w+", (abstract or "").casefold()):
        return "abstract:" + hashlib.blake2b(" ".join(words).encode(), digest_size=12).hexdigest()
    return SAME_TEXT + whole_text


def application_link(id: str, number: str | None) -> str | None:
    """Exports spell an application's number in many ways, so a number that lasts is taken first.

    China's has lasted only since 2010.
    """
    foreign = foreign_number(id)
    if foreign and foreign.application and not (foreign.office == "CN" and number):
        return f"publication:{foreign.application}"
    known = application_number(number or "") or (number or "").strip()
    return f"application:{known}" if re.search("[1-9]", known) else None


def links_of(patent: Patent, by_title: bool = True) -> tuple[str, str | None, str | None]:
    """Its id, application and text. Without `by_title`, a title alone is no text."""
    has_text = by_title or any(patent.sections[1:])
    text = text_link(patent.abstract, text_hash(patent.sections)) if has_text else None
    return patent.id, application_link(patent.id, patent.application_number), text


def held_links(catalogue: Catalogue, patents: np.ndarray) -> pd.DataFrame:
    """The same for stored patents, by position. No other section is read."""
    places, tables = [patents[:0]], [pa.table([pa.array([], pa.string())] * 2, KEYS[1:3])]
    for positions, table in catalogue.placed_tables(["id", "application_number", "abstract"], patents):
        hashes = catalogue.text_hashes[positions].astype(str).tolist()
        links = (
            map(application_link, table[0].to_pylist(), table[1].to_pylist()),
            map(text_link, table[2].to_pylist(), hashes),
        )
        places.append(positions)
        tables.append(pa.table([pa.array(column, pa.string()) for column in links], KEYS[1:3]))
    frame = pa.concat_tables(tables).to_pandas().set_axis(np.concatenate(places)).sort_index()
    return frame.assign(id=catalogue.ids_at(frame.index.to_numpy()))[list(KEYS[:3])]


def title_only(catalogue: Catalogue, patents: np.ndarray) -> np.ndarray:
    """Those of the positions whose patents have no other section."""
    found = [patents[:0]]
    for shard, some in catalogue.by_shard(patents):
        filled = np.array(read_manifest(catalogue.dataset, shard).filled)[catalogue.rows[some]]
        found.append(some[filled % 2 ** len(SECTIONS) == 1])
    return np.concatenate(found)


def among(documents: pd.DataFrame, others: Callable[[str], pa.ChunkedArray]) -> np.ndarray:
    """Which documents share a key with any of the others, whose keys are read by name."""
    shared = np.zeros(len(documents), bool)
    for key in documents:  # pandas' `isin` would make an object of each value.
        ours = pa.array(documents[key].astype("string"), pa.large_string())
        shared |= np.asarray(pc.is_in(ours, others(key).cast(ours.type), skip_nulls=True))
    return shared


def related(links: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The same for an index's numbered links, where 0 is none. The last is the invention's."""
    found = np.zeros(len(links), bool)
    for column in np.flatnonzero(own):
        found |= links[:, column] == own[column]
    inventions = links[found, -1]
    return found | np.isin(links[:, -1], inventions[inventions != 0])


def applications(links: np.ndarray) -> np.ndarray:
    """For an index's numbered links: a number that the publications of one application share."""
    return np.where(links[:, 1] != 0, links[:, 1], links[:, 0])


def one_of_each(links: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`order`, which lists rows of `links`, with only the first publication of each application."""
    return order[np.sort(np.unique(applications(links[order]), return_index=True)[1])]


def shared_only(links: pd.Series) -> pd.Series:
    """Null where no other patent has the link, as nearly everywhere. Sorting needs no hash table."""
    ranks = pc.rank(pa.array(links.astype("string")), tiebreaker="dense").to_numpy().astype(np.int32)
    return links.where(np.bincount(ranks)[ranks] > 1)


def ties_of(*links: pd.Series) -> pd.DataFrame:
    """The links that several patents share: `patent`, `link` (a number), and its kind as booleans.

    Each series holds links, indexed by position. Two series never hold the same link.
    """
    ties, count = [], 0
    for series in links:
        numbers, names = pd.factorize(series := series.dropna().astype("string"))
        shared = np.bincount(numbers)[numbers] > 1
        kinds = {"family": FAMILY, "own_family": OWN_FAMILY, "same_text": SAME_TEXT}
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
    tied, patents = np.unique(ties["patent"], return_inverse=True)
    links, size = len(tied) + pd.factorize(ties["link"])[0], len(tied) + len(ties)
    graph = sparse.coo_matrix((np.ones(len(ties), bool), (patents, links)), (size, size))
    groups = csgraph.connected_components(graph, directed=False)[1][: len(tied)]
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    found = np.arange(len(among))
    found[tied] = tied[firsts[numbers]]
    return found
