import json
from datetime import date

from msabert.patent.record import Patent, Skipped
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import add_sources
from msabert.storage.patents.sources import write_source


def test_status_shows_how_full_each_field_is_and_what_was_dropped(tmp_path, command):
    old = {
        "format": "aps",
        "publication_date": date(1980, 1, 1),
        "cpc_source": "ipc",
        "cpc": ("A01B1/00",),
    }
    documents = [
        Patent(id="US1", title="a", abstract="b", **old),
        Patent(id="US2", title="c", **old),
        Patent(
            id="US3", title="d", format="xml-4.7", publication_date=date(2023, 1, 3), cpc=("A01B1/00",)
        ),
        Skipped(document="US4", reason="sequence listing"),
    ]
    write_source(Dataset.at(tmp_path), "key", "file", documents)
    add_sources(Dataset.at(tmp_path), ["key"])
    found = json.loads(command("status", "--data", tmp_path, "--json").out)
    assert (found["patents"], found["dropped"]) == (3, {"sequence listing": 1})
    assert [
        (fill["year"], fill["format"], fill["fields"]["abstract"], fill["fields"]["cpc"])
        for fill in found["fill"]
    ] == [(1980, "aps", 0.5, 0), (2023, "xml-4.7", 0, 1)]
    assert "dropped 1, sequence listing: US4" in command("status", "--data", tmp_path).out
