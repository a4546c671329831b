"""Embedding beside sentence-transformers on the same chunks, in real tokens a second.

Ours is timed to finished Zarr shards, from stored tokens and from text. On a GPU it is also set
beside the card's matrix rate.
"""

import argparse
import copy
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from benchmarks import samples
from benchmarks.plain import embed_dataset
from msabert.pipeline.encoders.conventions import conventions, cut, lay_out, load_tokenizer
from msabert.pipeline.encoders.embedder import load_encoder
from msabert.pipeline.encoders.encoder_files import encoder_folder
from msabert.pipeline.encoders.plan import choose_spec, plan_embedding
from msabert.pipeline.encoders.shards import embed_shards
from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards
from msabert.pipeline.encoders.transformer.device import describe, pick_device
from msabert.pipeline.encoders.transformer.encoder import Encoder
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.embeddings.tokens import Sequences, TokenStore
from msabert.storage.patents.catalogue import read_catalogue

PEER_DEFAULT = 32
PEER_BATCHES = {"cpu": (1, 4, PEER_DEFAULT), "cuda": (PEER_DEFAULT, 128, 512)}
PEER_CHUNKS = 8000
CHECKED_CHUNKS = {"cpu": 16, "cuda": 400}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if pick_device().type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def matrix_rate() -> float:
    """Operations a second of a large half-precision product, kept up for about a second."""
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.float16)
    seconds(lambda: matrix @ matrix)
    return 500 * 2 * 8192**3 / seconds(lambda: [(matrix @ matrix).shape for _ in range(500)])


def operations(config: Any, lengths: list[int]) -> int:
    """Those of the linear layers and of attention, on real tokens only."""
    width = config.hidden_size
    linear = 2 * (4 * width * width + 2 * width * config.intermediate_size)
    return config.num_hidden_layers * sum(n * (linear + 4 * n * width) for n in lengths)


@torch.inference_mode()
def lowest_cosine(encoder: Encoder, exact: Any, chunks: list[np.ndarray], window: int) -> float:
    """Over all rows, to those of plain transformers in float32, one chunk at a time."""
    states = (exact(torch.tensor(chunk, device=exact.device)[None].long())[0][0] for chunk in chunks)
    expected = torch.stack([rows.mean(0) for state in states for rows in state.split(window)]).cpu()
    found = torch.from_numpy(encoder.encode(chunks, window)[0]).float()
    return float(torch.cosine_similarity(found, expected).min())


def beside_openvino(
    model: Any, chunks: list[np.ndarray], precision: torch.dtype, ours: Callable[[], float], rounds: int
) -> str:
    """OpenVINO runs the encoder alone, a chunk at a time, with the better of two hints."""
    sys.modules["openvino_telemetry"] = None  # Without it, OpenVINO reports to no one.
    import openvino

    def run(queue: Any, some: list[np.ndarray]) -> None:
        for chunk in sorted(some, key=len):
            queue.start_async([chunk[None].astype(np.int64)])
        queue.wait_all()

    example = {"input_ids": torch.tensor(chunks[0])[None].long()}
    converted, queues = openvino.convert_model(_LastStates(model), example_input=example), []
    for hint in ("LATENCY", "THROUGHPUT"):
        kind = "bf16" if precision == torch.bfloat16 else "f32"
        options = {"PERFORMANCE_HINT": hint, "INFERENCE_PRECISION_HINT": kind}
        queues.append(openvino.AsyncInferQueue(openvino.compile_model(converted, "CPU", options)))
        run(queues[-1], chunks[:4])
    times = [[ours(), *(seconds(partial(run, q, chunks)) for q in queues)] for _ in range(rounds)]
    rate, *theirs = sum(map(len, chunks)) / np.median(times, axis=0)
    return (
        f"Medians of {rounds} rounds: msabert {rate:,.0f} tokens/s from stored tokens to Zarr, "
        f"OpenVINO {max(theirs):,.0f}: {rate / max(theirs):.2f}x"
    )


class _LastStates(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids)[0]


def measure(folder: Path, options: argparse.Namespace) -> None:
    device = pick_device()
    on_gpu = device.type == "cuda"
    name = options.encoder or samples.random_bert(folder / "random-bert-base")
    spec = choose_spec(EmbeddingChoice(encoder=name, max_tokens=options.max_tokens))
    dataset = samples.stored(folder / "data", samples.patents(options.files, options.patents))
    catalogue, rules = read_catalogue(dataset), conventions(spec.encoder)
    tokenize_shards(dataset, spec.tokens, plan_tokens(catalogue, spec.tokens))
    store, plan = TokenStore(dataset, spec.tokens), plan_embedding(catalogue, spec)
    ids = Sequences.join([store.read(shard) for shard in store.shards()])
    chunks = list(cut(ids, lay_out(ids.lengths, "sections", rules), rules))
    print(
        f"{spec.encoder.slug} on {describe(device)}: {plan.patents:,} patents, {plan.tokens:,} tokens"
    )

    peer = SentenceTransformer(str(encoder_folder(spec.encoder)), device=device.type)
    exact = copy.deepcopy(peer[0].auto_model).float().eval()
    if options.openvino:

        def ours() -> float:
            shutil.rmtree(folder / "data" / "embeddings", ignore_errors=True)
            return seconds(partial(embed_shards, dataset, spec, plan.shards, options.precision))

        encoder = load_encoder(spec, options.precision)
        cosine = lowest_cosine(encoder, exact, chunks, spec.window)
        print(f"In {encoder.precision}, the lowest cosine of any row to float32 is {cosine:.6f}")
        print(beside_openvino(exact, chunks, encoder.precision, ours, options.openvino))
        return
    peer = peer.half() if on_gpu else peer
    peer.max_seq_length = rules.max_length
    texts = load_tokenizer(spec.encoder).batch_decode([c[1:-1].tolist() for c in chunks[:PEER_CHUNKS]])
    encoded = load_tokenizer(spec.encoder)(texts, truncation=True, max_length=rules.max_length)
    peer_tokens = sum(map(len, encoded["input_ids"]))
    peer.encode(texts[:4])
    rates = {}
    for batch in PEER_BATCHES[device.type]:
        # On a GPU the second pass has every shape's kernel ready.
        passes = [seconds(partial(peer.encode, texts, batch_size=batch)) for _ in range(1 + on_gpu)]
        rates[batch] = peer_tokens / min(passes)
        print(f"sentence-transformers, batch {batch}: {rates[batch]:,.0f} tokens/s")

    work = operations(exact.config, list(map(len, chunks)))
    encoder = load_encoder(spec, options.precision)
    label = f"msabert in {str(encoder.precision).removeprefix('torch.')}"
    ready = seconds(partial(encoder.encode, chunks[: 3000 if on_gpu else 4], spec.window))
    cosine = lowest_cosine(encoder, exact, chunks[: CHECKED_CHUNKS[device.type]], spec.window)
    print(f"{label}: warm after {ready:.1f} s; lowest cosine to float32 {cosine:.6f}")
    most = matrix_rate() if on_gpu else 0
    for origin, removed, embed in (
        ("stored tokens", ["embeddings"], partial(embed_shards, dataset, spec, plan.shards)),
        ("text", ["embeddings", "tokens"], partial(embed_dataset, dataset, spec)),
    ):
        for part in removed:
            shutil.rmtree(folder / "data" / part, ignore_errors=True)
        took = seconds(partial(embed, options.precision))
        rate = plan.tokens / took
        share = f", {work / took / most:.0%} of {most / 1e12:,.0f} TFLOP/s" if on_gpu else ""
        print(
            f"{label}, from {origin}: {rate:,.0f} tokens/s, {rate / max(rates.values()):.2f}x the "
            f"peer's best, {rate / rates[PEER_DEFAULT]:.2f}x its default{share}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="USPTO files (default: synthetic text)")
    parser.add_argument("--encoder", help="default: bert-base's shape with random weights")
    parser.add_argument("--patents", type=int, default=10)
    parser.add_argument("--max-tokens", type=int, default=4096)
    parser.add_argument("--precision", default="auto", choices=["auto", "float32", "bfloat16"])
    parser.add_argument("--openvino", type=int, metavar="ROUNDS", help="take OpenVINO as the peer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options)


if __name__ == "__main__":
    main()
