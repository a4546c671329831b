"""Settings of `train`, `transfer`, `evaluate` and `run-experiments`."""

from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import field_validator, model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import REQUIRED, FlowSettings, Forcible, Settings, option
from msabert.settings.embedding import EmbeddingChoice, Stream

Model = Literal["bert", "chunked-bert", "msabert-mean", "msabert", "cls", "tf-idf", "controls"]


class Traits(NamedTuple):
    """What sets the architectures apart."""

    parts: int
    """4 if it keeps the sections apart, 1 if it joins them, and 0 if it reads no embeddings."""
    recurrent: bool
    attentive: bool = False
    reads_cls: bool = False
    """It reads each chunk's [CLS] row, and not the windows."""
    stream: Stream = "sections"

    @property
    def embeds(self) -> bool:
        return self.parts > 0


TRAITS: dict[Model, Traits] = {
    "bert": Traits(1, recurrent=False, stream="first512"),
    "chunked-bert": Traits(1, recurrent=True, stream="joined"),
    "msabert-mean": Traits(4, recurrent=True),
    "msabert": Traits(4, recurrent=True, attentive=True),
    "cls": Traits(4, recurrent=False, reads_cls=True),
    "tf-idf": Traits(0, recurrent=False),
    "controls": Traits(0, recurrent=False),
}
THESIS_MODELS: list[Model] = ["bert", "chunked-bert", "msabert-mean", "msabert"]
THESIS_TASKS = ("cpc-section", "acceptance", "quality")
NO_CONTROLS = "none"
SCAN: dict[str, tuple[Any, ...]] = {
    "gru_reduction": ("mean", "last", "hidden"),
    "gru_layers": (0, 1, 3),
    "gru_size": (512, 768, 1024),
    "gru_dropout": (0.0, 0.3, 0.5, 0.7),
    "learning_rate": (0.00005, 0.0001, 0.0005),
}
_NAME = "The run's folder in `runs/` (default: made of its task, model and settings)."
_RUN = "A run folder, or the name of a run in the data folder."


class RecipeSettings(Settings):
    """The architecture and how it is trained."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "thesis": {
            "gru_layers": 3,
            "gru_size": 1024,
            "gru_dropout": 0.5,
            "residual_size": 0,
            "standardise": False,
            "dropout": 0.0,
            "section_dropout": 0.0,
            "subclasses": False,
            "reuse_sections": False,
            "kernel": False,
            "blend": False,
            "optimizer": "adam",
            "learning_rate": 0.0001,
            "weight_decay": 0.0001,
            "batch_size": 48,
            "epochs": 70,
            "patience": 0,
            "averaging": False,
            "select_by": "accuracy",
        },
        "best": {"networks": 3},
    }

    gru_layers: int = option(1, "Layers of each GRU; 0 is a plain mean of the rows.", ge=0, le=8)
    gru_size: int = option(16, "Hidden units of a GRU, in each direction.", ge=1, le=4096)
    gru_reduction: Literal["mean", "last", "hidden"] = option(
        "mean", "A GRU's vector: mean of its outputs, last output, or final hidden state."
    )
    gru_dropout: float = option(0.0, "Dropout between GRU layers.", ge=0, lt=1)
    residual_size: int = option(
        256, "Width of a layer on the mean row, which the GRU corrects; 0 has none.", ge=0, le=8192
    )
    standardise: bool = option(True, "Scale the rows to mean 0 and variance 1 on the training split.")
    dropout: float = option(0.5, "Dropout before a GRU, the residual and the output layer.", ge=0, lt=1)
    section_dropout: float = option(0.2, "Chance that a training step hides a section.", ge=0, lt=1)
    cpc_input: bool = option(False, "Join the one-hot CPC section before the output layer.")
    subclasses: bool = option(
        True, "Learn the CPC tasks from the subclasses of all of a patent's codes."
    )
    reuse_sections: bool = option(True, "Let chunked-bert read the section embeddings end to end.")
    kernel: bool = option(True, "Blend the network with a kernel model.")
    blend: bool = option(True, "Blend the network with a model of the words (TF-IDF).")
    networks: int = option(1, "Networks in the blend, each from a seed of its own.", ge=1, le=10)
    optimizer: Literal["adam", "adamw"] = option("adamw", "adamw decouples the weight decay.")
    learning_rate: float = option(0.002, "The optimizer's step size.", gt=0, le=1)
    weight_decay: float = option(0.1, "The optimizer's weight decay.", ge=0, le=10)
    batch_size: int = option(64, "Patents in a training step.", ge=1)
    epochs: int = option(20, "The most passes over the training split.", ge=1)
    patience: int = option(3, "Stop after this many epochs with no gain; 0 never stops early.", ge=0)
    averaging: bool = option(True, "Use a moving average of the weights.")
    select_by: Literal["loss", "accuracy"] = option(
        "loss", "The validation figure that picks the epoch. Regression always takes the loss."
    )

    def stream_of(self, model: Model) -> Stream:
        stream = TRAITS[model].stream
        return "sections" if stream == "joined" and self.reuse_sections else stream


class _Named(Settings):
    name: str | None = option(None, _NAME)

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str | None) -> str | None:
        if name is not None and not (
            0 < len(name.encode()) <= 150
            and name[0] != "."
            and all(c.isalnum() or c in "._-+= " for c in name)
        ):
            raise ValueError("a run's name has up to 150 letters, digits and ._-+=, and is no path.")
        return name


class _Fitting(RecipeSettings, EmbeddingChoice):
    presets: ClassVar[dict[str, dict[str, Any]]] = {"thesis": {"control": [NO_CONTROLS]}}

    control: list[str] = option(
        [],
        "A column of your labels, `year`, `field` or a claim measure, to which the text is added; or "
        "`none` (default: for an outcome, year and field).",
    )
    keep_better: bool = option(
        False, "Keep the run that has this name if the new one is clearly worse."
    )

    @classmethod
    def preset_values(cls, preset: str | None) -> dict[str, Any]:
        """`best` trains on the embeddings that the folder has."""
        kept = EmbeddingChoice.model_fields if preset == "best" else {}
        return {k: v for k, v in super().preset_values(preset).items() if k not in kept}


class TrainSettings(Forcible, _Named, _Fitting):
    task: list[str] = option(
        ["cpc-section"], "What to predict. Several tasks share one body.", min_length=1
    )
    model: Model = option("msabert", "The network, or a baseline as a model of its own.")
    seed: int = option(0, "Seed of the weights, the batches and the dropout.", ge=0, lt=2**32)
    refit: bool = option(False, "After testing, train again on all labelled patents, for use.")
    folds: int = option(
        0, "Also give every patent an out-of-fold prediction, in K folds.", ge=0, le=100
    )

    @model_validator(mode="after")
    def _several_folds(self) -> Self:
        if self.folds == 1:
            raise MsabertError("It takes at least 2 folds.", Remedy("Correct {folds}."))
        return self


class TransferSettings(_Named, FlowSettings):
    run: str = option(REQUIRED, _RUN, "path")
    task: str = option(REQUIRED, "What the new output layer predicts.")


class EvaluateSettings(FlowSettings):
    run: str = option(REQUIRED, _RUN, "path")
    on: Literal["test", "all"] = option(
        "test", "The data folder's test split, or all of its labelled patents."
    )


class ExperimentSettings(_Fitting):
    encoder: list[str] = option(  # type: ignore[assignment]
        [], "The encoders to compare, by name or folder (default: the folder's).", "saved"
    )
    task: list[str] = option([], "The tasks (default: those of the thesis that have labels).")
    model: list[Model] = option(THESIS_MODELS, "The models to compare.", min_length=1)
    seeds: int = option(5, "Repetitions of each run, with seeds from 0.", ge=1, le=100)
    transfer: bool = option(True, "Transfer the best body of each model and task to every task.")
    scan: bool = option(False, "Also vary the thesis's five hyperparameters, one at a time.")
    test_data: list[str] = option([], "Another data folder to evaluate the best runs on.", "path")

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if len({name.rpartition("/")[2] for name in self.encoder}) < len(set(self.encoder)):
            raise ValueError("Two encoders end in the same name, so their runs would too. Rename one.")
        return self
