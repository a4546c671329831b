"""The flow that adapts an encoder to a data set, and the step that gives a folder its token table."""

from typing import TypeVar

from msabert.flows.runtime.fan_out import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import Remedy, say
from msabert.pipeline.encoders.own_table import distilling_flags, own_table
from msabert.pipeline.labels.build import refresh_labels
from msabert.settings.base import FlowSettings
from msabert.settings.embedding import TokenizeSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.tasks.artifacts import publish
from msabert.tasks.embedding import adapt

S = TypeVar("S", bound=TokenizeSettings)


@stage("adapt-encoder")
def adapt_encoder(dataset: Dataset, settings: AdaptSettings) -> str:
    """Teach an encoder the data set's words, and return the folder that `--encoder` takes."""
    refresh_labels(dataset)
    if settings.objective != "distil":
        read_labels(dataset.require())  # Without a split, fail before a cluster is started.
    call = {"dataset": dataset, "settings": settings}
    title = "Distilling" if settings.objective == "distil" else "Adapting"
    [(folder, summary)] = fan_out(adapt, [call], settings, title=title, total=100, unit="%", gpu=True)
    say(summary, Remedy("Use it with {encoder}.", encoder=folder))
    publish(dataset, "adapted-encoder", summary)
    return str(folder)


def with_table(dataset: Dataset, settings: S) -> S:
    """The settings with an encoder: if they want it, the folder's token table, distilled if need be."""
    if not settings.wants_table:
        return settings
    if isinstance(teachers := settings.encoder, list):
        tables = [table_of(dataset, settings, teacher) for teacher in teachers or [None]]
        return settings.model_copy(update={"encoder": list(dict.fromkeys(tables))})
    return settings.model_copy(update={"encoder": table_of(dataset, settings, settings.encoder)})


def table_of(dataset: Dataset, settings: FlowSettings, teacher: str | None) -> str:
    if table := own_table(dataset, teacher):
        return table
    read_catalogue(dataset).require()
    if "width" in (flags := distilling_flags(dataset, teacher)):
        say("The folder has outgrown its token table, so it gets a new one. Runs keep theirs.")
    return adapt_encoder(**settings.model_dump(include={"data", "scheduler", "workers"}), **flags)
