"""How many tokens a second `embed` can store, measured with an encoder that costs nothing.

Timed from stored tokens to finished shards of bert-base's width, on synthetic patents.
"""

import argparse
import tempfile
import time
import uuid
from pathlib import Path

from benchmarks import samples
from msabert.pipeline.encoders.plan import choose_spec, plan_embedding
from msabert.pipeline.encoders.shards import embed_shards
from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards
from msabert.settings.embedding import EmbeddingChoice
from msabert.storage.patents.catalogue import read_catalogue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patents", type=int, default=2000)
    parser.add_argument("--window", type=int, default=32)
    parser.add_argument("--under", help="where to leave a new data folder, such as s3://bucket/prefix")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        encoder = samples.random_bert(Path(scratch) / "encoder", layers=1)
        place = f"{options.under or scratch}/writing-{uuid.uuid4().hex[:8]}"
        dataset = samples.stored(place, samples.patents([], options.patents))
        catalogue = read_catalogue(dataset)
        for dtype in ("float16", "int8"):
            spec = choose_spec(EmbeddingChoice(encoder=encoder, window=options.window, dtype=dtype))
            tokenize_shards(dataset, spec.tokens, plan_tokens(catalogue, spec.tokens))
            plan = plan_embedding(catalogue, spec)
            with samples.free_encoder(spec.width):
                start = time.perf_counter()
                embed_shards(dataset, spec, plan.shards)
                seconds = time.perf_counter() - start
            print(
                f"Writing at window {spec.window}, {dtype}: {plan.tokens / seconds:,.0f} tokens/s, "
                f"{plan.size / seconds / 1e6:,.0f} MB/s"
            )


if __name__ == "__main__":
    main()
