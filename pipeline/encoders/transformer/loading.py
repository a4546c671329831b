"""Load a transformer's weights."""

from copy import deepcopy
from functools import lru_cache
from typing import Any

import torch
from safetensors import SafetensorError

from msabert.notices import MsabertError
from msabert.pipeline.encoders.conventions import conventions, load_config
from msabert.pipeline.encoders.encoder_files import encoder_folder, unloadable
from msabert.pipeline.encoders.transformer.device import pick_device
from msabert.pipeline.encoders.transformer.encoder import Encoder
from msabert.storage.embeddings.tokens import EncoderRef


@lru_cache(maxsize=2)
def load_transformer(ref: EncoderRef, layer: int, precision: torch.dtype) -> Encoder:
    return Encoder(load_network(ref, layer), conventions(ref).pad, pick_device(), precision)


def load_network(ref: EncoderRef, layer: int = -1) -> Any:
    """A new copy, which ends at `layer`: the layers above it would only cost time."""
    conventions(ref)
    config = deepcopy(load_config(ref))
    from transformers import AutoModel

    if layer != -1:
        config.num_hidden_layers = layer
    try:
        model, loading = AutoModel.from_pretrained(
            encoder_folder(ref),
            config=config,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise unloadable(ref, error) from None
    if untrained := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise MsabertError(f"The encoder {ref.name} has no weights for {untrained[0]}. Choose another.")
    return model
