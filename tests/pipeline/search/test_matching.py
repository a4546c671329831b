from types import SimpleNamespace

import numpy as np
import pytest

from msabert.patent.record import Patent
from msabert.pipeline.search.entries import Weighting
from msabert.pipeline.search.matching import Matcher, Source
from msabert.storage.index.table import TERM_SLOTS

MEANINGS = {"fibre": 1, "fiber": 1, "upstream": 2, "downstream": 2, "top": 3, "bottom": 3, "magnet": 4}
PATENT = Patent(
    "US1", title="Magnet", abstract="A fiber filter lies upstream of the bottom of the fan."
)


def vectors(texts, _role):
    """The words of a pair mean the same, and every other text is like every other."""
    return np.eye(5)[[MEANINGS.get(text, 0) for text in texts]]


@pytest.mark.parametrize(
    ("element", "missing"),
    [
        ("a plurality of filters configured to lie upstream of the fans", ()),
        ("a fibre filter upstream of the fan", ()),
        ("a fiber filter downstream of the fan", ("downstream",)),
        ("a fiber filter at the top and the bottom of the fan", ("top",)),
        ("a fiber filter with a magnet upstream of the fan", ("magnet",)),
    ],
)
def test_a_telling_word_needs_a_counterpart_by_stem_or_meaning_that_is_not_its_opposite(
    element, missing
):
    searcher = SimpleNamespace(
        ranker=SimpleNamespace(centre=0, weighting=Weighting(np.zeros(TERM_SLOTS), 9)),
        info=SimpleNamespace(embedding=SimpleNamespace(is_table=True)),
        pooler=SimpleNamespace(of_texts=vectors),
    )
    [found] = Matcher(searcher).match([element], Source(PATENT))
    assert (found.value > 0.59, found.missing, found.good) == (True, missing, not missing)
