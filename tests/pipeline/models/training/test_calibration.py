import numpy as np
import pytest
from scipy import special

from msabert.pipeline.models.solvers.calibration import fit_blend_weights


def test_an_overconfident_member_is_cooled_and_a_useless_one_ignored():
    random = np.random.default_rng(0)
    logits, noise = random.normal(size=(2, 8000, 4))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(1)
    weights, _ = fit_blend_weights([special.log_softmax(x, axis=1) for x in (3 * logits, noise)], truth)
    assert weights == pytest.approx([1 / 3, 0], abs=0.03)


@pytest.mark.parametrize(("patents", "useless"), [(100, (0.15, 0.6)), (50_000, (0, 0.05))])
def test_few_patents_keep_the_members_usual_shares_and_many_choose_their_own(patents, useless):
    random = np.random.default_rng(0)
    signal, noise, error = random.normal(size=(3, patents, 1)) / 3
    weights, _ = fit_blend_weights(
        [signal, noise], (signal + 3 * error)[:, 0], 0.0, ["words", "kernel"]
    )
    assert useless[0] < weights[1] / weights.sum() < useless[1]


def test_ten_right_answers_do_not_make_a_model_certain():
    logs = np.log(np.tile([0.7, 0.3], (10, 1)))
    weights, _ = fit_blend_weights([logs], np.zeros(10, int))
    assert 0.7 < special.softmax(weights[0] * logs[0])[0] < 0.99
