"""An encoder with its masked-language head."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForMaskedLM

from msabert.notices import MsabertError, Remedy, say
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.conventions import conventions, load_config, load_tokenizer
from msabert.pipeline.encoders.encoder_files import (
    encoder_folder,
    resolve_encoder,
    table_folder,
    unloadable,
)
from msabert.pipeline.encoders.transformer.cpu import choose_precision, speed_up
from msabert.pipeline.encoders.transformer.device import pick_device
from msabert.pipeline.encoders.words import MaskedPassage, whole_words
from msabert.settings.embedding import BERT, Precision
from msabert.storage.runs.adapted_encoders import read_adaptation

BATCH_TOKENS = 2048
# Text beyond this many characters for each wanted token is not tokenized at all.
CHARACTERS_PER_TOKEN = 40


@dataclass(frozen=True)
class Masked:
    """Token ids, and the positions at which a prediction is wanted."""

    ids: list[int]
    positions: list[int]


@dataclass(frozen=True)
class MaskedModel:
    network: Any
    tokenizer: Any
    prefixes: dict[str, list[int]]
    """For each section: [CLS], and the section's token if the vocabulary has one."""
    suffix: list[int]
    pad: int
    max_length: int

    @cached_property
    def words(self) -> dict[int, str]:
        return whole_words(self.tokenizer)

    def encode(self, text: str) -> list[int]:
        """Token ids alone. A special token's name typed in the text is read as plain text."""
        encoding = self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return list(encoding["input_ids"])

    def room(self, section: str) -> int:
        return self.max_length - len(self.prefixes[section]) - len(self.suffix)

    def mask(self, passage: MaskedPassage, context: int, masks: int = 1) -> Masked:
        """Put masks in the term's place. Context that one side lacks goes to the other."""
        budget = min(2 * context, self.room(passage.section) - masks)
        reach = budget * CHARACTERS_PER_TOKEN
        # In BPE a space belongs to the word after it, and so to the mask.
        before = self.encode(passage.before[-reach:].rstrip())
        after = self.encode(passage.after[:reach])
        left = min(len(before), max(budget // 2, budget - len(after)))
        head = self.prefixes[passage.section] + before[len(before) - left :]
        ids = head + [self.tokenizer.mask_token_id] * masks + after[: budget - left] + self.suffix
        return Masked(ids, list(range(len(head), len(head) + masks)))

    def logits(self, batch: Sequence[Masked]) -> torch.Tensor:
        """(positions of the whole batch, vocabulary). The head runs at those positions only."""
        device = self.network.device
        length = max(len(item.ids) for item in batch)
        ids = torch.tensor([item.ids + [self.pad] * (length - len(item.ids)) for item in batch])
        attended = torch.arange(length) < torch.tensor([[len(item.ids)] for item in batch])
        wanted = [row * length + at for row, item in enumerate(batch) for at in item.positions]
        index = torch.tensor(wanted, dtype=torch.long, device=device)

        # Every architecture names its head differently, but all feed it the body's output.
        def keep_wanted(_module: Any, _inputs: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state.flatten(0, 1)[index][None]

        with self.network.base_model.register_forward_hook(keep_wanted):
            output = self.network(input_ids=ids.to(device), attention_mask=attended.long().to(device))
        logits: torch.Tensor = output.logits[0]
        return logits

    def predict(self, items: Sequence[Masked]) -> Iterator[torch.Tensor]:
        """For each item, log-probabilities on the CPU: (its positions, vocabulary)."""
        size = max(1, BATCH_TOKENS // max((len(item.ids) for item in items), default=1))
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            with torch.no_grad():
                scores = self.logits(batch).float().log_softmax(-1).cpu()
            yield from scores.split([len(item.positions) for item in batch])


def load_masked_model(name: str, trainable: bool = False, precision: Precision = "auto") -> MaskedModel:
    ref = resolve_encoder(name)
    if not trainable and (table := table_folder(ref)) and (record := read_adaptation(table)):
        say(f"{name} is a token table, which cannot predict words. Taking its teacher, {record.base}.")
        return load_masked_model(record.base, precision=precision)
    tokenizer, rules = load_tokenizer(ref), conventions(ref)
    refusal = MsabertError(
        f"{name} has no trained masked-language head, so it cannot predict words.",
        Remedy("Use one that has, such as {encoder}.", encoder=BERT),
    )
    try:
        network, loading = AutoModelForMaskedLM.from_pretrained(
            encoder_folder(ref),
            config=deepcopy(load_config(ref)),
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
    except ValueError:  # An architecture that has no such head.
        raise refusal from None
    except (OSError, RuntimeError, SafetensorError) as error:
        raise unloadable(ref, error) from None
    if loading["missing_keys"] or tokenizer.mask_token_id is None or _head_is_untouched(network):
        raise refusal
    network.eval().requires_grad_(trainable).to(pick_device())
    if not trainable and network.device.type == "cpu":
        speed_up(network.base_model, choose_precision(precision))
    prefixes = {section: list(rules.prefix(section)) for section in SECTIONS}
    return MaskedModel(network, tokenizer, prefixes, list(rules.suffix), rules.pad, rules.max_length)


def _head_is_untouched(network: Any) -> bool:
    """A head saved without training still has biases of exactly 0 and norm scales of exactly 1."""
    body = {id(weights) for weights in network.base_model.parameters()}
    vectors = [w for w in network.parameters() if w.ndim == 1 and id(w) not in body]
    return bool(vectors) and all(((w == 0) | (w == 1)).all() for w in vectors)
