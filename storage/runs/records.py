"""What a run's `config.json` and `metrics.json` hold."""

from typing import Any, Literal

from pydantic import ConfigDict

from msabert.settings.training import Model, RecipeSettings
from msabert.storage.base.records import Record, Stored
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import Task

CONTROLS = "controls"
"""The member of a blend, and the baseline, that reads no text."""
GIVEN_TEXT = "given_text"
"""The member that corrects the controls' effects for what the text explains too."""
PLAIN_WORDS = "tf-idf without controls"
"""A baseline of the runs with controls, whose `tf-idf` reads the controls."""
Figures = dict[str, float]
"""`patents`, then `accuracy`, `balanced_accuracy`, `auc`, `average_precision`, `top5`, `log_loss`,
`ece`, or `mse`, `r2`, `mae`, `interval_coverage`. An undefined figure is absent."""


class Recipe(Record):
    """`RecipeSettings` says what each field means.

    A field with a default came after format version 1. Its default here describes the runs that
    lack it, and never changes. An unknown field marks a run from a later release.
    """

    model_config = ConfigDict(extra="forbid")

    gru_layers: int
    gru_size: int
    gru_reduction: str
    gru_dropout: float
    residual_size: int
    standardise: bool
    dropout: float
    section_dropout: float
    cpc_input: bool
    subclasses: bool
    reuse_sections: bool
    blend: bool
    optimizer: str
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    patience: int
    averaging: bool
    select_by: str
    kernel: bool = False
    networks: int = 1

    @classmethod
    def of(cls, settings: RecipeSettings) -> "Recipe":
        return cls(**settings.model_dump(include=set(cls.model_fields)))

    def identity(self, usual: "RecipeSettings | Recipe") -> dict[str, Any]:
        """What tells two runs apart. A later field counts only where it differs from `usual`."""
        fields = type(self).model_fields
        return {
            name: value
            for name, value in self.model_dump().items()
            if fields[name].is_required() or value != getattr(usual, name)
        }


class Target(Record):
    """A task as a model sees it."""

    task: Task
    classes: list[int] | list[str] = []
    """Empty for regression. The second class of a binary task is the positive one."""
    centre: float = 0.0
    spread: float = 1.0
    """A regression's outputs are in units of `spread` from `centre`, after any logarithm."""
    limits: tuple[float, float] = (0.0, 0.0)
    """The range of the training labels, which no value or interval leaves."""

    @property
    def metric(self) -> str:
        """The figure on which models are chosen and judged."""
        return "auc" if len(self.classes) == 2 else "accuracy" if self.classes else "mse"


class Control(Record):
    """A fact that a run reads beside the text, and how its values become features."""

    name: str
    kind: Literal["number", "date", "category"]
    built_in: bool = False
    """`year` or `field`, which are read from the document if the input has no such column."""
    usual: bool = False
    """Nobody named it: an outcome has it by default, so an input need not give it."""
    knots: list[float] = []
    """Quantiles of a number, between which its effect is linear. A date counts in years."""
    levels: list[str] = []
    """The values that are common enough for an effect of their own, the commonest first."""
    typical: float | str
    """The median, or the commonest category."""
    gaps: bool = False
    """Some labelled patents lack it, so that a missing value has an effect of its own."""


class Calibration(Record):
    """Fitted on the validation split."""

    weights: dict[str, float]
    """For each member, the factor on its log probabilities, or on its value."""
    prior_shift: float = 0.0
    """Added to the log odds of a balanced cohort to reach the population's rate."""
    interval: tuple[float, float] = (0.0, 0.0)
    """What to add to a value, before undoing any logarithm, for the ends of its 90% interval."""


class RunConfig(Stored):
    VERSION = 5

    model: Model
    task: str
    seed: int
    variant: str = ""
    """What sets it apart from the default, such as `best`, `gru-layers3` or `from-acceptance`."""
    tested_variant: str = ""
    """The same without the refit and the folds, which change no test figure."""
    preset: str | None = None
    changes: dict[str, Any] = {}
    """The settings that differ from the preset's, or from the defaults."""
    target: Target
    embedding: EmbeddingSpec | None = None
    """None for the models `tf-idf` and `controls`, whose `patents` table has no vectors."""
    recipe: Recipe
    controls: list[Control] = []
    trained_with: list[str] = []
    """Other tasks that shared the body. Each has a run folder of its own."""
    source_run: str | None = None
    source_task: str | None = None
    """For a transfer: the run whose frozen body this is, and what that run learned."""
    refit: bool = False
    folds: int = 0
    synthetic: bool = False
    shared: bool = False
    """It was exported without its patents: its tables hold only the validation scores."""
    data: str
    """Fingerprint of the task's patents, texts, labels and split. Only equal ones compare."""
    fingerprint: str = ""

    @property
    def label(self) -> str:
        """Shared by the runs of a task that differ only in their seed."""
        return "-".join(filter(None, (self.model, self.variant)))

    @property
    def tested_label(self) -> str:
        return (
            "-".join(filter(None, (self.model, self.tested_variant)))
            if self.refit or self.folds
            else self.label
        )


class Epoch(Record):
    epoch: int
    train_loss: float
    validation_loss: float
    validation_accuracy: float | None = None


class Result(Record):
    validation: Figures = {}
    test: Figures


class Lead(Record):
    """How much better a model's figure is than another's on the same patents, with its 95% interval."""

    lead: float
    low: float | None = None
    high: float | None = None
    too_few: bool = False
    """There are too few patents, groups or patents of one class to judge by."""


class Tested(Result):
    """A model's figures beside its baselines'."""

    baselines: dict[str, Result]
    unfitted: dict[str, str] = {}
    """The baselines that could not be fitted, each with the reason."""
    leads: dict[str, Lead] = {}
    """Over each baseline, in the task's metric. That over `controls` is what the text adds."""


class RunMetrics(Stored, Tested):
    """Regression in logs is measured in logs, and a balanced cohort before its correction."""

    VERSION = 2

    pooled: Tested | None = None
    """With `--folds`: the out-of-fold figures of all labelled patents."""
    sections: dict[str, float] = {}
    """The share of the training patents that have each section."""
    members: dict[str, Result] = {}
    """Each member of a blend, alone."""
    calibration: Calibration
    history: list[Epoch] = []
    best_epoch: int | None = None
    section_weights: dict[str, float] = {}
    """Means over the test patents that have the section."""
    train_patents: int
    split: str = ""
    """`random`, `time` or `own`. Folds go forward in time under `time`. Early runs do not say."""
    class_shares: dict[str, float] = {}
    refit: bool = False
    note: str | None = None
    forgotten: int = 0
    """How many of its patents came from sources that have been removed."""
    files: dict[str, str] = {}
    """The checksum of each of the run's files, and of the rest of this one. Early runs have none."""
