"""Where a file that the user asked for may go."""

import os
import re
import sys
from collections.abc import Iterable

import pyarrow as pa

from msabert.notices import MsabertError, Remedy, say
from msabert.settings.base import STANDARD_OUTPUT
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.folder import Folder
from msabert.storage.base.scores import json_lines, table_format, write_scores
from msabert.storage.patents.aliases import read_aliases
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.runs import FILES, is_run
from msabert.storage.upkeep.layout import PARTS


def locate(url: str) -> tuple[Folder, str]:
    """The file's folder and name. It may not replace a part of a data folder or of a run."""
    parent, slash, name = url.rpartition("/")
    folder = Folder(parent or slash or ".")
    if not name or folder.fs.isdir(url):
        raise MsabertError(f"{url} is a folder. Name a file in it.")
    if (name in FILES and is_run(folder)) or _is_stored(url):
        raise MsabertError(f"msabert keeps its own data in {url}. Write to another file.")
    return folder, name


def refuse_input(dataset: Dataset, url: str) -> None:
    """Refuse to write over a file from which the data folder was built."""
    inputs = [
        *dataset.info().settings.get("labels", []),
        read_aliases(dataset).origin,
        *(s.name for s in read_catalogue(dataset).sources),
    ]
    if os.path.exists(url) and os.path.basename(url) in map(os.path.basename, inputs):
        raise MsabertError(
            f"{dataset} was built from a file named like {url}, which would be lost. Choose another."
        )


def _is_stored(url: str) -> bool:
    matches = (
        re.fullmatch(f"(.*)/{re.escape(p.place)}{p.names}", url) for p in PARTS if p.place != "scores"
    )
    return any(found and Dataset.at(found[1]).exists() for found in matches)


def check_outputs(
    table: str | None, page: str | None, inputs: Iterable[str | None], word: bool = False
) -> None:
    """Refuse a wrong `--out` or `--explain` before any work is done. `word` allows a Word file."""
    if table and table != STANDARD_OUTPUT:
        table_format(locate(table)[1])
    endings = (".html", ".docx") if word else (".html",)
    if page and not locate(page)[1].lower().endswith((*endings, ".htm")):
        raise MsabertError(f"{page} is no page.", Remedy("End {explain} in {0}.", " or ".join(endings)))
    read = {os.path.realpath(path) for path in inputs if path}
    for output in filter(None, (table, page)):
        if os.path.realpath(output) in read:
            raise MsabertError(f"{output} is also an input, and would be lost. Write to another file.")


def write_out(url: str, batches: Iterable[pa.Table]) -> None:
    if url == STANDARD_OUTPUT:
        sys.stdout.writelines(json_lines(batches))
    else:
        write_scores(*locate(url), batches)
        say(f"Wrote {url}")


def write_page(url: str, page: Iterable[bytes]) -> None:
    folder, name = locate(url)
    with folder.writing(name, private=True) as file:
        file.writelines(page)
    say(f"Wrote {url}")
