import random

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.portal import archive
from msabert.pipeline.sources.portal import client as pacing
from msabert.pipeline.sources.portal.uspto_tables import fetch_tables
from msabert.pipeline.synthetic.us_tables import write_zip
from tests.archive import serving_archive

NAME = "g_patent.tsv.zip"


@pytest.fixture
def served(tmp_path, monkeypatch):
    write_zip(tmp_path / "served" / NAME, {"g_patent.tsv": random.Random(0).randbytes(300_000).hex()})
    monkeypatch.setenv("USPTO_API_KEY", "secret")
    with serving_archive(tmp_path / "served", monkeypatch) as server:
        server.pauses = []
        monkeypatch.setattr(pacing, "sleep", server.pauses.append)
        yield server


def fetch(tmp_path, tables=("g_patent",)):
    return fetch_tables(archive.Archive(), tmp_path / "tables", tables=tables)


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_faults_gives_the_whole_file_and_the_key_stays_here(served, tmp_path, seed):
    draw, kinds = random.Random(seed), [429, 504, "cut", "cut", "ignore range", "other range"]
    served.faults = [*draw.choices(kinds, k=5), "garble"]
    assert fetch(tmp_path) == [NAME]
    assert (tmp_path / "tables" / NAME).read_bytes() == served.files[NAME]
    assert sorted(path.name for path in (tmp_path / "tables").iterdir()) == [
        NAME,
        "msabert-downloads.json",
    ]
    assert "secret" not in str(served.asked)


def test_only_a_429_is_obeyed_for_its_retry_after(served, tmp_path):
    served.faults = [504, 429]
    fetch(tmp_path)
    assert served.pauses == [1, 17]


def test_a_later_run_goes_on_within_the_file(served, tmp_path):
    served.faults = ["cut", *[504] * 8]
    with pytest.raises(MsabertError, match="Gave up"):
        fetch(tmp_path)
    assert not (tmp_path / "tables" / NAME).exists()
    fetch(tmp_path)
    assert int(served.asked[-1][1]["Range"][6:-1]) > len(served.files[NAME]) / 3
    count = len(served.asked)
    assert fetch(tmp_path) == [] and len(served.asked) == count


def test_a_file_that_fails_its_md5_twice_is_not_kept(served, tmp_path):
    served.faults = ["garble"] * 2
    with pytest.raises(MsabertError, match="MD5"):
        fetch(tmp_path)
    assert not (tmp_path / "tables" / NAME).exists()


def test_what_the_archive_lacks_is_named_with_the_labels_that_it_costs(served, tmp_path, caplog):
    assert fetch(tmp_path, ["g_patent", "g_wipo_technology", "MaintFeeEvents"]) == [NAME]
    assert (
        "g_wipo_technology.tsv.zip. It is needed for us-citation-percentile, us-top-cited."
        in caplog.text
    )
    assert "renewals (us-renewed-8y) need a USPTO key" in caplog.text
