"""Settings of the commands that look after a data folder, and of `demo`, `serve` and `up`."""

from typing import Literal, Self

from pydantic import model_validator

from msabert.notices import MsabertError, Remedy
from msabert.settings.base import OnData, Settings, option
from msabert.settings.lexicon import MeaningSettings


class StatusSettings(OnData):
    as_json: bool = option(False, "Print one JSON object.", alias="json")


class VerifySettings(OnData):
    repair: bool = option(False, "Drop what is damaged, so that the next run remakes it.")


class CleanSettings(OnData):
    yes: bool = option(False, "Delete. Without it, msabert only lists what would go.")


class RemoveSettings(CleanSettings):
    source: list[str] = option(
        [], "A source with its patents, or a table of labels: its name in `status`, or its path."
    )
    run: list[str] = option([], "A run, by its name in `status`.")
    embeddings: list[str] = option([], "A set of embeddings, by its key in `status`.")

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not (self.source or self.run or self.embeddings):
            raise MsabertError("Say what to remove.", Remedy("Give {source}, {run} or {embeddings}."))
        return self


class ServeSettings(MeaningSettings, OnData):
    run: list[str] = option(
        [], "A run folder that scores (default: the best run of each task).", "path"
    )
    port: int = option(8765, "The port on 127.0.0.1; 0 takes any free one.", ge=0, le=65535)
    encoder: str | None = option(None, "The folder of a run's encoder, if it has moved.", "path")


class DemoSettings(Settings):
    data: str = option("demo-data", "Where to put the synthetic data folder.", "path")


class UpSettings(Settings):
    port: int = option(4200, "The Prefect server's port on 127.0.0.1.", ge=1, le=65535)
    data: str | None = option(None, "The data folder of runs that name none.", "path")
    schedule: list[Literal["weekly", "monthly"]] = option(
        [], "Turn on the weekly update or the monthly retraining of --data."
    )
    scheduler: str | None = option(None, "Use this Dask scheduler, and start no cluster.")
    workers: int | None = option(None, "Dask workers (default: one per GPU, or one).", ge=1)
