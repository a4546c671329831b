import pandas as pd
import pytest

from tests.folders import contents


@pytest.fixture
def tables(tmp_path):
    """Two tables without ids that share their name, and their first row."""
    paths = [tmp_path / side / "export.csv" for side in "ab"]
    for path, thing in zip(paths, ("kettle", "loom"), strict=True):
        path.parent.mkdir()
        path.write_text(f"title,good\nA valve,1\nA {thing},0\nThe {thing},1\n")
    return paths


@pytest.mark.parametrize("together", [True, False])
def test_two_tables_without_ids_never_become_one(msabert, tmp_path, tables, together):
    fetch = ["fetch-patents", "--data", tmp_path / "data", "--files"]
    assert together or msabert(*fetch, tables[0]).code == 0
    held = contents(tmp_path / "data/patents")
    result = msabert(*fetch, *tables[not together :])
    assert result.code == 1
    assert "b/export.csv has no id column" in result.err and "a/export.csv" in result.err
    assert contents(tmp_path / "data/patents") == held


def test_the_labels_of_one_table_never_land_on_the_text_of_another(msabert, tmp_path, tables):
    data = ["--data", tmp_path / "data"]
    msabert("fetch-patents", *data, "--files", tables[0])
    assert "its rows are not those" in msabert("build-labels", *data, "--labels", tables[1]).err
    assert msabert("build-labels", *data, "--labels", tables[0]).code == 0


def test_an_edited_table_replaces_its_rows_and_names_them(msabert, tmp_path, tables):
    fetch = ["fetch-patents", "--data", tmp_path / "data", "--files", tables[0]]
    assert "Repeated" not in msabert(*fetch).err
    tables[0].write_text(tables[0].read_text().replace("A kettle", "A quiet kettle"))
    assert "different text; the later one counts: export-2 (" in msabert(*fetch).err
    assert "A quiet kettle" in pd.read_parquet(tmp_path / "data/patents")["title"].tolist()


def test_an_id_that_one_table_repeats_with_other_text_is_named(msabert, tmp_path):
    (path := tmp_path / "t.csv").write_text("id,title\nx1,A loom\nx1,A kettle\nx2,A lens\nx2,A lens\n")
    said = msabert("fetch-patents", "--data", tmp_path / "data", "--files", path).err
    assert "x1 (t.csv)" in said and "x2" not in said


def test_a_released_folder_tells_its_table_from_another_of_that_name(msabert, released):
    (other := released / "other/notes.csv").parent.mkdir()
    other.write_text("title\nA plough\n")
    assert "an earlier notes.csv" in msabert("fetch-patents", "--data", "data", "--files", other).err
    other.write_text((released / "notes.csv").read_text() + "A plough,,1\n")
    assert "holds 65 patents" in msabert("fetch-patents", "--data", "data", "--files", other).err
