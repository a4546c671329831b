"""The training loop: an epoch, a look at the validation split, a checkpoint."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from msabert.errors import MsabertError
from msabert.notices import advance, say
from msabert.pipeline.training.data.corpus import in_place
from msabert.pipeline.training.data.problem import Problem
from msabert.pipeline.training.members.blend import Estimator, Tensors
from msabert.pipeline.training.solvers.calibration import best_loss
from msabert.pipeline.training.solvers.network import Trainer, under
from msabert.storage.runs.checkpoints import Checkpoint, Progress
from msabert.storage.runs.runs import Epoch


def run_epochs(
    trainer: Trainer, problems: Sequence[Problem], checkpoint: Checkpoint
) -> tuple[list[Estimator], Progress]:
    """The best epoch's estimators, one for each problem. With no validation split, the last's."""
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
    return trainer.result.estimators(), progress


def _rank(epoch: Epoch, select_by: str) -> tuple[float, float, int]:
    accuracy = epoch.validation_accuracy if select_by == "accuracy" else None
    return -(accuracy or 0.0), epoch.validation_loss, -epoch.epoch


def _validate(trainer: Trainer, problems: Sequence[Problem], number: int, loss: float) -> Epoch:
    """Means over the tasks. The loss is taken at the network's best weight."""
    problems = [problem.for_tuning for problem in problems]
    patents = np.unique(np.concatenate([problem.patents("validation") for problem in problems]))
    if not len(patents):
        return Epoch(epoch=number, train_loss=loss, validation_loss=0.0)
    estimators = trainer.result.estimators()
    places, by_task = [], defaultdict(list)
    for some, raw_outputs in trainer.corpus.raw_outputs(estimators[0], patents):
        places.append(some)
        for task, estimator in enumerate(estimators):
            by_task[task].append(estimator.readouts["network"](raw_outputs.features))
    losses, accuracies = [], []
    for problem, blocks, soft_targets in zip(
        problems, by_task.values(), trainer.network.targets_by_task, strict=True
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
