"""The entry to every reader: which files a path means, and the documents in a file."""

import mimetypes
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from msabert.notices import MsabertError
from msabert.patent.record import Patent, Skipped
from msabert.pipeline.sources.archives import open_zip, visible_members
from msabert.pipeline.sources.containers import (
    GZIP,
    OLD_OFFICE,
    PARQUET,
    TABLE_SUFFIXES,
    ZIP,
    peek,
    unpacked,
)
from msabert.pipeline.sources.drafts.drafts import DRAFT_SUFFIXES, read_draft
from msabert.pipeline.sources.drafts.pdf import SCAN
from msabert.pipeline.sources.files import (
    file_name,
    filesystem,
    located,
    open_file,
    suffix,
    visible_files,
)
from msabert.pipeline.sources.formats.weekly_file import HEAD_BYTES, is_uspto, read_weekly, root_tag
from msabert.pipeline.sources.tables.columns import Choices, Columns
from msabert.pipeline.sources.tables.joins import Shape, belong_together, joined_documents, shape_of
from msabert.pipeline.sources.tables.table_reader import (
    TableFile,
    json_files,
    open_table,
    starts_like_table,
)
from msabert.pipeline.sources.tables.user_tables import row_documents

_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF87a", b"GIF89a")


def read_documents(
    path: str, name: str | None = None, columns: Choices | None = None
) -> Iterator[Patent | Skipped]:
    """Stream the documents of a file. `name` stands for the file's own, in results and messages.

    A document that cannot be read is `Skipped`; a file that cannot be read is an error.
    """
    path = str(path)
    name = name or file_name(path)
    if filesystem(path).isdir(path):
        with open_table(path, columns, name) as table:
            yield from _read_table(table)
        return
    with open_file(path) as file:
        yield from read_open_file(file, name, columns)


def read_open_file(
    packed: IO[bytes], name: str, columns: Choices | None = None
) -> Iterator[Patent | Skipped]:
    with unpacked(packed, name) as (file, ending):
        kind = _kind(file, name, ending, columns)
        if kind == "uspto":
            yield from read_weekly(file.read(HEAD_BYTES), file, name)
        elif kind == "uspto-zip":
            yield from _read_zip(file, name)
        elif kind == "table":
            yield from _read_table(TableFile(file, name, ending, columns))
        else:
            yield read_draft(file, name, kind)


@contextmanager
def peek_table(packed: IO[bytes], name: str, columns: Choices | None) -> Iterator[TableFile]:
    """An open file as a table or a list, whatever else it may be."""
    with unpacked(packed, name) as (file, ending):
        yield TableFile(file, name, ending, columns)


def table_columns(packed: IO[bytes], name: str, columns: Choices | None) -> Columns | None:
    """None for what is no table with rows."""
    with suppress(MsabertError), unpacked(packed, name) as (file, ending):
        if _kind(file, name, ending, columns) == "table":
            return next((row.columns for row in TableFile(file, name, ending, columns).rows()), None)
    return None


def read_together(
    columns: Mapping[str, Choices], wanted: Set[str] | None = None
) -> Iterator[Patent | Skipped]:
    """The documents of one of the groups that `group_files` gives, with each path's `--column`."""
    if len(columns) == 1 and wanted is None:
        ((path, choices),) = columns.items()
        yield from read_documents(path, columns=choices)
        return
    with ExitStack() as stack:
        tables = (open_table(path, choices, file_name(path)) for path, choices in columns.items())
        yield from joined_documents(list(map(stack.enter_context, tables)), wanted)


def file_documents(
    paths: Sequence[str], columns: Choices, alone: bool = True
) -> Iterator[Patent | Skipped]:
    """An unreadable file is `Skipped`, and stops no other. If it is all the input, it is an error."""
    for group in (groups := file_groups(paths, columns)):
        started = False
        try:
            for document in read_together(group):
                started = True
                yield document
        except MsabertError as error:
            if alone and len(groups) == 1 and not started:
                raise
            names = " and ".join(map(file_name, group))
            yield Skipped(document=names, reason="unreadable file", detail=str(error))


def group_files(paths: Sequence[str], shapes: Mapping[str, Shape]) -> list[list[str]]:
    """Each file alone, except that tables with different sections form one group."""
    joined = [path for path in paths if path in shapes and shapes[path].joinable]
    if not belong_together([shapes[path] for path in joined]):
        return [[path] for path in paths]
    later = set(joined[1:])
    return [joined if path == joined[0] else [path] for path in paths if path not in later]


def file_groups(paths: Sequence[str], columns: Choices) -> list[dict[str, Choices]]:
    """What to give `read_together`, for a caller that has the same `--column` for every file."""
    shapes = {p: shape for p in paths if len(paths) > 1 and (shape := examine(p, columns)[1])}
    return [dict.fromkeys(group, columns) for group in group_files(paths, shapes)]


def examine(path: str, columns: Choices) -> tuple[bool, Shape | None]:
    """Whether a file is USPTO text, and its shape if it is a table. Faults show when it is read."""
    with suppress(MsabertError):
        if filesystem(path).isdir(path):
            with open_table(path, columns) as table:
                return False, shape_of(table)
        with open_file(path) as packed, unpacked(packed, path) as (file, ending):
            if (kind := _kind(file, path, ending, columns)) == "table":
                return False, shape_of(TableFile(file, path, ending, columns))
            return kind.startswith("uspto"), None
    return suffix(path) == ".xml", None


def expand(paths: Iterable[str]) -> list[str]:
    """The files that paths, globs and folders name, each once.

    A folder gives its USPTO files. One that has JSON files instead stays as it is: it is one table.
    """
    found: list[str] = []
    for path in map(str, paths):
        fs = filesystem(path)
        matches = [path] if fs.exists(path) else located(path, fs.glob(path))
        if not matches:
            raise MsabertError(f"No file matches {path}. Check the path.")
        for match in matches:
            found += _in_folder(match) if fs.isdir(match) else [match]
    return list(dict.fromkeys(found))


def _read_table(table: TableFile) -> Iterator[Patent | Skipped]:
    return joined_documents([table]) if shape_of(table).per_claim else row_documents(table)


def _kind(file: IO[bytes], name: str, ending: str, columns: Choices | None) -> str:
    """`uspto`, `uspto-zip`, `table`, or a draft's `word`, `pdf`, `markdown` or `text`."""
    head = peek(file, HEAD_BYTES)
    if is_uspto(head):
        return "uspto"
    if head.startswith(ZIP):
        with open_zip(file, name) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return "table"
            if any(re.fullmatch(r"word/[^/]*document[^/]*\.xml", part) for part in archive.namelist()):
                return "word"
            if _holds_uspto(archive):
                return "uspto-zip"
        raise MsabertError(
            f"{name} holds no USPTO full text, nor just one table. Unpack it, and name the files in it."
        )
    if head.startswith(b"%PDF"):
        return "pdf"
    if head.startswith((PARQUET, b"<stata_dta>")) or (head.startswith(OLD_OFFICE) and ending != ".doc"):
        return "table"
    if problem := _problem(head, ending):
        raise MsabertError(f"{name} {problem}")
    if ending in (".md", ".markdown"):
        return "markdown"
    return "table" if ending in TABLE_SUFFIXES or starts_like_table(head, columns) else "text"


def _problem(head: bytes, ending: str) -> str | None:
    """Why a file whose first bytes show no format cannot be a table or a draft either."""
    if not head.strip():
        return "is empty. Download or save it again."
    if head.startswith((b"{\\rtf", OLD_OFFICE)):
        return "is RTF or an old Word file. Save it as .docx."
    if head.startswith(_IMAGES) or (mimetypes.guess_type("a" + ending)[0] or "").startswith("image/"):
        return SCAN
    if head.startswith(GZIP):
        return "is packed twice. Unpack it first."
    root = root_tag(head) if ending not in (".md", ".markdown") else None
    if root and ending == ".xls":
        return "is a web page or XML, though named .xls. Open it in Excel, and save it as .xlsx."
    if root and root.lower() in ("html", "head", "body", "error"):
        return "is an HTML or error page, not a patent. If it was downloaded, that failed: try again."
    if root:
        return f"is XML with the root <{root[:40]}>, which is no USPTO full text."
    if ending in (".zip", ".docx", ".xlsx", ".xml", ".pdf"):
        return f"does not hold what {ending} promises. Download or save it again."
    if ending in (*TABLE_SUFFIXES, *DRAFT_SUFFIXES):
        return None
    return (
        "is in an unknown format. msabert reads USPTO full text (XML, SGML, APS, zip), tables "
        "(csv, tsv, xlsx, xls, json, jsonl, parquet, dta) and drafts (txt, md, docx, pdf)."
    )


def _in_folder(folder: str) -> list[str]:
    files = [path for path in visible_files(folder) if _belongs(path)]
    if not files and not json_files(folder):
        raise MsabertError(
            f"{folder} holds no USPTO files (.xml, .zip, .sgm or APS .txt) and no .json files. "
            "Name tables and drafts one by one, or with a glob such as '*.docx'."
        )
    return files or [folder.rstrip("/")]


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
    for member in visible_members(archive):
        with archive.open(member) as file:
            yield member.filename, file.read(HEAD_BYTES), file


def _holds_uspto(archive: zipfile.ZipFile) -> bool:
    return any(is_uspto(head) for _, head, _ in _members(archive))


def _read_zip(file: IO[bytes], name: str) -> Iterator[Patent | Skipped]:
    with open_zip(file, name) as archive:
        for member, head, rest in _members(archive):
            if is_uspto(head):
                yield from read_weekly(head, rest, name)
            else:
                yield Skipped(document=member, reason="not a patent document", detail=f"in {name}")
