"""Find an encoder's files, on disk or on the Hugging Face Hub, and pin their revision."""

import hashlib
import json
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from msabert.notices import MsabertError, Remedy, warn
from msabert.settings.embedding import BERT
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.embeddings.tokens import EncoderRef

WEIGHTS = "model*.safetensors"
VOCABULARIES = ("tokenizer.json", "vocab.*", "s*piece*.model", "spm.model", "tokenizer.model")
FILES = (
    WEIGHTS,
    *VOCABULARIES,
    "config.json",
    "model.safetensors.index.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
)
"""A folder's revision is the hash of these, so the list never changes."""
MODULES = "modules.json"
POOLING_FILES = (MODULES, "*sentence*.json", "[0-9]_*/*.json", "[0-9]_*/model.safetensors")
"""What sentence-transformers adds to an encoder."""


def resolve_encoder(name: str) -> EncoderRef:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return EncoderRef(name=str(folder.resolve()), revision=_folder_revision(folder.resolve()))
    return EncoderRef(name=name, revision=_snapshot(name, None).name)


def encoder_folder(ref: EncoderRef) -> Path:
    folder = Path(ref.name)
    if not folder.is_absolute():
        return _snapshot(ref.name, ref.revision)
    if not folder.is_dir():
        raise MsabertError(
            f"The encoder folder {folder} is not here.", Remedy("Name its place with {encoder}.")
        )
    if (found := _folder_revision(folder)) != ref.revision != folder.name:
        raise MsabertError(
            f"The encoder in {folder} is revision {found[:12]}, but revision {ref.revision[:12]} "
            "is needed. Restore that one, or embed and train again with this one."
        )
    return folder


@cache
def folder_with_pooling(ref: EncoderRef) -> Path:
    """The same folder. A copy from the Hub may have come without sentence-transformers' files."""
    folder = encoder_folder(ref)
    if not Path(ref.name).is_absolute() and not (folder / MODULES).exists():
        import huggingface_hub as hub

        if hub.try_to_load_from_cache(ref.name, MODULES, revision=ref.revision) is None:
            try:
                _download(ref.name, ref.revision)
            except Exception:  # As in `_snapshot`.
                warn(
                    f"The Hub cannot be asked how {ref.name} pools its tokens, so their mean is taken."
                )
    return folder


@cache
def table_folder(ref: EncoderRef) -> Path | None:
    """Where a token table's weights and tokenizer lie. None for a transformer."""
    return _table_folder(encoder_folder(ref))


def read_json(path: Path) -> dict[str, Any]:
    """An encoder's file of settings, which may be absent."""
    return _parsed(path, dict)


def read_modules(folder: Path) -> list[tuple[str, Path]]:
    """The class and the folder of each of sentence-transformers' modules."""
    try:
        modules = _parsed(folder / MODULES, list)
        return [(m["type"].rpartition(".")[2], folder / Path(m["path"]).name) for m in modules]
    except (KeyError, TypeError, AttributeError):
        raise MsabertError(
            f"{folder / MODULES} does not list a type and a path for each module."
        ) from None


def unloadable(ref: EncoderRef, error: Exception) -> MsabertError:
    cause = str(error).strip().partition("\n")[0]
    return MsabertError(f"Cannot load the encoder {ref.name}: {cause}")


def _parsed(path: Path, kind: type) -> Any:
    try:
        return kind(json.loads(path.read_bytes())) if path.is_file() else kind()
    except (ValueError, TypeError) as error:
        raise MsabertError(f"Cannot read the encoder's file {path}: {error}") from None


def _table_folder(folder: Path) -> Path | None:
    for kind, place in read_modules(folder)[:1]:
        return place if kind == "StaticEmbedding" else None
    config = read_json(folder / "config.json")
    return folder if config.get("model_type") == "model2vec" or "apply_pca" in config else None


def _is_whole(folder: Path) -> bool:
    table = _table_folder(folder)
    groups = (
        [(WEIGHTS,), ("tokenizer.json",)] if table else [(WEIGHTS,), VOCABULARIES, ("config.json",)]
    )
    return all(any(any((table or folder).glob(pattern)) for pattern in group) for group in groups)


def _incomplete(name: object) -> MsabertError:
    return MsabertError(
        f"{name} is no complete encoder: it needs config.json, a tokenizer and model.safetensors. "
        "Pickled weights are never loaded; convert them with `save_pretrained` and pass that folder."
    )


def _folder_revision(folder: Path) -> str:
    if not _is_whole(folder):
        raise _incomplete(folder)
    folder = _table_folder(folder) or folder
    files = sorted({path for pattern in FILES for path in folder.glob(pattern)})
    return fingerprint([(path.name, _digest(path, path.stat().st_ctime_ns)) for path in files])


@cache
def _digest(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _snapshot(name: str, revision: str | None) -> Path:
    """The cached copy if there is one, so that nothing needs the network twice; else a download."""
    import huggingface_hub as hub
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()
    try:
        if folder := _cached(name, revision):
            return folder
        folder = _download(name, revision)
        if not _is_whole(folder) and revision is None:
            # The Hub's own bot converts older, pickled weights in a pull request.
            pulls = hub.get_repo_discussions(
                name, author="SFconvertbot", discussion_type="pull_request"
            )
            if pull := min(pulls, key=lambda pull: pull.num, default=None):
                return _snapshot(name, pull.git_reference)
    except Exception as error:  # The Hub client raises its own, its HTTP library's and the system's.
        wanted = f"Revision {revision[:12]} of the encoder" if revision else "The encoder"
        raise MsabertError(
            f"{wanted} {name} is neither a folder nor available from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the network; {BERT} is one."
        ) from None
    if not _is_whole(folder):
        raise _incomplete(name)
    return folder


def _cached(name: str, revision: str | None) -> Path | None:
    import huggingface_hub as hub

    for file in ("config.json", MODULES):
        if isinstance(found := hub.try_to_load_from_cache(name, file, revision=revision), str):
            if _is_whole(folder := Path(found).parent):
                return folder
            pulls = sorted(folder.parents[1].glob("refs/refs/pr/*")) if revision is None else []
            return next(filter(None, (_cached(name, f"refs/pr/{pull.name}") for pull in pulls)), None)
    return None


def _download(name: str, revision: str | None) -> Path:
    """File by file, as some mirrors cannot list the commit that `snapshot_download` asks them for."""
    import huggingface_hub as hub
    from huggingface_hub.errors import EntryNotFoundError

    files = [
        file
        for file in hub.list_repo_files(name, revision=revision)
        if any(fnmatch(file, p) and file.count("/") == p.count("/") for p in FILES + POOLING_FILES)
    ]
    first = "config.json" if "config.json" in files else MODULES
    folder = Path(hub.hf_hub_download(name, first, revision=revision)).parent
    # The weights make the folder count as whole, and `MODULES` its pooling, so they come last.
    for file in sorted(files, key=lambda file: (fnmatch(file, WEIGHTS), file == MODULES)):
        hub.hf_hub_download(name, file, revision=folder.name)
    if MODULES not in files:
        with suppress(EntryNotFoundError):  # The cache then remembers that there is none.
            hub.hf_hub_download(name, MODULES, revision=folder.name)
    return folder
