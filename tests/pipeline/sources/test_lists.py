import openpyxl
import pytest

from msabert.notices import MsabertError, collected
from msabert.pipeline.sources.tables.lists import read_numbers

IDS = ["US7861515", "USD701016"]


def numbers(folder, text):
    (folder / "list.txt").write_text(text)
    return read_numbers(str(folder / "list.txt"))


@pytest.mark.parametrize(
    "text",
    [
        "US 7,861,515 B2\n\n# designs\nD701,016  # ours\nus07861515b2\n",
        "7,861,515, D701,016",
        "7861515,D701016",
        "US7861515B2 USD701016S",
        "1. 7,861,515\n2. D701,016",
        "Patent No.\n7,861,515\nD701,016\n",
        "US7861515\tPot\t4500000\nD701016\tPan\t5500000\n",
        "Accession\tBasic Patent Number\n2018000007\tUS7861515B2\n2018000008\tUSD701016S\n",
        "2018000007\tUS7861515B2\tPot\tCA\n2018000008\tUSD701016S\tPan\tUS\n",
        "Publication numbers\nEP3100007 A1; US7861515 B2\nUSD701016 S\n",
        "Export\nid;Application number;Publication number\n1;12345678;7861515\n2;29414573;D701016\n",
    ],
)
def test_numbers_are_found_as_people_list_them(tmp_path, text):
    found = numbers(tmp_path, text)
    assert (found.ids, found.skipped) == (IDS, [])


def test_a_workbook_without_a_header_keeps_its_first_number(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([7861515])
    book.active.append(["D701016"])
    book.save(tmp_path / "list.xlsx")
    assert read_numbers(str(tmp_path / "list.xlsx")).ids == IDS


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("EP 3857543 B1", "not a US number"),
        ("EP,3857543,B1", "not a US number"),
        ("ep;3857543", "not a US number"),
        ("country,number\nJP,6857543", "not a US number"),
        ("PCT/US2019/052648", "not a US number"),
        ("17/248,024", "an application number"),
        ("17248024", "an application number"),
        ("765432", "a patent from before 1976"),
        ("US 3,930,270 A", "a patent from before 1976"),
        ("2018000007\tEP3100007A1\tLoom\tDE", "not a US number"),
        ("17", "not a patent number"),
        ("2.023E+10", "not a patent number"),
    ],
)
def test_other_numbers_are_reported_and_never_read_as_us_patents(tmp_path, text, reason):
    found = numbers(tmp_path, text)
    assert (found.ids, [item.reason for item in found.skipped]) == ([], [reason])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "lists no numbers"),
        ("Application number,title\n12345678,Pot", "no column of patent numbers"),
    ],
)
def test_a_file_without_patent_numbers_says_so(tmp_path, text, message):
    with pytest.raises(MsabertError, match=message):
        numbers(tmp_path, text)


def test_the_user_may_name_the_column(tmp_path):
    (tmp_path / "list.csv").write_text("id,Ours\n1,7861515\n2,D701016\n")
    assert read_numbers(str(tmp_path / "list.csv"), columns={"id": "ours"}).ids == IDS


@pytest.mark.parametrize(
    "text",
    [
        "US7861515, and D701,016",
        "U.S. Patent Nos. 7,861,515 and D701,016.",
        "US 7861515 US D701016",
        "US 7,861,515 B2 Pot with a lid\nD701,016 - Pan",
        "https://patents.google.com/patent/US7861515B2/en USD701016.pdf",
        "7.861515E6\nhttps://patents.justia.com/patent/D701016",
        "title,url\nPot,https://patents.google.com/patent/US7861515\nPan,patents.google.com/patent/USD701016",
    ],
)
def test_a_sentence_an_address_or_a_title_hides_no_number(tmp_path, text):
    found = numbers(tmp_path, text)
    assert (found.ids, found.skipped) == (IDS, [])


@pytest.mark.parametrize("other", ["EP 1 234 567 A1", "DE 1234567", "US78x1516", "17/248,024", "Pot"])
@pytest.mark.parametrize("between", [", ", " ", " and "])
def test_a_piece_that_is_no_us_number_is_named_and_costs_no_other(tmp_path, other, between):
    with collected() as notices:
        found = numbers(tmp_path, between.join(["US7861515", other, "USD701016"]))
    assert found.ids == IDS
    assert other in " ".join([*(item.document for item in found.skipped), *map(str, notices)])


def test_digits_after_other_words_are_named_and_not_fetched(tmp_path):
    with collected() as notices:
        found = numbers(tmp_path, "7861515,Pot,4500000\nGerman patent 5500000")
    assert found.ids == IDS[:1] and "4500000" in str(notices[0])
    assert [item.document for item in found.skipped] == ["German patent 5500000"]
