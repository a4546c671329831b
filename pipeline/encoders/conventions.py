"""How an encoder wants its input, and the chunks into which patents' tokens are cut for it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from msabert.notices import MsabertError, Remedy
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.encoder_files import encoder_folder, read_json, table_folder, unloadable
from msabert.pipeline.encoders.token_table import table_rows
from msabert.settings.embedding import BERT, Stream
from msabert.storage.embeddings.embeddings import Chunking
from msabert.storage.embeddings.tokens import EncoderRef, Sequences, offsets_of, places_within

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

N = TypeVar("N", int, np.ndarray)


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


@dataclass(frozen=True)
class Layout:
    """Where the chunks of some patents lie. All arrays but `counts` have an entry for each chunk."""

    counts: np.ndarray
    """(patents, parts): how many chunks each part has."""
    starts: np.ndarray
    """Among the tokens of all the patents, end to end."""
    sizes: np.ndarray
    sections: np.ndarray
    """The section in which the chunk starts, whose token marks it."""
    lengths: np.ndarray
    """With the special tokens."""

    def rows(self, window: int) -> np.ndarray:
        """(patents, parts): how many rows each part gives."""
        ends = offsets_of(row_count(self.lengths, window))[offsets_of(self.counts.ravel())]
        return np.diff(ends).reshape(self.counts.shape)


def row_count(tokens: N, window: int) -> N:
    """How many rows a chunk of this many tokens gives. The last window may be short."""
    return -(-tokens // window)


def lay_out(lengths: np.ndarray, stream: Stream, encoder: Conventions) -> Layout:
    """From the token counts alone, four for each patent. Neighbouring chunks share `overlap` tokens."""
    specials = np.array([len(encoder.prefix(section) + encoder.suffix) for section in SECTIONS])
    size = encoder.max_length - specials.max()
    overlap = min(encoder.overlap, size // 2)
    by_patent = lengths.reshape(-1, len(SECTIONS))
    by_part = by_patent if stream == "sections" else by_patent.sum(1, keepdims=True)
    counts = row_count(np.maximum(by_part - overlap, 1), size - overlap) * (by_part > 0)
    counts = counts.clip(0, 1 if stream == "first512" else None)
    parts, numbers = places_within(counts.ravel())
    skipped = numbers * (size - overlap)
    starts = offsets_of(by_part.ravel())[parts] + skipped
    sizes = np.minimum(size, by_part.ravel()[parts] - skipped)
    sections = lengths.cumsum().searchsorted(starts, "right") % len(SECTIONS)
    return Layout(counts, starts, sizes, sections, sizes + specials[sections])


def cut(tokens: Sequences, layout: Layout, encoder: Conventions) -> Sequences:
    """The ids of each chunk, special tokens included."""
    if layout.sizes.sum() == layout.lengths.sum() == len(tokens.ids) and not encoder.overlap:
        return Sequences(tokens.ids, offsets_of(layout.sizes))
    marks = Sequences.of(
        [np.array(m, np.int32) for m in (*map(encoder.prefix, SECTIONS), encoder.suffix)]
    )
    # Each chunk is three runs of one array: its prefix, its text and the suffix.
    kinds = np.column_stack(
        [layout.sections, layout.sections, np.full_like(layout.sections, len(SECTIONS))]
    )
    starts, sizes = len(tokens.ids) + marks.offsets[kinds], marks.lengths[kinds]
    starts[:, 1], sizes[:, 1] = layout.starts, layout.sizes
    runs = Sequences.gather(np.append(tokens.ids, marks.ids), starts.ravel(), sizes.ravel())
    return Sequences(runs.ids, runs.offsets[::3])
