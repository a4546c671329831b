"""`msabert demo`: every stage on a generated sample."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from msabert.flows.runtime.launch import run_flow
from msabert.notices import MsabertError, collected, only_warnings
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.score import score
from msabert.pipeline.models.metrics.figures import NAMES, figure, headline
from msabert.pipeline.models.standing import compare
from msabert.pipeline.sources.read import read_documents
from msabert.pipeline.synthetic.sample import write_draft, write_sample
from msabert.pipeline.synthetic.us_tables import write_us_tables
from msabert.settings.operating import DemoSettings
from msabert.settings.search import SearchOptions
from msabert.settings.training import THESIS_TASKS
from msabert.storage.base.dataset import Dataset
from msabert.storage.runs.records import CONTROLS
from msabert.storage.runs.runs import list_runs
from msabert.storage.upkeep.layout import require_usable
from msabert.terminal import aligned

PATENTS = 800


def demo(settings: DemoSettings) -> None:
    dataset = Dataset.at(settings.data)
    if not dataset.root.is_local or (dataset.exists() and not dataset.info().synthetic):
        raise MsabertError(f"The demo needs a local folder of its own, not {dataset}. Pass --data.")
    require_usable(dataset)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    dataset.save(synthetic=True)
    print(
        f"1/5 Writing {PATENTS:,} synthetic patents, with tables like the OECD's and the USPTO's.",
        flush=True,
    )
    sample = write_sample(folder := Path(settings.data) / "sample", PATENTS)
    sources = {
        "files": [sample.files],
        "oecd": sample.oecd,
        "outcomes": write_us_tables(folder, PATENTS),
    }

    from msabert.flows.runtime.fan_out import keeping_cluster
    from msabert.flows.runtime.server import prefect_api

    with only_warnings(), prefect_api(), keeping_cluster():
        print("2/5 Reading, labelling and embedding them (msabert build-dataset).", flush=True)
        run_flow("build-dataset", {"data": settings.data, **sources})
        print("3/5 Indexing them for search (msabert build-index).", flush=True)
        run_flow("build-index", {"data": settings.data})
        print("4/5 Asking what the text adds to year and field (msabert train).", flush=True)
        for task in THESIS_TASKS:
            run_flow("train", {"data": settings.data, "task": task})
    print("5/5 Scoring a draft, and finding its closest patents (msabert score, msabert search).")
    print("", *_results(dataset), "", *_draft(dataset, write_draft(folder)), "", sep="\n")
    print("The data is synthetic: this shows that msabert works, and says nothing about real patents.")
    print(f"Try it in your browser: msabert serve --data {shlex.quote(settings.data)}")
    print(f"Report: {dataset.report.at('index.html')}")


def _results(dataset: Dataset) -> list[str]:
    rows = [
        [
            "task",
            "on test patents",
            "controls alone",
            "with word counts",
            "with msabert",
            "the text adds",
        ]
    ]
    for task in compare(list_runs(dataset)):
        tested = task.groups[0].standing.tested
        if gain := tested.leads.get(CONTROLS):
            metric = headline(task.target, tested.test)
            results = (tested.baselines[CONTROLS], tested.baselines["tf-idf"], tested)
            clear = "clearly" if (gain.low or 0) > 0 else "nothing clear"
            rows.append([task.name, NAMES[metric], *(figure(r.test[metric]) for r in results), clear])
    why = (
        "Word counts are hard to beat here, because the synthetic labels were made from planted words."
    )
    return [*aligned(rows), why]


def _draft(dataset: Dataset, path: Path) -> Iterator[str]:
    from msabert.pipeline.actions.search import search
    from msabert.pipeline.views.scores.cards import sentence

    with collected(private=True):
        loaded, documents = Loaded(str(dataset)), list(read_documents(str(path)))
        scorer, [scored] = score(loaded, documents)
        [found] = search(loaded, SearchOptions(top=3), documents)
    yield f"The draft “{found.query.title}” ({path}):"
    yield from (
        f"  {sentence(scored_run, scored.table.to_pylist()[0])}" for scored_run in scorer.scored_runs
    )
    yield "Its closest patents:"
    yield from (f"  {hit.id}  {hit.title}" for hit in found.hits)
