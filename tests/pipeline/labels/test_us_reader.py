"""The tables as other people save them, and as they arrive broken."""

import re
import zipfile
from datetime import date, timedelta

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.patent.numbers import patent_id
from msabert.pipeline.labels.uspto.database import temporary_database
from msabert.pipeline.sources import blocks
from msabert.pipeline.sources.patentsview.reader import document_numbers
from msabert.pipeline.sources.patentsview.table_files import find_table_files
from msabert.pipeline.synthetic.us_tables import CODES, write_fees, write_zip
from msabert.storage.labels.us_outcomes import US_COLUMNS
from tests.folders import contents
from tests.oecd import column, labelled, notes
from tests.us_tables import END, fee_lines, hold, rewrite, text_of, write_all, write_tables

FEE_FILE = "MaintFeeEvents_20210106.zip"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    dataset = hold(folder / "data")
    frame = labelled(dataset, outcomes=str(write_all(folder / "tables"))).frame
    return dataset, frame[list(US_COLUMNS)], folder / "data"


@pytest.fixture
def tables(tmp_path):
    return write_all(tmp_path / "tables")


@pytest.fixture(scope="module")
def database():
    with temporary_database() as database:
        yield database


def unpacked_by_a_browser(folder):
    for path in list(folder.iterdir()):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder / "Downloads" / path.stem)
        path.unlink()
    (table := folder / "Downloads/g_patent.tsv/g_patent.tsv").rename(
        table.with_name("G_Patent (1).TSV")
    )


def saved_again_on_windows(folder):
    """With the columns turned round and in capitals, few quotes, empty rows, and counts like 12.0."""
    for path in folder.glob("*.tsv.zip"):
        table = pd.read_csv(path, sep="\t", dtype=str).iloc[::-1, ::-1].rename(columns=str.upper)
        for name in table.columns.intersection(["NUM_CLAIMS", "WITHDRAWN", "WIPO_FIELD_ID"]):
            table[name] += ".0"
        text = table.to_csv(sep="\t", index=False, lineterminator="\r\n")
        write_zip(path, {"table.tsv": f"\ufeff{text}\r\n" + "\t" * (table.shape[1] - 1) + "\r\n"})
    write_fees(folder, END, [line.rstrip() + "\r" for line in [*fee_lines(), ""]])


def with_numbers_spelt_out(folder):
    rewrite(folder, "g_patent", lambda text: re.sub(r'(?m)^"(\d{7})"', r'"US0\1B2"', text))
    rewrite(folder, "g_us_patent_citation", lambda text: text.replace("D650000", "D0650000"))
    rewrite(folder, "g_us_application_citation", lambda text: text.replace('"2010', '"US 2010/'))


def beside_an_older_fee_file(folder):
    write_fees(folder, date(2020, 1, 6), fee_lines()[:1])


@pytest.mark.parametrize(
    "change",
    [unpacked_by_a_browser, saved_again_on_windows, with_numbers_spelt_out, beside_an_older_fee_file],
)
def test_another_form_of_the_tables_gives_the_same_labels(clean, tables, tmp_path, change, monkeypatch):
    change(tables)
    if change is unpacked_by_a_browser:
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)  # Some blocks end within a quoted title.
    labels = labelled(hold(tmp_path / "data"), outcomes=str(tables))
    pd.testing.assert_frame_equal(labels.frame[list(US_COLUMNS)], clean[1])
    assert "unreadable" not in notes(labels)


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["{}", "US{}", "US {} B2", "us{}a1", " {} ", "{}.0"]),
            st.one_of(
                st.integers(1_000_000, 12_999_999).flatmap(
                    lambda n: st.sampled_from([f"{n}", f"{n:08d}", f"{n:,}"])
                ),
                st.integers(100_000, 1_099_999).map("D{:07d}".format),
                st.integers(10_000, 59_999).flatmap(
                    lambda n: st.sampled_from([f"RE{n}", f"PP{n:06d}"])
                ),
                st.integers(1, 999_999).flatmap(
                    lambda n: st.sampled_from([f"2011{n:07d}", f"2011/{n:07d}"])
                ),
            ),
        ),
        min_size=50,
        max_size=60,
    )
)
def test_numbers_are_read_as_the_documents_ids_are(database, spellings):
    texts = [frame.format(number) for frame, number in spellings]
    numbers = document_numbers(pa.array(texts)).to_pylist()
    read = database.execute("SELECT id_of(n) FROM unnest(?) AS given(n)", [numbers]).fetchall()
    assert [found for (found,) in read] == [patent_id(text) or "unread" for text in texts]


def cut_zip(folder):
    path = folder / "g_us_patent_citation.tsv.zip"
    path.write_bytes(path.read_bytes()[:-40])


def flipped_bit(folder):
    rewrite(folder, "g_patent", str.upper)  # A table that has been joined is not read again.
    path = folder / "g_patent.tsv.zip"
    content = bytearray(path.read_bytes())
    content[200] ^= 1
    path.write_bytes(content)


def cut_text(folder):
    path = folder / "g_us_patent_citation.tsv.zip"
    path.with_suffix("").write_text(text_of(path)[:-20])
    path.unlink()


def two_releases_of_one_table(folder):
    (folder / "g_patent.tsv").write_text(text_of(folder / "g_patent.tsv.zip")[:-20])


def replaced(old, new, table="g_patent"):
    return lambda folder: rewrite(folder, table, lambda text: re.sub(old, new, text))


def fees(change, codes=CODES):
    return lambda folder: write_fees(folder, END, map(change, fee_lines()), codes)


def undated_fees(folder):
    write_zip(folder / "MaintFeeEvents.zip", {"events.txt": text_of(folder / FEE_FILE)})
    (folder / FEE_FILE).unlink()


BROKEN = {
    "g_us_patent_citation.tsv.zip is a truncated": cut_zip,
    "g_patent.tsv.zip is a truncated or damaged": flipped_bit,
    "g_us_patent_citation.tsv.* cut short": cut_text,
    "g_patent.tsv are different releases": two_releases_of_one_table,
    "g_patent.tsv.zip has no patent_date column": replaced("patent_date", "date"),
    "g_patent.tsv.zip has no patent_id .* tabs": replaced("\t", ","),
    "g_patent.tsv.zip has two patent_id": replaced("patent_type", "patent_id"),
    "g_patent.tsv.zip has a header and no rows": replaced("(?s)\n.*", "\n"),
    "g_patent.tsv.zip has '03/01/2011' in patent_date": replaced(r"(\d{4})-(\d\d)-(\d\d)", r"\2/\3/\1"),
    "g_patent.tsv.zip has '8.00001E.06' in patent_id": replaced("8000001", "8.00001E+06"),
    "g_patent.tsv.zip has a line of over 1 MB": replaced("$", "x" * (2**23 + 2**21)),
    "g_application.tsv.zip and .*g_patent.tsv.zip are of different": replaced('(?s)"10900000".*', ""),
    f"{FEE_FILE} are not where they should be: .* lines are like": fees(lambda line: line[6:]),
    f"{FEE_FILE} .* not in the order": fees(lambda s: s[:25] + s[43:52] + s[34:43] + s[25:34] + s[52:]),
    f"{FEE_FILE} .* another grant date": fees(lambda line: line[:34] + line[25:34] + line[43:]),
    f"{FEE_FILE} .* code of a payment": fees(lambda line: line[:52] + "PAID"),
    f"{FEE_FILE} gives M1552 as 'Surcharge'": fees(str, {"M1552": "Surcharge"}),
    "MaintFeeEvents.zip does not name its date": undated_fees,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_table_is_named_with_the_cause_and_the_labels_stay(clean, tables, message):
    dataset, _, path = clean
    before = contents(path)
    BROKEN[message](tables)
    with pytest.raises(MsabertError, match=message):
        labelled(dataset, outcomes=str(tables))
    assert contents(path) == before


@pytest.mark.parametrize("table", ["g_us_patent_citation", "pg_published_application"])
def test_a_table_of_an_older_release_does_not_pass_for_a_quiet_quarter(tmp_path, table):
    def release(name, weeks):
        grants = {str(8_000_000 + n): (str(END + timedelta(weeks=n)), [1], 1) for n in range(weeks)}
        published = {f"2010{grant}": ("2009-02-02", grant) for grant in grants}
        citations = [(grant, cited) for grant in grants for cited in ("7000000", "20108000000")]
        return write_tables(tmp_path / name, grants, (), citations, published)

    new = release("new", 52)
    (release("old", 39) / f"{table}.tsv.zip").replace(new / f"{table}.tsv.zip")
    with pytest.raises(MsabertError, match=rf"{table}\.tsv\.zip .*different releases"):
        labelled(hold(tmp_path / "data"), outcomes=str(new))


def test_a_few_odd_values_are_counted_and_a_new_fee_code_is_taken_from_the_list(tables, tmp_path):
    rewrite(tables, "g_us_patent_citation", lambda text: text.replace("3000000", "see text"))
    codes = CODES | {"M4552": "Payment of Maintenance Fee, 8th Year, New Entity"}
    write_fees(tables, END, fee_lines({"8000002": "M1551 M4552"}), codes)
    labels = labelled(hold(tmp_path / "data"), outcomes=str(tables))
    assert "g_us_patent_citation.tsv.zip: 1 unreadable values, as 'see text'" in notes(labels)
    assert column(labels, "us_renewed_8y") == {"US8000002": 1}


def test_a_folder_without_tables_says_how_to_get_them(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(MsabertError, match=r"found: notes.txt.*fetch-outcomes"):
        find_table_files(str(tmp_path))
    with pytest.raises(MsabertError, match=r"is no folder.*--forget outcomes"):
        find_table_files(str(tmp_path / "moved"))
