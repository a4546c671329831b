import json
import random
import re
from dataclasses import replace
from datetime import date

import lxml.html
import pandas as pd
import pytest

from msabert import MsabertError, open_dataset
from msabert.patent.record import Patent
from msabert.pipeline.actions.search import close_in_week
from msabert.pipeline.search.landscape import belonging, pool
from msabert.pipeline.search.session import open_searcher
from msabert.storage.base.dataset import Dataset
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


def found(table):
    """The listed patents that are no seeds."""
    return table[table["rank"].notna() & ~table["seed"]]


def test_every_patent_is_ranked_once_and_the_field_comes_first(folder):
    table = folder.landscape(SEEDS, top=1000)
    assert sorted(table["id"]) == sorted(p.id for p in PATENTS)
    assert list(table.columns[:4]) == ["rank", "id", "score", "topic"]
    assert set(table["id"][:30]) == set(KETTLES) and table["score"].is_monotonic_decreasing
    assert set(table["id"][table["seed"]]) == set(SEEDS)
    cut = folder.landscape(SEEDS)
    assert list(cut["id"][cut["rank"].notna()]) == list(table["id"][table["above_cut"]])
    assert len(found(cut)) >= 20 and set(found(cut)["id"]) <= set(KETTLES)


@pytest.mark.parametrize("top", [None, 3, 300])
def test_the_ten_nearest_to_the_cut_are_asked_whether_or_not_they_are_listed(folder, top):
    whole, table = (folder.landscape(SEEDS, exclude=URNS[:2], top=n) for n in (300, top))
    asked = table.dropna(subset="ask").sort_values("ask")
    assert list(asked["ask"]) == list(range(1, 11)) and table["id"].is_unique
    assert not set(asked["id"]) & {*SEEDS, *URNS[:2]}
    others = found(whole).reset_index()
    places, above = others.index[others["id"].isin(asked["id"])], others["above_cut"].sum()
    assert places[-1] - places[0] == 9 and places[0] <= above <= places[-1] + 1
    assert list(asked["above_cut"]) == list(whole.set_index("id")["above_cut"][asked["id"]])
    assert len(found(table)) == min(top or above, 290)


def test_marks_settle_the_field_and_give_an_estimate(folder, caplog):
    caplog.set_level("INFO")
    ins, outs = KETTLES[:4], []
    for turn in range(4):
        caplog.clear()
        table = folder.landscape(ins, exclude=outs)
        assert turn or not re.search("no longer change|Judging by", caplog.text)
        for id in table["id"][table["ask"].notna()]:
            (ins if id in KETTLES else outs).append(id)
    assert set(table["id"][table["above_cut"]]) == set(KETTLES) and "no longer change" in caplog.text
    assert 26 <= int(re.search(r"about (\d+) of the 30 listed patents belong", caplog.text)[1]) <= 30


def test_a_seed_that_is_like_no_other_is_in_the_field_and_brings_no_others(folder):
    table = folder.landscape([*SEEDS, stray := PATENTS[5].id])
    assert {stray} == set(table["id"][table["above_cut"]]) - set(KETTLES)


@pytest.mark.parametrize("mixed", [3000, 60])
def test_a_field_that_is_a_third_of_the_folder_is_cut_where_it_ends(tmp_path, monkeypatch, mixed):
    monkeypatch.setattr(belonging, "MIXED", mixed)
    indexed(tmp_path, [p for n, p in enumerate(PATENTS) if n % 10 in (0, 2, 3)])
    table = open_dataset(tmp_path).landscape(SEEDS)
    assert set(table["id"][table["above_cut"]]) == set(KETTLES)


def test_the_watch_lists_neither_seeds_nor_patents_below_the_cut(data):
    week = close_in_week(open_searcher(Dataset.at(data)), SEEDS, date(2002, 1, 1)).to_pandas()
    assert list(week["id"]) == [KETTLES[8]] and list(week["rank"]) == [1]


def test_an_exclusion_lowers_its_like_and_is_not_listed(folder):
    plain, steered = (folder.landscape(SEEDS, exclude=out, top=300) for out in ([], URNS[:5]))
    before, after = (t.set_index("id")["score"][URNS[5:]].mean() for t in (plain, steered))
    assert after < before - 0.1 and not set(URNS[:5]) & set(steered["id"])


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
    table = folder.landscape(frame.assign(owners="Jacquard"), top=30)
    assert set(found(table)["id"]) == {p.id for p in PATENTS[2::10]}
    assert list(table["owners"][table["seed"]]) == ["Jacquard"] * 3


def test_unrelated_seeds_are_not_found_again(folder, caplog):
    folder.landscape([p.id for p in PATENTS[::7][:12]])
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
        monkeypatch.setattr(pool, name, value)
    caplog.set_level("INFO")
    wanted = {p.id for p in PATENTS[80::10] if str(p.publication_date) >= (after or "")}
    assert set(found(folder.landscape(SEEDS, top=len(wanted), after=after))["id"]) == wanted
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
    table = pd.read_csv(tmp_path / "o.csv").dropna(subset="rank")
    assert len(table) == 60 and set(SEEDS) <= set(table["id"])
    years = table["filing_date"].str[:4].value_counts().sort_index()
    yearly, periods = (
        page.xpath(f"//*[contains(@class, '{c}')]//@title") for c in ("by-year", "by-period")
    )
    assert yearly == [f"{y}: {n}" for y, n in years.items()]
    assert periods[0] == f"1998 to 1999: {years[:2].sum()}" and len(periods) == 5
    assert sum(map(int, page.xpath("//*[@class='holders']//td[@data-label='patents']/text()"))) == 60
    assert set(page.xpath("//*[@data-column='owners']/text()")) == {
        f"<b>Firm {n}</b>" for n in range(3)
    }
    assert page.xpath("//@data-point") == list(table["id"])
    rows = json.loads(page.xpath("//script[@type='application/json']")[0].text)["rows"]
    assert [row[0][0] for row in rows] == list(table["id"])
    kettles, urns = (set(table["topic"][table["id"].isin(ids)]) for ids in (KETTLES, URNS))
    assert kettles and urns and not kettles & urns


def test_an_owner_limits_the_seeds_and_the_asked_patents_too(folder):
    table = folder.landscape(SEEDS, owner="<b>firm 1</b>")
    assert set(table["owners"].str.lower()) == {"<b>firm 1</b>"} and table["ask"].count() == 10
    assert set(table["id"][table["above_cut"]]) == set(KETTLES[1::3])


def test_the_hits_of_a_search_are_seeds(command, data, tmp_path):
    command("search", "--data", data, "--text", "loom warp", "--out", tmp_path / "hits.csv")
    done = command("landscape", "--data", data, "--seeds", tmp_path / "hits.csv")
    assert "From 10 seeds" in done.err and done.out.count("(seed)") == 10 and "Mark these" in done.out


def test_without_owners_or_dates_the_page_says_what_is_missing(command, tmp_path):
    bare = [replace(p, owners=(), filing_date=None, publication_date=None) for p in PATENTS[:100]]
    indexed(tmp_path / "data", bare)
    text = page_of(command, tmp_path / "data", tmp_path, "--top", 3).text_content()
    assert "No listed patent has an owner" in text and "of these patents has a filing" in text
