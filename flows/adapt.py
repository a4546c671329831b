"""The flow that adapts an encoder to a data set, and the step that gives `--preset fast` its table."""

from typing import TypeVar

from msabert.flows.runtime.cluster import fan_out
from msabert.flows.runtime.stage import stage
from msabert.notices import say, warn
from msabert.pipeline.text.encoder_files import resolve_encoder
from msabert.pipeline.text.fast_preset import folder_table
from msabert.settings.embedding import SMALL_ENCODER, TokenizeSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.adapted_encoders import token_tables
from msabert.tasks.adapt import adapt
from msabert.tasks.artifacts import publish

S = TypeVar("S", bound=TokenizeSettings)


@stage("adapt-encoder")
def adapt_encoder(dataset: Dataset, settings: AdaptSettings) -> str:
    """Teach an encoder the data set's words, and return the folder that `--encoder` takes."""
    if settings.objective != "distil":
        read_labels(dataset.require())  # Without a split, fail before a cluster is started.
    call = {"dataset": dataset, "settings": settings}
    [(folder, summary)] = fan_out(
        adapt, [call], settings, title="Adapting", total=100, unit="%", gpu=True
    )
    say(summary)
    publish(dataset, "adapted-encoder", summary)
    return str(folder)


def with_table(dataset: Dataset, settings: S) -> S:
    """Under `--preset fast`, the settings with the folder's token table, distilled if need be."""
    if settings.preset != "fast":
        return settings
    if isinstance(teachers := settings.encoder, list):
        tables = [
            with_table(dataset, settings.model_copy(update={"encoder": t})).encoder for t in teachers
        ]
        return settings.model_copy(update={"encoder": list(dict.fromkeys(tables))})
    if not (table := folder_table(dataset, settings.encoder)):
        read_catalogue(dataset).require()
        cluster = settings.model_dump(include={"data", "scheduler", "workers"})
        table = adapt_encoder(**cluster, encoder=settings.encoder, objective="distil")
    elif (
        settings.encoder not in (SMALL_ENCODER, table)
        and (teacher := token_tables(dataset)[table].base) != resolve_encoder(settings.encoder).name
    ):
        warn(
            f"The folder's token table, distilled from {teacher}, is used. For one from "
            f"{settings.encoder}, run `msabert adapt-encoder --objective distil` with that --encoder."
        )
    return settings.model_copy(update={"encoder": table})
