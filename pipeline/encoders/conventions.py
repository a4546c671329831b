"""How an encoder wants its input: special tokens, the longest chunk, and the width of its rows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from msabert.notices import MsabertError, Remedy
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.encoder_files import encoder_folder, read_json, table_folder, unloadable
from msabert.pipeline.encoders.token_table import table_rows
from msabert.settings.embedding import BERT
from msabert.storage.embeddings.embeddings import Chunking
from msabert.storage.embeddings.tokens import EncoderRef

LONGEST_CHUNK = 512
SECTION_TOKENS = {
    "title": ("[title]", "[abstract]"),
    "abstract": ("[abstract]",),
    "claims": ("[claims]", "[claim]"),
    "description": ("[description]", "[invention]"),
}
CHUNKING = Chunking(overlap=50, section_tokens=tuple(SECTION_TOKENS.values()))
"""For new sets of embeddings, each of which records it."""
TABLE_CHUNKING = Chunking(overlap=0, section_tokens=((),) * len(SECTIONS), cls=False)
"""A token table sees no context, so its chunks need neither overlap nor special tokens."""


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


@cache
def load_config(ref: EncoderRef) -> Any:
    """Google's own BERT files, such as those of BERT for Patents, name no type of model."""
    if table_folder(ref):
        raise MsabertError(
            f"{ref.name} is a token table, which sees no context.",
            Remedy("This needs a transformer, such as {encoder}.", encoder=BERT),
        )
    folder = encoder_folder(ref)
    from transformers import AutoConfig, BertConfig, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        if (
            "model_type" not in (values := read_json(folder / "config.json"))
            and "hidden_size" in values
        ):
            return BertConfig(**values)
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise unloadable(ref, error) from None


@cache
def load_tokenizer(ref: EncoderRef) -> Any:
    config = load_config(ref)
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(
            encoder_folder(ref), config=config, trust_remote_code=False
        )
    except (OSError, ValueError, KeyError, ImportError) as error:
        raise unloadable(ref, error) from None


@cache
def conventions(ref: EncoderRef, chunking: Chunking = CHUNKING) -> Conventions:
    if table_folder(ref):
        return Conventions(LONGEST_CHUNK, table_rows(ref).shape[1], [], [], 0, {}, overlap=0)
    tokenizer, config = load_tokenizer(ref), load_config(ref)
    probe = tokenizer("a", return_special_tokens_mask=True)
    text = [i for i, special in enumerate(probe["special_tokens_mask"]) if not special]
    if config.is_encoder_decoder or not text[0]:
        raise MsabertError(f"{ref.name} is not an encoder of BERT's kind. Try {BERT}.")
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


def refuse_causal(ref: EncoderRef) -> None:
    """Call it before an encoder's first use. What is already stored with a causal one still opens."""
    if table_folder(ref):
        return
    config = load_config(ref)
    from transformers.models.auto import modeling_auto as kinds

    only_causal = (
        kinds.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys() - kinds.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    )
    both_ways = getattr(config, "use_bidirectional_attention", False)
    if getattr(config, "is_decoder", False) or (config.model_type in only_causal and not both_ways):
        raise MsabertError(
            f"{ref.name} is a causal model, whose tokens see only those before them. "
            f"Take an encoder of BERT's kind, such as {BERT}."
        )


def encoder_width(ref: EncoderRef) -> int:
    """Where the usual key gives it, without the seconds that importing transformers takes."""
    with suppress(ValueError, KeyError, TypeError):
        return int(read_json(encoder_folder(ref) / "config.json")["hidden_size"])
    return conventions(ref).width
