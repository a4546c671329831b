import math
import random
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest

from msabert import open_dataset
from msabert.notices import MsabertError, collected
from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.measures import importance, new_words, owner_panel, terms
from msabert.pipeline.measures.table import FORWARD, MEASURES
from msabert.pipeline.measures.timeline import Timeline
from msabert.pipeline.models.data.problem import load_problems
from msabert.settings.labels import LabelSettings
from msabert.storage.patents.catalogue import read_catalogue
from tests.datasets import store_patents

OWNERS = {"Acme Inc.": "Acme", "ACME": "Acme", "Bolt": "Bolt", "Crank": "Crank", "Dyno": "Dyno"}


def synthetic_patents(count=144):
    """Filed in 2000 to 2015, many on one day. The words drift with time."""
    draw = random.Random(0)
    for n in range(count):
        year = 2000 + n % 16
        words = [
            f"w{int(150 ** draw.random()) + year % 2000 * (draw.random() < 0.3) * 9}" for _ in range(24)
        ]
        words[draw.randrange(24)] = draw.choice(["the", ".", "17"])
        yield Patent(
            id=f"US{9_000_000 + count - n}",
            title=" ".join(words[:3]),
            abstract=" ".join(words[3:18]).upper(),
            claims=" ".join(words[18:]),
            description=f"unread{n}",
            filing_date=date(year, draw.choice([3, 9]), 1),
            owners=tuple(draw.sample(list(OWNERS), draw.choice([0, 1, 1, 2]))),
        )


PATENTS = list(synthetic_patents())


def terms_of(patent, length=1):
    sections = (text.lower().split() for text in patent.sections[:3])
    runs = (run for words in sections for run in (pairwise(words) if length == 2 else zip(words)))
    return Counter(run for run in runs if all(word[0] == "w" for word in run))


def cosine(first, second, weight):
    a, b = ({w: count * weight(w) for w, count in counts.items()} for counts in (first, second))
    return sum(a[w] * b.get(w, 0) for w in a) / math.hypot(*a.values()) / math.hypot(*b.values())


def filed_in(years):
    return [patent for patent in PATENTS if patent.filing_date.year in years]


def exported(path, patents, what="measures", **options):
    return open_dataset(str(store_patents(path, patents))).export(what, **options)


@pytest.fixture(scope="module")
def measures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:  # So that every loop over blocks has several.
        patch.setattr(terms, "BLOCK_WORDS", 1)
        patch.setattr(importance, "BLOCK_PAIRS", 40)
        patch.setattr(new_words, "USES_AT_ONCE", 1000)
        path = tmp_path_factory.mktemp("measures")
        store_patents(path, PATENTS[::2])
        return exported(path, PATENTS[1::2]).set_index("id").astype(float)


def test_importance_equals_a_calculation_pair_by_pair(measures):
    counts, cut = {patent.id: terms_of(patent) for patent in PATENTS}, []
    before = {year: filed_in(range(year)) for year in range(2001, 2016)}
    users = {year: Counter(w for p in some for w in counts[p.id]) for year, some in before.items()}

    def similarity(a, b):
        year = min(a.filing_date.year, b.filing_date.year)
        value = cosine(
            counts[a.id], counts[b.id], lambda w: math.log(len(before[year]) / (1 + users[year][w]))
        )
        cut.append(0 < value < 0.05)
        return value * (value >= 0.05)

    for patent in PATENTS:
        year, backward, forward = patent.filing_date.year, math.nan, math.nan
        if year >= 2006:
            backward = sum(similarity(patent, other) for other in filed_in(range(year - 5, year)))
        if 2001 <= year <= 2009:
            forward = sum(similarity(patent, other) for other in filed_in(range(year + 1, year + 6)))
        expected = [backward, forward, forward / (backward or math.nan)]
        np.testing.assert_allclose(measures.loc[patent.id].iloc[:3], expected, rtol=1e-5)
    assert 0.2 < np.mean(cut) < 0.9 and measures["importance"].count() > 30


@pytest.mark.parametrize(("kind", "length"), [("word", 1), ("phrase", 2)])
def test_new_terms_equal_a_search_of_all_other_patents(measures, kind, length):
    used = [(patent.filing_date, set(terms_of(patent, length))) for patent in PATENTS]
    for patent, (day, own) in zip(PATENTS, used, strict=True):
        new = own.difference(*(theirs for other, theirs in used if other < day))
        reuse = sum(len(new & theirs) for other, theirs in used if other > day)
        expected = [
            len(new) if day.year >= 2006 else np.nan,
            reuse if 2006 <= day.year <= 2009 else np.nan,
        ]
        np.testing.assert_equal(
            measures.loc[patent.id, [f"new_{kind}s", f"new_{kind}_reuse"]].tolist(), expected
        )
    assert measures[f"new_{kind}_reuse"].max() > 1


def test_owners_equal_a_calculation_pair_by_pair_and_a_cap_changes_no_value(tmp_path, monkeypatch):
    expected = {}
    for year in range(2006, 2016):
        held = {name: Counter() for name in OWNERS.values()}
        for patent in filed_in(range(year - 5, year)):
            for name in {OWNERS[written] for written in patent.owners}:
                held[name].update(set(terms_of(patent)))
        users = Counter(word for words in held.values() for word in words)
        for a, b in permutations(held, 2):
            expected[year, a, b] = cosine(
                held[a], held[b], lambda w, users=users: math.log(4 / users[w])
            )

    def panel(**options):
        table = exported(tmp_path, PATENTS, "owners", **options).replace(OWNERS)
        assert list(table) == ["year", "owner", "other", "similarity"]
        return table.set_index(["year", "owner", "other"])["similarity"].to_dict()

    monkeypatch.setattr(owner_panel, "BLOCK_WORDS", 16)
    assert panel() == pytest.approx(expected)
    monkeypatch.setattr(owner_panel, "MOST_OWNERS", 2)
    with collected() as notices:
        capped, named = panel(), panel(owner="dyno ltd")
    assert len(capped) == 20 and "Up to 2 smaller ones" in str(notices)
    assert {key[:2] for key in named} == {(year, "Dyno") for year in range(2006, 2016)}
    assert capped | named == pytest.approx({key: expected[key] for key in capped | named})


def test_later_patents_change_no_measure_that_may_be_a_control(tmp_path, measures):
    early = exported(tmp_path, filed_in(range(2010))).set_index("id").astype(float)
    allowed = [name for name in MEASURES if name not in FORWARD]
    pd.testing.assert_frame_equal(early[allowed], measures.loc[early.index, allowed], rtol=1e-5)
    assert early[allowed].count().min() == 36


def test_the_estimate_is_close_and_misses_no_twin(tmp_path):
    twins = [Patent(id=f"US{n}", title="zebra", filing_date=date(2006 + n, 1, 1)) for n in (1, 2)]
    timeline = Timeline.of(read_catalogue(store_patents(tmp_path, [*synthetic_patents(1600), *twins])))
    shares = importance.sampled_share(timeline)
    exact, rough = (
        pd.DataFrame(np.transpose(importance.similarities(timeline, given)))
        for given in (shares, dict.fromkeys(shares, 0.15))
    )
    assert 0.98 < exact.corrwith(rough).min() < 1
    assert (rough.loc[0, 1], rough.loc[1, 0]) == pytest.approx((1, 1))


def test_an_export_of_estimates_says_how_well_they_agree_with_exact_values(tmp_path, monkeypatch):
    exact = exported(tmp_path, PATENTS)["importance"]
    monkeypatch.setattr(importance, "EXACT", 10)
    monkeypatch.setattr(importance, "SAMPLE", 1)
    with collected() as notices:
        rough = open_dataset(tmp_path).export("measures")["importance"]
    assert (agreement := exact.corr(rough, method="spearman")) < 0.995
    assert any(f"importance {agreement:.2f}." in str(notice) for notice in notices)


def test_years_that_the_folder_holds_only_in_part_are_not_covered(tmp_path):
    def covered(name, patents):
        return Timeline.of(read_catalogue(store_patents(tmp_path / name, patents))).covered

    patents = list(synthetic_patents(480))
    strays = [replace(p, filing_date=date(1999 - n, 1, 1)) for n, p in enumerate(patents[:2])]
    assert covered("strays", strays + patents[2:]) == set(range(2001, 2015))
    granted = [
        replace(p, publication_date=p.filing_date + timedelta(365 * (1 + n % 3)))
        for n, p in enumerate(patents)
    ]
    granted = [patent for patent in granted if 2004 <= patent.publication_date.year <= 2013]
    assert covered("grants", granted) == set(range(2005, 2010))


@pytest.mark.parametrize(
    "dates", [[None], [date(2020, 1, 1)], [date(y, 1, 1) for y in range(1990, 2020, 3)]]
)
def test_without_whole_windows_all_is_null_and_there_is_no_panel(tmp_path, dates):
    patents = [replace(p, filing_date=dates[n % len(dates)]) for n, p in enumerate(PATENTS)]
    table = exported(tmp_path, patents)
    assert list(table) == ["id", *MEASURES] and table.count().tolist() == [144] + [0] * 7
    with pytest.raises(MsabertError, match="5 whole years in a row"):
        exported(tmp_path, patents, "owners")


def test_forward_measures_are_outcomes_and_no_controls_and_come_back_once(command, tmp_path):
    dataset, file = store_patents(tmp_path / "data", PATENTS), tmp_path / "measures.csv"
    result = command("export", "--data", dataset, "--what", "measures", "--out", file)
    assert result.code == 0 and "only with the 144 in this folder" in result.out + result.err
    labels = build_labels(dataset, LabelSettings(labels=[str(file)], split="random"))
    catalogue, folder = read_catalogue(dataset), open_dataset(str(dataset))
    (problem,) = load_problems(catalogue, labels, ["importance"], ["backward_similarity", "new_words"])
    assert "part of the label" in problem.controls.notes[0]
    for name in [*FORWARD, "Forward-Similarity", "msabert_importance"]:
        with pytest.raises(MsabertError, match="drawn from later patents"):
            load_problems(catalogue, labels, ["new_phrases"], [name])
    assert list(folder.export("all").filter(regex="importance|similarity|new_")) == list(MEASURES)
    pd.read_csv(file).assign(importance=np.arange(144) / 7).to_csv(file, index=False)
    assert list(folder.export("all").filter(like="importance")) == ["importance", "msabert_importance"]
