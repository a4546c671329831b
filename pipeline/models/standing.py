"""Where a run stands against its baselines, and among the other runs of its task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from msabert.pipeline.models.metrics.figures import (
    Summary,
    measured_predictions,
    selection_score,
    summarise,
)
from msabert.pipeline.models.metrics.verdicts import (
    PatentScores,
    full_name,
    lead_text,
    leads_over,
    patent_scores,
    verdict,
)
from msabert.pipeline.models.migrations import leads_of
from msabert.storage.runs.records import CONTROLS, Lead, Result, RunConfig, Target, Tested
from msabert.storage.runs.runs import Run


@dataclass(frozen=True)
class Standing:
    """A model against its baselines."""

    tested: Tested
    target: Target
    patents: str = "test patents"
    """What the figures were measured on."""

    @classmethod
    def of(cls, run: Run) -> "Standing":
        """The headline: with `--folds` the pooled figures, which rest on far more patents."""
        if pooled := run.metrics.pooled:
            return cls(pooled, run.config.target, f"patents, pooled over {run.config.folds} folds")
        return cls.on_test(run)

    @classmethod
    def on_test(cls, run: Run) -> "Standing":
        return cls(run.metrics.model_copy(update={"leads": leads_of(run)}), run.config.target)

    @property
    def strongest(self) -> str:
        """The baseline with the best test figure, which is the hardest one to beat."""
        baselines = self.tested.baselines
        return max(baselines, key=lambda name: selection_score(self.target, baselines[name].test))

    @property
    def rival(self) -> str:
        """The same by its full name."""
        return full_name(self.strongest, self.tested)

    @property
    def lead(self) -> Lead | None:
        if self.target.metric not in self.tested.test:
            return None
        results = (self.tested, self.tested.baselines[self.strongest])
        ours, theirs = (selection_score(self.target, result.test) for result in results)
        return self.tested.leads.get(self.strongest, Lead(lead=ours - theirs))

    @property
    def beats(self) -> bool:
        return bool(self.lead and (self.lead.low or 0) > 0)

    @property
    def verdict(self) -> str:
        return verdict(self.lead, self.rival)

    def sentences(self, name: str) -> list[str]:
        """The verdict, what the text adds to any controls, and the baselines that are missing."""
        lines = [
            f"{name} {self.verdict}"
            + (f" ({lead_text(self.lead, self.target)})." if self.lead else ".")
        ]
        if gain := self.tested.leads.get(CONTROLS):
            doubt = ", from patents too few to judge" if gain.too_few else ", which is no clear gain"
            clear = "." if (gain.low or 0) > 0 else f"{doubt}."
            lines.append(f"What the text adds to the controls: {lead_text(gain, self.target)}{clear}")
        return lines + [f"No {name} baseline: {why}." for name, why in self.tested.unfitted.items()]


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
        return ", ".join(_embedding(self.runs[0])) or "none"

    @cached_property
    def predictions(self) -> list[pd.DataFrame]:
        return [measured_predictions(run) for run in self.runs]

    def summary(self, metric: str) -> Summary:
        return summarise([result.test[metric] for result in self.results])

    @cached_property
    def scores(self) -> PatentScores | None:
        return patent_scores(self.predictions, self.config.target)

    @cached_property
    def standing(self) -> Standing:
        """The mean of the seeds against the baselines that the first one was given."""
        first, target = self.runs[0].metrics, self.config.target
        shared = set(first.test).intersection(*(result.test for result in self.results))
        test = {name: self.summary(name).mean for name in shared}
        leads = leads_over(list(first.baselines), self.predictions, target)
        return Standing(first.model_copy(update={"test": test, "leads": leads}), target)

    @property
    def headline(self) -> Standing:
        """Pooled over the folds, if a run has them."""
        return next((Standing.of(run) for run in self.runs if run.metrics.pooled), self.standing)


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
        return any(group.config.synthetic for group in self.groups) or self.target.task.synthetic

    @property
    def metric(self) -> str:
        """The task's metric, unless the test split is of one class and has no AUC."""
        return (
            self.target.metric if self.target.metric in self.groups[0].results[0].test else "accuracy"
        )

    @property
    def baselines(self) -> dict[str, Result]:
        """Runs with other controls have other baselines, each named after the first run to have it."""
        found: dict[str, dict[str, Result]] = defaultdict(dict)
        for group in self.groups:
            for key, result in (metrics := group.runs[0].metrics).baselines.items():
                name = full_name(key, metrics)
                # One run's plain TF-IDF is another's TF-IDF without controls.
                alike = (n for n in list(found) if n.split()[0] == name.split()[0])
                if not any(result.test == other.test for n in alike for other in found[n].values()):
                    found[name][group.name] = result
        return {
            name + (f" (for {group})" if len(kinds) > 1 else ""): result
            for name, kinds in found.items()
            for group, result in kinds.items()
        }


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
    for run in sorted(runs, key=lambda run: (not run.metrics.pooled, run.config.refit)):
        seeds[run.config.tested_label, _embedding(run)].setdefault(run.config.seed, run)
    varied = [len(set(values)) > 1 for values in zip(*(k for _, k in seeds if k), strict=True)]
    groups = []
    for (label, embedding), members in seeds.items():
        shown = ", ".join(word for word, varies in zip(embedding, varied, strict=False) if varies)
        ranked = sorted(members.values(), key=_validation, reverse=True)
        groups.append(Group(f"{label} ({shown})" if shown else label, ranked))
    return sorted(groups, key=lambda group: -np.mean([_validation(run) for run in group.runs]))


def _embedding(run: Run) -> tuple[str, ...]:
    if not (spec := run.config.embedding):
        return ()
    encoder = f"{spec.encoder.name.rpartition('/')[2]}@{spec.encoder.revision[:6]}"
    cap = f"{spec.max_tokens} tokens" if spec.max_tokens else "no cap"
    layer = "last layer" if spec.layer == -1 else f"layer {spec.layer}"
    return encoder, cap, f"window {spec.window}", spec.dtype, layer


def _validation(run: Run) -> float:
    return selection_score(run.config.target, run.metrics.validation)
