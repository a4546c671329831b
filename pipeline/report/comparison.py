"""Sort runs into comparisons (one task on the same data) and groups (one model over its seeds)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from msabert.pipeline.metrics.figures import selection_score
from msabert.pipeline.metrics.outcomes import outcomes
from msabert.pipeline.metrics.statistics import Summary, bootstrap_interval, summarise
from msabert.storage.runs import Result, Run, RunConfig, Target


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Run]
    """One for each seed, the best on validation first."""

    @property
    def config(self) -> RunConfig:
        return self.runs[0].config

    @property
    def results(self) -> list[Result]:
        return [run.metrics for run in self.runs]

    @property
    def embedding(self) -> str:
        return ", ".join(_embedding(self.runs[0]))

    @cached_property
    def outcomes(self) -> list[pd.DataFrame]:
        return [outcomes(run).sort_index() for run in self.runs]

    def summary(self, metric: str) -> Summary:
        return summarise([result.test[metric] for result in self.results])

    def scores(self, column: str = "prediction") -> np.ndarray:
        """Per test patent, over the seeds: the share of right answers, or the mean squared error."""
        if self.config.target.classes:
            scores = [frame[column] == frame["label"] for frame in self.outcomes]
        else:
            scores = [(frame[column] - frame["label"]) ** 2 for frame in self.outcomes]
        return np.mean([score.to_numpy(float) for score in scores], axis=0)


@dataclass(frozen=True)
class Standing:
    """A group against the strongest baseline. A positive lead is better, for errors too."""

    group: Group
    baseline: str
    lead: float
    low: float
    high: float

    @property
    def clear(self) -> bool:
        return self.low > 0

    @property
    def verdict(self) -> str:
        if self.clear:
            return f"beats {self.baseline}"
        if self.lead > 0:
            return f"is ahead of {self.baseline}, but within sampling error"
        return f"does not beat {self.baseline}"


@dataclass(frozen=True)
class Comparison:
    name: str
    groups: list[Group]
    """The best on validation first. Transfers stand here only if the task has no other run."""
    transfers: list[Group]

    @property
    def target(self) -> Target:
        return self.groups[0].config.target

    @property
    def synthetic(self) -> bool:
        return self.groups[0].config.synthetic or self.target.task.synthetic

    @property
    def metric(self) -> str:
        """The figure that is tested: a mean over patents."""
        return "accuracy" if self.target.classes else "mse"

    @property
    def baselines(self) -> dict[str, Result]:
        return self.groups[0].runs[0].metrics.baselines

    @property
    def strongest(self) -> str:
        """The baseline with the best test figure, which is the hardest one to beat."""
        return max(self.baselines, key=lambda name: selection_score(self.baselines[name].test))

    def standing(self, group: Group) -> Standing:
        lead = group.scores() - self.groups[0].scores(f"baseline_{self.strongest}")
        lead = lead if self.target.classes else -lead
        return Standing(group, self.strongest, round(float(lead.mean()), 12), *bootstrap_interval(lead))

    @cached_property
    def standings(self) -> list[Standing]:
        return [self.standing(group) for group in self.groups]


def compare(runs: Sequence[Run]) -> list[Comparison]:
    by_data: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        by_data[run.config.task, run.config.data].append(run)
    tasks = [task for task, _ in by_data]
    comparisons = []
    for (task, data), members in sorted(by_data.items()):
        groups = _groups(members)
        trained = [group for group in groups if not group.config.source_task]
        name = task if tasks.count(task) == 1 else f"{task} (data {data[:6]})"
        transfers = [group for group in groups if group.config.source_task]
        comparisons.append(Comparison(name, trained or transfers, transfers))
    return comparisons


def _groups(runs: list[Run]) -> list[Group]:
    """A copy of a run, or one with --refit or --folds, repeats its figures: each seed counts once."""
    seeds: dict[tuple[str, tuple[str, ...]], dict[int, Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run.config.refit):
        seeds[run.config.tested_label, _embedding(run)].setdefault(run.config.seed, run)
    varied = [len(set(values)) > 1 for values in zip(*(key[1] for key in seeds), strict=True)]
    groups = []
    for (label, embedding), members in seeds.items():
        shown = ", ".join(word for word, varies in zip(embedding, varied, strict=True) if varies)
        ranked = sorted(members.values(), key=_validation, reverse=True)
        groups.append(Group(f"{label} ({shown})" if shown else label, ranked))
    return sorted(groups, key=lambda group: -np.mean([_validation(run) for run in group.runs]))


def _embedding(run: Run) -> tuple[str, ...]:
    spec = run.config.embedding
    encoder = f"{spec.encoder.name.rpartition('/')[2]}@{spec.encoder.revision[:6]}"
    cap = f"{spec.max_tokens} tokens" if spec.max_tokens else "no cap"
    return encoder, cap, f"window {spec.window}", spec.dtype


def _validation(run: Run) -> float:
    return selection_score(run.metrics.validation)
