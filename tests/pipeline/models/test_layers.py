import math

import pytest
import torch
from torch import nn

from msabert.pipeline.models.parts import body as layers
from msabert.pipeline.models.parts.body import AttentivePooling, SequenceEncoder
from msabert.settings.training import RecipeSettings


def test_attentive_pooling_matches_a_hand_calculation():
    pooling = AttentivePooling(2)
    pooling.load_state_dict(
        {
            "project.weight": torch.tensor([[1.0, 0], [0, 2]]),
            "project.bias": torch.tensor([0, -math.log(2)]),
            "context": torch.tensor([math.log(3), 0]) / 0.6,
        }
    )
    # tanh(ln 2) = 0.6, so z is (0.6, -0.6) and (0, 0.6); the scores ln 3 and 0 give 3/4 and 1/4.
    sections = torch.tensor([[[math.log(2), 0], [0, math.log(2)], [9, 9]]])
    vector, weights = pooling(sections, torch.tensor([[True, True, False]]))
    assert weights[0].tolist() == pytest.approx([0.75, 0.25, 0])
    assert vector[0].tolist() == pytest.approx([0.45, -0.3])


@pytest.mark.parametrize("reduction", ["mean", "last", "hidden"])
def test_padded_sequences_give_what_a_bidirectional_gru_gives_each_alone(reduction):
    torch.manual_seed(0)
    ours = SequenceEncoder(5, RecipeSettings(gru_layers=3, gru_size=4, gru_reduction=reduction)).eval()
    reference = nn.GRU(5, 4, 3, bidirectional=True)
    reference.load_state_dict(
        {
            key.replace("l0", f"l{layer}") + suffix: value
            for suffix, grus in (("", ours.forwards), ("_reverse", ours.backwards))
            for layer, gru in enumerate(grus)
            for key, value in gru.state_dict().items()
        }
    )
    steps, lengths = torch.randn(7, 3, 5), torch.tensor([7, 1, 4])
    for patent, vector in enumerate(ours(steps, lengths)):
        outputs, hidden = reference(steps[: lengths[patent], patent])
        expected = {"mean": outputs.mean(0), "last": outputs[-1], "hidden": hidden[-2:].ravel()}
        torch.testing.assert_close(vector, expected[reduction])


def test_a_sequence_too_long_for_one_call_gives_the_same_vector(monkeypatch):
    encoder, steps = layers.SequenceEncoder(3, RecipeSettings(gru_size=2)), torch.randn(11, 2, 3)
    whole = encoder(steps, torch.tensor([11, 6]))
    monkeypatch.setattr(layers, "LONGEST_PIECE", 4)
    torch.testing.assert_close(encoder(steps, torch.tensor([11, 6])), whole)
