import pytest

from tests.full_text import grant, read

STRUCK = '<?delete-start id="1"?>{}<?delete-end id="1"?>'


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<heading>FIELD</heading><p>One\n two.</p><p/><p>Three</p>", "FIELD\nOne two.\nThree"),
        (
            "<p>lid <b>12</b><i>a </i>of <figref>FIG. 1</figref>, CO<sub>2</sub></p>",
            "lid 12a of FIG. 1, CO2",
        ),
        ("<p>2×10<sup>8</sup> cm<sup>2</sup></p>", "2×10^8 cm2"),
        ("<p>from<ul><li>tin</li><li>zinc</li></ul>or<br/>lead</p>", "from\ntin\nzinc\nor\nlead"),
        ("<p>of<chemistry><img/></chemistry>wherein</p>", "of wherein"),
        (
            "<p>See<tables><table><row><entry>tin</entry><entry>5</entry></row>"
            "<row><entry>zinc</entry><entry>7</entry></row></table></tables></p>",
            "See\ntin 5\nzinc 7",
        ),
        (
            "<p>so<maths><math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msup><mi>b</mi>"
            "<mn>2</mn></msup></mfrac><annotation>code</annotation></math></maths>holds</p>",
            "so ( a + 1 )/ b ^ 2 holds",
        ),
        ('<?BRFSUM end="lead"?><p>is<?in-line-formulae end="lead"?>x=1</p>', "is x=1"),
        (
            f"<p>a {STRUCK.format('<b>tin</b>')} <?insert-start?>zinc<?insert-end?> lid</p>",
            "a zinc lid",
        ),
    ],
)
def test_words_neither_join_nor_split_at_tags(markup, text):
    assert read(grant(description=markup))[0].description == text


def test_a_claim_is_one_line_however_deep_it_nests():
    claims = (
        "<claim><claim-text><b>1</b>-<b>18</b>. (canceled)</claim-text></claim>"
        "<claim><claim-text>19. A kettle of <claim-ref>claim 1</claim-ref>, with:<claim-text>a lid"
        "<claim-text>of tin;</claim-text></claim-text>and a spout.</claim-text></claim>"
    )
    assert read(grant(claims=claims))[0].claims.split("\n") == [
        "1-18. (canceled)",
        "19. A kettle of claim 1, with: a lid of tin; and a spout.",
    ]


def test_a_deletion_across_claims_leaves_the_others_apart():
    claims = "<claim>1. A lid{}3. A pot.</claim>".format(
        STRUCK.format(" of tin</claim><claim>2. Gone.</claim><claim>")
    )
    patent = read(grant("RE049257", claims=claims))[0]
    assert (patent.id, patent.claims) == ("USRE49257", "1. A lid\n3. A pot.")
