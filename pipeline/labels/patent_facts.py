"""What labelling needs to know of the patents in a data folder."""

import pandas as pd

from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.labels.groups import SAME_TEXT, abstract_link, application_link
from msabert.storage.catalogue import Catalogue

SYNTHETIC_PREFIX = "synthetic-"
"""Starts the name of every generated file of patents."""

_READ = ("id", "abstract", "application_number", "cpc", "ipc", "cpc_source", "filing_date")


def held_patents(catalogue: Catalogue) -> pd.DataFrame:
    """By id: `links`, `subclass`, `by_ipc`, `day` (filed, else published) and `filing_year`."""
    rows = {}
    for table in catalogue.tables([*_READ, "publication_date"]):
        for row in table.to_pylist():
            text = abstract_link(row["abstract"]) or SAME_TEXT + catalogue.entries[row["id"]].text_hash
            links = (text, application_link(row["application_number"]))
            cpc, ipc = main_subclass(row["cpc"]), main_subclass(row["ipc"])
            rows[row["id"]] = (
                tuple(filter(None, links)),
                cpc or ipc,
                row["cpc_source"] == "ipc" if cpc else bool(ipc),
                row["filing_date"] or row["publication_date"],
                row["filing_date"].year if row["filing_date"] else None,
            )
    columns = ["links", "subclass", "by_ipc", "day", "filing_year"]
    frame = pd.DataFrame(list(rows.values()), pd.Index(rows, name="id"), columns, dtype=object)
    return frame.astype({"by_ipc": bool, "filing_year": "Int64"}).sort_index()


def is_synthetic(catalogue: Catalogue) -> bool:
    names = (source.name.rpartition("/")[2] for source in catalogue.sources)
    return catalogue.dataset.info().synthetic or any(n.startswith(SYNTHETIC_PREFIX) for n in names)
