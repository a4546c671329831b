"""Masked-language training that a kill interrupts but does not change.

The order, the masks and dropout follow from the seed and the step, so a checkpoint needs only the
weights, the optimiser's moments and the step.
"""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from msabert.errors import MsabertError
from msabert.notices import advance, say
from msabert.pipeline.embedding.device import say_device
from msabert.pipeline.lexicon.corpus import Text
from msabert.pipeline.lexicon.masked import Masked, MaskedModel
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.adapted_encoders import Workspace
from msabert.storage.checkpoints import Progress

MASK_RATE = 0.15
MOST_MASKS = 45
WARM_UP = 0.06
RATE_TIMES_WIDTH = 0.064
SORTED_BATCHES = 32
PROGRESS_UNITS = 100


def choose_masks(places: Sequence[int], rng: np.random.Generator) -> list[int]:
    size = min(MOST_MASKS, max(1, round(MASK_RATE * len(places))), len(places))
    return sorted(places[n] for n in rng.choice(len(places), size, replace=False))


def corrupt(
    model: MaskedModel, passage: Text, tokens: int, rng: np.random.Generator
) -> tuple[Masked, list[int]]:
    """BERT's rule: of the chosen tokens 80% are masked, 10% replaced and 10% kept. Also the truth."""
    prefix = model.prefixes[passage.section]
    ids = prefix + model.encode(passage.text)[: tokens - len(prefix) - len(model.suffix)]
    positions = choose_masks(range(len(prefix), len(ids)), rng)
    truth = [ids[at] for at in positions]
    for at, draw in zip(positions, rng.random(len(positions)), strict=True):
        if draw < 0.8:
            ids[at] = model.tokenizer.mask_token_id
        elif draw < 0.9:
            ids[at] = int(rng.integers(model.network.get_input_embeddings().num_embeddings))
    return Masked(ids + model.suffix, positions), truth


def batches(passages: Sequence[Text], size: int, seed: int) -> Iterator[list[Text]]:
    """Epoch after epoch in random order, with passages of like length together to save padding."""
    for epoch in count():
        rng = np.random.default_rng([seed, 0, epoch])
        order = rng.permutation(len(passages))
        for start in range(0, len(order), size * SORTED_BATCHES):
            drawn = (passages[n] for n in order[start : start + size * SORTED_BATCHES])
            pool = sorted(drawn, key=lambda passage: len(passage.text))
            for at in rng.permutation(range(0, len(pool), size)):
                yield pool[at : at + size]


def train(
    model: MaskedModel, passages: Sequence[Text], settings: AdaptSettings, workspace: Workspace
) -> int:
    """Train the network in place, from the workspace's checkpoint if any. Returns the steps."""
    network, device = model.network, model.network.device
    steps = min(settings.steps, settings.epochs * math.ceil(len(passages) / settings.batch_size))
    tokens = min(settings.sequence_tokens, model.max_length)
    peak = settings.learning_rate or RATE_TIMES_WIDTH / network.config.hidden_size
    optimiser = torch.optim.AdamW(
        [
            {"params": [w for w in network.parameters() if w.ndim > 1], "weight_decay": 0.01},
            {"params": [w for w in network.parameters() if w.ndim <= 1], "weight_decay": 0.0},
        ],
        fused=True,
    )
    done = _restore(network, optimiser, workspace)
    say(f"Resuming at step {done:,} of {steps:,}." if done else f"Training for {steps:,} steps.")
    advance(PROGRESS_UNITS * done // steps)
    half = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    say_device("The encoder learns", device, torch.bfloat16 if half else torch.float32)
    saved_at = time.monotonic()
    network.train()
    remaining = islice(batches(passages, settings.batch_size, settings.seed), done, steps)
    for step, batch in enumerate(remaining, done + 1):
        rng = np.random.default_rng([settings.seed, 1, step])
        torch.manual_seed(int(rng.integers(2**62)))
        items, truths = zip(*(corrupt(model, passage, tokens, rng) for passage in batch), strict=True)
        truth = torch.tensor([i for ids in truths for i in ids], dtype=torch.long, device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            logits = model.logits(items)
        # A fixed divisor keeps a batch of titles from weighing as much as one of full sequences.
        full = settings.batch_size * min(MOST_MASKS, MASK_RATE * tokens)
        loss = cross_entropy(logits.float(), truth, reduction="sum") / full
        if not loss.isfinite():
            raise MsabertError(f"Training diverged at step {step}. Lower --learning-rate.")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for group in optimiser.param_groups:
            group["lr"] = peak * min(step / math.ceil(WARM_UP * steps), (steps + 1 - step) / steps)
        optimiser.step()
        optimiser.zero_grad()
        if step == steps or time.monotonic() - saved_at >= settings.checkpoint_seconds:
            _save(network, optimiser, step, workspace)
            saved_at = time.monotonic()
        advance(PROGRESS_UNITS * step // steps - PROGRESS_UNITS * (step - 1) // steps)
    network.eval()
    return steps


def _save(
    network: torch.nn.Module, optimiser: torch.optim.Optimizer, step: int, workspace: Workspace
) -> None:
    tensors = {f"weights/{name}": weights for name, weights in network.named_parameters()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{name}": value for name, value in state.items()}
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    workspace.checkpoint.write(Progress(), arrays | {"step": np.array(step)})


def _restore(network: torch.nn.Module, optimiser: torch.optim.Optimizer, workspace: Workspace) -> int:
    if not (stored := workspace.checkpoint.read()):
        return 0
    arrays = stored[1]
    with torch.no_grad():
        for name, weights in network.named_parameters():
            weights.copy_(torch.tensor(arrays[f"weights/{name}"]))
    state = optimiser.state_dict()
    for key in filter(lambda key: key.startswith("optimiser/"), arrays):
        _, number, name = key.split("/")
        state["state"].setdefault(int(number), {})[name] = torch.tensor(arrays[key])
    optimiser.load_state_dict(state)
    return int(arrays["step"])
