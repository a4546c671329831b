import numpy as np
import pytest

from msabert.pipeline.models.metrics.figures import coverage_curve, measure


def test_binary_figures_match_a_hand_calculation():
    positive = np.array([0.05, 0.25, 0.75, 0.65])
    figures = measure(np.array([0, 0, 0, 1]), np.stack([1 - positive, positive], 1))
    assert figures == pytest.approx(
        {
            "patents": 4,
            "accuracy": 3 / 4,
            "balanced_accuracy": (2 / 3 + 1) / 2,
            "auc": 2 / 3,
            "average_precision": 1 / 2,
            "log_loss": -np.log(0.95 * 0.75 * 0.25 * 0.65) / 4,
            "ece": (0.05 + 2 * 0.25 + 0.35) / 4,
        }
    )


def test_top_five_counts_an_unknown_class_as_wrong():
    figures = measure(np.array([0, 4, 5, -1]), np.tile(np.arange(6, 0, -1) / 21, (4, 1)))
    assert (figures["accuracy"], figures["top5"]) == (0.25, 0.5)


def test_regression_figures_match_a_hand_calculation():
    figures = measure(np.array([0.0, 2, 4]), np.array([1.0, 2, 2]))
    assert figures == pytest.approx({"patents": 3, "mse": 5 / 3, "r2": 3 / 8, "mae": 1})


def test_undefined_figures_are_left_out():
    assert "r2" not in measure(np.ones(3), np.zeros(3))
    assert "auc" not in measure(np.zeros(2, int), np.full((2, 2), 0.5))


def test_equal_confidences_are_answered_together():
    curve = coverage_curve(np.array([0.6, 0.9, 0.6, 0.5]), np.array([1, 1, 0, 0]))
    np.testing.assert_allclose(curve, [[0.9, 1 / 4, 1], [0.6, 3 / 4, 2 / 3], [0.5, 1, 1 / 2]])
