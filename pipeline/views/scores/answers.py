"""A score in everyday words."""

from typing import Any

from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.scoring.run_columns import RunColumns
from msabert.pipeline.views.html.listing import named_code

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


def subject(scored_run: RunColumns, predicted: object = None) -> str:
    """What the score measures, such as "the chance of a US grant"."""
    classes, column = scored_run.target.classes, scored_run.target.task.column
    if not classes:
        return _QUANTITIES.get(column, f"“{scored_run.run.config.task}”")
    return f"the chance {_event(scored_run, classes[1] if len(classes) == 2 else predicted)}"


def class_name(scored_run: RunColumns, label: object) -> str:
    return named_code(str(label)) if scored_run.target.task.column in CPC_COLUMNS else str(label)


def sentence(scored_run: RunColumns, record: dict[str, Any]) -> str:
    value, classes = record[scored_run.prefix + scored_run.ranked], scored_run.target.classes
    predicted = record[f"{scored_run.prefix}prediction"]
    if value is None:
        return "No score: the text is unlike anything this model learned from, or lacks its sections."
    if not classes:
        low, high = (amount(record[scored_run.prefix + end]) for end in ("lower", "upper"))
        what = subject(scored_run)
        return f"Expect {amount(value)} for {what}. Nine in ten lie between {low} and {high}."
    if predicted is None:
        best = percent(record[f"{scored_run.prefix}confidence"])
        return f"No answer: the likeliest class has a chance of only {best}."
    if len(classes) == 2:
        article = "An" if percent(value).startswith(("8", "11", "18")) else "A"
        return f"{article} {percent(value)} chance {_event(scored_run, classes[1])}."
    kind = {"cpc_section": "CPC section", "cpc_subclass": "CPC subclass"}.get(
        scored_run.target.task.column
    )
    what = f"{kind} {class_name(scored_run, predicted)}" if kind else f"“{predicted}”"
    return f"Most likely {what}, with a chance of {percent(value)}."


def context(scored_run: RunColumns, record: dict[str, Any]) -> str:
    """How the score ranks, and what the text does to it."""
    rank, effect = (
        record[f"{scored_run.prefix}percentile"],
        record.get(f"{scored_run.prefix}text_effect"),
    )
    if rank is None:
        return ""
    start = (
        "The model is surer of this than of"
        if len(scored_run.target.classes) > 2
        else "That is higher than for"
    )
    text = f"{start} {rank:.0f}% of the patents that it was checked on."
    if effect:
        controls = " and ".join(control.name for control in scored_run.run.config.controls)
        text += f" The text {'raises' if effect > 0 else 'lowers'} it, compared with {controls} alone."
    return text


def percent(chance: float) -> str:
    """No chance is shown as certain."""
    return f"{min(0.99, max(0.01, chance)):.0%}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _event(scored_run: RunColumns, label: object) -> str:
    column = scored_run.target.task.column
    if column in _EVENTS:
        return f"of {_EVENTS[column]}"
    if column in CPC_COLUMNS:
        return f"of {class_name(scored_run, label)}"
    return f"that “{scored_run.run.config.task}” is {label}"
