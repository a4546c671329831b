import random
import re
from contextlib import nullcontext

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.portal import archive
from msabert.pipeline.sources.portal import client as pacing
from msabert.pipeline.sources.portal.listings import require_text
from msabert.pipeline.sources.portal.uspto_tables import fetch_tables
from msabert.pipeline.synthetic.us_tables import write_zip
from tests.archive import serving_archive
from tests.folders import contents
from tests.portal import Clock

NAME, OTHER = "g_patent.tsv.zip", "g_application.tsv.zip"
MINUTE = 60


@pytest.fixture
def served(tmp_path, monkeypatch):
    write_zip(tmp_path / "served" / NAME, {"g_patent.tsv": random.Random(0).randbytes(600_000).hex()})
    write_zip(tmp_path / "served" / OTHER, {"g_application.tsv": "patent_id"})
    monkeypatch.setenv("USPTO_API_KEY", "secret")
    with serving_archive(tmp_path / "served", monkeypatch) as server:
        server.pauses, server.now = [], (clock := Clock()).time
        monkeypatch.setattr(pacing, "time", clock.time)
        monkeypatch.setattr(pacing, "sleep", lambda s: (server.pauses.append(s), clock.sleep(s)))
        yield server


def fetch(tmp_path, tables=("g_patent",), records=None):
    return fetch_tables(archive.Archive(records), tmp_path / "tables", tables=tables)


def downloads(served):
    return [(path, headers) for path, headers in served.asked if "/files/" in path]


def offsets(served):
    return [int(headers.get("Range", "bytes=0-")[6:-1]) for _, headers in downloads(served)]


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_faults_gives_the_whole_file_and_no_stored_byte_is_asked_for_again(
    served, tmp_path, seed
):
    draw = random.Random(seed)
    brief = [
        429,
        504,
        200,
        "hang up",
        "ignore range",
        "ignore range, cut",
        "earlier range",
        "later range",
    ]
    for _ in range(3):
        outage = draw.choice([504, 429, "hang up"]), draw.randint(3, 50) * MINUTE
        served.faults += ["cut", *draw.sample([outage, *draw.sample(brief, 2)], 3)]
    assert fetch(tmp_path) == [NAME]
    assert contents(tmp_path / "tables").keys() == {NAME, "msabert-downloads.json"}
    assert (tmp_path / "tables" / NAME).read_bytes() == served.files[NAME]
    assert offsets(served) == sorted(offsets(served)) and offsets(served)[-1] > 0
    # Each answer that honoured the range is kept, but for the block in which it was cut.
    stored = 0
    for fault, start, end in served.sent:
        if fault in ("", "cut"):
            assert start >= stored - 2**14
            stored = end
    assert "secret" not in str(served.asked)


def test_a_server_that_never_honours_a_range_costs_no_stored_byte(served, tmp_path):
    served.faults = ["cut", "cut", *["ignore range, cut"] * 9, "ignore range", "garble"]
    fetch(tmp_path)
    assert (tmp_path / "tables" / NAME).read_bytes() == served.files[NAME]
    assert min(offsets(served)[2:]) > 0.7 * len(served.files[NAME]) and served.faults == ["garble"]


def test_only_a_429_is_obeyed_for_its_retry_after(served, tmp_path):
    served.faults = [504, 429]
    fetch(tmp_path)
    assert served.pauses == [1, 17]


def test_every_outage_has_its_own_hour(served, tmp_path, caplog):
    served.faults = [(504, 58 * MINUTE), "cut", ("hang up", 58 * MINUTE)]
    assert fetch(tmp_path) == [NAME]
    assert "HTTP 504. Trying again in 1 s. An outage is waited out for an hour: 60 min" in caplog.text


def test_after_an_hour_it_gives_up_and_a_later_run_goes_on_within_the_file(served, tmp_path):
    served.faults = ["cut", (504, 70 * MINUTE)]
    with pytest.raises(MsabertError, match=r"Gave up .* after an hour.*/records/15783125"):
        fetch(tmp_path)
    assert 60 * MINUTE <= sum(served.pauses) < 62 * MINUTE
    assert not (tmp_path / "tables" / NAME).exists()
    fetch(tmp_path)
    assert offsets(served)[-1] > len(served.files[NAME]) / 3
    count = len(served.asked)
    assert fetch(tmp_path) == [] and len(served.asked) == count


def test_a_file_that_fails_its_md5_twice_is_not_kept(served, tmp_path):
    served.faults = ["garble"] * 2
    with pytest.raises(MsabertError, match="MD5"):
        fetch(tmp_path)
    assert not (tmp_path / "tables" / NAME).exists()


@pytest.mark.parametrize("refused", ["listing", "file"])
def test_a_refusal_names_the_address_and_a_file_from_there_is_checked_once_and_used(
    served, tmp_path, caplog, refused
):
    caplog.set_level("INFO", "msabert")
    served.refusal, served.faults = 403 * (refused == "listing"), ["cut", 403]
    with pytest.raises(MsabertError, match="refuses") as error:
        fetch(tmp_path)
    assert re.search(rf"{NAME} at http://127.0.0.1:\d+/records/15783125 .*/tables", str(error.value))
    assert "MSABERT_ARCHIVE_URL" not in str(error.value) and sum(served.pauses) <= 1
    (tmp_path / "tables").mkdir(exist_ok=True)
    (tmp_path / "tables" / NAME).write_bytes(served.files[NAME])
    served.asked.clear()
    assert fetch(tmp_path) == fetch(tmp_path) == [] and not served.asked
    assert caplog.text.count(f"{NAME} is sound") == 1
    assert contents(tmp_path / "tables").keys() == {NAME, "msabert-downloads.json"}


def test_a_refused_listing_does_not_hold_up_a_folder_that_has_all_it_needs(served, tmp_path, caplog):
    fetch(tmp_path)
    served.refusal = 403
    assert fetch(tmp_path, ["g_patent", "g_us_application_citation"]) == []
    assert "refuses" in caplog.text and "only citations of grants" in caplog.text


@pytest.mark.parametrize(
    "damage", [lambda c: c[:-99], lambda c: c[:999] + b"x" + c[1000:], lambda c: b"<html>No</html>"]
)
def test_a_damaged_file_of_the_users_stops_the_job_first_and_is_left(served, tmp_path, damage):
    (path := tmp_path / "tables" / NAME).parent.mkdir()
    path.write_bytes(served.files[NAME])
    fetch(tmp_path)
    path.write_bytes(damaged := damage(served.files[NAME]))
    with pytest.raises(MsabertError, match=rf"{NAME} cannot be used.*/records/15783125"):
        fetch(tmp_path, ["g_patent", "g_application"])
    assert path.read_bytes() == damaged and not downloads(served)


def test_a_table_that_the_record_lacks_stops_the_job_before_any_download(served, tmp_path):
    with pytest.raises(MsabertError, match=r"g_wipo_technology.*us-citation-percentile, us-top-cited"):
        fetch(tmp_path, ["g_patent", "g_wipo_technology"])
    assert not downloads(served)


def test_what_the_labels_can_do_without_is_named(served, tmp_path, caplog):
    assert fetch(tmp_path, ["g_patent", "g_us_application_citation", "MaintFeeEvents"]) == [NAME]
    assert "g_us_application_citation.tsv.zip, so only citations of grants" in caplog.text
    assert "(us-renewed-8y). They need a USPTO key" in caplog.text


@pytest.mark.parametrize(
    ("section", "span", "lacking"),
    [
        ("claims", range(2003, 2030), None),
        ("claims", None, None),
        ("claims", range(1976, 2030), "g_claims_2002"),
        ("claims", range(2004, 2006), "g_claims_2004"),
        ("description", None, "g_brf_sum_text_YEAR"),
    ],
)
def test_missing_years_of_text_are_known_beforehand(served, tmp_path, section, span, lacking):
    names = ("g_claims_2001", "g_claims_2003", "g_detail_desc_text_2003")
    served.files |= {f"{name}.tsv.zip": b"" for name in names}
    with pytest.raises(MsabertError, match=lacking) if lacking else nullcontext():
        require_text(archive.Archive(), tmp_path, [section], span)
    assert served.asked and not downloads(served)


def test_another_record_replaces_our_files_and_not_the_users(served, tmp_path):
    fetch(tmp_path)
    (tmp_path / "tables" / OTHER).write_bytes(mine := served.files[OTHER])
    later = tmp_path, ["g_patent", "g_application"], {"tables": 7}
    with pytest.raises(MsabertError, match="does not have record 7"):
        fetch(*later)
    served.records["tables"] = 7
    for name in (NAME, OTHER):
        served.files[name] = write_zip(tmp_path / name, {name[:-4]: "later"}).read_bytes()
    assert fetch(*later) == [NAME] and fetch(*later) == []
    assert (tmp_path / "tables" / NAME).read_bytes() == served.files[NAME]
    assert (tmp_path / "tables" / OTHER).read_bytes() == mine
