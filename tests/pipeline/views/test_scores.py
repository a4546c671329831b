import pytest

from msabert.patent.record import Patent
from msabert.pipeline.models.scoring.explanation import Passage
from msabert.pipeline.models.scoring.scorer import Scorer
from msabert.pipeline.views.scores.cards import track_record
from msabert.pipeline.views.scores.document_page import _change, _place
from tests.scored_runs import trained


@pytest.mark.parametrize("choices", [{}, {"refit": True}])
def test_a_refitted_run_says_whose_test_figure_it_shows(choices):
    (scored_run,) = Scorer([str(trained(**choices).folder)]).scored_runs
    assert ("first fit" in track_record(scored_run)) == bool(choices)


@pytest.mark.parametrize(
    ("second", "place"), [("2. (Canceled)", "Claim 3"), ("2. The pot, in red.", "Claims 2 and 3")]
)
def test_a_passage_is_credited_to_the_live_claims_that_it_covers(second, place):
    claims = f"1. A pot.\n{second}\n3. A lid.\n4. A cup."
    passage = Passage(2, claims.index("2."), claims.index("4."))
    assert _place(Patent("US1", claims=claims), passage) == place


def test_an_effect_is_told_as_two_scores_that_differ():
    assert _change(0.57, 0.03, True) == "raises it from 54% to 57%"
    assert _change(0.57, -0.0038, True) == "lowers it from 57.4% to 57.0%"
