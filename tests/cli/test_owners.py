import random
import shutil
from dataclasses import replace
from datetime import date

import lxml.html
import numpy as np
import pandas as pd
import pytest

from msabert import MsabertError, open_dataset
from msabert.patent.record import Patent
from msabert.pipeline.search.owners import comparison
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import require_info
from msabert.storage.index.table import open_table
from tests.datasets import prose, store_patents
from tests.indexes import indexed

WORDS = {
    "kettle": "kettle spout boil whistle steam lid teapot heater",
    "loom": "loom warp weft shuttle yarn heddle weave reed",
    "drill": "drill chuck borehole auger torque mud casing rig",
    "lens": "lens aperture focus prism optical zoom glass camera",
}
ALPHA, BETA, GAMMA = "Alpha Works Inc.", "<b>Beta</b> & Sons GmbH", "Gamma Optics"
HOLDINGS = [
    (ALPHA, "kettle", 14),
    ("ALPHA WORKS CORP", "loom", 12),
    (BETA, "kettle", 12),
    (BETA, "drill", 12),
    (GAMMA, "lens", 40),
    ("Gamma Labs Ltd", "lens", 15),
]


def synthetic(number, owner, topic):
    own = random.Random(number).sample(WORDS[topic].split(), 5)
    return Patent(
        f"US{7_000_000 + number}",
        application_number=str(12_000_000 + number),
        title=" ".join(own[:2]),
        abstract=" ".join([*own, prose(3, number)]),
        filing_date=date(2000 + number % 3, 1, 1),
        publication_date=date(2002 + number % 3, 1, 1),
        owners=(owner,),
    )


HELD = [(owner, topic) for owner, topic, count in HOLDINGS for _ in range(count)]
PATENTS = [synthetic(number, *held) for number, held in enumerate(HELD)]
TWIN = replace(PATENTS[30], id="US7100000", application_number=None, owners=(ALPHA,))
"""Alpha's near copy of one of Beta's."""
JOINT = replace(synthetic(500, ALPHA, "kettle"), owners=(ALPHA, BETA))
PATENTS += [
    replace(TWIN, abstract=f"{TWIN.abstract} again"),
    JOINT,
    replace(PATENTS[0], id="US20020000001", abstract="As it was filed: a kettle."),
    replace(synthetic(501, "", "lens"), owners=()),
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    indexed(path := tmp_path_factory.mktemp("owners") / "data", PATENTS)
    return path


@pytest.fixture(scope="module")
def folder(data):
    return open_dataset(data)


@pytest.fixture
def copy(data, tmp_path):
    return shutil.copytree(data, tmp_path / "data")


def counts(table):
    return dict(zip(table["owner"], table["patents"], strict=True))


def test_spellings_are_one_owner_and_an_application_counts_once(folder, tmp_path):
    expected = {GAMMA: 40, ALPHA: 28, BETA: 25, "Gamma Labs Ltd": 15}
    assert list(counts(folder.owners()).items()) == list(expected.items())
    store_patents(tmp_path / "bare", PATENTS)
    assert counts(open_dataset(tmp_path / "bare").owners()) == expected
    assert ["ALPHA WORKS CORP"] in folder.patents("owners")["owners"].map(list).tolist()
    assert counts(folder.owners(after="2004-01-01"))[GAMMA] == 14


def test_similarity_is_the_cosine_of_the_mean_centred_vectors(folder, data):
    info = require_info(dataset := Dataset.at(data))
    rows = open_table(dataset.root / "index", info.table).to_pandas().set_index("id")
    vectors = np.stack(rows["vector"]) - np.array(info.centre) * info.sampled / (info.sampled + 10)
    vectors = pd.DataFrame(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), rows.index)
    first, second = (
        vectors.loc[[p.id for p in PATENTS if name in p.owners]].mean()
        for name in (GAMMA, "Gamma Labs Ltd")
    )
    table = folder.owners("gamma optics, inc.")
    assert list(table.columns) == ["owner", "patents", "similarity"] and len(table) == 3
    assert table["owner"][0] == "Gamma Labs Ltd" and table["similarity"].is_monotonic_decreasing
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert table["similarity"][0] == pytest.approx(cosine, abs=1e-3)


def test_two_owners_show_their_topics_years_and_closest_pairs(command, data, tmp_path):
    page, out = tmp_path / "two.html", tmp_path / "two.csv"
    done = command(
        *("owners", "--data", data, "--owner", "alpha works", "--owner", BETA.upper()),
        *("--explain", page, "--out", out),
    )
    assert "They hold 1 jointly" in done.err
    root = lxml.html.fromstring(page.read_bytes())
    assert root.findtext(".//h1") == f"{ALPHA} and {BETA}" and not root.findall(".//b")
    tables = {
        part.findtext("h2"): [[cell.text_content() for cell in r] for r in part.findall(".//tbody/tr")]
        for part in root.find_class("compared")
    }
    for topic, held in (
        ("kettle", "by both"),
        ("loom", f"only by {ALPHA}"),
        ("drill", f"only by {BETA}"),
    ):
        assert any(r[0].split()[1].strip(",") in WORDS[topic] for r in tables[f"Topics held {held}"])
    years, pairs = tables["Filings by year"], tables["The closest pairs"]
    assert years == [["2000", "10", "8"], ["2001", "9", "8"], ["2002", "9", "9"]]
    assert pairs[0][1::2] == [TWIN.id, PATENTS[30].id]
    paired = [id for line in pairs for id in line[1::2]]
    assert len(paired) == len(set(paired)) == 40 and JOINT.id not in paired
    table = pd.read_csv(out).set_index("id")
    assert table["owner"].value_counts().to_dict() == {ALPHA: 28, BETA: 25}
    assert table["closest"][TWIN.id] == PATENTS[30].id and table["closest"][JOINT.id].isna().all()


def test_large_portfolios_are_compared_by_their_latest_patents_and_say_so(command, data, monkeypatch):
    monkeypatch.setattr(comparison, "LATEST", 5)
    done = command("owners", "--data", data, "--owner", ALPHA, "--owner", GAMMA, "--out", "-")
    assert "5 latest" in done.err and done.out.count('"2002-01-01"') == len(done.out.splitlines()) == 10


def test_an_owner_limits_a_search_and_a_landscape_before_ranking(folder):
    hits = folder.search(
        text="lens zoom camera", owner=["ALPHA WORKS", BETA], top=100, after="2004-01-01"
    )
    wanted = [
        p for p in PATENTS if p.owners and "Gamma" not in p.owners[0] and p.filing_date.year == 2002
    ]
    assert set(hits["id"]) == {p.id for p in wanted}
    assert "ALPHA WORKS CORP" in set(hits["owners"])
    field = folder.landscape([p.id for p in PATENTS[:8]], owner=BETA)
    listed = field[field["above_cut"]]
    assert len(listed) >= 8 and listed["owners"].str.contains(BETA).all()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Gamma"], "nearest names are “Gamma Optics”, “Gamma Labs Ltd”"),
        (["') OR 1=1 --"], "has no owner"),
        ([ALPHA, "alpha works"], "Both names"),
        ([ALPHA, BETA, GAMMA], "two to compare"),
    ],
)
def test_wrong_owners_are_refused(folder, names, message):
    with pytest.raises(MsabertError, match=message):
        folder.owners(names)


@pytest.mark.parametrize(
    "text",
    [
        "name,owner\nGamma Labs,Gamma Optics\n",
        "Ours;;\n\nOwner;Note;NAME\r\ngamma optics inc;;GAMMA LABS INC\r\n;;Alpha Works\r\n",
    ],
)
def test_aliases_are_remembered_follow_their_file_and_outlast_it(command, copy, tmp_path, text):
    (path := tmp_path / "aliases.csv").write_text(text)
    opened = open_dataset(copy)
    assert max(opened.owners()["patents"]) == 40
    assert command("owners", "--data", copy, "--aliases", path).code == 0
    assert max(opened.owners()["patents"]) == 55
    assert len(opened.search(text="lens", owner="Gamma Labs", top=100)) == 55
    assert "would be lost" in command("owners", "--data", copy, "--out", path).err
    path.write_text("name,owner\nAlpha Works,Gamma Optics\n")
    assert max(opened.owners()["patents"]) == 68
    path.unlink()
    assert max(opened.owners()["patents"]) == 55
    assert command("verify", "--data", copy).code == 0
    assert max(opened.owners(aliases="none")["patents"]) == 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Gamma Labs,Gamma Optics\nOld,New\n", "needs the columns name and owner"),
        ("name,owner\n", "no row"),
        ("name,owner\nGamma Labs, Ltd,Gamma Optics\n", "Quote cells"),
        ("name,owner\nA,B\nB,C\nC,A\n", "circle"),
        ("name,owner\nA,B\na,C\n", "to both B and C"),
        ("name,owner\n,B\n", "no name"),
    ],
)
def test_bad_aliases_are_refused_and_not_remembered(command, data, tmp_path, text, message):
    (path := tmp_path / "aliases.csv").write_text(text)
    done = command("owners", "--data", data, "--aliases", path)
    assert done.code == 1 and message in done.err and not (data / "aliases.json").exists()


def test_an_alias_that_fits_no_patent_is_named(command, copy, tmp_path):
    (path := tmp_path / "aliases.csv").write_text("name,owner\nGama Labs,Gamma Optics\n")
    done = command("search", "--data", copy, "--text", "lens", "--aliases", path)
    assert done.code == 0 and "no patent has the name: Gama Labs" in done.err


def test_a_folder_without_owners_says_so(command, tmp_path):
    store_patents(tmp_path / "bare", [replace(patent, owners=()) for patent in PATENTS[:3]])
    assert "No patent of this folder has an owner" in command("owners", "--data", tmp_path / "bare").err
