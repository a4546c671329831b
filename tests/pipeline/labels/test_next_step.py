import shlex

from msabert.patent.record import Patent
from msabert.pipeline.views.labels import next_step
from tests.datasets import store_patents
from tests.oecd import family, held, labelled, member, us, write_oecd


def suggested(dataset, **settings):
    labels = labelled(dataset, **settings)
    *start, task = shlex.split(next_step(dataset))
    assert start == ["Next:", "msabert", "train", "--data", str(dataset), "--task"]
    return labels.task(task).name


def test_the_users_first_usable_task_comes_before_an_outcome_and_that_before_cpc(tmp_path):
    dataset = held(tmp_path / "my patents", 20)
    oecd = write_oecd(
        tmp_path / "oecd", core=map(family, range(20)), members=[member(n, us(n)) for n in range(20)]
    )
    rows = [f"{us(n)},{n / 7 if n < 2 else ''},{n % 2},{n % 3}\n" for n in range(20)]
    (own := tmp_path / "own.csv").write_text("".join(["id,rare,Worth keeping,grade\n", *rows]))
    assert suggested(dataset) == "cpc-section"
    assert suggested(dataset, oecd=oecd) == "acceptance"
    assert suggested(dataset, oecd=oecd, labels=[str(own)]) == "Worth keeping"


def test_without_a_task_the_advice_is_to_add_labels(tmp_path):
    dataset = store_patents(tmp_path, [Patent(f"draft-{n}", abstract=f"Kettle {n}") for n in range(9)])
    labelled(dataset)
    assert "--labels FILE" in next_step(dataset) and "--task" not in next_step(dataset)
