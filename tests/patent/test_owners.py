import random

import pytest

from msabert.patent.owners import owner_key

FORMS = ["", " Inc.", ", INC", " Corp", " Co., Ltd.", " CO.,LTD", " GmbH & Co. KG", " S.A.", " (publ)"]
FORMS += [
    " Kabushiki Kaisha",
    " K.K.",
    " Aktiengesellschaft",
    " A/S",
    ", L.L.C.",
    " Pty Ltd",
    " S. p. A.",
]
NAMES = [
    "Intel",
    "Société Générale",
    "Johnson & Johnson",
    "L'Oréal",
    "Hewlett-Packard",
    "KT",
    "3M",
    "AB",
]


@pytest.mark.parametrize("seed", range(20))
def test_case_accents_punctuation_and_legal_form_do_not_count(seed):
    draw = random.Random(seed)
    keys = set()
    for name in NAMES:
        typed = draw.choice([str.upper, str.lower, str])(name + draw.choice(FORMS))
        for old, new in draw.sample(
            [("é", "e"), ("-", " "), (" & ", " and "), ("'", "’"), (" ", "  ")], 3
        ):
            typed = typed.replace(old, new)
        assert owner_key(typed) == owner_key(name), typed
        keys.add(owner_key(typed))
    assert len(keys) == len(NAMES)


@pytest.mark.parametrize(
    "names",
    [
        ("Kabushiki Kaisha Toshiba", "Toshiba Corporation"),
        ("The Boeing Company", "BOEING COMPANY, THE", "Boeing"),
        ("Eli Lilly and Company", "Eli Lilly & Co.", "ELI LILLY"),
        ("Telefonaktiebolaget L M Ericsson (publ)", "TELEFONAKTIEBOLAGET LM ERICSSON"),
        ("华为技术有限公司", "华为技术"),
        ("삼성전자 주식회사", "삼성전자주식회사", "삼성전자"),
        ("Ｃａｎｏｎ", "CANON KABUSHIKI KAISHA"),
    ],
)
def test_one_owner(names):
    assert len(set(map(owner_key, names))) == 1


@pytest.mark.parametrize(
    "names",
    [
        ("Samsung Electronics Co., Ltd.", "Samsung Display Co., Ltd.", "Samsung"),
        ("Airbus UK Ltd", "Airbus SAS"),
        ("Sony Group Corporation", "Sony Corporation"),
        ("AT&T Intellectual Property I, L.P.", "AT&T Intellectual Property II, L.P."),
        ("AB Sciex LLC", "Sciex LLC"),
        ("Corporation", "Limited", "SA Inc.", "-", "?"),
        ("华为技术有限公司", "中兴通讯股份有限公司", "有限公司"),
    ],
)
def test_different_owners(names):
    assert len(set(map(owner_key, names))) == len(names)
