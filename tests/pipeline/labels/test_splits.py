from collections import Counter, namedtuple
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msabert.notices import MsabertError
from msabert.pipeline.labels import splits as splitting
from msabert.pipeline.labels.identity import ties_of
from msabert.pipeline.labels.splits import LINKS_SPLITS
from msabert.storage.labels.labels import SPLITS, SplitInfo, read_labels
from msabert.storage.patents.changes import add_sources
from msabert.storage.patents.sources import write_source
from tests.datasets import store_patents
from tests.oecd import column, family, held, labelled, left, member, patent, us, write_oecd

RANDOM = SplitInfo(method="random", shares=(0.7, 0.15, 0.15), seed=0)
TIME = RANDOM.model_copy(update={"method": "time"})


Member = namedtuple("Member", "id links stratum day has_outcome", defaults=[(), "", None, False])


def assign_splits(members, earlier, info):
    """`splitting.assign_splits`, from a list and with its results by id."""
    frame = pd.DataFrame(sorted(members)).astype({"day": "datetime64[s]"})
    before = np.array(
        [SPLITS.index(earlier[id]) if id in earlier else -1 for id in frame["id"]], np.int8
    )
    found = splitting.assign_splits(
        splitting.SplitCandidates(frame, frame[["has_outcome"]], ties_of(frame["links"].explode())),
        before,
        info,
    )
    by_id = dict(zip(frame["id"], found.splits, strict=True))
    return SimpleNamespace(
        splits={id: SPLITS[split] for id, split in by_id.items() if split >= 0},
        left_out={id: splitting.REASONS[split] for id, split in by_id.items() if split < 0},
        info=found.info,
    )


def day(n):
    return date(2010, 1, 1) + timedelta(n)


def one_from_each(labels):
    return labels.frame.groupby("split")["id"].first().to_dict()


def test_each_stratum_is_split_70_15_15():
    members = [Member(us(n), stratum="AB"[n % 2]) for n in range(200)]
    splits = assign_splits(members, {}, RANDOM).splits
    sizes = Counter((m.stratum, splits[m.id]) for m in members)
    assert [sizes[stratum, split] for stratum in "AB" for split in SPLITS] == [70, 15, 15] * 2


def test_the_seed_decides_and_the_order_of_patents_does_not():
    members = [Member(us(n)) for n in range(50)]
    first = assign_splits(members, {}, RANDOM).splits
    assert assign_splits(members[::-1], {}, RANDOM).splits == first
    assert assign_splits(members, {}, RANDOM.model_copy(update={"seed": 1})).splits != first


@pytest.mark.parametrize("info", [RANDOM, TIME])
@pytest.mark.parametrize("count", [3, 4, 5, 7])
def test_a_small_set_fills_all_three_splits(count, info):
    members = [Member(us(n), day=day(n)) for n in range(count)]
    assert set(assign_splits(members, {}, info).splits.values()) == set(SPLITS)


@given(
    st.lists(st.lists(st.integers(0, 25), max_size=3), max_size=40),
    st.lists(st.integers(0, 40), max_size=3),
    st.sampled_from([RANDOM, TIME]),
)
def test_growing_a_set_never_moves_a_patent_or_separates_linked_ones(links, cuts, info):
    rows = enumerate([[], [], [], *links])
    members = [Member(us(n), tuple(map(str, ties)), day=day(n * 7 % 43)) for n, ties in rows]
    earlier = {}
    for end in [*sorted(cut + 3 for cut in cuts), len(members)]:
        placement = assign_splits(members[:end], earlier, info)
        assert earlier.items() <= placement.splits.items()
        assert sorted([*placement.splits, *placement.left_out]) == [m.id for m in members[:end]]
        earlier, info = placement.splits, placement.info
        sides = {(link, earlier[m.id]) for m in members if m.id in earlier for link in m.links}
        assert len(sides) == len(dict(sides))
    assert assign_splits(members, earlier, info).splits == earlier


def test_equal_abstracts_and_one_application_make_a_group_but_empty_abstracts_do_not(tmp_path):
    patents = [
        patent(0, abstract="A  valve."),
        patent(1, abstract="a valve"),
        patent(2, application_number="15458258"),
        patent(3, id="US20170000003", application_number="US 201715458258 A"),
        patent(4, title="A pump", abstract=""),
        patent(5, title="A loom", abstract=""),
    ]
    groups = column(labelled(store_patents(tmp_path, patents)), "group")
    assert [groups[p.id] for p in patents] == [us(0), us(0), *["US20170000003"] * 2, us(4), us(5)]


def test_a_patent_that_would_link_two_splits_is_left_out_by_name(tmp_path):
    dataset = store_patents(tmp_path, (patent(n, application_number=f"1400000{n}") for n in range(9)))
    before = labelled(dataset)
    train, test = (int(one_from_each(before)[split][-1]) for split in ("train", "test"))
    bridge = patent(20, abstract=f"Invention {train}.", application_number=f"1400000{test}")
    store_patents(tmp_path, [bridge, patent(21, abstract=f"Invention {test}.")])
    for _ in range(2):
        after = labelled(dataset)
        assert column(after, "split") == column(before, "split") | {us(21): "test"}
        assert left(after, "split") == {LINKS_SPLITS: 1}


def test_a_test_patent_revised_to_equal_a_training_one_never_enters_training(tmp_path):
    dataset = held(tmp_path, 20)
    trained, tested = (one_from_each(labelled(dataset))[split] for split in ("train", "test"))
    twins = [patent(0, id=id, abstract="The same valve.") for id in (trained, tested)]
    add_sources(dataset, [write_source(dataset, "f" * 24, "revised", twins).key])
    for _ in range(2):
        after = labelled(dataset)
        assert column(after, "split")[trained] == "train" and tested not in column(after, "split")
        assert after.info.split.reserved == {tested: "test"}


def test_a_family_table_that_contradicts_the_split_splits_again(tmp_path, caplog):
    dataset = held(tmp_path, 20)
    pair = [one_from_each(labelled(dataset))[split] for split in ("train", "test")]
    oecd = write_oecd(tmp_path / "oecd", core=[family(1)], members=[member(1, p) for p in pair])
    splits = column(labelled(dataset, oecd=oecd), "split")
    assert splits[pair[0]] == splits[pair[1]] and len(splits) == 20
    assert "split again" in caplog.text


def test_changed_shares_split_again_with_a_notice(tmp_path, caplog):
    dataset = held(tmp_path, 70)
    labelled(dataset)
    assert "split again" not in caplog.text
    labelled(dataset, split_shares="6000/3000/1500")
    assert Counter(read_labels(dataset).frame["split"]) == {"train": 40, "validation": 20, "test": 10}
    assert "split again" in caplog.text


def test_a_time_split_trains_on_the_past_only():
    members = [Member(us(n), ("x",) if n in (0, 99) else (), day=day(n)) for n in range(100)]
    placement = assign_splits([*members, Member("undated")], {}, TIME)
    expected = ["test"] + ["train"] * 70 + ["validation"] * 15 + ["test"] * 14
    assert [placement.splits[m.id] for m in members] == expected
    assert (placement.splits["undated"], placement.left_out) == ("train", {})


def test_a_time_split_takes_its_shares_of_the_patents_with_outcomes():
    members = [Member(us(n), day=day(n), has_outcome=n < 20) for n in range(100)]
    assert assign_splits(members, {}, TIME).info.starts == (day(14), day(17))


def test_a_time_split_of_one_day_is_refused(tmp_path):
    with pytest.raises(MsabertError, match="three filing dates"):
        labelled(held(tmp_path, 10), split="time")
