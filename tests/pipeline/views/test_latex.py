import random
import re

import pytest

from msabert.pipeline.views.tables import Table, row
from tests.latex import faults, needs_latex


def random_table(seed):
    draw = random.Random(seed)
    letters = draw.choice(["abcdefghijklmnopqrstuvwxyz_- ", "MW mw", r"\&%$#_{}~^<>|[*±²→é“– "])

    def text():
        return "".join(draw.choices(letters, k=draw.choice([0, 4, 12, 70])))

    kinds = [text] + [draw.choice([text, lambda: draw.gauss(0, 1)]) for _ in range(draw.randrange(14))]
    rows = [row(*(kind() for kind in kinds)) for _ in range(draw.choice([1, 5, 70]))]
    return Table("Any", [text() for _ in kinds], rows, text() * 4)


@pytest.mark.slow
@needs_latex
def test_tables_of_any_size_and_text_fit_the_page(tmp_path):
    assert not faults((random_table(seed).latex() for seed in range(30)), tmp_path)


def test_a_table_in_panels_keeps_every_figure_beside_the_name_of_its_row():
    rows = [row(f"name{n}", *(1000 * n + k + 0.0 for k in range(20))) for n in range(1, 50)]
    latex = Table("Wide", ["name", *"abcdefghijklmnopqrst"], rows).latex()
    found = [
        (int(name), int(figure.replace(",", "")))
        for name, rest in re.findall(r"^name(\d+) & (.*) \\\\", latex, re.MULTILINE)
        for figure in rest.split(" & ")
    ]
    assert sorted(found) == [(n, 1000 * n + k) for n in range(1, 50) for k in range(20)]
    assert latex.count(r"\toprule") > 2
