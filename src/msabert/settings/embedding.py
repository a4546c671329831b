"""Settings of `tokenize` and `embed`."""

import os
from typing import Any, ClassVar, Literal

from pydantic import field_validator

from msabert.settings.base import FlowSettings, Forcible, Settings, option

DEFAULT_ENCODER = "google-bert/bert-base-uncased"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Stream = Literal["sections", "joined", "first512"]
RowType = Literal["float16", "int8"]
Precision = Literal["auto", "float32", "bfloat16"]
PRECISION_HELP = "The encoder's arithmetic on a CPU; `auto` takes bfloat16 if the processor has it."


def _anchored(name: str) -> str:
    folder = os.path.expanduser(name)
    return os.path.abspath(folder) if os.path.isdir(folder) else name


class PrecisionSettings(Settings):
    """For the commands that run an encoder in their own process."""

    precision: Precision = option("auto", PRECISION_HELP)


class TokenizeSettings(FlowSettings):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "thesis": {"encoder": DEFAULT_ENCODER, "max_tokens": 4096},
        "small": {"encoder": SMALL_ENCODER, "max_tokens": 254},
        # The encoder is only the teacher: the flows put the folder's token table in its place.
        "fast": {"encoder": SMALL_ENCODER, "max_tokens": 512},
    }

    encoder: str = option(
        DEFAULT_ENCODER, "A transformer or a token table, by name or folder.", "saved"
    )
    max_tokens: int = option(4096, "Tokens kept of each section; 0 keeps all.", "saved", ge=0)

    @field_validator("encoder")
    @classmethod
    def _anchor_folder(cls, name: Any) -> Any:
        return list(map(_anchored, name)) if isinstance(name, list) else _anchored(name)


class TokenizeStageSettings(Forcible, TokenizeSettings):
    pass


class EmbeddingChoice(TokenizeSettings):
    """Picks one set of stored embeddings."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "thesis": {"window": 1, "dtype": "float16", "layer": -1},
        "small": {"window": 32, "dtype": "float16", "layer": -1},
        "fast": {"window": 512, "dtype": "float16", "layer": -1},
    }

    window: int = option(
        32, "Neighbouring token vectors averaged into one stored row.", "saved", ge=1, le=512
    )
    layer: int = option(-1, "The hidden layer that is stored: 1 is the first, -1 the last.", "saved")
    dtype: RowType = option("float16", "How rows are stored; int8 halves the size.", "saved")


class EmbedSettings(Forcible, EmbeddingChoice):
    stream: list[Stream] = option(["sections"], "The ways to cut a patent for the encoder.")
    compile: bool = option(False, "Compile the encoder with torch.compile; pays on long GPU jobs.")
    precision: Precision = option("auto", PRECISION_HELP, "saved")
