"""Tables laid out as patent databases export them. Their content is invented."""

import json
from datetime import date

import pytest

from msabert.notices import MsabertError
from msabert.pipeline.sources.read import expand, read_documents
from tests import user_files


def read(folder, rows, **columns):
    (folder / "export.csv").write_bytes(user_files.table(rows, "csv"))
    return list(read_documents(str(folder / "export.csv"), columns=columns))


EXPORTS = {
    "espacenet": {
        "No": "1",
        "Title": "Loom",
        "Publication number": "US2019000777A1\nUS10300007B2",
        "Earliest priority": "2016-03-04",
        "IPC": "D03D49/04\nD03D51/00",
        "CPC": "D03D49/04 (EP,US)",
        "Publication date": "2019-01-03\n2019-05-28",
    },
    "espacenet-classic": {
        "Title": "Loom",
        "Publication number": "US2019000777 (A1); US10300007 (B2)",
        "Publication date": "2019-05-28",
        "Cooperative Patent Classification": "D03D49/04",
    },
    "patentscope": {
        "Application Id": "US234567890",
        "Publication Number": "10300007",
        "Publication Date": "28.05.2019",
        "Country": "US",
        "Title": "[FR] Métier [EN] Loom",
        "I P C": "D03D 49/04",
    },
    "derwent": {
        "Publication Number": "US10300007B2",
        "Title - DWPI": "Weaving machine has a frame",
        "Title (English)": "Loom",
        "CPC - Current": "D03D004904",
        "Publication Date": "2019-05-28",
    },
    "orbit": {
        "Publication numbers": "EP3100007 A1\nUS20190000777 A1\nUS10300007 B2",
        "English title": "(EP3100007)\nWeaving machine\n(US10300007)\nLoom",
        "IPC - International classification": "D03D-049/04*",
        "Publication dates": "2018-12-05\n2019-01-03\n2019-05-28",
    },
}


@pytest.mark.parametrize("maker", EXPORTS)
def test_an_export_gives_its_us_grant_title_code_and_date(tmp_path, maker):
    (patent,) = read(tmp_path, [list(EXPORTS[maker]), list(EXPORTS[maker].values())])
    assert (patent.id, patent.title, patent.cpc) == ("US10300007", "Loom", ("D03D49/04",))
    assert patent.publication_date == date(2019, 5, 28)
    assert patent.priority_date == (date(2016, 3, 4) if maker == "espacenet" else None)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("US2019000777-A1; US10300007-B2", "US10300007"),
        ("WO2018000007A1 | US2019000777A1", "US20190000777"),
        ("EP3100007A1 US10300007B2", "US10300007"),
        ("US 10,300,007 B2, US 10,300,008 B2", "US10300007"),
        ("US10300007 B2 2019-05-28 [US10300007]\nCN108000007 A 2018-05-01", "US10300007"),
        ("EP3100007 A1\nEP3100007 B1", "EP3100007 A1"),
        ("US20190000777A1-20190103", "US20190000777"),
        ("Case 7; second draft", "Case 7; second draft"),
    ],
)
def test_of_several_numbers_the_us_grant_counts_else_the_us_publication(tmp_path, cell, expected):
    assert read(tmp_path, [["id", "title"], [cell, "Loom"]])[0].id == expected


@pytest.mark.parametrize(
    ("header", "countries", "columns", "expected"),
    [
        (["PATENT", "COUNTRY"], ["JP", "DE"], {}, "US6100007"),
        (["patent_id", "country"], ["JP", "WO"], {}, "JP 6100007"),
        (["Patent number", "Jurisdiction"], ["JP", "US"], {}, "JP 6100007"),
        (["Patent number", "Country"], ["JP", "US"], {"country": "country"}, "JP 6100007"),
        (["Number", "Country"], ["JP", "US"], {}, "JP 6100007"),
        (["Number", "Country"], ["JP", "US"], {"country": ""}, "US6100007"),
    ],
)
def test_a_country_is_the_office_only_where_the_table_suggests_it(
    tmp_path, header, countries, columns, expected
):
    rows = [[*header, "title"], *([6100007 + n, c, "Loom"] for n, c in enumerate(countries))]
    assert read(tmp_path, rows, **columns)[0].id == expected


def test_an_application_id_is_an_id_only_with_its_office(tmp_path):
    rows = [["Application Id", "Title"], ["WO2018000007", "Loom"], ["12345678", "Reed"]]
    assert [patent.id for patent in read(tmp_path, rows)] == ["WO2018000007", "export-2"]


def test_no_date_of_a_patent_lies_in_the_future(tmp_path):
    rows = [
        ["title", "Application Date", "Publication Date", "Publication Year"],
        ["Loom", "17/04/59", "23/10/62", ""],
        ["Reed", "17/04/19", "23/10/21", "1921"],
        ["Heddle", "17/04/19", "23/10/21", "2021"],
        ["Shuttle", "1074-04-17", "2962-10-23", ""],
    ]
    days = [(p.filing_date, p.publication_date) for p in read(tmp_path, rows)]
    years = [tuple(day and day.year for day in pair) for pair in days]
    assert years == [(1959, 1962), (1919, 1921), (2019, 2021), (None, None)]


def test_one_line_names_each_columns_fate_and_unread_values_are_counted(tmp_path, command):
    (path := tmp_path / "t.csv").write_text(
        "Ref,Title,Gist,IPC,size,size\nx1,Loom,It weaves.,see note; D03D,1,2\nx2,Reed,,999,3,4\n"
    )
    said = command("parse", path).err.splitlines()
    assert said[0].startswith(
        "t.csv: title from Title, ipc from IPC. Not used: Ref, Gist, size, size (2)."
    )
    assert "--column FIELD=NAME" in said[0]
    assert "column IPC: 2 values" in said[1] and "line 2: 'SEE NOTE'" in said[1]
    result = command(
        "parse", path, "--column", "id=ref", "--column", "abstract=Gist", "--column", "ipc="
    )
    first = json.loads(result.out.splitlines()[0])
    assert (first["id"], first["abstract"], first["ipc"]) == ("x1", "It weaves.", [])
    assert "no column Gits" in command("parse", path, "--column", "abstract=Gits").err


def test_the_user_chooses_between_two_columns_of_one_section(tmp_path):
    rows = [["Title", "Title", "Claims"], ["Webstuhl", "Loom", "12"]]
    with pytest.raises(MsabertError, match=r"title=Title.*Title \(2\)"):
        read(tmp_path, rows)
    (patent,) = read(tmp_path, rows, title="Title (2)")
    assert (patent.title, patent.claims, patent.cells) == (
        "Loom",
        "",
        {"Title": "Webstuhl", "Claims": "12"},
    )


def test_nested_fields_give_the_english_text_and_the_first_code_first(tmp_path):
    record = {
        "publication_number": "US-10300007-B2",
        "application_number": "US-201715400007-A",
        "title_localized": [{"text": "Webstuhl", "language": "de"}, {"text": "Loom", "language": "en"}],
        "cpc": [{"code": "D03D51/00", "first": False}, {"code": "D03D49/04", "first": True}],
        "priority_date": 0,
    }
    (tmp_path / "a.json").write_text(json.dumps(record))
    (patent,) = read_documents(str(tmp_path / "a.json"))
    assert (patent.id, patent.application_number, patent.title) == ("US10300007", "15400007", "Loom")
    assert patent.cpc == ("D03D49/04", "D03D51/00")


def test_a_folder_of_json_files_is_one_table(tmp_path):
    claims = "1-3. (canceled) 4. A loom as in FIG. 5. It weaves. 5. The loom of claim 4. 6 . A reed."
    for n in range(2):
        record = {"publication_number": f"US2019000077{n}A1-20190103", "claims": claims}
        record |= {"cpc_labels": ["D03J100", "D03D4904"], "main_cpc_label": "D03D4904"}
        (tmp_path / f"1540000{n}.json").write_text(json.dumps(record))
    (tmp_path / "15400009.json").write_text('{"title": ')
    (folder,) = expand([str(tmp_path)])
    first, second, broken = read_documents(folder)
    assert (first.id, second.id, first.cpc) == ("US20190000770", "US20190000771", ("D03D", "D03J"))
    assert [line[:4] for line in first.claims.split("\n")] == ["1-3.", "4. A", "5. T", "6 . "]
    assert broken.reason == "malformed row" and "15400009.json" in broken.detail
