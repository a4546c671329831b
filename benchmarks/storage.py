"""Bytes on disk per patent, beside the thesis's 70 MB.

Real shards of the right shape are written. Rows are not compressed, so their values do not matter
and the encoder is not run.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import samples
from msabert.pipeline.encoders.conventions import conventions, lay_out
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.tokenizing import plan_tokens, tokenize_shards
from msabert.settings.embedding import BERT, EmbeddingChoice
from msabert.storage.embeddings.embeddings import EmbeddingStore
from msabert.storage.embeddings.tokens import TokenStore
from msabert.storage.embeddings.zarr_shards import ShardWriter
from msabert.storage.patents.catalogue import read_catalogue

THESIS_MB = 70


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="USPTO files")
    parser.add_argument("--patents", type=int, default=250)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dataset = samples.stored(Path(folder), samples.patents(options.files, options.patents))
        catalogue = read_catalogue(dataset)
        for choice in (
            EmbeddingChoice(encoder=BERT),
            EmbeddingChoice(encoder=BERT, window=1, dtype="int8"),
        ):
            spec = choose_spec(choice)
            tokenize_shards(dataset, spec.tokens, plan_tokens(catalogue, spec.tokens))
            store, tokens = EmbeddingStore(dataset, spec), 0
            for shard in TokenStore(dataset, spec.tokens).shards():
                rules = conventions(spec.encoder, spec.chunking)
                layout = lay_out(np.ravel(shard.lengths), spec.stream, rules)
                rows, tokens = layout.rows(spec.window), tokens + int(layout.lengths.sum())
                writer = ShardWriter(store, shard, rows, layout.counts)
                for counts in zip(rows.sum(1), layout.counts.sum(1), strict=True):
                    writer.append(*(np.ones((count, spec.width), np.float16) for count in counts))
                writer.finish()
            size = sum(f.stat().st_size for f in Path(store.folder.url).rglob("*") if f.is_file())
            each = size / len(catalogue) / 1e6
            print(
                f"window {spec.window}, {spec.dtype}: {each:.2f} MB and {tokens / len(catalogue):,.0f} "
                f"tokens a patent; the thesis took {THESIS_MB / each:.0f}x as much"
            )


if __name__ == "__main__":
    main()
