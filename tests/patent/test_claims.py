import random
import textwrap

import pytest

from msabert.notices import MsabertError, collected
from msabert.patent.claims import Claim, charted_claims, claim_faults, numbered_claims
from msabert.pipeline.sources.drafts.drafts import typed_claims
from msabert.pipeline.sources.read import read_documents

PARTS = ["a wall as shown in Fig. 2", "a bath with a pH of about 7", "1) a fan; 2) a lidar", "a rim 14"]
MARKS = [
    "{n}. ",
    "{n}) ",
    "Claim {n}: ",
    "Claim {n} (Device)\n",
    "{n}. (Currently amended) ",
    "[Claim {n}] ",
]


@pytest.mark.parametrize("seed", range(200))
def test_claims_come_back_however_they_are_wrapped_numbered_and_headed(tmp_path, seed):
    draw, claims = random.Random(seed), []
    for number in range(1, draw.randint(2, 12)):
        start = (
            f"The pot of claim {draw.randint(1, number - 1)}, having"
            if number % 4 != 1
            else "A pot with"
        )
        claims.append(f"{start} {'; and '.join(draw.choices(PARTS, k=draw.randint(1, 3)))}.")
    mark, width, blocks = (
        draw.choice(MARKS),
        draw.randint(30, 90),
        ["Pot", "Abstract", "A pot.", "Claims"],
    )
    for number, claim in enumerate(claims, 1):
        blocks += ["Group II: claims to a further pot"] * (number == 5 and seed % 2)
        head, line_break, rest = mark.format(n=number).rpartition("\n")
        blocks.append(head + line_break + textwrap.fill(rest + claim, width))
    blocks += draw.choice([[], ["Respectfully submitted,", "/The agent/"], ["REMARKS", "All are new."]])
    text = draw.choice(["\n", "\n\n"]).join(blocks).replace("\n", draw.choice(["\n", "\r\n"]))
    (path := tmp_path / "draft.txt").write_bytes(
        text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16"]))
    )
    [draft] = read_documents(path)
    assert numbered_claims(draft.claims) == [Claim(n, text) for n, text in enumerate(claims, 1)]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("The pot of claim 3, 5 mm thick.", [3]),
        ("A pot as in any of claims 1-3 or 6.", [1, 2, 3, 6]),
        ("A pot of claim 1 or claim 2.", [1, 2]),
        ("A pot according to any preceding claim.", list(range(1, 9))),
        ("A method of paying a claim.", []),
    ],
)
def test_references(text, numbers):
    assert Claim(9, text).refers_to == numbers


def test_a_claim_to_another_thing_is_charted_and_a_narrower_one_is_not():
    claims = (
        "1. A filter with a mesh.\n2. A filter according to claim 1, of tin.\n"
        "3. A method using the filter of claim 1.\n"
        "4. A method using the filter as in claim 3, when hot."
    )
    assert [claim.number for claim in charted_claims(claims)] == [1, 3]


@pytest.mark.parametrize(
    "typed",
    [
        "1. A dryer comprising:\n1) a housing;\n2) a fan; and\n3) a lidar.",
        "1. A dryer comprising:\na housing,\na fan, and\na lidar.",
        "A dryer comprising: 1) a housing; 2) a fan; 3) a lidar.",
    ],
)
def test_parts_are_elements_and_no_claims(typed):
    [claim] = numbered_claims(typed_claims(typed + "\nwherein it hums.", "draft"))
    assert claim.elements == ["A dryer comprising", "a housing", "a fan", "a lidar", "wherein it hums"]


@pytest.mark.parametrize(
    ("second", "faults"),
    [
        ("2-3. (Cancelled)\n4. The pot of claim 1.", []),
        ("3. The pot of claim 1.", ["claim 3 follows claim 1"]),
        ("2. A lid.\n2. The pot of claim 1.", ["there are two claims 2"]),
        ("2. The pot of claim 2.", ["claim 2 refers to itself"]),
        ("2. The pot of claim 3.\n3. A lid.", ["claim 2 refers to the later claim 3"]),
        ("2. The pot of claim 7.", ["claim 2 refers to claim 7, which is missing"]),
    ],
)
def test_faults_are_named(second, faults):
    with collected() as said:
        assert claim_faults(typed_claims(f"1. A pot.\n{second}", "draft")) == faults
    assert list(map(str, said)) == [f"draft: {fault}." for fault in faults]


def test_too_many_claims_are_refused():
    with pytest.raises(MsabertError, match="limit of 2,000 claims"):
        typed_claims("\n".join(f"{n}. A pot." for n in range(1, 2002)), "draft")
