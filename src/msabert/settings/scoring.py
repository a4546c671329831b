"""Settings of `score` and `export`."""

from typing import Literal, Self

from pydantic import model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import REQUIRED, OnData, option
from msabert.settings.documents import ColumnSettings
from msabert.settings.embedding import PrecisionSettings


class ScoreSettings(PrecisionSettings, ColumnSettings, OnData):
    files: list[str] = option(
        [], "Drafts, tables or USPTO files: anything that `parse` reads.", "positional"
    )
    run: list[str] = option([], "A run folder, in place of the best; several give one table.", "path")
    task: list[str] = option([], "Score with this task's best run (default: of every task).")
    patents: str | None = option(
        None, "A list of patent numbers, fetched from the USPTO first.", "path"
    )
    text: Literal["granted", "as-filed"] = option(
        "granted", "With --patents: read a grant as granted, or its published application."
    )
    out: str | None = option(
        None,
        "Write a .csv, .xlsx, .parquet, .jsonl or .dta table. `-` prints JSON Lines.",
        "path",
    )
    id: list[str] = option([], "Score only the document with this id; repeat it for more.")
    keep_columns: bool = option(False, "Start the --out file with the input's own columns, unchanged.")
    explain: str | None = option(
        None, "Write an HTML page: the passages behind one score, or a portfolio of many.", "path"
    )
    min_confidence: float = option(
        0.0, "Give no prediction where the best class has a lower probability.", ge=0, le=1
    )
    encoder: str | None = option(None, "The folder of a run's encoder, if it has moved.", "path")

    @model_validator(mode="after")
    def _has_documents(self) -> Self:
        if not self.files and not self.patents:
            raise MsabertError("Name the files to score.", Remedy("Or give {patents}.", patents="LIST"))
        if self.run and self.task:
            raise MsabertError(
                "A run has its own task.", Remedy("Give either {run} or {task}, not both.")
            )
        if self.keep_columns and not self.out:
            raise MsabertError(
                "Your own columns go into a file.", Remedy("{keep_columns} needs {out}.", out="FILE")
            )
        return self


class ExportSettings(OnData):
    what: Literal["labels", "folds", "vectors", "words", "measures", "owners", "all", "model"] = option(
        REQUIRED,
        "Labels, out-of-fold scores, vectors, the `words` that go with an outcome, `measures` of "
        "importance and new words, `owners` by year, `all` facts of each patent, or a `model`.",
    )
    run: str | None = option(
        None,
        "For folds, words, all and model, the run. For vectors, a run whose embeddings to use.",
        "path",
    )
    owner: list[str] = option([], "For owners: only this one against the others; repeat it for more.")
    out: str = option(
        REQUIRED, "The .csv, .xlsx, .parquet, .jsonl or .dta table, or a model's folder.", "path"
    )
