"""Find an encoder's files, pin their revision, and read its conventions from them."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from msabert.errors import MsabertError
from msabert.settings.embedding import DEFAULT_ENCODER
from msabert.storage.embeddings import Chunking
from msabert.storage.folder import fingerprint
from msabert.storage.patents import SECTIONS
from msabert.storage.tokens import EncoderRef

LONGEST_CHUNK = 512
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
SECTION_TOKENS = {
    "title": ("[title]", "[abstract]"),
    "abstract": ("[abstract]",),
    "claims": ("[claims]", "[claim]"),
    "description": ("[description]", "[invention]"),
}
CHUNKING = Chunking(overlap=50, section_tokens=tuple(SECTION_TOKENS.values()))
"""For new sets of embeddings, each of which records it."""


@dataclass(frozen=True)
class Conventions:
    max_length: int
    """The longest chunk, special tokens included."""
    width: int
    start: list[int]
    suffix: list[int]
    pad: int
    section_tokens: dict[str, int]
    overlap: int = CHUNKING.overlap
    layers: int = 0

    def prefix(self, section: str) -> list[int]:
        token = self.section_tokens.get(section)
        return self.start if token is None else [*self.start, token]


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
        raise MsabertError(f"The encoder folder {folder} is not here. Name its place with --encoder.")
    if (found := _folder_revision(folder)) != ref.revision != folder.name:
        raise MsabertError(
            f"The encoder in {folder} is revision {found[:12]}, but revision {ref.revision[:12]} "
            "is needed. Restore that one, or embed and train again with this one."
        )
    return folder


@cache
def load_tokenizer(ref: EncoderRef) -> Any:
    folder = encoder_folder(ref)
    from transformers import AutoTokenizer, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, KeyError, ImportError) as error:
        raise unloadable(ref, error) from None


@cache
def conventions(ref: EncoderRef, chunking: Chunking = CHUNKING) -> Conventions:
    tokenizer = load_tokenizer(ref)
    from transformers import AutoConfig

    try:
        config = AutoConfig.from_pretrained(encoder_folder(ref), trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise unloadable(ref, error) from None
    probe = tokenizer("a", return_special_tokens_mask=True)
    text = [i for i, special in enumerate(probe["special_tokens_mask"]) if not special]
    if config.is_encoder_decoder or not text[0]:
        raise MsabertError(f"{ref.name} is not an encoder of BERT's kind. Try {DEFAULT_ENCODER}.")
    positions = getattr(config, "max_position_embeddings", LONGEST_CHUNK)
    if "roberta" in config.model_type or config.model_type in ("camembert", "mpnet"):
        positions -= 2  # These number their positions from 2.
    vocabulary = tokenizer.get_vocab()
    return Conventions(
        max_length=min(LONGEST_CHUNK, positions, tokenizer.model_max_length),
        width=config.hidden_size,
        start=probe["input_ids"][: text[0]],
        suffix=probe["input_ids"][text[-1] + 1 :],
        pad=tokenizer.pad_token_id or 0,
        section_tokens={
            section: vocabulary[token]
            for section, tokens in zip(SECTIONS, chunking.section_tokens, strict=True)
            for token in reversed(tokens)
            if token in vocabulary
        },
        overlap=chunking.overlap,
        layers=config.num_hidden_layers,
    )


def encoder_width(ref: EncoderRef) -> int:
    """Where the usual key gives it, without the seconds that importing transformers takes."""
    with suppress(ValueError, KeyError, TypeError):
        return int(json.loads((encoder_folder(ref) / "config.json").read_bytes())["hidden_size"])
    return conventions(ref).width


def unloadable(ref: EncoderRef, error: Exception) -> MsabertError:
    cause = str(error).strip().partition("\n")[0]
    return MsabertError(f"Cannot load the encoder {ref.name}: {cause}")


def _is_whole(folder: Path) -> bool:
    groups = (("config.json",), (WEIGHTS,), VOCABULARIES)
    return all(any(any(folder.glob(pattern)) for pattern in group) for group in groups)


def _incomplete(name: object) -> MsabertError:
    return MsabertError(
        f"{name} is no complete encoder: it needs config.json, a tokenizer and model.safetensors. "
        "Pickled weights are never loaded; convert them with `save_pretrained` and pass that folder."
    )


def _folder_revision(folder: Path) -> str:
    if not _is_whole(folder):
        raise _incomplete(folder)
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

    config = hub.try_to_load_from_cache(name, "config.json", revision=revision) if _is_name(name) else 0
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return Path(config).parent
    hub.utils.logging.set_verbosity_error()
    try:
        folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=list(FILES)))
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
            f"({type(error).__name__}). Check the name and the network; {DEFAULT_ENCODER} is one."
        ) from None
    if not _is_whole(folder):
        raise _incomplete(name)
    return folder


def _is_name(name: str) -> bool:
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except ValueError:
        return False
    return True
