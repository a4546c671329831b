"""Every page in a real browser, on synthetic patents with markup and Japanese in their titles."""

import shutil

import pandas as pd
import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from msabert.pipeline.report.build import build_report
from msabert.pipeline.training.evaluate import evaluate
from msabert.storage.base.dataset import Dataset
from tests.scored_runs import MARKUP, SIGNAL, sentence, trained
from tests.serving import data_folder, serving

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
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on(
            "request",
            lambda r: r.url.startswith((site, "data:", "file:", "blob:")) or faults.append(r.url),
        )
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
    assert "chance that “winner” is 1" in winner and "CPC section" in section and "(" in section
    assert page.locator(".hits tbody tr").count() == 10
    assert "Abstract:" in page.locator(".passage", has_text="vaccine").first.text_content()
    assert "zebra" in page.locator(".unmatched").last.text_content()

    abstract.fill(sentence(1))
    page.get_by_role("button", name="Score and search").click()
    expect(
        page.locator(".change", has_text=f"Before you edited the abstract: {winner}")
    ).to_be_visible()
    expect(page.locator(".change", has_text="Gone: US9")).to_be_visible()
    expect(page.locator(".waiting")).to_have_count(0)
    drop(page, "図面.pdf", "%PDF-1.4 cut")
    expect(page.get_by_role("alert")).to_contain_text("図面.pdf is a truncated or damaged PDF")
    expect(abstract).to_have_value(sentence(1))
    check_layout(page)
    assert saved(page, tmp_path).locator(".answer").count() == 3
    drop(page, "other.txt", "Abstract\nA loom.")
    expect(abstract).to_have_value("A loom.")
    expect(page.locator("#reading")).to_contain_text("found no claims")


def test_a_large_portfolio_is_searched_filtered_sorted_paged_explained_and_downloaded(page, tmp_path):
    portfolio(ROWS).to_csv(tmp_path / "export.csv", index=False)
    page.goto("/")
    page.set_input_files("#file", tmp_path / "export.csv")
    expect(page.locator("#job")).to_contain_text(f"of {ROWS} documents")
    shown, rows = page.locator("#shown"), page.locator(".portfolio tbody tr.on:not([hidden])")
    expect(shown).to_have_text("1 to 50 of 10,000", timeout=600_000)
    for title in ("By field", "By year", "The spread of the scores", "The highest", "The lowest"):
        expect(page.locator("h3", has_text=title).first).to_be_visible()
    page.locator(".pager button").last.press("Enter")
    assert rows.first.locator("td").first.text_content() == "US7000050"
    page.locator(".filters select").first.select_option("H (Electricity)")
    expect(shown).to_have_text("1 to 50 of 5,000")
    page.locator("#words").fill("=FIRM3 vaccine")
    expect(shown).to_have_text(f"1 to 50 of {sum(n % 14 == 3 for n in range(ROWS))}")

    with page.expect_download() as download:
        page.locator("a[download]").click()
    table = pd.read_excel(download.value.path(), engine="openpyxl")
    assert table["Owner"].tolist() == portfolio(ROWS)["Owner"].tolist()
    best = table.iloc[3::14].sort_values("winner_probability_1").iloc[-1]
    page.locator(".portfolio th button", has_text="winner: chance").press("Enter")
    assert rows.first.locator("td").first.text_content() == best["id"]
    with page.context.expect_page() as opened:
        rows.first.locator("td").nth(2).click()
    expect(opened.value.locator("h1")).to_have_text(best["title"])
    expect(opened.value.locator("h2", has_text="The passages behind")).to_be_visible()


def test_a_portfolio_can_be_stopped_and_saved(page, tmp_path):
    page.goto("/")
    drop(page, "export.csv", portfolio(ROWS).to_csv(index=False))
    expect(page.locator("#job progress")).not_to_have_js_property("value", 0)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".notice", has_text="Stopped after")).to_be_visible()
    copy = saved(page, tmp_path)
    copy.locator("#words").fill("静か")
    expect(copy.locator("#shown")).to_have_text("1 to 1 of 1")


def test_a_static_portfolio_keeps_every_column_on_paper(page, data, command, tmp_path):
    frame = portfolio(60)
    frame.loc[2, "title"] = ""
    frame.to_csv(tmp_path / "in.csv", index=False)
    runs = [word for run in sorted(data.glob("runs/*")) for word in ("--run", run)]
    assert command("score", tmp_path / "in.csv", *runs, "--explain", tmp_path / "p.html").code == 0
    page.goto((tmp_path / "p.html").as_uri())
    headings = page.locator(".portfolio th").all_text_contents()
    assert {"Owner", "winner: weight claims", "value: text effect"} <= set(headings)
    for _ in range(2):
        page.locator(".portfolio th button", has_text="value: lower").click()
        assert (
            page.locator(".portfolio tbody tr").last.locator("td").first.text_content() == "US7000002"
        )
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
    page.get_by_label("Words, a claim").fill('"vaccine" AND antibody')
    page.get_by_label("Only under this CPC code").fill("h01m")
    page.keyboard.press("Enter")
    expect(page.locator(".hits tbody tr")).to_have_count(30)
    assert set(page.locator(".hits [data-label=CPC]").all_text_contents()) == {"H01M4/13"}
    check_layout(page)
    assert saved(page, tmp_path).locator(".hits tbody tr").count() == 30
    with page.context.expect_page() as opened:
        page.locator(".hits a", has_text="<img").first.click()
    expect(opened.value.locator("main")).to_contain_text("H01M4/13 (Electricity)")
    check_layout(opened.value)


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
