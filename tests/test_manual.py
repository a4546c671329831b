import re
import shlex
from datetime import date
from pathlib import Path

import pytest

from docs import options
from msabert.cli.arguments import parser_for
from msabert.cli.commands import settings_class
from msabert.pipeline.synthetic.sample import write_sample
from tests.portal_documents import weekly_grants

pytest_plugins = ["tests.portal_fixtures"]
ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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


@pytest.mark.slow
def test_the_commands_of_the_readme_run(msabert, portal, tmp_path, monkeypatch, tiny_encoder):
    """As written, on the synthetic sample, but with the small encoder to keep it short."""
    monkeypatch.chdir(tmp_path)
    sample = write_sample(tmp_path / "week")
    sample.oecd.rename("oecd")
    Path("draft.md").write_text("# A quiet kettle\n\n## Abstract\n\nA kettle with a foam wall.\n")
    ids = re.findall(r'"id": ?"(\w+)"', msabert("parse", sample.files).out)
    Path("ratings.csv").write_text("id,rating\n" + "".join(f"{i},{n % 3}\n" for n, i in enumerate(ids)))
    portal.publish(weekly_grants(date(2023, 1, 3), 2, 3))
    for name, *arguments in commands(PAGES[0]):
        arguments = [tiny_encoder if "MiniLM" in word else word for word in arguments]
        arguments += ["--encoder", tiny_encoder] if name in ("synonyms", "complete") else []
        result = msabert(name, *arguments)
        assert result.code == 0, (name, result.err)
    assert "kettle" in Path("draft.html").read_text()
    assert "acceptance" in Path("data/report/index.html").read_text()
