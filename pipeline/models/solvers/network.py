"""Train a body with one output layer for all of its tasks, with a checkpoint after each epoch."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from msabert.notices import MsabertError, Remedy, advance, say
from msabert.pipeline.encoders.transformer.device import pick_device
from msabert.pipeline.models.data.corpus import CPC_SECTIONS, READ_BATCH, Corpus, in_place
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.parts.batch import Batch, MicroBatcher
from msabert.pipeline.models.parts.body import Body
from msabert.pipeline.models.parts.readout import Readout
from msabert.pipeline.models.parts.sections import LEAST_GROUP
from msabert.pipeline.models.solvers.calibration import best_loss
from msabert.pipeline.models.solvers.soft_targets import SoftTargets
from msabert.settings.training import TRAITS
from msabert.storage.runs.checkpoints import Checkpoint, Progress
from msabert.storage.runs.records import Epoch, Recipe

Tensors = dict[str, np.ndarray]
SCALING_PATENTS = 2048
AVERAGED_EPOCHS = 2


class TaskNetwork(nn.Module):
    def __init__(self, corpus: Corpus, recipe: Recipe, targets_by_task: Sequence[SoftTargets]) -> None:
        super().__init__()
        self.targets_by_task = targets_by_task
        self.sizes = [soft_targets.targets.shape[1] for soft_targets in targets_by_task]
        self.body = Body(corpus.model, recipe, corpus.width)
        self.body.fade.fill_(corpus.fade)
        self.head = nn.Linear(self.body.size + recipe.cpc_input * len(CPC_SECTIONS), sum(self.sizes))
        with torch.no_grad():
            layers = zip(
                self.head.weight.split(self.sizes), self.head.bias.split(self.sizes), strict=True
            )
            for soft_targets, (weight, bias) in zip(targets_by_task, layers, strict=True):
                if soft_targets.controls:  # It departs from them only as far as the text warrants.
                    weight.zero_()
                bias.copy_(
                    torch.from_numpy(np.zeros(1) if soft_targets.controls else soft_targets.log_prior())
                )

    def loss(self, batch: Batch, cpc: Tensor, targets: Sequence[Sequence[Tensor]]) -> Tensor:
        """Summed over patents. For each task, `targets` has the targets, who has one, and offsets."""
        recipe = self.body.recipe
        vectors = functional.dropout(self.body(batch)[0], recipe.dropout, self.training)
        outputs = self.head(torch.cat([vectors, cpc], 1) if recipe.cpc_input else vectors)
        losses = [
            known * functional.cross_entropy(scores + offsets, target, reduction="none")
            if len(soft_targets.parents)
            else known * (scores + offsets - target)[:, 0] ** 2
            for soft_targets, scores, (target, known, offsets) in zip(
                self.targets_by_task, outputs.split(self.sizes, 1), targets, strict=True
            )
        ]
        return torch.stack(losses).sum()

    def readouts(self) -> list[Readout]:
        weights, biases = (
            p.detach().cpu().split(self.sizes) for p in (self.head.weight, self.head.bias)
        )
        return [
            Readout(w.numpy().T.copy(), b.numpy().copy(), soft_targets.parents)
            for w, b, soft_targets in zip(weights, biases, self.targets_by_task, strict=True)
        ]


class Trainer:
    """Each epoch draws from a seed of its own, so a checkpoint needs no random state."""

    def __init__(
        self, corpus: Corpus, recipe: Recipe, targets_by_task: Sequence[SoftTargets], seed: int
    ) -> None:
        self.corpus, self.recipe, self.seed = corpus, recipe, seed
        self.patents = np.unique(
            np.concatenate([soft_targets.patents for soft_targets in targets_by_task])
        )
        self._offsets = [
            soft_targets.offsets(self.patents).astype(np.float32) for soft_targets in targets_by_task
        ]
        self.device = pick_device()
        self.network = self._new_network(targets_by_task)
        self.result = self._new_network(targets_by_task) if recipe.averaging else self.network
        if recipe.standardise:
            centre, spread = _moments(corpus, self._begin(0)[:SCALING_PATENTS])
            for network in (self.network, self.result):
                network.body.centre.copy_(centre)
                network.body.spread.copy_(spread)
        kind = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
        self.optimizer = kind(
            self.network.parameters(),
            recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            fused=True,
        )
        self.micro_batcher = MicroBatcher(self.device, recipe, corpus.width)

    def epoch(self, number: int) -> float:
        """Train on every patent once, and return the mean loss. Epochs count from 1."""
        steps = -(-len(self.patents) // self.recipe.batch_size)
        total = torch.zeros((), device=self.device)
        self.network.train()
        batches = self.corpus.batches(self._begin(number), self.recipe.batch_size)
        for step, (patents, batch) in enumerate(batches, (number - 1) * steps):
            total += self.micro_batcher.run(batch, partial(self._gradient, patents))
            self.optimizer.step()
            if self.recipe.averaging:
                self._average(max(9 / (step + 9), 1 / (AVERAGED_EPOCHS * steps)))
        return float(total) / len(self.patents)

    def state(self) -> Tensors:
        tensors = {f"network.{key}": value for key, value in self.network.state_dict().items()}
        if self.recipe.averaging:
            tensors |= {f"result.{key}": value for key, value in self.result.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{key}": value for key, value in moments.items()}
        return {key: value.cpu().numpy() for key, value in tensors.items()}

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(under("network.", tensors))
        if self.recipe.averaging:
            self.result.load_state_dict(under("result.", tensors))
        saved = self.optimizer.state_dict()
        moments = {i: under(f"optimizer.{i}.", tensors) for i in saved["param_groups"][0]["params"]}
        self.optimizer.load_state_dict(saved | {"state": {i: m for i, m in moments.items() if m}})

    def _new_network(self, targets_by_task: Sequence[SoftTargets]) -> TaskNetwork:
        self._begin(0)
        return TaskNetwork(self.corpus, self.recipe, targets_by_task).to(self.device)

    def _begin(self, number: int) -> np.ndarray:
        random = np.random.default_rng([self.seed, number])
        torch.manual_seed(int(random.integers(2**62)))
        return self.patents[random.permutation(len(self.patents))]

    def _gradient(self, patents: np.ndarray, pieces: Iterator[tuple[slice, Batch]]) -> Tensor:
        def placed(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(self.device, non_blocking=True)

        self.optimizer.zero_grad()
        total = torch.zeros((), device=self.device)
        for part, piece in pieces:
            rows = np.searchsorted(self.patents, patents[part])
            targets = [
                [*map(placed, (*soft_targets.of(patents[part]), offsets[rows]))]
                for soft_targets, offsets in zip(
                    self.network.targets_by_task, self._offsets, strict=True
                )
            ]
            loss = self.network.loss(piece, placed(self.corpus.cpc(patents[part])), targets)
            (loss / len(patents)).backward()
            total += loss.detach()
        return total

    @torch.no_grad()
    def _average(self, share: float) -> None:
        for mean, latest in zip(self.result.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest, share)


def under(prefix: str, tensors: Tensors) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): torch.tensor(v) for k, v in tensors.items() if k.startswith(prefix)}


def _moments(corpus: Corpus, patents: np.ndarray) -> tuple[Tensor, Tensor]:
    """Mean and standard deviation (parts, width) of the rows."""
    batches = [
        (torch.stack([_sums(rows) for rows in batch.rows], 1), (batch.lengths > 0).sum(0))
        for _, batch in corpus.batches(patents, READ_BATCH // 4)
    ]
    sums, having = (torch.stack(each).sum(0) for each in zip(*batches, strict=True))
    # One scale for all sections of `cls`, so that any text may stand in any of them.
    pooled = ((having > 0) & (having < LEAST_GROUP)) | TRAITS[corpus.model].reads_cls
    count, first, second = torch.where(pooled[:, None], sums.sum(1, keepdim=True), sums)
    centre = first / count.clamp(min=1)
    spread = (second / count.clamp(min=1) - centre**2).clamp(min=0).sqrt()
    return centre, torch.where(spread > 1e-3, spread, 1.0)


def _sums(rows: Tensor) -> Tensor:
    values = rows.float()
    first = values.sum(0)
    return torch.stack([torch.full_like(first, len(rows)), first, values.square_().sum(0)]).double()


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
            raise MsabertError(
                f"Training diverged in epoch {number}.", Remedy("Take a smaller {learning_rate}.")
            )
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
