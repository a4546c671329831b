"""`msabert demo`: every stage on a generated sample."""

from pathlib import Path

from msabert.cli.flows import run_flow
from msabert.errors import MsabertError
from msabert.notices import say
from msabert.pipeline.synthetic.sample import write_sample
from msabert.pipeline.synthetic.us_tables import write_us_tables
from msabert.settings.operating import DemoSettings
from msabert.storage.dataset import Dataset
from msabert.storage.layout import require_usable

ENCODER = "google/bert_uncased_L-2_H-128_A-2"


def demo(settings: DemoSettings) -> None:
    dataset = Dataset.at(settings.data)
    if not dataset.root.is_local or (dataset.exists() and not dataset.info().synthetic):
        raise MsabertError(f"The demo needs a local folder of its own, not {dataset}. Pass --data.")
    require_usable(dataset)
    dataset.save(synthetic=True)
    sample = write_sample(Path(settings.data) / "sample")
    outcomes = write_us_tables(sample.files.parent)
    say(f"Wrote synthetic patents, OECD tables and USPTO tables to {sample.files.parent}.")

    from msabert.flows.runtime.cluster import keeping_cluster
    from msabert.flows.runtime.server import prefect_api

    with prefect_api(), keeping_cluster():
        sources = {"files": [sample.files], "oecd": sample.oecd, "outcomes": outcomes}
        run_flow("build-dataset", {"data": settings.data, "encoder": ENCODER, **sources})
        run_flow("run-experiments", {"data": settings.data, "seeds": 2, "model": ["bert", "msabert"]})
    print("\nThe data is synthetic: these figures show that the pipeline works, not what patents say.")
    print(f"Learn citations: msabert train --data {dataset} --task us-citation-percentile")
    print(f"Score documents: msabert score --run {dataset.runs / 'acceptance-msabert-seed0'} FILE")
    print(f"Report: {dataset.report.at('index.html')}")
