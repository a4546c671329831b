import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from msabert.pipeline.models.members.kernel import GAMMA, Landmarks
from msabert.pipeline.models.solvers import ridge


@pytest.mark.parametrize(("patents", "words", "largest"), [(40, 9, 99), (20, 60, 99), (40, 60, 10)])
def test_each_way_of_solving_agrees_with_scikit_learn(monkeypatch, patents, words, largest):
    monkeypatch.setattr(ridge, "LARGEST_SYSTEM", largest)
    monkeypatch.setattr(ridge, "BLOCK", 7)
    features = sparse.random(patents, words, 0.3, "csr", np.float32, random_state=0)
    targets = np.random.default_rng(0).normal(size=(patents, 3)).astype(np.float32)
    expected = Ridge(2.0, fit_intercept=False).fit(features.toarray(), targets).coef_.T
    solve = ridge.linear_solver(features, targets, np.ones(patents, np.float32))
    np.testing.assert_allclose(solve(2.0), expected, atol=5e-3)


@pytest.mark.parametrize(("largest", "error"), [(300, 1e-4), (100, 0.05)])
def test_landmarks_stand_in_for_the_whole_kernel(largest, error):
    random = np.random.default_rng(0)
    means, weights = random.normal(size=(300, 1, 3)).astype(np.float32), random.uniform(0.2, 2, 300)
    targets = np.sign(means[:, 0, :1] * means[:, 0, 1:2])
    landmarks = Landmarks.at(means[:largest])
    solve = ridge.kernel_solver(
        landmarks.kernel, landmarks.points, landmarks.directions(means), targets, weights
    )
    centred = means[:, 0] - landmarks.centre
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    expected = (
        KernelRidge(alpha=1, kernel="rbf", gamma=GAMMA)
        .fit(directions, targets, weights)
        .predict(directions)
    )
    assert len(landmarks.points) == largest
    np.testing.assert_allclose(landmarks.kernel(directions) @ solve(1.0), expected, atol=error)
