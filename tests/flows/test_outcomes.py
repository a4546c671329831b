import subprocess
import sys

import pandas as pd
import pytest

from msabert.pipeline.labels.uspto.labels import PERCENTILE
from msabert.pipeline.synthetic.sample import inventions
from msabert.pipeline.synthetic.us_tables import OTHERS, write_us_tables
from tests.flows.test_fetch import HURRIED
from tests.portal import KEY
from tests.portal_documents import Grant
from tests.us_tables import write_all

pytest_plugins = ["tests.portal_fixtures"]


def test_the_tables_are_planned_and_fetched_without_a_data_folder(
    msabert, portal, tmp_path, monkeypatch
):
    portal.catalogue.publish_tables(write_all(tmp_path / "served"))
    monkeypatch.chdir(tmp_path)
    for command in ("fetch-outcomes", "build-dataset --fetch-outcomes"):
        assert "--outcomes DIR" in msabert(*command.split()).err
    plan = msabert("build-dataset", "--fetch-outcomes", "--outcomes", "us", "--sample", 5, "--dry-run")
    assert plan.code == 0 and "Plan: 9 tables" in plan.err and not portal.granted
    assert msabert("fetch-outcomes", "--outcomes", "us").code == 0
    assert len(list(tmp_path.glob("us/*.zip"))) == 9 and not (tmp_path / "data").exists()


@pytest.mark.slow
def test_from_a_key_to_a_citation_model_through_a_cut_and_a_kill(
    msabert, portal, tiny_encoder, tmp_path, request
):
    portal.catalogue.publish_tables(write_us_tables(tmp_path / "served", patents=20))
    portal.publish([Grant(str(p.number), p.granted, p.filed) for p in inventions(20 * (1 + OTHERS), 0)])
    portal.faults.update({"g_patent.tsv.zip": ["cut"], "g_us_application_citation.tsv.zip": ["hang"]})
    data = tmp_path / "data"
    build = [
        "build-dataset",
        "--data",
        str(data),
        "--outcomes",
        str(tmp_path / "us"),
        "--fetch-outcomes",
    ]
    build += ["--sample", "40", "--encoder", tiny_encoder, "--max-tokens", "16"]

    with subprocess.Popen(
        [sys.executable, "-c", HURRIED, *build], cwd=request.config.rootpath
    ) as first:
        while not portal.hanging.wait(1):
            assert first.poll() is None
        first.kill()
    built = msabert(*build)
    assert built.code == 0 and KEY not in built.err, built.err
    assert "3 are already held" in built.err and "--task us-citation-percentile" in built.err
    assert not any(portal.faults.values()) and set(portal.delivered.values()) == {1}
    assert not list(tmp_path.glob("us/.*"))
    assert pd.read_parquet(data / "labels.parquet")["us_citation_percentile"].count() == 40

    trained = msabert("train", "--data", data, "--task", "us-citation-percentile")
    assert trained.code == 0, trained.err
    [run] = data.glob("runs/us-citation-percentile*")
    (draft := tmp_path / "draft.md").write_text("# A kettle\n\n## Abstract\n\nA kettle with a lid.\n")
    assert msabert("score", "--run", run, draft, "--explain", tmp_path / "draft.html").code == 0
    for page in (tmp_path / "draft.html", data / "report/index.html"):
        assert PERCENTILE.meaning.partition(", ")[2] in page.read_text()

    assert msabert("verify", "--data", data).code == 0
    [joined] = data.glob("us-outcomes/*")
    joined.write_bytes(joined.read_bytes()[:-100])
    assert "us-outcomes" in "".join(
        map(str, vars(msabert("verify", "--data", data, "--repair")).values())
    )
    assert "Joining" in msabert("build-labels", "--data", data).err
