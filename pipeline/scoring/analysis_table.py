"""`export --what all`: a row for each patent, with all that a regression needs."""

import pandas as pd
import pyarrow as pa

from msabert.notices import say
from msabert.pipeline.documents.claim_measures import CLAIM_MEASURES, claim_measures
from msabert.pipeline.search.distances import NEIGHBOURS
from msabert.pipeline.search.novelty import novelty_table
from msabert.pipeline.search.session import open_searcher
from msabert.pipeline.training.data.controls import years
from msabert.settings.search import MIN_POOL
from msabert.storage.base.scores import LABEL
from msabert.storage.index.index import read_info
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.runs import Run

MEANINGS = CLAIM_MEASURES | {
    "id": "Patent number, or the row's own id",
    "split": "Part of the data: train, validation or test",
    "group": "First id of the same invention; cluster standard errors by it",
    "same_invention_as": "As group, without the ties of equal titles",
    "family_id": "The OECD's triadic family",
    "own_family": "The family that your table gives",
    "filing_year": "Year of filing",
    "year": "Control: year of filing, or else of publication",
    "field": "Control: CPC section of the main code",
    "owners": "Assignees, or else applicants",
    "us_claims": "Claims, as PatentsView counts them",
    "us_references": "Citations that it makes of US patents and applications",
    "us_subclasses": "CPC subclasses that it has today",
    "fold": "Fold in which it was scored",
    "prediction": "Out-of-fold prediction",
    "confidence": "Out-of-fold probability of the predicted class",
    "lower": "Lower end of the out-of-fold 90% interval",
    "upper": "Upper end of the out-of-fold 90% interval",
    "text_effect": "Out-of-fold score less that of the controls alone",
    "novelty": f"1 less the mean cosine to the {NEIGHBOURS} nearest earlier patents",
    "novelty_percentile": "Rank of the novelty in that year and its section, 0 to 100",
    "earlier_patents": "Patents in the folder that were published before its priority or filing",
}


def analysis_table(catalogue: Catalogue, runs: list[Run], owners: pd.Series) -> pa.Table:
    """With several runs, each one's columns start with its name."""
    dataset, labels = catalogue.dataset, read_labels(catalogue.dataset)
    meanings = MEANINGS | {task.column: task.meaning for task in labels.info.tasks}
    held, (filed, published) = labels.held(catalogue).drop(columns="id"), years(catalogue)
    frame = catalogue.ids_at(catalogue.positions()).to_frame().join(held.dropna(axis=1, how="all"))
    facts = {"year": filed.fillna(published).astype("Int64"), "field": held.get("cpc_section")}
    parts = [
        pd.DataFrame(facts).join(claim_measures(catalogue)).set_axis(frame["id"]),
        owners.to_frame("owners"),
    ]
    for run in runs:
        scores = run.table("out_of_fold").set_index("id").filter(regex="^(?!label|weight_|uncertainty)")
        prefix = f"{run.name}_" * (len(runs) > 1)
        for name in scores:
            meaning = MEANINGS.get(name) or f"Out-of-fold probability of {name.partition('_')[2]}"
            meanings[prefix + name] = f"{meaning}, for {run.config.task}"
        parts.append(scores.add_prefix(prefix))
    if not runs:
        say("There are no out-of-fold scores. For those, train with `--folds 5`.")
    if read_info(dataset):
        novelty = novelty_table(open_searcher(dataset).index, MIN_POOL)
        parts.append(novelty.to_pandas().set_index("id"))
    else:
        say("There is no novelty. For that, run `msabert build-index`.")
    for part in parts:  # The user's columns keep their names.
        taken = {name: f"msabert_{name}" for name in part if name in frame}
        meanings |= {new: meanings[name] for name, new in taken.items()}
        meanings |= {
            name: "" for name in taken if name not in {task.column for task in labels.info.tasks}
        }
        frame = frame.join(part.rename(columns=taken), on="id")
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [
        f.with_metadata({LABEL: meanings.get(f.name) or f"Your column {f.name}"}) for f in table.schema
    ]
    return pa.table(table.columns, schema=pa.schema(fields))
