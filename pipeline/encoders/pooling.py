"""How an encoder's makers turn a text into one vector, read from sentence-transformers' files."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from msabert.notices import MsabertError
from msabert.pipeline.encoders.encoder_files import (
    folder_with_pooling,
    read_json,
    read_modules,
    unloadable,
)
from msabert.storage.base.fingerprints import checksum, fingerprint
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.embeddings.tokens import EncoderRef
from msabert.storage.runs.adapted_encoders import read_adaptation

Role = Literal["text", "query", "document"]

MODES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda rows: rows[0],
    "max": lambda rows: rows.max(0),
    "mean": lambda rows: rows.mean(0),
    "mean_sqrt_len_tokens": lambda rows: rows.sum(0) / len(rows) ** 0.5,
    "weightedmean": lambda rows: np.average(rows, 0, np.arange(1, len(rows) + 1)),
    "lasttoken": lambda rows: rows[-1],
}
"""From a chunk's token vectors to one. Several modes are joined in this order."""
_SWITCHES = (
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
)
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
}
_ASKING = "Represent this sentence for searching relevant passages: "
KNOWN_PROMPTS = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?|mxbai-embed-large-v1": (_ASKING, ""),
    r"modernbert-embed-(base|large)": ("search_query: ", "search_document: "),
}
"""For queries and documents, by the name of a model whose files may not state them."""


@dataclass(frozen=True, eq=False)
class Dense:
    weight: np.ndarray
    bias: np.ndarray
    activation: str

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return _ACTIVATIONS[self.activation](vectors @ self.weight.T + self.bias)


@dataclass(frozen=True)
class Pooling:
    """The defaults are a plain mean."""

    modes: tuple[str, ...] = ("mean",)
    layers: tuple[Dense | None, ...] = ()
    """What follows the pooling, where None scales to unit length."""
    prompts: tuple[str, str, str] = ("", "", "")
    """For each `Role`."""
    with_prompt: bool = True
    lower_case: bool = False
    damped: bool = False
    """In a table's index, a token counts by the square root of its count."""

    @property
    def fingerprint(self) -> str:
        """What an index remembers of it. Empty for the plain mean."""
        if self == Pooling():
            return ""
        layers = [d and (checksum(d.weight.tobytes()), d.activation) for d in self.layers]
        return fingerprint(
            self.modes, layers, self.prompts, self.with_prompt, self.lower_case, self.damped
        )

    def prompt(self, role: Role) -> str:
        return self.prompts[("text", "query", "document").index(role)]

    def width(self, rows: int) -> int:
        """Of its vectors, for token vectors of that width."""
        return next((len(d.weight) for d in reversed(self.layers) if d), len(self.modes) * rows)


def own_pooling(spec: EmbeddingSpec) -> Pooling:
    """It was made for the last layer, so any other gets the mean."""
    return _read(spec.encoder) if spec.layer == -1 else Pooling()


@cache
def _read(ref: EncoderRef) -> Pooling:
    folder, pooling, layers = folder_with_pooling(ref), {}, list[Dense | None]()
    for kind, place in read_modules(folder)[1:]:
        if kind == "Pooling":
            pooling = read_json(place / "config.json")
        elif kind in ("Dense", "Normalize"):
            layers.append(_dense(ref, place) if kind == "Dense" else None)
        elif kind != "Dropout":
            raise MsabertError(f"{ref.name} has a module {kind}, which msabert cannot apply.")
    switched = [
        m for m, name in zip(MODES, _SWITCHES, strict=True) if pooling.get(f"pooling_mode_{name}")
    ]
    modes = pooling.get("pooling_mode") or switched or "mean"
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if not set(modes) <= MODES.keys():
        raise MsabertError(f"{ref.name} pools by {', '.join(modes)}, which msabert cannot do.")
    while layers and layers[-1] is None:  # Every vector ends at unit length anyway.
        layers.pop()
    return Pooling(
        modes,
        tuple(layers),
        _prompts(ref, folder),
        pooling.get("include_prompt", True),
        bool(read_json(folder / "sentence_bert_config.json").get("do_lower_case")),
    )


def _prompts(ref: EncoderRef, folder: Path) -> tuple[str, str, str]:
    config = read_json(folder / "config_sentence_transformers.json")
    stated = {name: text for name, text in (config.get("prompts") or {}).items() if text}
    query = stated.get("query", "")
    document = next((stated[name] for name in ("document", "passage", "corpus") if name in stated), "")
    if not (query or document or read_adaptation(folder)):
        name = re.sub(r"/snapshots/\w+$", "", ref.name.lower())
        known = (p for pattern, p in KNOWN_PROMPTS.items() if re.search(f"(/|--)({pattern})$", name))
        query, document = next(known, ("", ""))
    return stated.get(config.get("default_prompt_name"), ""), query, document


def _dense(ref: EncoderRef, place: Path) -> Dense:
    config = read_json(place / "config.json")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    try:
        if activation not in _ACTIVATIONS or config.get("use_residual"):
            raise ValueError(f"msabert cannot apply its layer {place.name}")
        if not (file := place / "model.safetensors").is_file():
            raise ValueError(f"{place.name} has no model.safetensors, and pickles are never loaded")
        tensors = {
            key: values.astype(np.float32) for key, values in safetensors.numpy.load_file(file).items()
        }
        return Dense(
            tensors["linear.weight"], tensors.get("linear.bias", np.zeros(1, np.float32)), activation
        )
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise unloadable(ref, error) from None
