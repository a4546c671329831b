"""The measures of a patent's scope that Marco, Sarnoff and deGrazia (2019) take from its claims."""

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.pipeline.documents.claims import independent_claims, numbered_claims
from msabert.storage.patents.catalogue import Catalogue

CLAIM_MEASURES = {
    "claim_count": "Claims that are not cancelled",
    "independent_claims": "Claims that refer to no other claim",
    "first_claim_words": "Words in the first independent claim",
    "shortest_independent_words": "Words in the shortest independent claim",
}


def claim_measures(catalogue: Catalogue) -> pd.DataFrame:
    """By position. Null for a patent without claims."""

    def measured(table: pa.Table) -> pa.Table:
        rows = np.array([measures_of(text or "") for text in table["claims"].to_pylist()], float)
        return pa.table(list(rows.reshape(-1, len(CLAIM_MEASURES)).T), list(CLAIM_MEASURES))

    return catalogue.table(["claims"], catalogue.positions(), measured).to_pandas().astype("Int64")


def measures_of(claims: str) -> list[int | None]:
    if not (count := len(numbered_claims(claims))):
        return [None] * len(CLAIM_MEASURES)
    words = [len(claim.text.split()) for claim in independent_claims(claims)]
    return [count, len(words), next(iter(words), None), min(words, default=None)]
