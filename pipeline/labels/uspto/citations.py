"""Keep those of the USPTO's citations that join two held patents. The tables are streamed."""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from msabert.patent.numbers import STORED_US
from msabert.pipeline.sources.patentsview.reader import LAYOUTS, document_numbers, read_table
from msabert.pipeline.sources.patentsview.table_files import CROSSWALK, TableFile
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.labels.citations import SCHEMA, CitationInfo, read_citation_info, write_citations
from msabert.storage.patents.catalogue import Catalogue

TABLES = ("g_us_patent_citation", "g_us_application_citation")
GROUP_ROWS = 250_000


def us_numbers(ids: pa.Array) -> np.ndarray:
    """The numbers by which the tables know those of the ids that are US numbers."""
    own = ids.cast(pa.string()).filter(pc.match_substring_regex(ids, f"^{STORED_US}$"))
    return document_numbers(pc.utf8_slice_codeunits(own, 2)).drop_null().to_numpy()


def keep_citations(catalogue: Catalogue, files: Mapping[str, TableFile], last: date | None) -> None:
    """`last` is the tables' last day. Later patents, such as a new week's, cost no second reading."""
    if not any(table in files for table in TABLES):
        return

    def numbers(rows: pa.Table) -> np.ndarray:
        early = pc.less_equal(rows["publication_date"], last or date.max).fill_null(True)
        return us_numbers(rows["id"].filter(early).combine_chunks())

    parts = catalogue.placed_tables(["id", "publication_date"], catalogue.positions())
    held = np.unique(np.concatenate([numbers(rows) for _, rows in parts]))
    contents = [files[table].content for table in (*TABLES, CROSSWALK) if table in files]
    info = CitationInfo(key=fingerprint(contents, held), last_grant=last)
    if read_citation_info(catalogue.dataset) != info:
        write_citations(catalogue.dataset, info, _pairs(files, held))


def _pairs(files: Mapping[str, TableFile], held: np.ndarray) -> Iterator[pa.Table]:
    found = [SCHEMA.empty_table()]
    if len(held):
        names, meant = _names(files.get(CROSSWALK), held)
        for table in TABLES:
            for part in read_table(files.get(table), LAYOUTS[table], []):
                pairs = np.column_stack([column.to_numpy() for column in part.drop_null().columns])
                for side in (0, 1):
                    places = np.searchsorted(names, pairs[:, side]) % len(names)
                    known = names[places] == pairs[:, side]
                    pairs = pairs[known]
                    pairs[:, side] = meant[places[known]]
                found.append(pa.table(list(pairs[pairs[:, 0] != pairs[:, 1]].T), schema=SCHEMA))
                if sum(map(len, found)) >= GROUP_ROWS:
                    yield pa.concat_tables(found)
                    found = [SCHEMA.empty_table()]
    yield pa.concat_tables(found)


def _names(crosswalk: TableFile | None, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted numbers, and the held document that each means: itself, or one of its application."""
    names, meant = [held], [held]
    layout = {name: LAYOUTS[CROSSWALK][name] for name in ("pgpub_id", "patent_id")}
    for part in read_table(crosswalk, layout, []):
        published, granted = (column.to_numpy() for column in part.drop_null().columns)
        for name, other in ((published, granted), (granted, published)):
            kept = held[np.searchsorted(held, other) % len(held)] == other
            names.append(name[kept])
            meant.append(other[kept])
    unique, first = np.unique(np.concatenate(names), return_index=True)
    return unique, np.concatenate(meant)[first]
