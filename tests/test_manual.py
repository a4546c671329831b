import re
import shlex
import statistics
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
import requests

from docs import options
from msabert.cli.arguments import parser_for
from msabert.cli.main import settings_class
from msabert.pipeline.synthetic.sample import inventions, write_draft, write_sample
from msabert.settings.resolve import validate
from tests.archive import serving_archive, write_archive
from tests.folders import start
from tests.latex import faults, has_latex
from tests.oecd import family, member, write_oecd
from tests.portal_documents import weekly_grants
from tests.token_tables import small_teacher

pytest_plugins = ["tests.portal_fixtures"]
ROOT = Path(__file__).resolve().parents[1]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    blocks = "\n".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", " ")
    lines = re.findall(r"^(?:\w+=\S+ )*msabert ([^>|\n]*)", blocks, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_the_page_of_options_is_current():
    assert options.PAGE.read_text() == options.page(), "Run `python -m docs.options`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_real_flags(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
    for name, *arguments in commands(page):
        parser_for(name, "", settings_class(name)).parse_intermixed_args(arguments)


@pytest.fixture
def stand_ins(portal, tmp_path, monkeypatch):
    """Synthetic files under the names that the README and the tutorials use."""
    monkeypatch.chdir(tmp_path)
    made = inventions(90, 0)
    write_sample(tmp_path / "week", 90)
    write_draft(tmp_path).rename("draft.md")
    table = pd.DataFrame(
        {
            "id": f"US{p.number}",
            "title": p.title,
            "abstract": p.abstract,
            "filing date": p.filed,
            "publication date": p.granted,
            "cpc": p.subclass,
            "applicant": ("Acme Corp", "ACME CORPORATION", "Borealis GmbH", "Cobalt Ltd")[p.number % 4],
            "firm_size": p.number % 17 * 9,
            "renewed": int(p.quality > statistics.median(other.quality for other in made)),
        }
        for p in made
    )
    table.to_csv("patents.csv", index=False)
    Path("seeds.txt").write_text("\n".join(table["id"][table["cpc"] == table["cpc"].mode()[0]][:5]))
    Path("aliases.csv").write_text("name,owner\nCobalt,Acme\n")
    table.to_excel("export.xlsx", index=False)
    portal.publish(grants := weekly_grants(date(2023, 1, 3), 1, 40))
    core = [family(n, epo=n % 2) for n in range(40)]
    write_oecd(tmp_path / "oecd", core=core, members=[member(n, g.id) for n, g in enumerate(grants)])
    with serving_archive(write_archive(tmp_path / "archive", 200)[0], monkeypatch):
        yield


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "result", "text"),
    [
        ("README.md", "triadic/report/index.html", "acceptance"),
        ("docs/economist.md", "mine/report/index.html", "Controls, TF-IDF and model"),
        ("docs/analyst.md", "chart.html", "Claim 1"),
        ("docs/researcher.md", "lab/report/index.html", "tuned@"),
    ],
)
def test_the_readme_and_the_tutorials_run(msabert, stand_ins, monkeypatch, page, result, text):
    """As written, but with a tiny encoder in MiniLM's place to keep it short."""
    tiny_encoder = small_teacher()
    monkeypatch.setattr("msabert.settings.lexicon.SMALL_ENCODER", tiny_encoder)
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(code.replace(MINILM, tiny_encoder), {})
    for name, *arguments in commands(ROOT / page):
        arguments = [tiny_encoder if word == MINILM else word for word in arguments]
        if "--fetch-outcomes" in arguments:
            with monkeypatch.context() as keyless:
                keyless.delenv("USPTO_API_KEY")
                outcome = msabert(name, *arguments)
            assert outcome.code == 0, outcome.err
        elif name == "serve":
            with start(name, *arguments, "--port", 0) as server:
                try:
                    site = next(line for line in server.stdout if line.startswith("Open ")).split()[1]
                    assert 'data-step="closest"' in requests.get(site).text
                finally:
                    server.kill()
        else:
            outcome = msabert(name, *arguments)
            assert outcome.code == 0, (name, outcome.err)
    assert text in Path(result).read_text()
    if page == "docs/economist.md":
        columns = pd.read_stata("analysis.dta").columns
        assert {"importance", "novelty", "baseline_tf_idf", "probability_1"} <= set(columns)
        assert not columns.str.startswith("msabert_").any()
        (paper,) = re.findall(r"```latex\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        body = re.findall(r"\\begin{document}(.*)\\end{document}", paper, re.DOTALL)
        assert not has_latex or not faults(body, Path.cwd())


@pytest.mark.parametrize(
    "page", ["README.md", "docs/economist.md", "docs/analyst.md", "docs/researcher.md"]
)
def test_the_readme_and_the_tutorials_need_no_preset(page):
    assert not re.search(
        r"--preset|preset=", "".join(re.findall(r"```.*?```", (ROOT / page).read_text(), re.S))
    )


def test_the_readmes_deployments_have_real_parameters():
    readme = PAGES[0].read_text().replace("\\\n", " ")
    runs = re.findall(r"prefect deployment run ([\w-]+)/default (.*)", readme)
    assert len(runs) == 2
    for flow, options_given in runs:
        validate(settings_class(flow), dict(re.findall(r"-p (\w+)=(\S+)", options_given)))
