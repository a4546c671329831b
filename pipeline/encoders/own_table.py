"""Which token table a data folder embeds with, and when it needs a new one."""

from typing import Any

from msabert.notices import MsabertError, Remedy
from msabert.pipeline.encoders.encoder_files import resolve_encoder, table_folder
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.adapted_encoders import Adaptation, token_tables

ENOUGH_PATENTS = 10_000
GROWTH = 3
"""A table of fewer than enough patents is outgrown when so many times more could teach it."""


def own_table(dataset: Dataset, encoder: str | None = None) -> str | None:
    """None if one must be distilled first. `encoder` is a teacher, or a table to take as it is."""
    if encoder and table_folder(resolve_encoder(encoder)):
        return encoder
    last = dataset.info().settings.get("encoder")
    if not encoder and last not in token_tables(dataset):
        used = [spec.encoder.name for spec in EmbeddingStore.specs(dataset) if spec.is_table]
        if last in used:  # A table that the user once named.
            return str(last)
    if not dataset.root.is_local:
        raise MsabertError(
            "A token table needs a local folder, and this data folder is in an object store.",
            Remedy(
                "Make one with {command}, and add {encoder}.",
                command="adapt-encoder",
                objective="distil",
                out="DIR",
                encoder="DIR",
            ),
        )
    tables = _lineage(dataset, encoder)
    return next((name for name in tables if not is_outgrown(dataset, tables[name])), None)


def distilling_flags(dataset: Dataset, encoder: str | None) -> dict[str, Any]:
    """For `adapt-encoder`. A table that replaces an outgrown one has its teacher and its width."""
    if record := next(iter(_lineage(dataset, encoder).values()), None):
        return {"objective": "distil", "encoder": record.base, "width": record.settings["width"]}
    return {"objective": "distil", "encoder": encoder}


def _lineage(dataset: Dataset, teacher: str | None) -> dict[str, Adaptation]:
    """The tables of one teacher: the one in use, and then the others from the newest."""
    tables, last = token_tables(dataset), dataset.info().settings.get("encoder")
    names = sorted(tables, key=lambda name: name == last)[::-1]
    base = resolve_encoder(teacher).name if teacher else names and tables[names[0]].base
    return {name: tables[name] for name in names if tables[name].base == base}


def is_outgrown(dataset: Dataset, table: Adaptation) -> bool:
    if not table.patents or table.patents >= ENOUGH_PATENTS:
        return False
    catalogue = read_catalogue(dataset)
    if (count := len(catalogue)) >= GROWTH * table.patents and has_labels(dataset):
        count = (read_labels(dataset).held(catalogue, ["split"])["split"] == "train").sum()
    return bool(count >= GROWTH * table.patents)
