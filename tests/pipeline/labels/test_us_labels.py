from datetime import date, timedelta
from random import Random

import pandas as pd
import pytest

from msabert.pipeline.labels.uspto import join as us_join
from msabert.pipeline.synthetic.us_tables import write_fees
from msabert.pipeline.views.labels import report_text
from msabert.storage.labels.labels import read_labels
from msabert.storage.labels.us_outcomes import US_COLUMNS
from tests.oecd import column, labelled, left, notes
from tests.us_tables import END, GRANTS, fee_lines, hold, rewrite, write_all, write_tables


def by_number(labels, name):
    return {patent[2:]: value for patent, value in column(labels, name).items()}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """8000004 is in the tables and not held; 7000000 is held and not in the tables."""
    folder = tmp_path_factory.mktemp("by-hand")
    publications = ["20100000001", "20100000002", "20100000005", "20140000001", "20140000002"]
    dataset = hold(
        folder / "data", [*GRANTS.keys() - {"8000004"}, "7000000", *publications, "20140000003"]
    )
    labelled(dataset, outcomes=str(write_all(folder / "tables")))
    return read_labels(dataset)


def test_each_grant_that_cites_a_patent_or_its_publication_in_time_counts_once(labels):
    uncited = ["7900000", "8000003", "8000006", "8000007", "RE44000", "9000001", "9300000"]
    cited = {"8000001": 3, "8000002": 1, "D650000": 1}
    assert by_number(labels, "us_citations_5y") == dict.fromkeys(uncited, 0) | cited


def test_the_rank_is_among_all_utility_grants_of_the_year_and_first_field(labels):
    # Field 1 of 2012 has the counts 0, 0, 1, 1 and 3. The other two patents have no peer.
    ranks = {
        "8000003": 0.2,
        "8000007": 0.2,
        "8000002": 0.6,
        "8000001": 0.9,
        "8000006": 0.5,
        "7900000": 0.5,
    }
    assert by_number(labels, "us_citation_percentile") == pytest.approx(ranks)
    assert by_number(labels, "us_top_cited") == dict.fromkeys(ranks, 0) | {"8000001": 1}


def test_only_the_second_fee_renews_and_it_does_so_after_a_lapse_too(labels):
    paid = {"7900000": 1, "8000001": 1, "8000002": 0, "8000003": 1, "8000006": 0}
    assert by_number(labels, "us_renewed_8y") == paid


def test_a_recent_application_has_no_grant_label_even_if_it_is_granted(labels):
    granted = {"20100000001": 1, "20100000002": 0, "20100000005": 0, "20140000001": 0}
    assert by_number(labels, "us_granted") == granted


def test_the_facts_known_at_grant_are_columns_and_no_tasks(labels):
    facts = labels.frame.set_index("id")[["us_claims", "us_references", "us_subclasses"]]
    assert facts.loc["US8000001"].tolist() == [12, 0, 2]
    assert facts.loc["US9500001"].tolist() == [2, 7, 1]
    assert facts.loc["US8000007"].isna().tolist() == [False, False, True]
    assert facts.loc[["US8000005", "US7000000", "US20100000001"]].isna().all(axis=None)
    assert [task.name for task in labels.info.tasks] == [
        "us-citations-5y",
        "us-citation-percentile",
        "us-top-cited",
        "us-renewed-8y",
        "us-granted",
    ]


def test_every_patent_without_a_label_is_counted_under_a_reason(labels):
    assert left(labels, "US citations") == {
        "pre-grant publication": 6,
        "not in g_patent": 1,
        "withdrawn": 1,
        "granted under five years before the tables end": 4,
        "no utility patent": 2,
        "no WIPO field": 1,
        "part of the grant year is too recent": 1,
    }
    assert left(labels, "US renewals") == {
        "pre-grant publication": 6,
        "reissue, whose fees follow the original's dates": 1,
        "a kind that pays no fees": 1,
        "not in the tables": 1,
        "withdrawn": 1,
        "granted under eight years before the file ends": 6,
        "neither the payment nor a lapse in the fee file": 1,
    }
    assert left(labels, "US applications") == {
        "not a published application": 16,
        "filed under eight years before the tables end": 2,
    }


def test_the_reports_explain_each_label_in_its_stored_words(labels):
    printed = " ".join(report_text(labels.info.report, labels.info.tasks).split())
    shown = [task.meaning for task in labels.info.tasks]
    assert all(meaning.replace("- ", "-") in printed.replace("- ", "-") for meaning in shown)


def test_the_tables_bring_a_publication_and_its_grant_into_one_split(tmp_path, caplog):
    grants = {str(8_000_000 + n): ("2012-01-03", [1], 1) for n in range(30)}
    published = {f"2010{grant}": ("2009-02-02", grant) for grant in grants}
    folder = write_tables(
        tmp_path / "tables", grants, (), [("8000001", "8000000"), ("8000001", "20108000000")], published
    )
    dataset = hold(tmp_path / "data", [*grants, *published])

    def parted(labels):
        splits = by_number(labels, "split")
        return sum(splits[number] != splits[grant] for number, (_, grant) in published.items())

    assert parted(labelled(dataset))
    assert not parted(labelled(dataset, outcomes=str(folder)))
    assert "split again" in caplog.text


@pytest.mark.parametrize(
    ("kept", "given", "note"),
    [
        (
            "Maint*",
            "renewed_8y",
            "us-granted needs g_patent.tsv.zip, pg_granted_pgpubs_crosswalk.tsv.zip, pg_",
        ),
        ("g_patent*", "claims", "us-renewed-8y needs MaintFeeEvents_YYYYMMDD.zip."),
        (
            "g_*",
            "claims references subclasses",
            "us-citations-5y needs pg_granted_pgpubs_crosswalk.tsv.zip.",
        ),
        (
            "*g_[pug]*",
            "citations_5y granted claims references",
            "us-top-cited needs g_wipo_technology.tsv.zip.",
        ),
    ],
)
def test_some_tables_give_what_they_can_and_the_others_are_named(labels, tmp_path, kept, given, note):
    folder = write_all(tmp_path / "tables")
    for path in set(folder.iterdir()) - set(folder.glob(kept)):
        path.unlink()
    partial = labelled(
        hold(tmp_path / "data", [i[2:] for i in labels.frame["id"]]), outcomes=str(folder)
    )
    for name in US_COLUMNS:
        assert column(partial, name) == (column(labels, name) if name[3:] in given.split() else {}), (
            name
        )
    assert note in notes(partial)


def test_the_join_is_made_once_for_an_edition(tmp_path, monkeypatch):
    folder, dataset = write_all(tmp_path / "tables"), hold(tmp_path / "data", ["8000001"])
    labelled(dataset, outcomes=str(folder))
    [first] = (tmp_path / "data/us-outcomes").iterdir()
    with monkeypatch.context() as patch:
        patch.setattr(us_join, "temporary_database", None)
        more = labelled(hold(tmp_path / "data", ["8000002"]), outcomes=str(folder), filing_years="2009")
    assert by_number(more, "us_citations_5y") == {"8000001": 3, "8000002": 1}

    rewrite(folder, "g_us_patent_citation", lambda text: text.replace("8000002", "8000003"))
    assert by_number(labelled(dataset, outcomes=str(folder)), "us_citations_5y")["8000002"] == 0
    [second] = (tmp_path / "data/us-outcomes").iterdir()
    assert second != first


def test_filing_years_limit_the_labels_and_a_column_of_the_user_gives_way_by_name(tmp_path):
    (tmp_path / "own.csv").write_text("id,us_claims\nUS8000001,0.5\nUS8000002,2.5\nUS7900000,1.5\n")
    labels = labelled(
        hold(tmp_path / "data", ["7900000", "8000001", "8000002"]),
        outcomes=str(write_all(tmp_path / "tables")),
        labels=[str(tmp_path / "own.csv")],
        filing_years="..2008",
    )
    assert by_number(labels, "us_renewed_8y") == {"7900000": 1}
    assert left(labels, "US citations") == {"filed after 2008": 2}
    assert by_number(labels, "us_claims") == {"7900000": 3, "8000001": 12, "8000002": 7}
    assert "user_us_claims" in labels.frame


def random_tables(random):
    """Days come from a short list, so that windows often end on the day of another grant."""
    days = [
        date(year, *day) + timedelta(shift)
        for year in range(2004, 2021)
        for day, shift in [((1, 5), 0), ((2, 28), 0), ((2, 28), 1), ((12, 31), 0)]
    ]
    grants = {
        random.choice([*[f"{8_010_000 + n}"] * 4, f"D{600_000 + n}", f"RE{40_000 + n}"]): (
            str(random.choice(days)),
            random.sample([1, 2], random.choice([0, 1, 1, 2, 2])),
            random.randint(1, 30),
        )
        for n in range(300)
    }
    published = {
        str(20_050_000_001 + n): (
            str(random.choice(days)),
            random.choice(["", random.choice(list(grants))]),
        )
        for n in range(150)
    }
    cited = random.choices([*grants, *published], [random.random() ** 3 for _ in range(450)], k=2500)
    citations = [(random.choice(list(grants)), number) for number in cited]
    codes = ["M1551", "M1552", "M2552", "M3552", "M274", "M1553", "M1555", "EXP.", "EXPX"]
    events = {number: " ".join(random.sample(codes, 2)) for number in random.sample(list(grants), 200)}
    return grants, set(random.sample(list(grants), 15)), citations, published, events


def with_pandas(grants, withdrawn, citations, published, events):
    five, eight = pd.DateOffset(years=5), pd.DateOffset(years=8)
    listed = pd.DataFrame(grants.values(), list(grants), ["day", "fields", "claims"]).astype(
        {"day": "M8[s]"}
    )
    end, live = listed["day"].max(), listed.drop(list(withdrawn))
    applications = pd.DataFrame(published.values(), list(published), ["filed", "grant"]).astype(
        {"filed": "M8[s]"}
    )
    cites = pd.DataFrame(citations, columns=["by", "to"])
    pairs = cites.assign(to=cites["to"].replace(applications["grant"].to_dict())).drop_duplicates()
    made, due = (live["day"].reindex(pairs[end]).set_axis(pairs.index) for end in ("by", "to"))
    pairs = pairs[made.between(due - five, due + five) & (pairs["by"] != pairs["to"])]
    counts = pairs["to"].value_counts().reindex(live.index, fill_value=0)
    year = live["day"].dt.year
    ranked = live.index.str.isdigit() & (live["day"].groupby(year).transform("max") + five <= end)
    peers = counts[ranked].groupby([year, live["fields"].str[0]])
    rank = ((peers.rank() - 0.5) / peers.transform("size")).dropna()
    fees = pd.Series(events)[lambda codes: codes.str.contains(r"M[123]552|M274|EXP\.")]
    fees = fees.str.contains("M[123]552|M274").astype(int)
    payers = live.index[live.index.str.isdigit() & (live["day"] + eight <= pd.Timestamp(END))]
    return {
        "us_citations_5y": counts[live["day"] + five <= end],
        "us_citation_percentile": rank,
        "us_top_cited": (rank >= 0.9).astype(int),
        "us_renewed_8y": fees[fees.index.isin(payers)],
        "us_granted": applications["grant"]
        .isin(live.index)[applications["filed"] + eight <= end]
        .astype(int),
        "us_claims": live["claims"],
        "us_references": cites["by"].value_counts().reindex(live.index, fill_value=0),
    }


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_agree_with_plain_pandas(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(us_join, "SLICE_ROWS", 100 + 100 * seed)
    grants, withdrawn, citations, published, events = tables = random_tables(Random(seed))
    folder = write_tables(tmp_path / "tables", grants, withdrawn, citations, published)
    write_fees(folder, END, fee_lines(events, grants))
    labels = labelled(hold(tmp_path / "data", [*grants, *published]), outcomes=str(folder))
    for name, expected in with_pandas(*tables).items():
        assert expected.nunique() > 1, name
        assert by_number(labels, name) == pytest.approx(expected.to_dict()), name


def test_without_the_citations_of_applications_the_labels_count_grants_and_say_so(tmp_path, labels):
    (write_all(tmp_path / "tables") / "g_us_application_citation.tsv.zip").unlink()
    labelled(dataset := hold(tmp_path / "data"), outcomes=str(tmp_path / "tables"))
    found = read_labels(dataset)
    assert by_number(found, "us_citations_5y")["8000001"] == 1
    for task in ("us-citations-5y", "us-citation-percentile", "us-top-cited"):
        assert "g_us_application_citation" in found.task(task).meaning
        assert "or its published" not in found.task(task).meaning
        assert "g_us_application_citation" not in labels.task(task).meaning
