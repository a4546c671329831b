"""The USPTO's maintenance fee events: a line for each, with fields at fixed places and no header."""

import re
from codecs import BOM_UTF8
from collections.abc import Generator
from contextlib import closing
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from msabert.notices import MsabertError
from msabert.pipeline.labels.uspto.database import Database, fill_table
from msabert.pipeline.sources.archives import open_archive
from msabert.pipeline.sources.blocks import blocks, parse_block
from msabert.pipeline.sources.files import file_name, open_file
from msabert.pipeline.sources.patentsview.reader import AS_SERVED, DAY, document_numbers
from msabert.pipeline.sources.patentsview.table_files import MAX_TABLE_BYTES, TableFile, date_in_name

SECOND_FEE = ("M1552", "M2552", "M3552", "M171", "M174", "M184", "M274", "M284")
MAX_ODD_LINES = 0.01
MAX_LIST_BYTES = 2**20

_CODE_LIST = re.compile(r"MaintFeeEventsDesc.*\.txt", re.IGNORECASE)
_LAYOUT = (
    "Expected are the patent number in columns 1-13, the dates of filing, grant and event in 26-33, "
    "35-42 and 44-51, and the event's code from 53."
)
_LINE = r"^.{13} .{8} . .{8} .{8} .{8} [A-Z][^ ]{1,4}$"
_BY_PATENT = """
CREATE TABLE fees AS
SELECT patent_id, min(granted) AS grant_date,
    -- Without a lapse, an unpaid fee may have been paid on the patent's reissue.
    CASE WHEN bool_or(list_contains($codes, code)) THEN true
        WHEN bool_or(code = 'EXP.') THEN false END AS second_fee_paid
FROM fee_events WHERE fault IS NULL GROUP BY patent_id
"""


def fees_until(file: TableFile) -> date:
    """The day of the file, from its name. The latest event is no guide: one typing error moves it."""
    digits = date_in_name(file_name(file.member or "")) or date_in_name(file.path.name)
    try:
        return date.fromisoformat(digits)
    except ValueError:
        raise MsabertError(
            f"{file.path} does not name its date, which decides what is too recent to label. Name it "
            "as the USPTO does, as in MaintFeeEvents_20251202.zip."
        ) from None


def load_fees(database: Database, file: TableFile | None) -> list[str]:
    """Create `fees`, with a row for each patent. Call it once `g_patent` is loaded. Returns notes."""
    codes = second_fee_codes(file) if file else list(SECOND_FEE)
    with closing(_lines(file)) as parts:
        fill_table(database, "fee_events", map(_events, parts))
    database.execute(_BY_PATENT, {"codes": codes})
    return _checked(database, file) if file else []


def second_fee_codes(file: TableFile) -> list[str]:
    """The codes that we know, checked against the USPTO's list, and any more that it has."""
    codes = set(SECOND_FEE)
    for line in _code_list(file).decode("ascii", "replace").splitlines():
        code, _, meaning = " ".join(line.split()).partition(" ")
        if re.match(r"payment of maintenance fee,? 8th y", meaning, re.IGNORECASE):
            codes.add(code)
        elif code in SECOND_FEE and not re.search(r"\b(8th|eighth|7\.5|second)", meaning.lower()):
            raise MsabertError(
                f"The code list of {file.path} gives {code} as {meaning[:80]!r}, where the fee of the "
                "8th year is expected. Move the fee files away to go on without renewals."
            )
    return sorted(codes)


def _code_list(file: TableFile) -> bytes:
    """It lies beside the events, in their zip or their folder."""
    if file.member:
        with open_archive((str(file.path),), MAX_TABLE_BYTES) as archive:
            for name in archive.namelist():
                if _CODE_LIST.fullmatch(file_name(name)):
                    return archive.open(name).read(MAX_LIST_BYTES)
        return b""
    for path in sorted(file.path.parent.iterdir(), reverse=True):
        if _CODE_LIST.fullmatch(path.name):
            with open_file(str(path)) as listed:
                return listed.read(MAX_LIST_BYTES)
    return b""


def _events(lines: pa.Array) -> pa.Table:
    lines = pc.ascii_rtrim_whitespace(lines)
    lines = lines.filter(pc.not_equal(lines, ""))
    number, filed, granted, happened, code = (
        pc.binary_slice(lines.view(pa.binary()), *place).view(pa.string())
        for place in ((0, 13), (25, 33), (34, 42), (43, 51), (52, 57))
    )
    patent, day = document_numbers(pc.ascii_ltrim(number, "0 ")), DAY.read(granted)
    sound = pc.and_(pc.match_substring_regex(lines, _LINE), pc.and_(patent.is_valid(), day.is_valid()))
    return pa.table(
        {
            "patent_id": patent,
            "granted": day,
            "in_order": pc.and_(pc.less_equal(filed, granted), pc.less_equal(granted, happened)),
            "code": code,
            "fault": pc.if_else(sound, None, lines),
        }
    )


def _lines(file: TableFile | None) -> Generator[pa.Array, None, None]:
    """A block's lines at a time, after an empty first part."""
    yield pa.array([], pa.string())
    if file is None:
        return
    with file.open() as stream, closing(blocks(stream, file.path)) as source:
        for block in source:
            try:
                text = block.removeprefix(BOM_UTF8).decode("ascii").encode()
                yield parse_block(text, 1, [0], delimiter="\x1f", quote_char=False)[0].combine_chunks()
            except (pa.ArrowInvalid, UnicodeDecodeError):
                raise MsabertError(f"{file.path} is not plain ASCII text. {AS_SERVED}") from None


def _checked(database: Database, file: TableFile) -> list[str]:
    [(lines, odd, example, ordered, known)] = database.execute(
        "SELECT count(*), count(fault), min(fault)[:80], count(*) FILTER (in_order), "
        "count(*) FILTER (code[:2] IN ('M1', 'M2', 'M3', 'EX')) FROM fee_events"
    ).fetchall()
    [(shared, differing)] = database.execute(
        "SELECT count(*), count(*) FILTER (grant_date <> patent_date) "
        "FROM fees JOIN g_patent USING (patent_id)"
    ).fetchall()
    if not lines:
        raise MsabertError(f"{file.path} has no events. Download it again.")
    if odd > MAX_ODD_LINES * lines:
        cause = f"{odd:,} of {lines:,} lines are like {example!r}"
    elif 2 * ordered < lines:
        cause = "in most lines the dates are not in the order of filing, grant and event"
    elif not known:
        cause = "no line has the code of a payment or a lapse, such as M1551 or EXP."
    elif 2 * differing > shared:
        cause = f"{differing:,} of {shared:,} patents have another grant date in g_patent"
    else:
        return [f"{file.path.name}: {odd:,} unreadable lines, as {example!r}."] if odd else []
    raise MsabertError(f"The fields of {file.path} are not where they should be: {cause}. {_LAYOUT}")
