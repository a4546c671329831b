import io
import zipfile
from pathlib import Path

import fsspec
import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.read import expand, read_documents
from tests.full_text import aps, grant, st32


def zipped(**members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def test_a_zip_is_read_by_content_whatever_its_members_are_called(tmp_path):
    (tmp_path / "download").write_bytes(
        zipped(a=st32(sgml=True), b=aps(), c=grant(), report="12 files")
    )
    *patents, other = read_documents(str(tmp_path / "download"), "week.zip")
    assert [(p.format, p.source) for p in patents] == [
        (f, "week.zip") for f in ("st32", "aps", "xml-4.5")
    ]
    assert (other.document, other.reason) == ("report", "not a patent document")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", zipped(a=grant())[:-40], "truncated or damaged zip"),
        ("a.zip", zipped(a=grant())[:60] + b"\0" * 9 + zipped(a=grant())[69:], "damaged zip"),
        ("a.zip", zipped(a="id,title"), "no USPTO full text"),
        ("a.zip", b'{"message": "Forbidden"}', "does not hold what .zip promises"),
        ("a.xml", b"<!DOCTYPE html>\n<html><body>503</body></html>", "HTML or error page"),
        ("a.xml", b"<?xml version='1.0'?><ep-patent-document/>", "<ep-patent-document>"),
        ("a.xml", b"", "empty"),
        ("a.pdf", b"%PDF-1.7", "damaged PDF"),
        ("a.bin", b"\x00\x01", "unknown format"),
        ("a.parquet", b"PAR1\x00\x01", "damaged Parquet"),
        ("a.xlsx", zipped(**{"xl/workbook.xml": "<"}), "not a readable xlsx"),
        ("a.docx", zipped(**{"word/document.xml": "<"}), "not a readable Word"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MsabertError, match=f"{name}.*{message}"):
        list(read_documents(str(tmp_path / name)))


def test_a_zip_that_unpacks_beyond_reason_is_refused(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped(a=grant() + " " * 70_000_000))
    with pytest.raises(MsabertError, match="unpacks to 67 MB"):
        list(read_documents(str(tmp_path / "a.zip")))


def test_a_folder_gives_its_uspto_files_and_its_failed_downloads(tmp_path):
    (tmp_path / "1980").mkdir()
    wanted = {
        "1980/week.txt": aps().encode(),
        "a.XML": grant().encode(),
        "b.xml": b"<html>",
        "c.zip": b"PK",
    }
    others = {
        "labels.csv": b"id",
        "notes.txt": b"hi",
        "pom.xml": b"<project/>",
        "d.zip": zipped(a="hi"),
    }
    for name, content in (wanted | others | {"._a.xml": b"\0"}).items():
        (tmp_path / name).write_bytes(content)
    assert [str(Path(path).relative_to(tmp_path)) for path in expand([str(tmp_path)])] == list(wanted)
    assert expand([f"{tmp_path}/*.csv", f"{tmp_path}/labels.csv"]) == [f"{tmp_path}/labels.csv"]


def test_a_path_that_gives_nothing_is_an_error(tmp_path):
    with pytest.raises(MsabertError, match="holds no USPTO files"):
        expand([str(tmp_path)])
    with pytest.raises(MsabertError, match="No file matches"):
        expand([f"{tmp_path}/*.zip"])


def test_files_may_lie_in_an_object_store(tmp_path):
    folder = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe(
        {f"{folder}/a.zip": zipped(a=grant()), f"{folder}/b.csv": b"title\nPot"}
    )
    paths = expand([folder, f"{folder}/*.csv"])
    assert [patent.id for path in paths for patent in read_documents(path)] == ["US9000001", "b-1"]
