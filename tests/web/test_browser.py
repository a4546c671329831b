"""Every page in a real browser, on synthetic patents with markup and Japanese in their titles."""

import re
import shutil
import subprocess

import docx
import pandas as pd
import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.views.report.build import build_report
from msabert.storage.base.dataset import Dataset
from tests.firefox import firefox
from tests.folders import wait_for
from tests.scored_runs import MARKUP, SIGNAL, sentence, trained
from tests.serving import TOKEN, data_folder, serving

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium"),
]
TITLE = f"静かな弁 {MARKUP[:29]} {'polytetrafluoroethylene' * 4}"
DRAFT = f"""Title: {TITLE}

Abstract
{sentence(1)} {SIGNAL} {sentence(2)}

Claims
1. A device comprising: a valve with a fiber wall; and a zebra that juggles.
"""
ROWS = 10_000
A4_PIXELS = 703
# The cells that are cut off, or that show without their column's heading.
LOST = """() => [...document.querySelectorAll("td")].filter((cell) => {
  if (!cell.textContent.trim() || cell.parentElement.getClientRects().length === 0) return false;
  if (cell.hidden) return false;
  const box = cell.getBoundingClientRect(), table = cell.closest("table");
  const labelled = getComputedStyle(cell, "::before").content !== "none";
  const headed = labelled || getComputedStyle(table).display === "table";
  return !box.width || box.right > cell.closest(".scroll").getBoundingClientRect().right + 1 || !headed
    || cell.scrollWidth > cell.clientWidth + 1;
}).map((cell) => cell.dataset.label).slice(0, 5)"""
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    runs = [
        trained(blend=True),
        trained("value", control=("field",)),
        trained("cpc-section", model="bert"),
    ]
    folder = Dataset.at(path := data_folder(tmp_path_factory.mktemp("web") / "data", runs))
    evaluate(folder, runs[0])
    # Counting words is perfect on these patents, so a win needs baselines that are made to guess.
    table = pd.read_parquet(stored := path / "runs" / runs[0].name / "predictions.parquet")
    table.assign(**dict.fromkeys(table.filter(like="baseline_probability"), 0.5)).to_parquet(stored)
    build_report(folder)
    return path


@pytest.fixture(scope="module")
def site(data):
    with serving(data) as address:
        yield address


@pytest.fixture
def page(site):
    """Fails if a script breaks, the policy blocks anything, or another host is asked."""
    faults = []
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context(
            base_url=site
        )
        context.set_default_timeout(120_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        context.on("dialog", lambda dialog: "Replace the" in dialog.message or faults.append(dialog))
        context.on(
            "request",
            lambda r: r.url.startswith((site, "data:", "file:", "blob:")) or faults.append(r.url),
        )
        context.request.get(f"/?token={TOKEN}", max_redirects=0)
        yield context.new_page()
    assert not faults


def check_layout(page):
    """Nothing is lost on a phone or on A4, and axe finds no fault in light or dark."""
    page.evaluate("() => document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    for media, width in (("screen", 390), ("print", A4_PIXELS)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(LOST) == [], media
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, media
    page.set_viewport_size({"width": 1280, "height": 800})
    for scheme in ("light", "dark"):
        page.emulate_media(media="screen", color_scheme=scheme)
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()


def saved(page, folder):
    """The page that "Save as one file" gives, opened from the disk."""
    page.wait_for_load_state()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as one file").press("Enter")
    download.value.save_as(folder / "saved.html")
    (copy := page.context.new_page()).goto((folder / "saved.html").as_uri())
    assert not copy.locator("form, .live, a[href^='/']").count()
    return copy


def drop(page, name, text):
    transfer = page.evaluate_handle(
        "([name, text]) => { const transfer = new DataTransfer();"
        "transfer.items.add(new File([text], name)); return transfer; }",
        [name, text],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def column(page, name):
    return page.locator(f".portfolio td[data-label='{name}']").evaluate_all(
        "(cells) => cells.map((cell) => cell.textContent)"
    )


def portfolio(count):
    titles = [TITLE, *(f"{'vaccine' if n % 2 else 'valve'} {n}" for n in range(1, count))]
    return pd.DataFrame(
        {
            "id": [f"US{7_000_000 + n}" for n in range(count)],
            "title": titles,
            "cpc": [("A61K9/00", "H01M4/13")[n % 2] for n in range(count)],
            "filing date": [f"{2000 + n % 20}-01-15" for n in range(count)],
            "Owner": [f"=firm{n % 7}" for n in range(count)],
        }
    )


def test_a_pasted_draft_is_read_scored_searched_edited_and_saved(page, tmp_path):
    page.goto("/")
    page.get_by_label("Or paste a draft").fill(DRAFT)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    abstract = page.locator("#draft [name=abstract]")
    expect(abstract).to_have_value(f"{sentence(1)} {SIGNAL} {sentence(2)}")
    page.get_by_role("button", name="Score and search").click()
    expect(page.get_by_role("heading", name="Search terms")).to_be_visible()
    assert page.locator("h1").text_content().startswith("静かな弁 <img")
    _, winner, section = sorted(
        page.locator(".answer").all_text_contents(), key=lambda text: ("Expect" not in text, text)
    )
    assert "chance of “winner”" in winner and "CPC section" in section and "(" in section
    assert page.locator(".hits tbody tr").count() == 10
    assert "Abstract:" in page.locator(".passage", has_text="vaccine").first.text_content()
    assert "zebra" in page.locator(".unmatched").last.text_content()

    abstract.fill(sentence(1))
    page.get_by_role("button", name="Score and search").click()
    expect(page.locator(".change", has_text=f"The score was: {winner}")).to_contain_text("the abstract")
    expect(page.locator(".change", has_text="No longer in this list: US9")).to_be_visible()
    expect(page.locator(".waiting")).to_have_count(0)
    drop(page, "図面.pdf", "%PDF-1.4 cut")
    expect(page.get_by_role("alert")).to_contain_text("図面.pdf is a truncated or damaged PDF")
    expect(abstract).to_have_value(sentence(1))
    check_layout(page)
    assert saved(page, tmp_path).locator(".answer").count() == 3
    page.once("dialog", lambda dialog: dialog.accept())
    drop(page, "other.txt", "Abstract\nA loom.")
    expect(abstract).to_have_value("A loom.")
    expect(page.locator("#reading")).to_contain_text("found no claims")
    text = saved(page, tmp_path).locator("main").text_content()
    assert "has not been scored" in text and "A loom." in text and "静かな弁" not in text


def test_a_large_portfolio_is_searched_filtered_sorted_paged_explained_and_downloaded(page, tmp_path):
    portfolio(ROWS).to_csv(tmp_path / "export.csv", index=False)
    page.goto("/")
    page.set_input_files("#file", tmp_path / "export.csv")
    expect(page.locator("#job")).to_contain_text(f"of {ROWS:,} documents")
    shown, rows = page.locator("#shown"), page.locator(".portfolio tbody tr")
    expect(shown).to_have_text("1 to 50 of 10,000", timeout=600_000)
    for title in ("By field", "By year", "The spread of the scores", "The highest", "The lowest"):
        expect(page.locator("h3", has_text=title).first).to_be_visible()
    page.locator(".pager button").last.press("Enter")
    assert rows.first.locator("td").first.text_content() == "US7000050"
    page.locator(".listing select").first.select_option("H (Electricity)")
    expect(shown).to_have_text("1 to 50 of 5,000")
    page.locator("[name=words]").fill("=FIRM3 vaccine")
    expect(shown).to_have_text(f"1 to 50 of {sum(n % 14 == 3 for n in range(ROWS))}")

    with page.expect_download() as download:
        page.locator("#workbook").click()
    table = pd.read_excel(download.value.path(), engine="openpyxl")
    assert table["Owner"].tolist() == portfolio(ROWS)["Owner"][3::14].tolist()
    best = table.sort_values("winner_probability_1").iloc[-1]
    page.locator(".portfolio th button", has_text="winner: chance").press("Enter")
    assert rows.first.locator("td").first.text_content() == best["id"]
    rows.first.locator("a").last.click()
    expect(page.locator("h1")).to_have_text(best["title"])
    expect(page.locator("h2", has_text="The passages behind")).to_be_visible()
    page.go_back()
    expect(shown).to_have_text(f"1 to 50 of {len(table)}")
    assert rows.first.locator("td").first.text_content() == best["id"]


def test_a_portfolio_can_be_stopped_and_saved(page, tmp_path):
    page.goto("/")
    drop(page, "export.csv", portfolio(ROWS).to_csv(index=False))
    expect(page.locator("#job progress")).not_to_have_js_property("value", 0)
    page.go_back()
    page.locator("#held a").first.click()
    page.reload()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".notice", has_text="Stopped after")).to_be_visible()
    copy = saved(page, tmp_path)
    copy.locator("[name=words]").fill("静か")
    expect(copy.locator("#shown")).to_have_text("1 to 1 of 1")


def test_a_static_portfolio_keeps_every_column_on_paper(page, data, command, tmp_path):
    frame = portfolio(60)
    frame.loc[2, "title"] = ""
    frame.to_csv(tmp_path / "in.csv", index=False)
    runs = [word for run in sorted(data.glob("runs/*")) for word in ("--run", run)]
    assert command("score", tmp_path / "in.csv", *runs, "--explain", tmp_path / "p.html").code == 0
    page.goto((tmp_path / "p.html").as_uri())
    assert page.locator(".portfolio th:visible").count() < 12
    page.get_by_label("All columns").check()
    headings = page.locator(".portfolio th").all_text_contents()
    assert {"Owner", "winner: weight claims", "value: text effect"} <= set(headings)
    for _ in range(2):
        page.locator(".portfolio th button", has_text="value: lower").click()
        page.get_by_role("button", name="Next").click()
        assert column(page, "id")[-1] == "US7000002"
    printed = " ".join(
        " ".join(
            p.get_textpage().get_text_range() for p in pypdfium2.PdfDocument(page.pdf(format="A4"))
        ).split()
    )
    assert all(printed.count(heading) >= 59 for heading in headings if "seen" not in heading)
    assert all(patent in printed for patent in frame["id"])
    check_layout(page)


def test_the_folder_is_searched_and_a_patent_is_read(page, tmp_path):
    page.goto("/search")
    page.get_by_label("Words, a claim").fill("vaccine AND antibody")
    page.get_by_label("CPC code").fill("h01m")
    page.keyboard.press("Enter")
    expect(page.locator(".hits tbody tr")).to_have_count(30)
    assert set(page.locator(".hits [data-label='CPC/IPC']").all_text_contents()) == {"H01M4/13"}
    check_layout(page)
    assert saved(page, tmp_path).locator(".hits tbody tr").count() == 30
    page.locator(".hits a", has_text="<img").first.click()
    expect(page.locator("main")).to_contain_text("H01M4/13 (Electricity)")
    expect(page.locator(".hits tbody tr")).to_have_count(10)
    check_layout(page)


@pytest.mark.parametrize("alone", [False, True], ids=["served", "sent alone"])
def test_a_report_with_a_win_a_blend_controls_and_an_evaluation(page, data, tmp_path, alone):
    page.goto(
        shutil.copy(data / "report/index.html", tmp_path / "r.html").as_uri() if alone else "/report"
    )
    text = page.locator("main").text_content()
    for part in ("95% interval", "Each member of a blend", "What the text adds", "Evaluations"):
        assert part in text
    assert " beats " in page.locator(".notice.good").all_text_contents()[0]
    with page.expect_download() as download:
        page.get_by_role("link", name="LaTeX").first.click()
    assert download.value.path().read_text() == (data / "report/summary.tex").read_text()
    check_layout(page)


def test_a_static_draft_and_claim_chart(page, data, command, tmp_path):
    (draft := tmp_path / "draft.txt").write_text(DRAFT)
    for arguments in (["score", "--run", trained().folder], ["search", "--data", data]):
        assert command(*arguments, draft, "--explain", tmp_path / "page.html").code == 0
        page.goto((tmp_path / "page.html").as_uri())
        assert "静かな弁 <img" in page.locator("main").text_content()
        check_layout(page)


def examined(page, press=1):
    for _ in range(press):
        page.get_by_role("button", name="Score and search").press("Enter")
    expect(page.get_by_role("heading", name="Search terms")).to_be_visible()
    expect(page.locator(".waiting")).to_have_count(0)


def test_an_amended_claim_survives_everything_and_its_changes_are_told(page, tmp_path):
    page.goto("/")
    page.get_by_label("Or paste a draft").fill(f"1. A device comprising: {sentence(3)[:-1]}; a lid.")
    page.get_by_role("button", name="Read the draft").click()
    examined(page)
    claims, change = page.get_by_label("Claims", exact=True), page.locator("[data-step=claims] .change")
    good = page.locator(".chart tbody tr", has_text="✓").count()
    expect(page.locator(".verdict")).to_contain_text(f"{good} of its 3 elements")
    claims.fill(amended := "1. A device comprising: a zebra; a lid.\n3. The device of claim 7.")
    text = saved(page, tmp_path).locator("main").text_content()
    assert "has been edited since" in text and "a zebra" in text and sentence(3)[:-1] in text
    examined(page, press=2)
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        drop(page, "other.txt", "Abstract\nA loom.")
    for leave in (page.reload, lambda: (page.goto("/search"), page.go_back())):
        leave()
        expect(claims).to_have_value(amended)
        expect(change.first).to_contain_text("The earlier claim 1 is no longer charted")
        expect(page.locator("#marked ins")).to_contain_text(["a zebra"])
    assert "zebra" not in page.url + page.title()
    expect(page.locator("[data-step=claims]")).to_contain_text("claim 7, which is missing")
    expect(page.locator(".waiting")).to_have_count(0)
    assert "no longer charted" in saved(page, tmp_path).locator("main").text_content()

    page.route("**/draft/*", lambda route: route.abort())
    claims.fill("1. A loom.")
    examined(page)
    expect(page.locator("[data-step=answers]")).to_contain_text("from before your last change")
    assert page.locator(".answer").count() == 3


# What the page shows of each chart: by claim, its patents, and each element's ticks.
CHARTS = """() => Object.fromEntries([...document.querySelectorAll(".claim")].map((claim) => {
  const texts = (within, what) => [...within.querySelectorAll(what)].map((cell) => cell.textContent);
  const ids = texts(claim, ".charted [data-label=id]");
  const rows = [...claim.querySelectorAll(".chart tbody tr")].map((row) => texts(row, "td"));
  const elements = rows.map(([text, ...cells]) =>
    [text.replace(/^\\S+ /, ""), ids.filter((_, at) => cells[at].includes("✓"))]);
  const number = claim.querySelector("h3").textContent.match(/\\d+/)[0];
  return [number, { ids, elements, said: texts(claim, ".change p") }];
}))"""


def check_sentences(page, before, pairs):
    """Each sentence about a change is true of the two charts, and no lost tick goes unsaid.

    `pairs` gives each claim's earlier number, and each element's earlier place or None.
    """
    after, verbs = page.evaluate(CHARTS), set()
    assert set(after) == set(pairs)
    for number, (earlier, places) in pairs.items():
        old, new, lost = before[earlier], after[number], set()
        assert (f"It was claim {earlier}." in new["said"]) == (earlier != number)
        assert {id for _, ids in old["elements"] for id in ids} <= set(new["ids"])
        for line in new["said"]:
            ids = set(re.findall(r"US\d+", line))
            if found := re.match(r"Element \[(\d+)\] (is \w+|\w+)", line):
                at, verb = int(found[1]) - 1, found[2]
                text, has = new["elements"][at]
                was, had = ("", []) if places[at] is None else old["elements"][places[at]]
                has, had = set(has), set(had)
                assert {
                    "is new": not was and ids == has,
                    "is reworded": was not in ("", text),
                    "lost": ids == had - has and was != text,
                    "gained": ids == (has - had) & set(old["ids"]) and was != text,
                    "still": ids == had & has,
                    "also": ids == has - set(old["ids"]),
                }[verb], line
                lost |= {at} if verb == "lost" else set()
                verbs.add(verb)
            elif found := re.match(r"“(.*)” is gone", line):
                [at] = (n for n, (text, _) in enumerate(old["elements"]) if text == found[1])
                assert at not in places and ids == set(old["elements"][at][1]), line
            elif line.startswith("New in the chart"):
                assert ids == set(new["ids"]) - set(old["ids"]), line
            elif "has left the chart" in line:
                assert ids <= set(old["ids"]) - set(new["ids"]), line
            elif line == "Its text and its matches are the same.":
                assert (old["elements"], set(old["ids"])) == (new["elements"], set(new["ids"]))
            else:
                assert line == f"It was claim {earlier}."
        ticks = [(at, old["elements"][was][1]) for at, was in enumerate(places) if was is not None]
        assert lost == {at for at, had in ticks if set(had) - set(new["elements"][at][1])}
    return after, verbs


def word_draft(path, *claims):
    """Every second piece of a claim is struck through."""
    document = docx.Document()
    for text in ("Abstract", "A device with parts.", "Claims"):
        document.add_paragraph(text)
    for claim in claims:
        paragraph = document.add_paragraph()
        for place, text in enumerate(claim.split("|")):
            paragraph.add_run(text).font.strike = bool(place % 2)
    document.save(path)
    return path


def test_each_sentence_about_an_amendment_is_true_of_the_two_charts(page, tmp_path):
    lid, tray, tank = (" ".join(sentence(seed).lower().split()[:12]) for seed in (3, 24, 45))
    first = [f"1. A device comprising: {lid}; {tray}.", "2. The device of claim 1, with a vaccine."]
    first += [f"3. A method comprising: {tank}; a valve."]
    page.goto("/")
    page.set_input_files("#file", word_draft(tmp_path / "first.docx", *first))
    page.get_by_label("CPC code").fill("H01M")
    examined(page)
    charts, claims = page.evaluate(CHARTS), page.get_by_label("Claims", exact=True)
    assert charts["1"]["elements"][1][1] and not charts["1"]["said"]

    claims.fill("\n".join(first).replace(lid, f"{lid} zebra").replace("a valve.", "a valve; a cork."))
    examined(page)
    pairs = {"1": ("1", [0, 1, 2]), "2": ("2", [0]), "3": ("3", [0, 1, 2, None])}
    charts, verbs = check_sentences(page, charts, pairs)
    assert {"lost", "is reworded", "is new"} <= verbs

    claims.fill(f"1. (Canceled)\n2. A method comprising: {tank}; a valve; a cork.")
    examined(page)
    charts, verbs = check_sentences(page, charts, {"2": ("3", [0, 1, 2, 3])})
    gone = page.locator(".gone p").all_text_contents()
    assert not verbs and [line.split()[3] for line in gone] == ["1", "2"] and "zebra" in gone[0]

    revised = f"1. A method comprising: {tank}; a |valve|vaccine; [[a cork;]] {tray} {lid}."
    page.set_input_files("#file", word_draft(tmp_path / "revised.docx", revised))
    expect(page.locator(".claim .change")).to_contain_text("“a cork” is gone")
    examined(page, press=0)
    expect(claims).to_have_value(f"1. A method comprising: {tank}; a vaccine; {tray} {lid}.")
    expect(page.get_by_label("CPC code")).to_have_value("H01M")
    charts, _ = check_sentences(page, charts, {"1": ("2", [0, 1, None, None])})

    with page.expect_download() as download:
        page.get_by_role("button", name="Download the chart for Word").click()
    table = docx.Document(download.value.path()).tables[0]
    assert [row.cells[0].text for row in table.rows[1:]] == charts["1"]["ids"]
    check_layout(page)
    copy = saved(page, tmp_path)
    assert copy.locator("#first").text_content() == "\n".join(first)
    assert "vaccine" in "".join(copy.locator("#marked ins").all_text_contents())
    assert first[1] in copy.locator("#marked del").all_text_contents()


def test_a_revised_file_keeps_the_date_and_another_draft_does_not(page):
    page.goto("/")
    drop(page, "a.txt", DRAFT)
    day = page.get_by_label("Priority date")
    day.fill("2012-03-15")
    printed = pypdfium2.PdfDocument(page.pdf())[0].get_textpage().get_text_range()
    assert "has not been scored" in printed and "zebra that juggles" in printed
    held = []
    page.route("**/read", lambda route: held.append(route), times=1)
    drop(page, "b.txt", DRAFT.replace("juggles", "sings"))
    expect(page.locator("#busy")).to_have_text("Reading b.txt…")
    wait_for(lambda: page.wait_for_timeout(10) or held)
    held[0].continue_()
    expect(page.locator("#reading")).to_contain_text("taken as a revision")
    expect(day).to_have_value("2012-03-15")
    expect(page.locator("#busy")).to_be_hidden()
    page.once("dialog", lambda dialog: dialog.accept())
    drop(page, "c.txt", "Abstract\nA loom with a shuttle.")
    expect(day).to_have_value("")


@pytest.mark.parametrize(
    "address",
    ["/", "/search#text=vaccine", "/landscape#seeds=US9000001%0AUS9000003%0AUS9000005&top=60"],
)
def test_back_from_a_patent_keeps_the_place_and_asks_for_nothing(page, address):
    page.goto(address)
    if address == "/":
        drop(page, "a.txt", DRAFT)
        examined(page)
        page.get_by_role("link", name="Claim chart").click()
        expect(page.get_by_role("heading", name="Claim by claim")).to_be_in_viewport()
        page.locator(".card summary").first.click()
    link = page.locator("td a[href^='/patent']").last
    link.scroll_into_view_if_needed()
    place, text = link.bounding_box(), page.locator("#results").inner_text()
    assert page.evaluate("() => scrollY") > 300
    link.click()
    expect(page.locator("h2", has_text="Abstract")).to_be_visible()
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    for leave in (page.go_back, page.reload):
        assert not asked
        leave()
        expect(link).to_be_in_viewport()
        expect(page.locator(".waiting")).to_have_count(0)
        wait_for(lambda: abs(link.bounding_box()["y"] - place["y"]) < 2)
        assert page.locator("#results").inner_text() == text


def test_a_search_stands_in_the_address_and_a_late_answer_is_dropped(page):
    held, rows = [], page.locator(".hits tbody tr")
    page.goto("/search")
    page.route("**/search", lambda route: held.append(route), times=1)
    page.get_by_label("Words, a claim").fill("vaccine")
    page.keyboard.press("Enter")
    expect(page.locator(".waiting")).to_be_visible()
    page.get_by_label("CPC code").fill("A61K")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(30)
    held[0].continue_()
    for leave in (
        lambda: page.wait_for_timeout(500),
        page.reload,
        lambda: (page.goto("/"), page.go_back()),
    ):
        leave()
        expect(page.locator("#results")).to_contain_text("starts with A61K")
        expect(page.get_by_label("Words, a claim")).to_have_value("vaccine")
    page.get_by_label("CPC code").fill("nonsense")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("nonsense is no CPC code")
    assert not rows.count() and "--" not in page.get_by_role("alert").text_content()
    page.go_back()
    expect(rows).to_have_count(30)
    expect(page.get_by_role("alert")).to_be_hidden()


EXPORT = """id,Title,Gist,Value,Client
A1,A valve,It opens.,-3,Smith
A2,A wall,It stands.,"1,200.5",Smith
A2,A wall,It stands.,-10,Jones
A4,,,0.9,Smith
A5,A fan,It turns.,1.5,Smith
"""


@pytest.mark.parametrize("ended", [False, True], ids=["many rows", "scored at once"])
def test_new_scores_start_afresh_however_fast_they_come(page, ended):
    def answer_once_scored(route):
        response = route.fetch()
        wait_for(lambda: "<progress" not in page.request.get(page.url).text())
        route.fulfill(response=response)

    page.set_viewport_size({"width": 390, "height": 400})
    page.goto("/")
    drop(page, "mine.csv", EXPORT + ("" if ended else "B,A lid,It shuts.,2,Jones\n" * 1000))
    (chooser := page.locator("select[name=abstract]")).select_option("Gist")
    page.wait_for_load_state()
    page.locator("[name=words]").fill("smith")
    if ended:
        page.route("**/columns", answer_once_scored)
    page.get_by_role("button", name="Score again").click()
    expect(page.locator("main")).to_contain_text("dates: Value, Client")
    page.wait_for_load_state()
    expect(page.locator("[name=words]")).to_have_value("")
    assert not chooser.is_visible() and page.evaluate("() => scrollY") == 0


def test_a_column_is_chosen_and_the_downloads_hold_what_is_shown(page, tmp_path):
    page.goto("/")
    drop(page, "mine.csv", EXPORT)
    expect(page.locator("main")).to_contain_text(
        "not read as text, codes or dates: Gist, Value, Client"
    )
    page.get_by_label("Abstract").select_option("Gist")
    page.get_by_role("button", name="Score again").click()
    expect(page.locator("main")).to_contain_text("dates: Value, Client")
    expect(page.locator("main")).to_contain_text("repeat the id")
    page.get_by_text("Columns", exact=True).click()
    page.get_by_label("Abstract").select_option("Client")
    page.goto("/search")
    page.go_back()
    expect(page.locator("select[name=abstract]")).to_have_value("Gist")
    page.locator(".portfolio th button", has_text="Value").last.click()
    assert column(page, "Value") == ["1,200.5", "1.5", "0.9", "-3", "-10"]
    page.locator("[name=words]").fill("smith")
    copy = saved(page, tmp_path)
    assert column(copy, "id") == ["A2", "A5", "A4", "A1"] and "Jones" not in copy.content()
    assert "4 of the 5 rows pass" in copy.locator("main").text_content()
    with page.expect_download() as download:
        page.locator("#workbook").click()
    assert download.value.suggested_filename == "Scores-of-mine-csv.xlsx"
    download.value.save_as(book := tmp_path / "book.xlsx")
    table, notes = pd.read_excel(book, None).values()
    assert (
        table["Value"].tolist() == ["1,200.5", "1.5", "0.9", "-3"] and table["Gist"][0] == "It stands."
    )
    assert "4 of the 5 rows" in notes.columns[0] and "repeat the id" in notes.to_csv()
    if shutil.which("soffice"):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(["soffice", profile, "--convert-to", "csv", book], cwd=tmp_path, check=True)
        assert pd.read_csv(tmp_path / "book.csv")["Value"].tolist() == table["Value"].tolist()


def test_marks_keep_the_topics_the_filter_and_the_place_and_can_be_taken_back(page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/search#text=vaccine")
    page.get_by_role("link", name="Map a field").click()
    expect(results := page.locator("#results")).to_contain_text("From 15 seeds")
    page.get_by_label("Seeds, a number").fill(" and ".join(f"9,000,00{n}" for n in range(1, 10, 2)))
    page.get_by_label("List this many").fill("60")
    page.get_by_role("button", name="Map the field").click()
    expect(results).to_contain_text("From 5 seeds")
    names = (topics := page.locator(".topics button")).all_text_contents()
    for target in (".by-period button", ".holders button", "#asked .mark", ".listing .mark"):
        boxes = [button.bounding_box() for button in page.locator(target).all()[:6]]
        assert all(min(box["width"], box["height"]) >= 44 for box in boxes), target
    topics.first.click()
    last = (listing := page.locator(".listing")).locator(".mark[name=exclude]").nth(3)
    last.scroll_into_view_if_needed()
    top, out = listing.bounding_box()["y"], last.get_attribute("value")
    last.click()
    expect(results).to_contain_text("and 1 that do not belong")
    assert topics.all_text_contents() == names and set(column(page, "topic")) == {names[0]}
    assert abs(listing.bounding_box()["y"] - top) < 2 and out not in column(page, "id")

    page.get_by_text("The patents that it learned from").click()
    seed = next(id for id in ("US9000001", "US9000003") if id != out)
    page.locator("#examples").get_by_role("button", name=f"In: {seed}", pressed=True).click()
    expect(page.locator("#examples")).not_to_contain_text(seed)
    page.locator("#examples").get_by_role("button", name=f"Out: {out}", pressed=True).click()
    expect(results).not_to_contain_text("that do not belong")
    drop(page, "exclude (1).txt", f"{out}\n")
    expect(results).to_contain_text("and 1 that do not belong")

    page.locator(".topics button").last.click()
    copy = saved(page, tmp_path)
    assert not copy.locator(".mark").count()
    for button in copy.locator("[data-column]:enabled").all():
        button.dispatch_event("click")
        expect(copy.locator(".filtered")).to_contain_text(button.get_attribute("data-value"))
        assert column(copy, "id")


def test_a_landscape_is_filtered_marked_undone_and_saved(page, tmp_path):
    page.goto("/landscape")
    page.get_by_label("List this many").fill("60")
    drop(page, "seeds.txt", "".join(f"US{9_000_001 + 2 * n}\n" for n in range(9)))
    expect(page.locator("#shown")).to_have_text("1 to 50 of 69")
    roles = dict(zip(column(page, "id"), column(page, "role"), strict=True))
    first, second = [id for id, role in roles.items() if role != "seed"][:2]
    page.locator(".listing").get_by_role("button", name=f"Out: {first}").click()
    expect(page.locator("#results")).to_contain_text("and 1 that do not belong")
    page.locator(".listing").get_by_role("button", name=f"In: {second}").click()
    expect(page.locator("#results")).to_contain_text("From 10 seeds")
    roles = dict(zip(column(page, "id"), column(page, "role"), strict=True))
    assert first not in roles and roles[second] == "seed"
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as exclude.txt").click()
    assert download.value.path().read_text() == f"{first}\n"
    page.go_back()
    expect(page.locator("#results")).to_contain_text("From 9 seeds and 1")
    check_layout(page)
    topic = page.locator(".topics button").last
    topic.click()
    page.reload()
    expect(page.locator(".filtered")).to_contain_text(name := topic.text_content())
    assert set(column(page, "topic")) == {name}
    ids = column(page, "id")
    assert page.locator(".map a:not(.faint)").count() == len(ids)
    assert column(saved(page, tmp_path), "id") == ids
    page.locator(f"[data-point={ids[0]}] circle").dispatch_event("click")
    expect(page.locator("h1 + p")).to_contain_text(ids[0])


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="needs firefox-esr")
def test_back_reload_and_saving_in_firefox(site, tmp_path):
    with firefox(tmp_path) as browser:
        browser.go(f"{site}/?token={TOKEN}")
        browser.run(
            "$('#paste').elements.text.value = arguments[0]; $('#paste').requestSubmit()", DRAFT
        )
        browser.until("!$('#draft').hidden")
        browser.run(
            "$('#draft').elements.abstract.value = 'An amended wall.'; $('#draft').requestSubmit()"
        )
        browser.go(f"{site}/search#text=vaccine&cpc=A61K")
        for step in ("GetTitle", "Refresh"):
            browser.send(step)
            browser.until("$$('.hits tbody tr').length === 30 && $('[name=cpc]').value === 'A61K'")
        for step in ("Back", "Refresh"):
            browser.send(step)
            browser.until(
                "$('[name=abstract]').value === 'An amended wall.' && $('.chart') && !$('.waiting')"
            )
        browser.run("$('#save').click()")
        wait_for(lambda: any(b"</html>" in file.read_bytes() for file in tmp_path.glob("*.html")))
        browser.go(next(tmp_path.glob("*.html")).as_uri())
        browser.until("$('.chart') && !$('form') && $('main').textContent.includes('An amended wall.')")
