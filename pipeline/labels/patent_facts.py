"""What labelling needs to know of the patents in a data folder."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.labels.identity import held_links
from msabert.storage.patents.catalogue import Catalogue

SYNTHETIC_PREFIX = "synthetic-"
"""Starts the name of every generated file of patents."""

_READ = ("id", "cpc", "ipc", "cpc_source", "filing_date", "publication_date", "family", "own_split")


def held_patents(catalogue: Catalogue) -> pd.DataFrame:
    """By id: `text_link`, `application_link`, `subclass`, `by_ipc`, `day`, `filing_year`,
    and the `family` and `split` that the user's table gave.

    `day` is that of the filing, or else of the publication.
    """
    frame = catalogue.table(_READ, everyone := catalogue.positions(), _facts).to_pandas()
    links = held_links(catalogue, everyone)
    frame = frame.assign(text_link=links["abstract"], application_link=links["application"])
    return frame.set_index("id").astype({"filing_year": "Int64"})


def _facts(table: pa.Table) -> pa.Table:
    cpc, ipc = (pa.array(map(main_subclass, table[n].to_pylist()), pa.string()) for n in ("cpc", "ipc"))
    borrowed = pc.equal(table["cpc_source"], "ipc").fill_null(False)
    return pa.table(
        {
            "id": table["id"],
            "family": table["family"],
            "split": table["own_split"],
            "subclass": pc.coalesce(cpc, ipc),
            "by_ipc": pc.if_else(cpc.is_valid(), borrowed, ipc.is_valid()),
            "day": pc.coalesce(table["filing_date"], table["publication_date"]).cast(pa.timestamp("s")),
            "filing_year": pc.year(table["filing_date"]),
        }
    )


def is_synthetic(catalogue: Catalogue) -> bool:
    names = (source.name.rpartition("/")[2] for source in catalogue.sources)
    return catalogue.dataset.info().synthetic or any(n.startswith(SYNTHETIC_PREFIX) for n in names)
