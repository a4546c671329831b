"""Which token table `--preset fast` means for a data folder."""

from msabert.errors import MsabertError
from msabert.pipeline.text.encoder_files import resolve_encoder, table_folder
from msabert.settings.embedding import SMALL_ENCODER
from msabert.storage.base.dataset import Dataset
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.runs.adapted_encoders import token_tables


def folder_table(dataset: Dataset, encoder: str) -> str | None:
    """None if one must be distilled first. `encoder` is the preset's teacher, or the user's choice.

    A table that is named is taken as it is. Otherwise the folder's table of the named teacher
    comes first, then the table that the folder used last, and then its newest.
    """
    tables = token_tables(dataset)
    if encoder != SMALL_ENCODER:
        if table_folder(ref := resolve_encoder(encoder)):
            return encoder
        tables = {name: record for name, record in tables.items() if record.base == ref.name} or tables
    used = [spec.encoder.name for spec in EmbeddingStore.specs(dataset) if spec.is_table]
    last = dataset.info().settings.get("encoder")
    if last in tables or (last in used and encoder == SMALL_ENCODER):
        return str(last)
    if not (tables or dataset.root.is_local):
        raise MsabertError(
            "A token table needs a local folder, and this data folder is in an object store. Make one "
            "with `msabert adapt-encoder --objective distil --out DIR`, and add `--encoder DIR`."
        )
    return next(reversed(tables), None)
