"""A score in everyday words."""

from typing import Any

from msabert.pipeline.html.names import named_code
from msabert.pipeline.scoring.run_columns import RunColumns
from msabert.pipeline.training.data.problem import CPC_COLUMNS

_EVENTS = {
    "acceptance": "a grant in both Europe and Japan",
    "us_granted": "a US grant",
    "us_renewed_8y": "being kept in force beyond eight years",
    "us_top_cited": "being among the most cited tenth of its year and field",
}
_QUANTITIES = {
    "us_citations_5y": "the number of US citations within five years",
    "us_citation_percentile": "the citation rank in its year and field, from 0 to 1",
    "quality_index_4": "the OECD quality index, from 0 to 1",
}


def subject(head: RunColumns, predicted: object = None) -> str:
    """What the score measures, such as "the chance of a US grant"."""
    classes, column = head.target.classes, head.target.task.column
    if not classes:
        return _QUANTITIES.get(column, f"“{head.run.config.task}”")
    return f"the chance {_event(head, classes[1] if len(classes) == 2 else predicted)}"


def class_name(head: RunColumns, label: object) -> str:
    return named_code(str(label)) if head.target.task.column in CPC_COLUMNS else str(label)


def sentence(head: RunColumns, record: dict[str, Any]) -> str:
    value, classes = record[head.prefix + head.ranked], head.target.classes
    predicted = record[f"{head.prefix}prediction"]
    if value is None:
        return "No score: the document has none of the sections that this model learned from."
    if not classes:
        low, high = (amount(record[head.prefix + end]) for end in ("lower", "upper"))
        return f"Expect {amount(value)} for {subject(head)}. Nine in ten lie between {low} and {high}."
    if predicted is None:
        best = percent(record[f"{head.prefix}confidence"])
        return f"No answer: the likeliest class has a chance of only {best}."
    if len(classes) == 2:
        article = "An" if percent(value).startswith(("8", "11", "18")) else "A"
        return f"{article} {percent(value)} chance {_event(head, classes[1])}."
    kind = {"cpc_section": "CPC section", "cpc_subclass": "CPC subclass"}.get(head.target.task.column)
    what = f"{kind} {class_name(head, predicted)}" if kind else f"“{predicted}”"
    return f"Most likely {what}, with a chance of {percent(value)}."


def context(head: RunColumns, record: dict[str, Any]) -> str:
    """How the score ranks, and what the text does to it."""
    rank, effect = record[f"{head.prefix}percentile"], record.get(f"{head.prefix}text_effect")
    if rank is None:
        return ""
    start = (
        "The model is surer of this than of"
        if len(head.target.classes) > 2
        else "That is higher than for"
    )
    text = f"{start} {rank:.0f}% of the patents that it was checked on."
    if effect:
        controls = " and ".join(control.name for control in head.run.config.controls)
        text += f" The text {'raises' if effect > 0 else 'lowers'} it, compared with {controls} alone."
    return text


def percent(chance: float) -> str:
    """No chance is shown as certain."""
    return f"{min(0.99, max(0.01, chance)):.0%}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _event(head: RunColumns, label: object) -> str:
    column = head.target.task.column
    if column in _EVENTS:
        return f"of {_EVENTS[column]}"
    if column in CPC_COLUMNS:
        return f"of {class_name(head, label)}"
    return f"that “{head.run.config.task}” is {label}"
