"""What labelling needs to know of the patents in a data folder."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.labels.identity import SAME_TEXT, abstract_link, application_link
from msabert.storage.patents.catalogue import Catalogue

SYNTHETIC_PREFIX = "synthetic-"
"""Starts the name of every generated file of patents."""

_READ = ("id", "abstract", "application_number", "cpc", "ipc", "cpc_source", "filing_date")


def held_patents(catalogue: Catalogue) -> pd.DataFrame:
    """By id: `text_link`, `application_link`, `subclass`, `by_ipc`, `day` and `filing_year`.

    `day` is that of the filing, or else of the publication.
    """
    frame = catalogue.table([*_READ, "publication_date"], catalogue.positions(), _facts).to_pandas()
    if len(bare := np.flatnonzero(frame["text_link"].isna())):
        hashes = pa.array(catalogue.text_hashes[bare]).cast(pa.string()).to_pandas().set_axis(bare)
        frame["text_link"] = frame["text_link"].fillna(SAME_TEXT + hashes)
    return frame.set_index("id").astype({"filing_year": "Int64"})


def _facts(table: pa.Table) -> pa.Table:
    def derived(function: Callable[[Any], str | None], column: str) -> pa.Array:
        return pa.array(map(function, table[column].to_pylist()), pa.string())

    cpc, ipc = derived(main_subclass, "cpc"), derived(main_subclass, "ipc")
    borrowed = pc.equal(table["cpc_source"], "ipc").fill_null(False)
    return pa.table(
        {
            "id": table["id"],
            "text_link": derived(abstract_link, "abstract"),
            "application_link": derived(application_link, "application_number"),
            "subclass": pc.coalesce(cpc, ipc),
            "by_ipc": pc.if_else(cpc.is_valid(), borrowed, ipc.is_valid()),
            "day": pc.coalesce(table["filing_date"], table["publication_date"]).cast(pa.timestamp("s")),
            "filing_year": pc.year(table["filing_date"]),
        }
    )


def is_synthetic(catalogue: Catalogue) -> bool:
    names = (source.name.rpartition("/")[2] for source in catalogue.sources)
    return catalogue.dataset.info().synthetic or any(n.startswith(SYNTHETIC_PREFIX) for n in names)
