from dataclasses import replace
from datetime import date

import pytest

from benchmarks.plain import ingest_file
from msabert.patent.record import Patent
from msabert.pipeline.sources.ingest import file_sources, ingest
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import checksum, fingerprint
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import read_source, write_source
from tests.portal_documents import grant_xml, weekly_grants, zipped

GRANTS = weekly_grants(date(2023, 1, 3), 1, 30)


@pytest.fixture
def dataset(tmp_path):
    return Dataset.at(tmp_path / "data")


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


def test_a_source_is_known_by_content_and_name_but_not_by_folder(dataset, tmp_path):
    def key(name, grant):
        return ingest_file(dataset, write(tmp_path / name, grant_xml(grant))).key

    first = key("a/one.xml", GRANTS[0])
    assert key("b/one.xml", GRANTS[0]) == first
    assert first not in (key("a/two.xml", GRANTS[0]), key("a/one.xml", GRANTS[1]))


def test_a_revision_beats_an_original_that_is_added_later(dataset, tmp_path):
    files = {"ipg230103_r1.zip": replace(GRANTS[0], wording="revised"), "ipg230103.zip": GRANTS[0]}
    paths = [write(tmp_path / name, zipped("a.xml", grant_xml(grant))) for name, grant in files.items()]
    (patent,) = add_sources(dataset, [ingest_file(dataset, path).key for path in paths]).patents()
    assert "revised" in patent.abstract


def test_many_small_files_share_a_source_that_later_files_leave_alone(dataset, tmp_path):
    paths = [write(tmp_path / f"{grant.number}.xml", grant_xml(grant)) for grant in GRANTS]
    write(tmp_path / "11000003.xml", b"<html><body>Not found</body></html>")
    (batch,) = file_sources(dataset, paths[1:])
    record = ingest(dataset, batch)
    assert (record.patents, [item.document for item in record.skipped]) == (28, ["11000003.xml"])
    write(tmp_path / "11000005.xml", grant_xml(replace(GRANTS[5], wording="edited")))
    sources = file_sources(dataset, paths)
    assert [s.paths for s in sources if not read_source(dataset, s.key)] == [(paths[0], paths[5])]
    catalogue = add_sources(dataset, [ingest(dataset, source).key for source in sources])
    assert len(catalogue) == 29 and "edited" in next(catalogue.patents(["US11000005"])).abstract


def test_a_table_given_again_replaces_its_earlier_reading_and_no_other(dataset, tmp_path):
    cell, paths = "US2019000777 (A1); US10300007 (B2)", []
    for name, number in (("a.csv", cell), ("b.csv", f"{cell} ")):
        paths.append(write(tmp_path / name, content := f"id,title\n{number},Loom\n".encode()))
        # The key and the id that format version 1 gave
        key = fingerprint(checksum(content), name, (1, 1))
        write_source(dataset, key, name, [Patent(id=number, title="Loom")])
        add_sources(dataset, [key])
    assert set(add_sources(dataset, [ingest_file(dataset, paths[0]).key]).ids.to_pylist()) == {
        "US10300007",
        f"{cell} ",
    }


def test_only_a_databases_tables_are_chosen_from_and_choices_add_up(dataset, tmp_path):
    bulk = write(tmp_path / "g.tsv", b"patent_id\tpatent_title\n7100000\tA\n7100001\tB\n7100002\tC\n")
    own = write(tmp_path / "own.csv", b"id,title\nx,Loom\n")
    for wanted in ({"US7100000"}, {"US7100002"}):
        sources = file_sources(dataset, [bulk, own], wanted=wanted)
        catalogue = add_sources(dataset, [ingest(dataset, source, wanted).key for source in sources])
    assert catalogue.ids.to_pylist() == ["US7100000", "US7100002", "x"]


def test_a_table_that_is_read_again_keeps_the_ids_that_an_earlier_release_gave(dataset, tmp_path):
    path = write(tmp_path / "a.csv", b"id,publication_number,title\n1,US8100002B1,Loom\n")
    [source] = file_sources(dataset, [path])
    write_source(dataset, source.key, "a.csv", [Patent("1", title="Loom")], 0, source.files)
    key = ingest(dataset, source, force=True).key
    assert [patent.id for patent in add_sources(dataset, [key]).patents()] == ["1"]
