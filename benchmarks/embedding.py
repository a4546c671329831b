"""Embedding beside sentence-transformers on the same chunks, in real tokens a second.

Ours is timed from stored tokens to a finished Zarr shard, and from text. On a GPU it is also set
beside the card's matrix rate, with and without torch.compile.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from benchmarks import samples
from msabert.pipeline.embedding.device import pick_device
from msabert.pipeline.embedding.embedder import load_encoder
from msabert.pipeline.embedding.plan import choose_spec, plan_embedding
from msabert.pipeline.embedding.shards import embed_shards
from msabert.pipeline.text.chunking import cut
from msabert.pipeline.text.encoder_files import conventions, encoder_folder, load_tokenizer
from msabert.pipeline.text.tokenizing import plan_tokens, tokenize_shards
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.catalogue import read_catalogue
from msabert.storage.tokens import TokenStore

PEER_DEFAULT = 32
PEER_BATCHES = {"cpu": (1, 4, PEER_DEFAULT), "cuda": (PEER_DEFAULT, 128, 512)}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def matrix_rate() -> float:
    """Operations a second of a large half-precision product."""
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.float16)
    seconds(lambda: matrix @ matrix)
    return 100 * 2 * 8192**3 / seconds(lambda: [(matrix @ matrix).shape for _ in range(100)])


def operations(config: Any, lengths: list[int]) -> int:
    """Those of the linear layers and of attention, on real tokens only."""
    width = config.hidden_size
    linear = 2 * (4 * width * width + 2 * width * config.intermediate_size)
    return config.num_hidden_layers * sum(n * (linear + 4 * n * width) for n in lengths)


def measure(folder: Path, options: argparse.Namespace) -> None:
    device = pick_device()
    name = options.encoder or samples.random_bert_base(folder / "random-bert-base")
    spec = choose_spec(EmbeddingChoice(encoder=name, max_tokens=options.max_tokens))
    dataset = samples.stored(folder / "data", samples.patents(options.files, options.patents))
    catalogue, rules = read_catalogue(dataset), conventions(spec.encoder)
    tokenizing = seconds(
        lambda: tokenize_shards(dataset, spec.tokens, plan_tokens(catalogue, spec.tokens))
    )
    store, plan = TokenStore(dataset, spec.tokens), plan_embedding(catalogue, spec)
    documents = [document for shard in store.shards() for document in store.read(shard)]
    chunks = [chunk for d in documents for part in cut(d, "sections", rules) for chunk in part]
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else "CPU"
    print(f"{spec.encoder.slug} on {hardware}: {plan.patents:,} patents, {plan.tokens:,} tokens")

    peer = SentenceTransformer(str(encoder_folder(spec.encoder)), device=device.type)
    peer = peer.half() if device.type == "cuda" else peer
    peer.max_seq_length = rules.max_length
    texts = load_tokenizer(spec.encoder).batch_decode([c[1:-1].tolist() for c in chunks[:8000]])
    encoded = load_tokenizer(spec.encoder)(texts, truncation=True, max_length=rules.max_length)
    peer_tokens = sum(map(len, encoded["input_ids"]))
    peer.encode(texts[:4])
    rates = {}
    for batch in PEER_BATCHES[device.type]:
        rates[batch] = peer_tokens / seconds(partial(peer.encode, texts, batch_size=batch))
        print(f"sentence-transformers, batch {batch}: {rates[batch]:,.0f} tokens/s")

    for compiled in (False, True) if device.type == "cuda" else (False,):
        encoder = load_encoder(spec.encoder, compiled)
        encoder.encode(chunks[: 2000 if device.type == "cuda" else 4], spec.window)
        dataset.embeddings.remove()
        took = seconds(partial(embed_shards, dataset, spec, plan.shards, compiled))
        label = "msabert --compile" if compiled else "msabert"
        for origin, spent in (("stored tokens", took), ("text", took + tokenizing)):
            rate = plan.tokens / spent
            print(
                f"{label}, from {origin}: {rate:,.0f} tokens/s, {rate / max(rates.values()):.2f}x the "
                f"peer's best, {rate / rates[PEER_DEFAULT]:.2f}x its default"
            )
        if device.type == "cuda":
            done, most = operations(encoder.model.config, list(map(len, chunks))) / took, matrix_rate()
            print(f"{label}: {done / most:.0%} of the matrix rate of {most / 1e12:,.0f} TFLOP/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="USPTO files (default: synthetic text)")
    parser.add_argument("--encoder", help="default: bert-base's shape with random weights")
    parser.add_argument("--patents", type=int, default=10)
    parser.add_argument("--max-tokens", type=int, default=4096)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options)


if __name__ == "__main__":
    main()
