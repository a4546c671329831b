import pytest

from msabert.pipeline.models.scoring.scorer import Scorer
from msabert.pipeline.views.scores.cards import track_record
from tests.scored_runs import trained


@pytest.mark.parametrize("choices", [{}, {"refit": True}])
def test_a_refitted_run_says_whose_test_figure_it_shows(choices):
    (scored_run,) = Scorer([str(trained(**choices).folder)]).scored_runs
    assert ("first fit" in track_record(scored_run)) == bool(choices)
