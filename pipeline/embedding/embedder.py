"""Load an encoder once, and embed documents just as they would be stored."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from msabert.errors import MsabertError
from msabert.pipeline.embedding.cpu import choose_precision
from msabert.pipeline.embedding.device import pick_device, say_device
from msabert.pipeline.embedding.encoder import Encoder
from msabert.pipeline.text.chunking import cut, row_count
from msabert.pipeline.text.encoder_files import conventions, encoder_folder, unloadable
from msabert.pipeline.text.tokenizing import tokenize
from msabert.settings.embedding import Precision
from msabert.storage import quantising
from msabert.storage.embeddings import DocumentRows, EmbeddingSpec
from msabert.storage.patents import Sections
from msabert.storage.tokens import EncoderRef


def load_encoder(spec: EmbeddingSpec, compiled: bool = False, precision: Precision = "auto") -> Encoder:
    return _load(spec.encoder, spec.layer, compiled, choose_precision(precision, spec.window))


@lru_cache(maxsize=2)
def _load(ref: EncoderRef, layer: int, compiled: bool, precision: torch.dtype) -> Encoder:
    return Encoder(load_network(ref, layer), conventions(ref).pad, pick_device(), compiled, precision)


def load_network(ref: EncoderRef, layer: int = -1) -> Any:
    """A new copy, which ends at `layer`: the layers above it would only cost time."""
    conventions(ref)
    from transformers import AutoModel

    shorter = {} if layer == -1 else {"num_hidden_layers": layer}
    try:
        model, loading = AutoModel.from_pretrained(
            encoder_folder(ref),
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **shorter,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise unloadable(ref, error) from None
    if untrained := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise MsabertError(f"The encoder {ref.name} has no weights for {untrained[0]}. Choose another.")
    return model


class Embedder:
    def __init__(self, spec: EmbeddingSpec, precision: Precision = "auto") -> None:
        self.spec = spec
        self.encoder = load_encoder(spec, False, precision)
        self._announced = False

    def embed(self, documents: Sequence[Sections]) -> list[DocumentRows]:
        if not self._announced:
            say_device("The encoder runs", self.encoder.device, self.encoder.precision)
            self._announced = True
        spec = self.spec
        encoder = conventions(spec.encoder, spec.chunking)
        parts = [p for ids in tokenize(spec.tokens, documents) for p in cut(ids, spec.stream, encoder)]
        rows, cls = self.encoder.encode([chunk for part in parts for chunk in part], spec.window)
        if spec.dtype == "int8":
            rows = quantising.restore(*quantising.quantise(rows))
        counts = [sum(row_count(len(chunk), spec.window) for chunk in part) for part in parts]
        part_rows = np.split(rows, np.cumsum(counts)[:-1])
        part_cls = np.split(cls, np.cumsum([len(part) for part in parts])[:-1])
        step = len(spec.parts)
        return [
            DocumentRows(tuple(part_rows[i : i + step]), tuple(part_cls[i : i + step]))
            for i in range(0, len(parts), step)
        ]
