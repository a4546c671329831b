"""Small indexed data folders of invented patents."""

from datetime import date

from benchmarks.plain import embed_dataset
from msabert.patent.record import Patent
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.search.build import update_index
from msabert.settings.embedding import EmbeddingChoice
from tests.datasets import prose, store_patents

ENCODER = "google/bert_uncased_L-2_H-128_A-2"
KETTLE = Patent(
    id="US8000001",
    application_number="12000001",
    title="Quiet kettle",
    abstract="A kettle whose foam wall muffles the sound of boiling water.",
    claims="1. A kettle comprising: a vessel with a foam wall; and a spout with a whistle.\n"
    "2. The kettle of claim 1, in which a bimetal strip switches the current off.",
    description="The handle is carved from cork and stays cool.",
    cpc=("A47J27/21",),
    priority_date=date(2008, 3, 1),
    filing_date=date(2009, 3, 1),
    publication_date=date(2011, 6, 7),
)


def dated_patents(count, first=0):
    """Ten are published each year from 2000, on five days. One in seven has no dates."""
    return [
        Patent(
            id=f"US{9_000_000 + n}",
            title=prose(3, 2 * n),
            abstract=prose(14, 2 * n + 1),
            cpc=(("H01M4/13", "H01M40/00", "A47J31/00")[n % 3],) if n % 11 else (),
            filing_date=date(1999 + n // 10, 1 + n % 5, 1) if n % 7 else None,
            publication_date=date(2000 + n // 10, 1 + n % 5, 1) if n % 7 else None,
        )
        for n in range(first, first + count)
    ]


def embedded(path, patents, window=32):
    dataset = store_patents(path, patents)
    spec = choose_spec(EmbeddingChoice(encoder=ENCODER, max_tokens=16, window=window))
    embed_dataset(dataset, spec)
    return dataset, spec


def indexed(path, patents, window=32):
    return update_index(*embedded(path, patents, window))
