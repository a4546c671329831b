"""The entry to every reader: which files a path means, and the documents in a file."""

import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

from fsspec.core import strip_protocol

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns import is_known
from msabert.pipeline.documents.drafts import DRAFT_SUFFIXES, read_text_draft, read_word_draft
from msabert.pipeline.documents.files import file_name, filesystem, open_file, open_zip, suffix
from msabert.pipeline.documents.table_reader import TABLE_SUFFIXES
from msabert.pipeline.documents.user_tables import read_user_table
from msabert.pipeline.formats.weekly_file import HEAD_BYTES, is_uspto, read_weekly, root_tag
from msabert.storage.patents import Patent, Skipped

_UNREAD = {
    b"%PDF": "is a PDF. Save its text as .docx, .md or .txt.",
    b"{\\rtf": "is RTF. Save it as .docx.",
    b"\xd0\xcf\x11\xe0": "is an old or protected Office file. Save it as .docx or .xlsx.",
    b"\x1f\x8b": "is packed with gzip. Unpack it first.",
}


def read_documents(path: str, name: str | None = None) -> Iterator[Patent | Skipped]:
    """Stream the documents of a file. `name` stands for the file's own, in results and messages.

    A document that cannot be read is `Skipped`; a file that cannot be read is an error.
    """
    name = name or file_name(path)
    with open_file(path) as file:
        head = file.read(HEAD_BYTES)
        if is_uspto(head):
            yield from read_weekly(head, file, name)
        elif head.startswith(b"PK\x03\x04"):
            yield from _read_zip(file, name)
        elif problem := _problem(head, suffix(name)):
            raise MsabertError(f"{name} {problem}")
        elif suffix(name) in TABLE_SUFFIXES or head.startswith(b"PAR1") or _is_tabbed(head):
            yield from read_user_table(file, name)
        else:
            yield read_text_draft(file, name)


def expand(paths: Iterable[str]) -> list[str]:
    """The files that paths, globs and folders name, each once. A folder gives its USPTO files."""
    found: list[str] = []
    for path in map(str, paths):
        fs = filesystem(path)
        matches = [path] if fs.exists(path) else _located(path, fs.glob(path))
        if not matches:
            raise MsabertError(f"No file matches {path}. Check the path.")
        for match in matches:
            found += _uspto_files(match) if fs.isdir(match) else [match]
    return list(dict.fromkeys(found))


def _problem(head: bytes, ending: str) -> str | None:
    """Why a file that is neither USPTO text nor a zip cannot be a table or a draft either."""
    if not head.strip():
        return "is empty. Download or save it again."
    for magic, advice in _UNREAD.items():
        if head.startswith(magic):
            return advice
    root = root_tag(head) if ending not in (".md", ".markdown") else None
    if root and root.lower() in ("html", "head", "body", "error"):
        return "is an HTML or error page, not a patent. If it was downloaded, that failed: try again."
    if root:
        return f"is XML with the root <{root[:40]}>, which is no USPTO full text."
    if ending in (".zip", ".docx", ".xlsx", ".xml"):
        return f"does not hold what {ending} promises. Download or save it again."
    if ending in (*TABLE_SUFFIXES, *DRAFT_SUFFIXES) or head.startswith(b"PAR1"):
        return None
    return (
        "is in an unknown format. msabert reads USPTO full text (XML, SGML, APS, zip), "
        "tables (csv, tsv, xlsx, jsonl, parquet) and drafts (txt, md, docx)."
    )


def _is_tabbed(head: bytes) -> bool:
    """Spreadsheets save tab-separated tables as .txt."""
    header = head[:1000].decode("utf-8-sig", "replace").partition("\n")[0]
    return sum(map(is_known, header.split("\t"))) > 1


def _located(origin: str, paths: Iterable[str]) -> list[str]:
    fs = filesystem(origin)
    return sorted(fs.unstrip_protocol(path) if "://" in origin else path for path in paths)


def _uspto_files(folder: str) -> list[str]:
    fs = filesystem(folder)
    depth = len(strip_protocol(folder))
    visible = (path for path in fs.find(folder) if "/." not in path[depth:])
    files = [path for path in _located(folder, visible) if _belongs(path)]
    if not files:
        raise MsabertError(
            f"{folder} holds no USPTO files (.xml, .zip, .sgm or APS .txt). "
            "Name tables and drafts one by one, or with a glob such as '*.docx'."
        )
    return files


def _belongs(path: str) -> bool:
    """Failed downloads belong too, so that they are reported and not passed over."""
    ending = suffix(path)
    if ending not in (".xml", ".sgm", ".sgml", ".zip", ".txt"):
        return False
    with open_file(path) as file:
        if ending != ".zip":
            head = file.read(HEAD_BYTES)
            failed = ending != ".txt" and (root_tag(head) or "html").lower() in ("html", "error")
            return failed or is_uspto(head)
        try:
            with open_zip(file, path) as archive:
                return _holds_uspto(archive)
        except MsabertError:
            return True


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes, IO[bytes]]]:
    for member in archive.infolist():
        if not member.is_dir() and not file_name(member.filename).startswith("."):
            with archive.open(member) as file:
                yield member.filename, file.read(HEAD_BYTES), file


def _holds_uspto(archive: zipfile.ZipFile) -> bool:
    return any(is_uspto(head) for _, head, _ in _members(archive))


def _read_zip(file: IO[bytes], name: str) -> Iterator[Patent | Skipped]:
    with open_zip(file, name) as archive:
        parts = archive.namelist()
        if "xl/workbook.xml" in parts:
            yield from read_user_table(file, name)
            return
        if "word/document.xml" in parts:
            yield read_word_draft(file, name)
            return
        if not _holds_uspto(archive):
            raise MsabertError(f"{name} holds no USPTO full text. Unpack it, and name the files in it.")
        for member, head, rest in _members(archive):
            if is_uspto(head):
                yield from read_weekly(head, rest, name)
            else:
                yield Skipped(document=member, reason="not a patent document", detail=f"in {name}")
