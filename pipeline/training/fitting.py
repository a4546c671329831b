"""Fit a recipe on a split: the network, a blend's other members, and the calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msabert.notices import advance
from msabert.pipeline.models.estimator import Estimator
from msabert.pipeline.models.words import Vocabulary
from msabert.pipeline.training.calibration import calibrate
from msabert.pipeline.training.corpus import Corpus, Texts
from msabert.pipeline.training.epochs import run_epochs
from msabert.pipeline.training.network import Trainer
from msabert.pipeline.training.problem import Problem
from msabert.pipeline.training.ridge import Tuning, centred_targets, kernel_solver, linear_solver, tune
from msabert.pipeline.training.soft_targets import SoftTargets, subclass_targets
from msabert.storage.checkpoints import Checkpoint, Progress
from msabert.storage.recipe import Recipe
from msabert.storage.runs import Calibration


@dataclass(frozen=True)
class Fit:
    problem: Problem
    estimator: Estimator
    calibration: Calibration
    progress: Progress = field(default_factory=Progress)
    tunings: dict[str, Tuning] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitter:
    corpus: Corpus
    texts: Texts
    recipe: Recipe
    seed: int

    def fit(self, problems: Sequence[Problem], checkpoint: Checkpoint) -> list[Fit]:
        targets_by_task = self._soft_targets(problems)
        trainer = Trainer(self.corpus, self.recipe, targets_by_task, self.seed)
        networks, progress = run_epochs(trainer, problems, checkpoint)
        fits = []
        for problem, soft_targets, network in zip(problems, targets_by_task, networks, strict=True):
            estimator, tunings = self._with_members(network, problem, soft_targets, {})
            members = self.corpus.read(estimator, problem.ids("validation")).members
            fits.append(Fit(problem, estimator, calibrate(problem, members), progress, tunings))
        return fits

    def refit(self, fits: Sequence[Fit], checkpoint: Checkpoint) -> list[Estimator]:
        """Train on every labelled patent, with all that the first fit chose on validation."""
        problems = [replace(fit.problem, frame=fit.problem.frame.assign(split="train")) for fit in fits]
        targets_by_task = self._soft_targets(problems)
        recipe = self.recipe.model_copy(update={"epochs": fits[0].progress.best_epoch, "patience": 0})
        networks, _ = run_epochs(
            Trainer(self.corpus, recipe, targets_by_task, self.seed), problems, checkpoint
        )
        advance(self.recipe.epochs - recipe.epochs)
        return [
            self._with_members(network, problem, soft_targets, fit.tunings)[0]
            for network, problem, soft_targets, fit in zip(
                networks, problems, targets_by_task, fits, strict=True
            )
        ]

    def _soft_targets(self, problems: Sequence[Problem]) -> list[SoftTargets]:
        codes = self.texts.subclasses if self.recipe.subclasses else {}
        return [subclass_targets(problem, codes) for problem in problems]

    def _with_members(
        self, network: Estimator, problem: Problem, soft_targets: SoftTargets, chosen: dict[str, Tuning]
    ) -> tuple[Estimator, dict[str, Tuning]]:
        if not self.recipe.blend:
            return network, {}
        train, validation = problem.sample(), problem.ids("validation")
        targets, counts = centred_targets(soft_targets, train), self.texts.counts(train)
        vocabulary = Vocabulary.of(counts)
        landmarks, solve_kernel = kernel_solver(self.corpus.means(train), targets)
        solvers = {"kernel": solve_kernel, "words": linear_solver(vocabulary(counts), targets)}
        readouts, tunings = dict(network.readouts), dict(chosen)
        if chosen:
            readouts |= {n: t.readout(solvers[n](t.penalty), soft_targets) for n, t in chosen.items()}
        else:
            features = {
                "kernel": landmarks(self.corpus.means(validation)),
                "words": vocabulary(self.texts.counts(validation)),
            }
            truth = problem.validation_targets()
            for name, solve in solvers.items():
                readouts[name], tunings[name] = tune(solve, soft_targets, features[name], truth)
        return Estimator(network.body, readouts, landmarks, vocabulary), tunings
