from dataclasses import replace
from datetime import date

import docx
import lxml.html
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msabert import MsabertError, open_dataset
from msabert.patent.record import Patent
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import LabelInfo, Labels, write_labels
from tests.indexes import KETTLE, dated_patents, indexed

FAMILY = [
    replace(KETTLE, id="US20100000001", abstract="Foam kettle.", priority_date=None),
    replace(KETTLE, id="US8000002", application_number=None, title="Kettle"),
    replace(KETTLE, id="US8000003", application_number=None, abstract="A quiet foam kettle."),
    Patent("US8000004", title="Kettle with a foam wall, as the labels know"),
]
PATENTS = [KETTLE, *FAMILY, *dated_patents(160)]
DRAFT = """# A <script>kettle</script>

## Abstract
A muffled kettle.

## Claims
1. A kettle comprising: a vessel with a foam wall; a handle carved from cork; a bimetal strip that
switches the current off; and quantum zebra telemetry.
2. The kettle of claim 1, in red.
3. A battery valve.
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    indexed(path := tmp_path_factory.mktemp("data"), PATENTS)
    groups = pd.DataFrame({"id": [KETTLE.id, "US8000004", "US9000001"], "group": ["a", "a", "b"]})
    write_labels(Dataset.at(path), Labels(groups, LabelInfo(tasks=[])))
    return path


@pytest.fixture(scope="module")
def data(folder):
    return open_dataset(folder)


@pytest.fixture
def draft(tmp_path):
    (tmp_path / "draft.md").write_text(DRAFT)
    return tmp_path / "draft.md"


@settings(max_examples=25)
@given(
    st.builds(date, st.integers(2001, 2016), st.integers(1, 6), st.integers(1, 2)),
    st.sampled_from(["H", "H01M4", "a47j 31/00", None]),
    st.sampled_from([3, 1000]),
)
def test_filters_act_before_ranking_and_every_hit_was_filed_before_the_cutoff(data, day, code, top):
    prefix = {"H": "H", "H01M4": "H01M4/", "a47j 31/00": "A47J31/", None: ""}[code]
    allowed = {
        p.id
        for p in PATENTS
        if p.earliest_date and p.earliest_date < day and "".join(p.cpc).startswith(prefix)
    }
    hits = data.search(text="valve battery kettle", before=day, cpc=code, top=top)
    assert set(hits["id"]) <= allowed
    inventions = len(allowed) - ({KETTLE.id, FAMILY[0].id} <= allowed)  # Two are of one application.
    assert list(hits["rank"]) == list(range(1, min(top, inventions) + 1))
    assert hits["score"].is_monotonic_decreasing
    assert ((hits["prior_art"] == "published before") == (hits["publication_date"] < str(day))).all()


def test_the_query_and_its_known_family_are_left_out(data):
    hits = data.search(patent="us 8,000,001 B2", top=1000, before="None")
    assert hits["prior_art"].isna().all()
    # US8000003 shares only the title and the priority date.
    assert set(hits["id"]) == {"US8000003", *(patent.id for patent in dated_patents(160))}


@pytest.mark.parametrize(
    "text", ['"foam kettle"', "foam AND NOT (kettle*", "kettle' OR 1=1 --", "title:kettle -foam^2\0"]
)
def test_operators_are_text(data, text):
    assert "kettle" in data.search(text=text)["title"][0].lower()


def test_a_word_names_each_querys_own_date_and_what_is_left_out_is_counted(command, folder, tmp_path):
    (tmp_path / "drafts.csv").write_text(
        "id,title,priority date,filing date\n"
        "a,valve,2003-02-01,2004-02-01\nb,wall,,2005-02-01\nc,fiber,,\nd,layer,1980-01-01,\n"
    )
    arguments = [tmp_path / "drafts.csv", "--data", folder, "--out", tmp_path / "hits.jsonl"]
    result = command("search", *arguments, "--before", "Priority")
    hits = pd.read_json(tmp_path / "hits.jsonl", lines=True)
    assert dict(zip(hits["query"], hits["before"], strict=True)) == {
        "a": "2003-02-01",
        "b": "2005-02-01",
    }
    assert (hits["publication_date"] < hits["before"])[hits["prior_art"] != "filed before"].all()
    for line in (
        "1, it has no priority or filing date: c",
        "1, no patent is left to find: d",
        "24 patents have no publication date",
        "No priority date for 1 of the queries",
    ):
        assert line in result.err


def test_a_query_is_cut_at_its_earliest_date_and_what_was_filed_before_is_marked(data):
    dates = ["2003-02-01", "2004-02-01", "2005-02-01"]
    queries = pd.DataFrame(
        [[id, "valve", *[None] * n, *dates[n:]] for n, id in enumerate("abcd")],
        columns=["id", "title", "priority date", "filing date", "publication date"],
    )
    hits = data.search(queries, top=1000)
    assert list(hits.groupby("query")["before"].first().fillna("none")) == [*dates, "none"]
    for query, day in zip("abc", map(date.fromisoformat, dates), strict=True):
        expected = {
            p.id: "published before" if p.publication_date < day else "filed before"
            for p in PATENTS
            if p.filing_date and p.filing_date < day
        }
        assert dict(hits.loc[hits["query"] == query, ["id", "prior_art"]].to_numpy()) == expected
        assert "filed before" in expected.values()
    assert hits["prior_art"][hits["query"] == "d"].isna().sum() == len(PATENTS) - 1


def test_a_hit_counts_as_filed_from_its_priority_date(data):
    hits = data.search(text="quiet kettle", before="2008-06-01").set_index("id")
    assert hits["prior_art"][KETTLE.id] == "filed before"


@pytest.mark.parametrize(
    "limits", [{"before": "publication"}, {"after": "2001-01-01", "before": "2005-02-01"}]
)
def test_a_publication_date_or_a_span_lists_only_what_was_published(data, limits):
    hits = data.search(patent="US9000051", top=1000, **limits)
    assert set(hits["prior_art"]) == {"published before"}
    assert hits["publication_date"].max() < "2005-02-01"


def test_a_drafts_priority_line_cuts_the_search_and_its_novelty(command, folder, draft):
    draft.write_text("Priority date: 15 March 2009\n\n" + DRAFT)
    shown = command("search", draft, "--data", folder).out
    assert "published or filed before 2009-03-15" in shown and "patents of 2009" in shown
    assert "2011-06-07 (filed before: 2008-03-01)" in shown


def test_a_folder_without_dates_is_searched_whole(tmp_path, caplog):
    indexed(tmp_path, [Patent(p.id, title=p.title) for p in dated_patents(5)])
    query = pd.DataFrame({"title": ["valve"], "filing date": ["2001-01-01"]})
    assert len(open_dataset(tmp_path).search(query)) == 5
    assert "have no dates" in caplog.text


def test_each_element_gets_its_passage_from_beyond_the_token_cap(data, draft):
    rows = data.search(draft, by_claim=True, top=2)
    assert set(rows["claim"]) == {1, 2, 3}
    best = rows[(rows["claim"] == 1) & (rows["rank"] == 1)].set_index("element")
    assert list(best["passage_in"][[2, 3, 4]]) == ["claim 1", "description", "claim 2"]
    assert list(best["matches_well"][[2, 3, 4, 5]]) == [True, True, True, False]


def test_the_chart_marks_what_nothing_matches_and_keeps_text_as_text(command, folder, draft):
    page = draft.with_suffix(".html")
    result = command("search", draft, "--data", folder, "--by-claim", "--explain", page, "--top", 2)
    assert (result.out.count("NO GOOD MATCH") > 0, "no legal opinion" in result.err) == (True, True)
    tree = lxml.html.fromstring(page.read_text())
    assert any("zebra" in element[0].text_content() for element in tree.find_class("unmatched"))
    assert "<script>kettle</script>" in tree.findtext(".//h2")
    assert "no legal opinion" in tree.text_content()


def test_a_close_passage_gets_no_tick_while_a_telling_word_is_missing(data):
    claim = "A kettle comprising: a handle carved from cork; a cool handle carved from cork by magnets."
    rows = data.search(text=claim, by_claim=True, top=1).query("rank == 1").set_index("element")
    assert (rows["match"] >= 0.59).all() and rows["match"].equals(rows["match"].round(2))
    assert list(rows["matches_well"]) == [True, True, False]
    assert list(rows["missing_words"]) == ["", "", "magnets"]


def test_a_dependent_claim_is_charted_for_what_it_adds_and_an_unmatched_element_gets_leads(data, draft):
    draft.write_text(
        "# Pot\n## Claims\n1. A valve with a fiber wall layer.\n2. The valve of claim 1, in red.\n"
        "3. The valve of claim 2, wherein a bimetal strip switches the current off."
    )
    rows = data.search(draft, by_claim=True, top=2)
    first, third = (rows[rows["claim"] == number] for number in (1, 3))
    assert set(third["element_text"]) == {"wherein a bimetal strip switches the current off"}
    assert list(third.dropna(subset="rank")["id"]) == list(first.dropna(subset="rank")["id"])
    lead = third[third["rank"].isna()].iloc[0]
    assert (lead["passage_in"], lead["matches_well"]) == ("claim 2", True) and "bimetal" in lead[
        "passage"
    ]


def test_the_chart_is_a_word_table_with_the_rows_of_the_search(command, folder, data, draft):
    draft.write_text(DRAFT.replace("zebra", "zebra\x01"))
    chart = draft.with_suffix(".docx")
    assert command("search", draft, "--data", folder, "--explain", chart, "--top", 2).code == 0
    document = docx.Document(chart)
    rows = [[cell.text for cell in row.cells] for row in document.tables[1].rows]
    assert rows[0] == ["Element", "Patent", "Passage", "Match"]
    found = data.search(draft, by_claim=True, top=2).query("claim == 1 and matches_well")
    ticked = {(row[0][:3], row[1].split()[0]) for row in rows if "✓" in row[3]}
    assert ticked == {(f"[{n}]", id) for n, id in found[["element", "id"]].to_numpy()}
    assert "lacks quantum, zebra, telemetry" in next(row[3] for row in rows if "zebra" in row[0])
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert "<script>kettle</script>" in text and "no legal opinion" in text


def test_novelty_is_a_table_by_id_and_search_gives_the_same(command, folder, data, tmp_path):
    result = command("novelty", "--data", folder, "--out", tmp_path / "n.csv", "--min-pool", 50)
    table = pd.read_csv(tmp_path / "n.csv", index_col="id")
    assert len(table) == len(PATENTS)
    for patent in PATENTS:
        day, row = patent.earliest_date, table.loc[patent.id]
        pool = sum(bool(day and p.publication_date and p.publication_date < day) for p in PATENTS)
        assert row["earlier_patents"] == pool if day else row.isna().all()
        assert pd.isna(row["novelty"]) == (pool < 50)
    peers = table.loc[[p.id for p in dated_patents(10, 150) if p.filing_date and p.cpc > ("H",)]]
    expected = [100 * (n + 0.5) / len(peers) for n in range(len(peers))]
    assert list(peers.sort_values("novelty")["novelty_percentile"]) == pytest.approx(expected, abs=0.01)
    assert "24 patents have no date at all" in result.err and "within the year alone" in result.err
    found = data.search(patent=list(peers.index), top=1).set_index("query")[table.columns]
    assert found.to_numpy() == pytest.approx(peers.to_numpy(), abs=0.011)


def test_a_draft_is_more_novel_than_a_copy_of_old_text(data):
    frame = pd.DataFrame(
        {"id": ["old", "new"], "abstract": ["valve wall layer fiber", "Zebras graze."]}
    )
    old, new = data.search(frame, top=1).itertuples()
    assert (new.novelty > old.novelty, new.novelty_percentile, new.earlier_patents) == (True, 100, 141)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "one kind of query"),
        (["--text", " ?"], "needs a word"),
        (["--text", "pot", "--cpc", "H01M%' OR '1'='1"], "no CPC code"),
        (["--text", "pot", "--before", "2020-01-01' OR 1=1"], "no date"),
        (["--text", "pot", "--before", "20201"], "no date"),
        (["--text", "pot", "--before", "01/02/2020"], "day/month or month/day"),
        (["--text", "pot", "--before", "filing"], "no filing date"),
        (["--patent", "US8000001", "--cpc", "C07D"], "no patent with a code that starts with C07D"),
        (["--patent", "US1' OR '1"], "has no patent"),
        (["--patent", "US9000001", "--by-claim"], "no independent claim"),
        (["--text", "pot", "--out", "hits.doc"], "Cannot tell the format"),
        (["--text", "pot", "--explain", "page.pdf"], ".html"),
    ],
)
def test_bad_input_is_one_line(command, folder, arguments, message):
    result = command("search", "--data", folder, *arguments)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err


def test_no_index_is_said_and_a_failed_search_replaces_no_table(command, folder, tmp_path):
    Dataset.at(tmp_path).save()
    with pytest.raises(MsabertError, match="build-index"):
        open_dataset(tmp_path).search(text="pot")
    (out := tmp_path / "hits.csv").write_text("title\nkept\n")
    assert command("search", "--data", folder, "--text", "pot", "--cpc", "C", "--out", out).code == 1
    assert "also an input" in command("search", out, "--data", folder, "--out", out).err
    assert out.read_text() == "title\nkept\n"
