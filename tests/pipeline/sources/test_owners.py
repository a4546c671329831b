import re

import pyarrow as pa
import pytest

from msabert import MsabertError
from msabert.pipeline.sources.owners.aliases import AliasTable
from msabert.pipeline.sources.owners.register import Owners
from msabert.pipeline.sources.read import read_documents


def owners(lists, aliases=()):
    return Owners(
        pa.chunked_array([pa.array(lists, pa.list_(pa.string()))]), AliasTable(tuple(aliases))
    )


@pytest.mark.parametrize(
    ("right", "rare", "joined"),
    [
        ("Samsung Electronics Co., Ltd.", "SAMSUNG ELECTONICS CO., LTD.", True),
        ("Huawei Technologies Co., Ltd.", "Huawie Technologies Co., Ltd.", True),
        ("NEC Corporation", "NEC Cporportation", True),
        ("Nokia Technologies Oy", "Nokia Technology Oy", True),
        ("Samsung SDI Co., Ltd.", "Samsung SDS Co., Ltd.", False),
        ("Micron Technology, Inc.", "Mikron Technology, Inc.", False),
        ("Shenzhen Huawei Technologies Co.", "Shenzhen Huamei Technologies Co.", False),
        ("Acme Motors Inc.", "Acme Rotors Inc.", False),
        ("Siemens AG", "Siemen AG", False),
        ("Firm 1000", "Firm 1001", False),
    ],
)
def test_only_a_plain_misprint_joins_a_large_owner(right, rare, joined):
    assert len(owners([[right]] * 10 + [[rare]]).names) == 2 - joined
    assert len(owners([[right]] * 10 + [[rare]] * 4).names) == 2
    assert len(owners([[right]] * 10 + [[rare]], [(rare, rare)]).names) == 2


def test_a_patent_counts_once_for_each_owner():
    found = owners([["Kia Corp.", "KIA CORPORATION", "Hyundai"], [], None, ["KIA CORPORATION"]])
    assert found.names == ["KIA CORPORATION", "Hyundai"]
    assert found.held.toarray().tolist() == [[1, 1], [0, 0], [0, 0], [1, 0]]


def test_aliases_follow_chains_and_take_misprints_along():
    lists = [["Google Licensing LLC"]] * 5 + [["Google Licensng LLC"], ["YouTube, Inc."], ["Apple"]]
    found = owners(lists, [("youtube", "Google Licensing"), ("GOOGLE LICENSING INC", "Alphabet")])
    assert found.names == ["Alphabet", "Apple"]
    assert {found.find(name) for name in ("alphabet inc", "YouTube", "Google Licensing")} == {0}


def test_aliases_part_two_firms_that_differ_only_in_their_legal_form():
    rows = [("Merck KGaA", "Merck Darmstadt"), ("Merck & Co., Inc.", "Merck US")]
    assert owners([["MERCK KGAA"], ["Merck & Co Inc"]], rows).names == ["Merck Darmstadt", "Merck US"]


def test_an_unknown_owner_gets_the_nearest_names():
    found = owners([["Samsung Display Co."], ["Apple Inc."]] + [["Samsung Electronics Co."]] * 2)
    with pytest.raises(MsabertError, match=r"“Samsung Electronics Co.”, “Samsung Display Co.”\.$"):
        found.find("Samsung")
    with pytest.raises(MsabertError, match=r"are “Apple Inc.”\.$"):
        found.find("Aple")


@pytest.mark.slow
def test_the_largest_owners_of_a_real_week(shared):
    lists = [
        list(getattr(patent, "owners", ()))
        for path in sorted((shared / "week").glob("*.zip"))
        for patent in read_documents(str(path))
    ]
    found, written = owners(lists), {name for names in lists for name in names}
    # Each pattern was found by reading the week's names.
    for pattern in (
        "samsung elect.?onics",
        "huaw.. tech",
        "samsung disp",
        "guan.*oppo",
        "telefonakt",
        "toyota (jidosha|motor corp)",
    ):
        names = [name for name in written if re.match(pattern, name.lower())]
        assert len(names) > 1 and len(found.joined(names)) == 1, names
    apart = ["Samsung SDI", "Samsung SDS", "Samsung Electro-Mechanics", "Toyota Jidosha"]
    apart += ["Toyota Jidoshokki", "Mitsubishi Electric", "Mitsumi Electric", "Canon", "Canon USA"]
    assert len(set(map(found.find, apart))) == len(apart)
