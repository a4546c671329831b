"""Settings of `tokenize` and `embed`."""

import os
from typing import Any, ClassVar, Literal

from pydantic import field_validator

from msabert.settings.base import FlowSettings, Forcible, Settings, option

BERT = "google-bert/bert-base-uncased"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WINDOW = 32
TABLE_WINDOW = 128
Stream = Literal["sections", "joined", "first512"]
RowType = Literal["float16", "int8"]
Precision = Literal["auto", "float32", "bfloat16"]
PRECISION_HELP = "The encoder's arithmetic on a CPU; `auto` takes bfloat16 if the processor has it."


def usual_window(is_table: bool) -> int:
    return TABLE_WINDOW if is_table else WINDOW


def _anchored(name: str) -> str:
    folder = os.path.expanduser(name)
    return os.path.abspath(folder) if os.path.isdir(folder) else name


class PrecisionSettings(Settings):
    """For the commands that run an encoder in their own process."""

    precision: Precision = option("auto", PRECISION_HELP)


class TokenizeSettings(FlowSettings):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {"encoder": None, "max_tokens": 4096},
        "small": {"encoder": SMALL_ENCODER, "max_tokens": 254},
        "best": {"encoder": SMALL_ENCODER, "max_tokens": 4096},
        "thesis": {"encoder": BERT, "max_tokens": 4096},
    }

    encoder: str | None = option(
        None,
        "A transformer or a token table, by name or folder (default: a table distilled from the "
        "folder's text). With `--preset fast`, a transformer is the table's teacher.",
        "saved",
    )
    max_tokens: int = option(4096, "Tokens kept of each section; 0 keeps all.", "saved", ge=0)

    @field_validator("encoder")
    @classmethod
    def _anchor_folder(cls, name: Any) -> Any:
        return list(map(_anchored, name)) if isinstance(name, list) else name and _anchored(name)

    @property
    def wants_table(self) -> bool:
        """Whether the folder's own token table embeds. Then `encoder`, if any, is its teacher."""
        return not self.encoder or self.preset == "fast"


class TokenizeStageSettings(Forcible, TokenizeSettings):
    pass


class EmbeddingChoice(TokenizeSettings):
    """Picks one set of stored embeddings."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        preset: {"window": window, "dtype": "float16", "layer": -1}
        for preset, window in {"fast": None, "small": None, "best": None, "thesis": 1}.items()
    }

    window: int | None = option(
        None,
        f"Neighbouring token vectors averaged into one stored row (default: {TABLE_WINDOW} for a token "
        f"table, else {WINDOW}).",
        "saved",
        ge=1,
        le=512,
    )
    layer: int = option(-1, "The hidden layer that is stored: 1 is the first, -1 the last.", "saved")
    dtype: RowType = option("float16", "How rows are stored; int8 halves the size.", "saved")


class EmbedSettings(Forcible, EmbeddingChoice):
    stream: list[Stream] = option(["sections"], "The ways to cut a patent for the encoder.")
    precision: Precision = option("auto", PRECISION_HELP, "saved")
