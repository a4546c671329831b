"""`--keep-better`: compare a new fit with the run that it would replace."""

from msabert.errors import MsabertError
from msabert.notices import say, warn
from msabert.pipeline.metrics.predictions import as_measured
from msabert.pipeline.metrics.verdicts import lead_text, patent_scores
from msabert.pipeline.training.evaluate import predict_stored
from msabert.pipeline.training.fit.fitting import Fit, Fitter
from msabert.pipeline.training.fit.predictions import predict
from msabert.pipeline.training.plan import Planned
from msabert.storage.labels.labels import Labels
from msabert.storage.runs.records import Lead
from msabert.storage.runs.runs import Run, is_finished, open_run


def is_clearly_worse(fitter: Fitter, labels: Labels, planned: Planned, fit: Fit) -> bool:
    """Whether the run in use beats the new fit on validation, by the rule of every verdict."""
    if planned.finished() or not is_finished(planned.folder):
        return False
    if (old := open_run(planned.folder)).metrics.forgotten:
        return False
    try:
        lead = _lead(fitter, labels, old, fit)
    except MsabertError as error:
        warn(f"{old.name} cannot be compared with the new run, and is replaced. {error}")
        return False
    text = f"On validation patents, its lead over the new run: {lead_text(lead, fit.problem.target)}."
    if (lead.low or 0) > 0:
        warn(f"{old.name} stays in use. {text} The new run goes to {planned.rejected}.")
        return True
    say(f"{old.name} is replaced. {text}")
    return False


def _lead(fitter: Fitter, labels: Labels, old: Run, fit: Fit) -> Lead:
    target, theirs = fit.problem.target, old.config.target
    if (target.task.name, target.task.log, target.metric) != (
        theirs.task.name,
        theirs.task.log,
        theirs.metric,
    ):
        raise MsabertError("It learned another task.")
    known = old.table("patents", ["id", "split"])
    fitted = known["id"] if old.config.refit else known["id"][known["split"] == "train"]
    frame = fit.problem.frame.loc[fit.problem.patents("validation")]
    frame = frame.drop(fitter.corpus.texts.catalogue.find(fitted), errors="ignore")
    if frame.empty:
        raise MsabertError("It has learned from every validation patent.")
    new = as_measured(predict(fitter.corpus, fit.blend, frame, target, fit.calibration)[0], target)
    before = as_measured(predict_stored(fitter.corpus.texts.catalogue, labels, old, frame)[0], theirs)
    scores = patent_scores([before], theirs), patent_scores([new], target)
    if not (scores[0] and scores[1]):
        raise MsabertError("The validation patents that are new to it are of one class.")
    return (scores[0] - scores[1]).interval()
