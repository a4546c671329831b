"""The training loop: an epoch, a look at the validation split, a checkpoint."""

import math
from collections.abc import Sequence

import numpy as np

from msabert.errors import MsabertError
from msabert.notices import advance, say
from msabert.pipeline.training.data.corpus import in_place
from msabert.pipeline.training.data.problem import Problem
from msabert.pipeline.training.solvers.calibration import best_loss
from msabert.pipeline.training.solvers.network import Tensors, Trainer, under
from msabert.storage.runs.checkpoints import Checkpoint, Progress
from msabert.storage.runs.records import Epoch


def run_epochs(trainer: Trainer, problems: Sequence[Problem], checkpoint: Checkpoint) -> Progress:
    """Leaves the trainer's result at the best epoch, or with no validation split at the last."""
    recipe, progress = trainer.recipe, Progress()
    best: Tensors = {}
    if stored := checkpoint.read():
        progress, tensors = stored
        trainer.restore(tensors)
        best = {key: value for key, value in tensors.items() if key.startswith("best.")}
        say(f"Resuming after epoch {len(progress.history)}.")
    advance(len(progress.history))
    for number in range(len(progress.history) + 1, recipe.epochs + 1):
        if recipe.patience and number > progress.best_epoch + recipe.patience:
            advance(recipe.epochs - number + 1)
            break
        loss = trainer.epoch(number)
        if not math.isfinite(loss):
            raise MsabertError(f"Training diverged in epoch {number}. Take a smaller --learning-rate.")
        history = [*progress.history, _validate(trainer, problems, number, loss)]
        chosen = min(history, key=lambda epoch: _rank(epoch, recipe.select_by))
        if chosen.epoch == number:
            state = trainer.result.state_dict()
            best = {f"best.{key}": value.cpu().numpy().copy() for key, value in state.items()}
        progress = Progress(history=history, best_epoch=chosen.epoch)
        checkpoint.write(progress, trainer.state() | best)
        advance()
    trainer.result.load_state_dict(under("best.", best))
    return progress


def _rank(epoch: Epoch, select_by: str) -> tuple[float, float, int]:
    accuracy = epoch.validation_accuracy if select_by == "accuracy" else None
    return -(accuracy or 0.0), epoch.validation_loss, -epoch.epoch


def _validate(trainer: Trainer, problems: Sequence[Problem], number: int, loss: float) -> Epoch:
    """Means over the tasks. The loss is taken at the network's best weight."""
    problems = [problem.for_tuning for problem in problems]
    patents = np.unique(np.concatenate([problem.patents("validation") for problem in problems]))
    if not len(patents):
        return Epoch(epoch=number, train_loss=loss, validation_loss=0.0)
    places, readouts = trainer.corpus.blocks(patents), trainer.result.readouts()
    features = (trainer.corpus.read_by(trainer.result.body, patents[some]).features for some in places)
    by_task = zip(*([readout(block) for readout in readouts] for block in features), strict=True)
    losses, accuracies = [], []
    for problem, blocks, soft_targets in zip(
        problems, by_task, trainer.network.targets_by_task, strict=True
    ):
        own, truth = problem.patents("validation"), problem.validation_targets()
        outputs, offsets = (
            in_place(places, blocks)[np.searchsorted(patents, own)],
            soft_targets.offsets(own),
        )
        losses.append(best_loss(outputs, truth, offsets))
        if problem.target.classes:
            accuracies.append(np.mean((outputs + offsets).argmax(1) == truth))
    return Epoch(
        epoch=number,
        train_loss=loss,
        validation_loss=float(np.mean(losses)),
        validation_accuracy=float(np.mean(accuracies)) if accuracies else None,
    )
