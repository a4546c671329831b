import json
import random
from dataclasses import replace
from datetime import date

import lxml.html
import pandas as pd
import pytest

from msabert import MsabertError, open_dataset
from msabert.patent.record import Patent
from msabert.pipeline.search.landscape import landscape
from tests.datasets import prose
from tests.indexes import indexed

WORDS = {
    "kettle": "kettle spout boil whistle steam lid teapot heater",
    "urn": "kettle urn boil tap catering gallon buffet tank",
    "loom": "loom warp weft shuttle yarn heddle weave reed",
}


def synthetic(number):
    """Of each ten, one is a kettle, one an urn and one a loom. The others have no subject."""
    words = [*WORDS.values(), *[""] * 7][number % 10].split()
    own = random.Random(number).sample(words, 5) if words else []
    return Patent(
        f"US{7_000_000 + number}",
        title=" ".join(own[:2]) or prose(2, number),
        abstract=" ".join([*own, prose(5, number + 1000)]),
        publication_date=date(2000 + number // 30, 1, 1),
        filing_date=date(1998 + number // 30, 1, 1),
        owners=(f"<b>{'FIRM' if number % 7 == 0 else 'Firm'} {number % 3}</b>",),
    )


PATENTS = list(map(synthetic, range(300)))
KETTLES, URNS = ([p.id for p in PATENTS[start::10]] for start in (0, 1))
SEEDS = KETTLES[:8]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    indexed(path := tmp_path_factory.mktemp("landscape") / "data", PATENTS)
    return path


@pytest.fixture(scope="module")
def folder(data):
    return open_dataset(data)


def test_every_other_patent_is_ranked_once_and_the_field_comes_first(folder):
    table = folder.landscape(SEEDS, top=1000)
    assert sorted(table["id"]) == sorted({p.id for p in PATENTS} - set(SEEDS))
    assert list(table.columns[:4]) == ["rank", "id", "score", "topic"]
    assert set(table["id"][:22]) == set(KETTLES[8:]) and table["score"].is_monotonic_decreasing
    cut = folder.landscape(SEEDS)
    assert list(cut["id"]) == list(table["id"][table["above_cut"]])
    assert len(cut) >= 18 and set(cut["id"]) <= set(KETTLES)


def test_an_exclusion_lowers_its_like_and_is_not_listed(folder):
    plain, steered = (folder.landscape(SEEDS, exclude=out, top=300) for out in ([], URNS[:5]))
    before, after = (t.set_index("id")["score"][URNS[5:]].mean() for t in (plain, steered))
    assert after < before - 0.2 and not set(URNS[:5]) & set(steered["id"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "".join(f"US {int(id[2:]):,} B2\r\n" for id in SEEDS * 2) + "US9999999\nEP1000000\n"),
        ("seeds", ", ".join([*SEEDS, "US9999999", "EP1000000"])),
        ("a.csv", "Patent No.;Note\n" + ";x\n".join([*SEEDS, "US9999999", "EP1000000"])),
        ("b.csv", "id,title\n" + "".join(f"{id},x\n" for id in SEEDS) + "US9999999,\nEP1000000,\n"),
    ],
)
def test_seeds_in_any_file_give_one_result_and_the_missing_are_named(
    command, data, folder, tmp_path, name, text
):
    (tmp_path / name).write_text(text)
    done = command("landscape", "--data", data, "--seeds", tmp_path / name, "--out", tmp_path / "o.csv")
    assert "US9999999" in done.err and "EP1000000" in done.err and "of the 8 seeds" in done.err
    assert list(pd.read_csv(tmp_path / "o.csv")["id"]) == list(folder.landscape(SEEDS)["id"])


def test_documents_that_the_folder_lacks_are_seeds_too(folder):
    frame = pd.DataFrame(
        {"abstract": ["warp weft loom yarn", "shuttle heddle reed", "weave loom warp"]}
    )
    assert set(folder.landscape(frame, top=30)["id"]) == {p.id for p in PATENTS[2::10]}


def test_unrelated_seeds_are_not_found_again(folder, caplog):
    folder.landscape([p.id for p in PATENTS[5::10][:12]])
    assert "little in common" in caplog.text


def test_after_holds_its_own_day_and_changes_no_score(folder):
    whole = folder.landscape(SEEDS, top=300)
    late = folder.landscape(SEEDS, top=300, after="2008-01-01", before=date(2009, 1, 1))
    expected = whole[whole["publication_date"] == "2008-01-01"]
    assert late[["id", "score"]].to_numpy().tolist() == expected[["id", "score"]].to_numpy().tolist()
    hits = folder.search(text="kettle", after="2009-01-01", top=100)
    assert list(hits["publication_date"]) == ["2009-01-01"] * 30


@pytest.mark.parametrize("after", [None, "2001-01-01", "2009-01-01"])
def test_a_large_index_gives_candidates_and_says_so(folder, monkeypatch, caplog, after):
    for name, value in {"EXACT_PATENTS": 50, "SAMPLE": 100, "CANDIDATES": 40}.items():
        monkeypatch.setattr(landscape, name, value)
    caplog.set_level("INFO")
    wanted = {p.id for p in PATENTS[80::10] if str(p.publication_date) >= (after or "")}
    assert set(folder.landscape(SEEDS, top=len(wanted), after=after)["id"]) == wanted
    assert ("nearest of" in caplog.text) == (after != "2009-01-01")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"seeds": SEEDS[:1]}, "two seeds or more"),
        ({"seeds": []}, "two seeds or more"),
        ({"seeds": "none.txt"}, "No file matches"),
        ({"exclude": SEEDS[:1]}, "both a seed and an exclusion"),
        ({"after": "2030-01-01"}, "no other patent published on or after"),
        ({"before": "priority"}, "is no date"),
        ({"seeds": SEEDS * 400}, "up to 3,000"),
    ],
)
def test_bad_input_is_named(folder, flags, message):
    with pytest.raises(MsabertError, match=message):
        folder.landscape(**{"seeds": SEEDS} | flags)


def page_of(command, data, tmp_path, *flags):
    (seeds := tmp_path / "seeds.txt").write_text("\n".join(SEEDS))
    arguments = ["--data", data, "--seeds", seeds, "--explain", tmp_path / "p.html", *flags]
    assert command("landscape", *arguments).code == 0
    return lxml.html.parse(tmp_path / "p.html").getroot()


def test_the_page_counts_what_the_table_holds(command, data, tmp_path):
    page = page_of(command, data, tmp_path, "--top", 52, "--out", tmp_path / "o.csv")
    table = pd.read_csv(tmp_path / "o.csv")
    years = table["filing_date"].str[:4].value_counts().sort_index()
    assert page.xpath("//*[@data-column='year']/@title") == [f"{y}: {n}" for y, n in years.items()]
    assert set(page.xpath("//*[@data-column='owners']/text()")) == {
        f"<b>Firm {n}</b>" for n in range(3)
    }
    assert page.xpath("//@data-point") == list(table["id"])
    rows = json.loads(page.xpath("//script[@type='application/json']")[0].text)["rows"]
    assert [row[0][0] for row in rows] == list(table["id"])
    assert table.groupby("topic")["id"].agg(lambda ids: ids.isin(URNS).nunique()).eq(1).all()


def test_without_owners_or_dates_the_page_says_what_is_missing(command, tmp_path):
    bare = [replace(p, owners=(), filing_date=None, publication_date=None) for p in PATENTS[:100]]
    indexed(tmp_path / "data", bare)
    text = page_of(command, tmp_path / "data", tmp_path, "--top", 3).text_content()
    assert "No listed patent has an owner" in text and "No listed patent has a filing" in text
