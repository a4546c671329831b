"""Fuzz a reader with damaged files, under a cap on memory. Exits 1 on a traceback or a hang.

    python -m benchmarks.fuzzing numbers|tables|drafts --minutes 10 --keep DIR

Each input is a small synthetic file with random changes: to its bytes, to its text before it is packed,
or to one part of its zip. A reader may refuse it with a message, and nothing else.
"""

import argparse
import gzip
import io
import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

from msabert.notices import MsabertError
from msabert.pipeline.sources.read import read_documents, read_together
from msabert.pipeline.sources.tables import grids as delimited
from msabert.pipeline.sources.tables.lists import read_numbers
from tests import user_files

MEMORY_BYTES, HANG_SECONDS = 4 * 2**30, 20
PIECES = [
    *"\"',;|\t\n\r\0()[]{}#*_:./- é²٣\ufeff\u2028",
    *("US", "EP", "N/A", "9" * 30, "1e999", "-1", "0", "29/02/00", "00000000", "(US9500001)", "[EN]"),
    *(
        "1. ",
        "2. ",
        "Claims\n",
        "ABSTRACT\n",
        "Title:",
        "id",
        "title",
        "country",
        "claim_number",
        "null",
    ),
    *(
        "\\ud800",
        "A47J",
        "[" * 3000,
        "a" * 30_000,
        " " * 30_000,
        "1," * 15_000,
        "(" * 30_000,
        "US " * 10_000,
    ),
]
ROWS = [
    ["Publication number", "Country", "Title", "Claims", "IPC", "Filing date", "Publication date"],
    [
        "US2016000123 (A1); US9500002 (B2)",
        "US",
        "(US9500002)\nPot",
        "1. A. 2. B.",
        "A47J-0027/21",
        "25/01/64",
        "",
    ],
    ["9500003", "JP", "[EN] Café", "1. A pan.", "H05B 3; E06C", "20150601", "2016-01-07\n2016-11-22"],
    ["D701,016", "", "Loom", "", "A47J2721", "Jun 1, 2015", "42000"],
]
CLAIMS = """patent_id\tclaim_sequence\tclaim_text
9500002\t1\t"2. The pot."
9500002\t0\t"1. A pot."
H1\t0\tA flare.
"""
NESTED = '{"id": "US-9500001-B2", "title": [{"text": "A", "lang": "en"}], "cpc": [{"code": "A47J"}]}\n'
LIST = "# ours\n1. US 7,861,515 B2\nD701,016, 987654\nEP,3857543,B1\n17/248,024\tUS2023067653A1\n"
DRAFT = (
    "PROVISIONAL PATENT APPLICATION\n\nQUIET KETTLE\n\nBACKGROUND\n[0001] Kettles are **loud**.\n\n"
    "## Claims (draft)\n1. A kettle with:\n- a lid.\n2. The kettle of claim 1.\n\n"
    "Abstract: A kettle.\n\nOATH\n"
)


class HangError(BaseException):
    """Not an `Exception`, so that no reader can take it for a damaged file."""


def samples(reader: str) -> dict[str, bytes]:
    if reader == "drafts":
        pages = [DRAFT.splitlines()[:8], DRAFT.splitlines()[8:]]
        texts = {f"{n}.{ending}": DRAFT.encode() for n in range(8) for ending in ("txt", "md")}
        word = {f"{n}.docx": user_files.word_draft(by_style=bool(n)) for n in range(2)}
        return texts | word | {"a.pdf": user_files.pdf(pages, header="Pot", numbered=True)}
    files = {f"a.{ending}": user_files.table(ROWS, ending) for ending in user_files.ENDINGS}
    files |= {"b.csv": user_files.table(ROWS, "csv", ";", "cp1252"), "b.jsonl": NESTED.encode()}
    files |= {"c.txt": user_files.table(ROWS, "csv", "\t", "utf-16"), "c.tsv": CLAIMS.encode()}
    return files | ({f"{n}.txt": LIST.encode() for n in range(6)} if reader == "numbers" else {})


def changed(content: bytes, chance: random.Random) -> bytes:
    if content.startswith(b"\x1f\x8b") and chance.random() < 0.5:
        return gzip.compress(changed(gzip.decompress(content), chance))
    if content.startswith(b"PK") and chance.random() < 0.7:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        telling = [
            name for name in parts if any(w in name for w in ("sheet1", "document.", "numbering"))
        ]
        name = chance.choice([*telling * 5, *parts])
        return user_files.zipped(parts | {name: changed(parts[name], chance)})
    data = bytearray(content)
    for _ in range(chance.choice((1, 1, 2, 4, 10))):
        start, other = (chance.randrange(len(data) + 1) for _ in range(2))
        piece = chance.choice(
            [
                chance.choice(PIECES).encode(),
                chance.randbytes(chance.choice((1, 2, 4))),
                chance.choice((b"\xff", b"\0", b"\x7f", b"9")) * chance.choice((1, 4)),
                data[other : other + chance.randrange(80)],
            ]
        )
        data[start : start + chance.choice((0, len(piece), len(piece), chance.randrange(20)))] = piece
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.05 else data)


def read(reader: str, path: str, claims: str, chance: random.Random) -> None:
    if reader == "numbers":
        read_numbers(path)
    elif reader == "tables" and chance.random() < 0.3:
        list(read_together({path: {}, claims: {}}, chance.choice((None, {"US9500002"}))))
    else:
        list(read_documents(path))


def main() -> int:
    def hang(*_: object) -> None:
        raise HangError

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=("numbers", "tables", "drafts"))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, required=True, help="where failing inputs are written")
    options = parser.parse_args()
    files, chance, outcomes = samples(options.reader), random.Random(options.seed), Counter[str]()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, hang)
    logging.disable()
    warnings.simplefilter("error")
    delimited.BLOCK = 64
    end = time.monotonic() + 60 * options.minutes
    with tempfile.TemporaryDirectory() as folder:
        (claims := Path(folder, "claims.tsv")).write_text(CLAIMS)
        while time.monotonic() < end:
            path = Path(folder, chance.choice(list(files)))
            path.write_bytes(changed(files[path.name], chance))
            signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
            try:
                read(options.reader, str(path), str(claims), chance)
                outcome = "read"
            except MsabertError as error:
                outcome = "out of memory" if isinstance(error.__context__, MemoryError) else "refused"
            except (Exception, HangError) as error:
                frame = traceback.extract_tb(error.__traceback__)[-1 - isinstance(error, HangError)]
                outcome = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            signal.setitimer(signal.ITIMER_PROF, 0)
            outcomes[outcome] += 1
            if outcome not in ("read", "refused") and outcomes[outcome] <= 3:
                options.keep.mkdir(parents=True, exist_ok=True)
                (kept := options.keep / f"{outcomes.total()}-{path.name}").write_bytes(
                    path.read_bytes()
                )
                print(f"{outcome}: {kept}", flush=True)
    print(f"{outcomes.total():,} inputs in {time.process_time():.0f} s of CPU: {dict(outcomes)}")
    return int(bool(outcomes.keys() - {"read", "refused"}))


if __name__ == "__main__":
    sys.exit(main())
