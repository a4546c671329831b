"""The steps of training an encoder, which a kill interrupts but does not change.

Batches, masks and dropout follow from the seed and the step, so a checkpoint needs only the weights,
the optimiser's moments and the step.
"""

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch

from msabert.notices import MsabertError, Remedy, advance, say
from msabert.pipeline.encoders.transformer.device import say_device
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.runs.adapted_encoders import Workspace
from msabert.storage.runs.checkpoints import Progress

B = TypeVar("B")
WARM_UP = 0.06
PROGRESS_UNITS = 100


def run_steps(
    network: Any,
    batches: Iterator[B],
    loss_of: Callable[[B, np.random.Generator], torch.Tensor],
    steps: int,
    peak: float,
    settings: AdaptSettings,
    workspace: Workspace,
) -> None:
    """Train the network in place, from the workspace's checkpoint if any. `peak` is the top rate."""
    device = network.device
    learning = [weights for weights in network.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(
        [
            {"params": [w for w in learning if w.ndim > 1], "weight_decay": 0.01},
            {"params": [w for w in learning if w.ndim <= 1], "weight_decay": 0.0},
        ],
        fused=True,
    )
    done = _restore(network, optimiser, workspace)
    say(f"Resuming at step {done:,} of {steps:,}." if done else f"Training for {steps:,} steps.")
    advance(PROGRESS_UNITS * done // steps)
    half = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    say_device("The encoder learns", device, torch.bfloat16 if half else torch.float32)
    saved_at = time.monotonic()
    network.train(settings.objective == "masked")  # Dropout is slow on a CPU, and pairs need none.
    for step, batch in enumerate(islice(batches, done, steps), done + 1):
        rng = np.random.default_rng([settings.seed, 1, step])
        torch.manual_seed(int(rng.integers(2**62)))
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            loss = loss_of(batch, rng)
        if not loss.isfinite():
            raise MsabertError(f"Training diverged at step {step}.", Remedy("Lower {learning_rate}."))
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
