import sys
from datetime import date

import pytest

from msabert import open_dataset
from msabert.pipeline.search.build import update_index
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue
from tests.folders import start, wait_for
from tests.indexes import KETTLE, dated_patents, embedded, indexed
from tests.portal_documents import weekly_grants

pytest_plugins = ["tests.object_store", "tests.portal_fixtures"]
UPDATE = """
import sys
from msabert.pipeline.search.build import update_index
from msabert.storage.base import dataset
from msabert.storage.embeddings import embeddings
from msabert.storage.index import writer
writer.FILE_BYTES = 1
data = dataset.Dataset.at(sys.argv[1])
update_index(data, embeddings.EmbeddingStore.specs(data)[0])
"""


def test_a_released_folder_is_indexed_and_the_weekly_update_keeps_it_so(released, msabert, portal):
    built = msabert("build-index", "--data", "data")
    assert ("Indexed 64 patents" in built.err, "Embedding" in built.err) == (True, False), built.err
    dated = open_dataset("data").patents().dropna(subset="filing_date").sort_values("filing_date")
    found = msabert("search", "--patent", dated["id"].iloc[-1], "--before", "priority")
    assert (found.code, "filing date is the cut-off" in found.err) == (0, True), found.err
    msabert("build-labels", "--data", "data", "--oecd", "synthetic-oecd", "--labels", "notes.csv")
    portal.publish(weekly_grants(date(2023, 1, 3), 1, 3))
    assert "Indexed 3 patents" in msabert("update-weekly", "--data", "data").err
    assert "up to date" in msabert("build-index", "--data", "data").err


@pytest.mark.slow
def test_a_killed_build_goes_on(tmp_path, command):
    dataset, spec = embedded(tmp_path, [KETTLE, *dated_patents(1000)])
    process = start("-c", UPDATE, tmp_path, program=[sys.executable])
    wait_for(lambda: len(list(tmp_path.glob("index/*/_versions/*.manifest"))) > 1, process, 0.002)
    process.kill()
    process.communicate()
    update = update_index(dataset, spec)
    assert (update.added < 1001, update.patents) == (True, 1001)
    assert open_dataset(tmp_path).search(text="foam kettle")["id"][0] == KETTLE.id
    assert len(command("verify", "--data", tmp_path).out.splitlines()) == 1


@pytest.mark.slow
def test_the_index_works_on_an_object_store(bucket, command):
    indexed(data := f"{bucket}/indexed", dated_patents(20))
    assert indexed(data, [KETTLE]).added == 1
    hits = open_dataset(data).search(text="a foam wall", by_claim=True, before="2020-01-01")
    assert hits["id"][0] == KETTLE.id
    verified = command("verify", "--data", data)
    assert (verified.code, len(verified.out.splitlines())) == (0, 1), verified.out
    last = read_catalogue(Dataset.at(data)).sources[-1]
    for upkeep in (["remove", "--source", f"{last.name}#{last.key[:6]}"], ["clean"]):
        assert command(*upkeep, "--data", data, "--yes").code == 0
    assert len(open_dataset(data).search(text="a foam wall", top=50)) == 20
    assert (
        command("verify", "--data", data).code == 0
        and "nothing" in command("clean", "--data", data).out
    )
