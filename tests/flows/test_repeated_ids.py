"""Ids that two tables share, through the real flows."""

import pandas as pd
import pytest

from msabert import open_dataset
from tests.token_tables import small_table


@pytest.fixture
def tables(tmp_path):
    """Two tables without ids that share their name, and their first row."""
    paths = [tmp_path / side / "export.csv" for side in "ab"]
    for path, thing in zip(paths, ("kettle", "loom"), strict=True):
        path.parent.mkdir()
        path.write_text(f"title,good\nA valve,1\nA {thing},0\nThe {thing},1\n")
    return paths


def titles(data):
    return pd.read_parquet(data / "patents").set_index("id")["title"].to_dict()


@pytest.mark.parametrize("together", [True, False])
def test_two_tables_without_ids_never_become_one(msabert, tmp_path, tables, together):
    fetch = ["fetch-patents", "--data", tmp_path / "data", "--files"]
    assert together or msabert(*fetch, tables[0]).code == 0
    assert "export-1 is stored as b/export-1" in msabert(*fetch, *tables[not together :]).err
    held = titles(tmp_path / "data")
    assert (len(held), held["export-2"], held["b/export-2"]) == (6, "A kettle", "A loom")
    assert msabert(*fetch, *tables, "--force").code == 0 and titles(tmp_path / "data") == held


def test_the_labels_of_one_table_never_land_on_the_text_of_another(msabert, tmp_path, tables):
    data = ["--data", tmp_path / "data"]
    msabert("fetch-patents", *data, "--files", tables[0])
    assert "its rows are not those" in msabert("build-labels", *data, "--labels", tables[1]).err
    assert msabert("build-labels", *data, "--labels", tables[0]).code == 0


def test_labels_belong_to_the_table_beside_which_they_are_given(msabert, tmp_path):
    data = ["--data", tmp_path / "data"]
    for name, won in (("a", "1,1\n2,0"), ("b", "1,0\n2,1")):
        (text := tmp_path / f"{name}.csv").write_text(f"id,title\n1,A {name} loom\n2,A {name} wall\n")
        (labels := tmp_path / f"{name}-labels.csv").write_text(f"id,won\n{won}\n")
        result = msabert(
            "build-dataset", *data, "--files", text, "--labels", labels, "--encoder", small_table()
        )
        assert result.code == 0, result.err
    (late := tmp_path / "late.csv").write_text("id,sold\n1,1\n2,0\n")
    assert "--labels-of" in msabert("build-labels", *data, "--labels", late).err
    assert msabert("build-labels", *data, "--labels", late, "--labels-of", text).code == 0
    found = open_dataset(data[1]).labels().set_index("id")
    assert found["won"].to_dict() == {"1": 1, "2": 0, "b/1": 0, "b/2": 1}
    assert found["sold"].dropna().to_dict() == {"b/1": 1, "b/2": 0}
    assert msabert("build-labels", *data, "--forget", "a-labels.csv").code == 0
    assert open_dataset(data[1]).labels().set_index("id")["won"].dropna().to_dict() == {
        "b/1": 0,
        "b/2": 1,
    }


def test_an_edited_table_replaces_its_rows_and_names_them(msabert, tmp_path, tables):
    fetch = ["fetch-patents", "--data", tmp_path / "data", "--files", tables[0]]
    assert "Repeated" not in msabert(*fetch).err
    tables[0].write_text(tables[0].read_text().replace("A kettle", "A quiet kettle"))
    assert "different text; the later one counts: export-2 (" in msabert(*fetch).err
    assert list(titles(tmp_path / "data").values()) == ["A valve", "A quiet kettle", "The kettle"]


def test_an_id_that_one_table_repeats_with_other_text_is_named(msabert, tmp_path):
    (path := tmp_path / "t.csv").write_text("id,title\nx1,A loom\nx1,A kettle\nx2,A lens\nx2,A lens\n")
    said = msabert("fetch-patents", "--data", tmp_path / "data", "--files", path).err
    assert "x1 (t.csv)" in said and "x2" not in said


@pytest.mark.parametrize("released", [1, 2, 3], indirect=True)
def test_a_released_folder_keeps_its_ids_and_labels_beside_another_table_of_that_name(
    msabert, released
):
    before, labels = titles(released / "data"), open_dataset("data").labels().set_index("id")["useful"]
    (other := released / "other/notes.csv").parent.mkdir()
    other.write_text("title\nA plough\n")
    assert msabert("fetch-patents", "--data", "data", "--files", other).code == 0
    assert titles(released / "data") == before | {"other/notes-1": "A plough"}
    (notes := released / "notes.csv").write_text(notes.read_text() + "A rake,,1\n")
    assert msabert("fetch-patents", "--data", "data", "--files", notes).code == 0
    assert titles(released / "data") == before | {"other/notes-1": "A plough", "notes-25": "A rake"}
    assert (
        msabert("build-labels", "--data", "data", "--labels", notes, "--oecd", "synthetic-oecd").code
        == 0
    )
    now = open_dataset("data").labels().set_index("id")["useful"]
    assert now.dropna().to_dict() == labels.dropna().to_dict() | {"notes-25": 1}


def test_a_corrected_table_of_labels_is_noticed_by_training_and_export(msabert, tmp_path):
    data, path = ["--data", tmp_path / "data"], tmp_path / "t.csv"
    frame = pd.DataFrame({"id": range(60), "title": [f"A loom {n} wall{n % 2}" for n in range(60)]})
    frame.assign(won=[0, 1] * 30).to_csv(path, index=False)
    msabert("fetch-patents", *data, "--files", path)
    msabert("build-labels", *data, "--labels", path)
    train = ["train", *data, "--model", "tf-idf", "--task"]
    assert msabert(*train, "won").code == 0 and "finished already" in msabert(*train, "won").err
    frame.assign(won=[1, 0] * 30).to_csv(path, index=False)
    assert "t.csv has changed" in msabert("status", *data).err
    said = msabert(*train, "won").err
    assert "joined again" in said and "finished already" not in said
    frame.assign(won=[1, 0] * 30, sold=[0, 0, 1] * 20).to_csv(path, index=False)
    assert msabert(*train, "sold").code == 0
    frame.assign(won=[1, 1, 0] * 20).to_csv(path, index=False)
    assert msabert("export", *data, "--what", "labels", "--out", tmp_path / "out.csv").code == 0
    assert pd.read_csv(tmp_path / "out.csv")["won"].sum() == 40
    frame.assign(title=frame["title"][::-1].array, won=[0, 1] * 30).to_csv(path, index=False)
    assert "its rows are not those" in msabert(*train, "won").err
