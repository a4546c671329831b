"""`train`, scoring and `adapt-encoder`, one after another, on synthetic patents and random weights."""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks import samples
from benchmarks.plain import embed_dataset
from msabert import Predictor
from msabert.notices import progress_to
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.transformer.device import describe, pick_device
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.settings.training import TrainSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patents", type=int, default=500)
    parser.add_argument("--max-tokens", type=int, default=4096)
    parser.add_argument("--layers", type=int, default=12, help="of the encoder")
    parser.add_argument("--steps", type=int, default=200, help="of adapt-encoder")
    options = parser.parse_args()
    print(f"On {describe(pick_device())}, with {options.patents:,} patents:")
    with tempfile.TemporaryDirectory() as scratch:
        encoder = samples.random_bert(Path(scratch) / "encoder", options.layers)
        patents = samples.patents([], options.patents)
        dataset = samples.stored(Path(scratch) / "data", patents)
        build_labels(dataset, LabelSettings())
        settings = TrainSettings(encoder=encoder, max_tokens=options.max_tokens)
        tokens = embed_dataset(dataset, choose_spec(settings)).tokens

        start = time.perf_counter()
        [run] = train(dataset, settings, choose_spec(settings))
        print(f"train, with its baselines: {time.perf_counter() - start:.1f} s", flush=True)

        predictor = Predictor.load(run.folder.url)
        frame = pd.DataFrame([patent.sections for patent in patents], columns=list(SECTIONS))
        predictor.predict(frame[:1])
        start = time.perf_counter()
        predictor.predict(frame[1:2])
        one = time.perf_counter() - start
        predictor.predict(frame)
        seconds = time.perf_counter() - start - one
        print(
            f"Scoring from text: {len(frame) / seconds:,.1f} patents/s, {tokens / seconds:,.0f} "
            f"tokens/s; one patent in {one * 1000:,.0f} ms",
            flush=True,
        )

        adapting, moments = AdaptSettings(encoder=encoder, steps=options.steps), []
        start = time.perf_counter()
        with progress_to(lambda _: moments.append(time.perf_counter())):  # First, and after each step.
            record = adapt(dataset, adapting).record
        loss = record.figures["test"].masked_loss
        print(
            f"adapt-encoder: {record.steps / (moments[-1] - moments[0]):.1f} steps/s, "
            f"{time.perf_counter() - start:.0f} s in all for {record.steps} steps; "
            f"masked loss {loss.before:.2f} to {loss.after:.2f}"
        )


if __name__ == "__main__":
    main()
