"""Adding never takes away. All tables here are synthetic."""

import random
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.plain import add_paths
from msabert.notices import collected
from msabert.pipeline.labels.build import build_labels, join_again
from msabert.settings.labels import LabelSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import read_catalogue

FIELDS = ["title", "abstract", "filing_date", "priority_date"]
NUMBERS = [f"US{7_000_000 + n}" for n in range(6)] + [f"EP{3_000_000 + n}B1" for n in range(3)]


@pytest.fixture
def dataset(tmp_path):
    return Dataset.at(tmp_path / "data")


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def held(dataset, *columns):
    return {
        row[0]: row[1:] for row in read_catalogue(dataset).frame(["id", *columns]).itertuples(False)
    }


@dataclass
class Table:
    path: Path
    labels: Path
    """The same path, if the labels stand beside the text."""
    columns: list
    numbered: bool
    rows: dict = field(default_factory=dict)


class Model:
    """What the folder should hold. Every title and label is new, so a crossed one shows."""

    def __init__(self, seed, home):
        self.draw, self.home, self.serial, self.tables = random.Random(seed), home, count(1), []

    def row(self, table):
        n, draw = next(self.serial), self.draw
        day = date.fromordinal(730_000 + n)
        values = {"abstract": f"Abstract {n}", "filing_date": day, "priority_date": day}
        filled = {name: values[name] for name in table.columns[1:] if draw.random() < 0.8}
        return filled | {"title": f"Title {n}", "value": n + 0.5}

    def ids(self, size):
        made_up = [*map(str, range(1, 7)), "A-1", "export-1", "draft"]
        return self.draw.sample(self.draw.choice([NUMBERS, made_up, NUMBERS + made_up]), size)

    def add(self):
        draw, folder = self.draw, self.home / f"client{next(self.serial)}"
        path = folder / draw.choice(["export.csv", "b.csv"])
        columns = ["title", *(name for name in FIELDS[1:] if draw.random() < 0.6)]
        numbered = draw.random() < 0.2
        table = Table(
            path, path if numbered or draw.random() < 0.5 else folder / "y.csv", columns, numbered
        )
        table.rows = {
            id: self.row(table) for id in (range(4) if numbered else self.ids(draw.randint(3, 6)))
        }
        return self.save(table)

    def correct(self):
        """One row is rewritten, and one may go or come."""
        table = self.draw.choice(self.tables)
        self.tables.remove(table)
        table.rows[self.draw.choice(list(table.rows))] = self.row(table)
        if len(table.rows) > 3 and self.draw.random() < 0.5:
            del table.rows[self.draw.choice(list(table.rows))]
        elif self.draw.random() < 0.5:
            table.rows[f"new{next(self.serial)}" if table.numbered else self.ids(1)[0]] = self.row(
                table
            )
        return self.save(table)

    def save(self, table):
        table.path.parent.mkdir(exist_ok=True)
        spelt = [
            self.draw.choice([id, f"{id[:2]} {id[2:]}"]) if id in NUMBERS else id for id in table.rows
        ]
        frame = pd.DataFrame(table.rows.values()).reindex(columns=[*table.columns, "value"])
        frame = frame if table.numbered else frame.assign(id=spelt)
        if table.labels != table.path:
            frame[["id", "value"]].to_csv(table.labels, index=False)
            frame = frame.drop(columns="value")
        frame.to_csv(table.path, index=False)
        self.tables.append(table)
        return table

    def patents(self):
        merged = {}
        for table in self.tables:
            for id, row in table.rows.items():
                merged.setdefault(id if id in NUMBERS else (table.path, id), {}).update(row)
        return {
            row["title"]: tuple(row.get(name) for name in [*FIELDS[1:], "value"])
            for row in merged.values()
        }


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 30))]
)
def test_no_sequence_of_tables_loses_or_crosses_a_text_date_or_label(command, dataset, tmp_path, seed):
    model = Model(seed, tmp_path)
    for _ in range(14):
        step = (
            model.draw.choice(["add", "add", "correct", "correct", "remove"])
            if len(model.tables) > 1
            else "add"
        )
        if step == "remove":
            model.tables.remove(table := model.draw.choice(model.tables))
            given = ["--source", table.path, "--source", table.labels]
            result = command("remove", "--data", dataset, *given, "--yes")
            assert result.code == 0, result.err
        else:
            table = getattr(model, step)()
            add_paths(dataset, table.path)
            labels = {"labels": [str(table.labels)], "labels_of": [str(table.path)]}
            build_labels(dataset, LabelSettings(**labels, label_kind=["value=regression"]))
            dataset.save({"label_kind": ["value=regression"]})
        values = read_labels(dataset).frame.set_index("id")["value"]
        found = {
            row[0]: (row[1] or None, *row[2:], values[id]) for id, row in held(dataset, *FIELDS).items()
        }
        assert found == model.patents(), step
    assert (
        command("clean", "--data", dataset, "--yes").code
        == command("verify", "--data", dataset).code
        == 0
    )
    assert len(pd.read_parquet(tmp_path / "data/patents")) == len(found)


@pytest.mark.parametrize("ending", [".md", ".txt"])
def test_drafts_of_one_name_stay_apart_and_a_revision_replaces_its_own(dataset, tmp_path, ending):
    paths = [
        write(tmp_path / f"c{n}/draft{ending}", f"Loom {n}\n\nAbstract\nA loom.") for n in range(25)
    ]
    add_paths(dataset, *paths)
    add_paths(dataset, write(paths[2], "A kettle\n\nClaims\n1. A kettle."))
    found = held(dataset, "title", "abstract")
    assert (len(found), found["draft"], found["c2/draft"]) == (
        25,
        ("Loom 0", "A loom."),
        ("A kettle", ""),
    )


@pytest.mark.parametrize("ids", [NUMBERS[:3], ["1", "2", "3"]])
def test_a_list_of_ids_and_titles_blanks_nothing_and_survives_a_repair(command, dataset, tmp_path, ids):
    rows = "".join(f"{id},Loom {id},It weaves.,2010-01-02,A61K9/00,Acme\n" for id in ids)
    add_paths(dataset, write(tmp_path / "full.csv", f"id,title,abstract,filed,cpc,owner\n{rows}"))
    before = read_catalogue(dataset).frame().drop(columns="source")
    with collected() as said:
        add_paths(
            dataset,
            write(tmp_path / "list.csv", "id,title\n" + "".join(f"{n},Loom {n}\n" for n in ids)),
        )
    assert {notice.level for notice in said} == {"info"}
    catalogue = read_catalogue(dataset)
    (tmp_path / f"data/parsed/{catalogue.shard_names[catalogue.shards[0]]}.parquet").unlink()
    assert "made again" in command("verify", "--data", dataset, "--repair").out
    pd.testing.assert_frame_equal(read_catalogue(dataset).frame().drop(columns="source"), before)


def test_two_clients_tables_with_other_sections_are_not_joined_by_their_row_numbers(dataset, tmp_path):
    one = write(tmp_path / "a.csv", "id,title,abstract\n1,Loom,It weaves.\n2,Kettle,It boils.\n")
    add_paths(
        dataset,
        one,
        write(tmp_path / "b.csv", "id,title,description\n1,Rake,It rakes.\n2,Saw,It cuts.\n"),
    )
    assert held(dataset, "title", "abstract")["b/1"] == ("Rake", "") and len(held(dataset)) == 4


@pytest.mark.parametrize(
    "later",
    ["id,title,abstract\nUS8000001,Rake,It rakes.\n", "id,title\nUS7000001,Loom\n"],
    ids=["others", "narrower"],
)
def test_another_export_that_is_saved_over_the_first_takes_nothing_away(dataset, tmp_path, later):
    add_paths(dataset, write(tmp_path / "export.csv", "id,title,abstract\nUS7000001,Loom,It weaves.\n"))
    add_paths(dataset, write(tmp_path / "export.csv", later))
    assert held(dataset, "abstract")["US7000001"] == ("It weaves.",)


def test_a_corrected_table_goes_back_to_its_first_text_and_spares_a_copy_elsewhere(dataset, tmp_path):
    texts = ["id,title\n1,Loom\n2,Kettle\n", "id,title\n1,Rake\n2,Saw\n"]
    for text in (*texts, texts[0]):
        add_paths(dataset, write(tmp_path / "a/t.csv", text))
    assert held(dataset, "title") == {"1": ("Loom",), "2": ("Kettle",)}
    add_paths(dataset, write(tmp_path / "b/t.csv", texts[0]))
    add_paths(dataset, write(tmp_path / "b/t.csv", texts[1]))
    assert len(held(dataset)) == 4


def test_labels_do_not_pass_to_a_later_table_that_takes_a_freed_id(dataset, tmp_path):
    add_paths(dataset, path := write(tmp_path / "a.csv", "id,title\n1,Loom\n2,Kettle\n3,Rake\n"))
    build_labels(
        dataset, LabelSettings(labels=[str(write(tmp_path / "y.csv", "id,won\n1,0\n2,1\n3,1\n"))])
    )
    add_paths(dataset, write(path, "id,title\n1,Loom\n2,Kettle\n"))
    add_paths(dataset, write(tmp_path / "b.csv", "id,title\n3,Saw\n"))
    assert join_again(dataset).frame.set_index("id")["won"].dropna().to_dict() == {"1": 0, "2": 1}
