"""Point runs at an encoder that lies elsewhere than when they were trained."""

from collections.abc import Sequence
from pathlib import Path

from msabert.errors import MsabertError
from msabert.pipeline.text.encoder_files import resolve_encoder
from msabert.storage.embeddings.embeddings import EmbeddingSpec


def relocate(specs: Sequence[EmbeddingSpec], folder: str) -> list[EmbeddingSpec]:
    """The specs that need this folder's revision read it from there. At least one must."""
    if not Path(folder).is_dir():
        raise MsabertError(
            f"--encoder {folder} is not a folder. Give the folder of the encoder's files."
        )
    found = resolve_encoder(folder)
    revisions = {found.revision, *_hub_revisions(Path(found.name))}
    if not any(spec.encoder.revision in revisions for spec in specs):
        needed = specs[0].encoder
        raise MsabertError(
            f"The encoder in {folder} is not revision {needed.revision[:12]} of {needed.name}, with "
            "which the run was trained. Give that one, or embed and train again with this one."
        )
    return [
        spec.model_copy(update={"encoder": found}) if spec.encoder.revision in revisions else spec
        for spec in specs
    ]


def _hub_revisions(folder: Path) -> list[str]:
    """The Hub's cache names a snapshot by its commit, and `hf download --local-dir` notes it.

    No public call reads that note, which is why pyproject.toml bounds huggingface-hub's version.
    """
    note = folder / ".cache" / "huggingface" / "download" / "config.json.metadata"
    return [folder.name, *(note.read_text().split()[:1] if note.is_file() else [])]
