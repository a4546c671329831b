"""Synonyms over 100 abstracts, beside a plain pass: whole abstracts, the head at every token."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForMaskedLM

from msabert.pipeline.encoders.encoder_files import encoder_folder, resolve_encoder
from msabert.pipeline.encoders.transformer.masked import MaskedModel, load_masked_model
from msabert.pipeline.encoders.words import MaskedPassage, Term
from msabert.pipeline.lexicon.samples import sample_fields
from msabert.pipeline.lexicon.synonyms import find_synonyms
from msabert.settings.lexicon import SynonymSettings
from msabert.storage.base.dataset import Dataset


def plain_seconds(encoder: str, model: MaskedModel, passages: list[MaskedPassage]) -> float:
    network = AutoModelForMaskedLM.from_pretrained(encoder_folder(resolve_encoder(encoder)))
    start = time.perf_counter()
    for passage in passages:
        text = passage.before + model.tokenizer.mask_token + passage.after
        inputs = model.tokenizer(
            text, truncation=True, max_length=model.max_length, return_tensors="pt"
        )
        with torch.no_grad():
            network(**inputs).logits[inputs["input_ids"] == model.tokenizer.mask_token_id].topk(10)
    return time.perf_counter() - start


def main() -> None:
    defaults = SynonymSettings(term="cell")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--term", default=defaults.term)
    parser.add_argument("--encoder", default=defaults.encoder)
    parser.add_argument("--abstracts", type=int, default=defaults.abstracts)
    options = parser.parse_args()

    flags = [f"--{name}={getattr(options, name)}" for name in ("data", "encoder", "abstracts")]
    start = time.perf_counter()
    program = Path(sys.executable).with_name("msabert")
    subprocess.run(
        [program, "synonyms", options.term, "--method=masked", *flags], check=True, capture_output=True
    )
    command = time.perf_counter() - start

    term, model = Term.parse(options.term), load_masked_model(options.encoder)
    [sample] = sample_fields(Dataset.at(options.data), term, [], options.abstracts, plural=True)
    start = time.perf_counter()
    find_synonyms(model, term, sample.passages, defaults.context, defaults.top)
    ours = time.perf_counter() - start
    plain = plain_seconds(options.encoder, model, sample.passages)
    print(f"{len(sample.passages)} abstracts, {options.encoder}, {torch.get_num_threads()} threads")
    print(f"the whole command: {command:.1f} s")
    print(f"prediction: {ours:.1f} s; the plain pass: {plain:.1f} s ({plain / ours:.1f} times as long)")


if __name__ == "__main__":
    main()
