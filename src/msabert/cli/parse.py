"""`msabert parse`: documents as JSON lines."""

import json
import sys
from collections import Counter

from msabert.notices import MsabertError, say, warn
from msabert.patent.record import Skipped
from msabert.pipeline.sources.read import expand, file_groups, read_together
from msabert.settings.documents import ParseSettings


def parse(settings: ParseSettings) -> int | None:
    """Print each patent in the files as one JSON object a line."""
    paths = expand(settings.files)
    patents, failed = 0, 0
    reasons: Counter[str] = Counter()
    for group in (groups := file_groups(paths, settings.columns)):
        try:
            for document in read_together(group):
                if isinstance(document, Skipped):
                    reasons[document.reason] += 1
                    warn(f"Skipped {document.document}: {document.reason} ({document.detail})")
                else:
                    patents += 1
                    print(json.dumps(document.row(), default=str))
        except MsabertError as error:
            if len(groups) == 1:
                raise
            failed += len(group)
            warn(str(error))
    sys.stdout.flush()
    if reasons:
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
        say(f"Read {patents:,}, skipped {reasons.total():,} ({counts}).")
    if failed:
        raise MsabertError(f"{failed} of {len(paths)} files could not be read; they are named above.")
    return int(not patents and bool(reasons.keys() - {"sequence listing"}))
