"""Small synthetic OECD tables, and data folders to join them to."""

from datetime import date

from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.settings.labels import LabelSettings
from tests.datasets import store_patents

CORE = "Family_id|First_Prio|USPTO_app_first|USPTO_grant|EPO_grant|JPO_grant"
MEMBERS = "Family_id|USPTO_Nbr|Appln_id|Title"
QUALITY = "appln_id|pub_nbr|filing|fwd_cits5|quality_index_4|quality_index_6"
NAMES = {"core": "TPF_Core", "members": "TPF_USPTO", "quality": "OECD_PATENT_QUALITY_USPTO_INDIC"}


def family(number, us=True, epo=True, jpo=True, year=2010):
    grants = ("20140301" if granted else "" for granted in (us, epo, jpo))
    return "|".join([str(number), f"{year - 1}0601", f"{year}0601", *grants])


def member(number, patent, title="A valve"):
    return f"{number}|{patent}|77|{title}"


def write_oecd(folder, edition="202501", **tables):
    """`core`, `members` and `quality` are lists of lines."""
    folder.mkdir(parents=True, exist_ok=True)
    headers = {"core": CORE, "members": MEMBERS, "quality": QUALITY}
    for kind, lines in tables.items():
        text = "\r\n".join([headers[kind], *lines]) + "\r\n"
        (folder / f"{edition}_{NAMES[kind]}.txt").write_bytes(text.encode())
    return str(folder)


def us(n):
    return f"US{8_000_000 + n}"


def patent(n, **fields):
    usual = {"abstract": f"Invention {n}.", "cpc": ("H01M4/13",), "filing_date": date(2010, 6, 1)}
    return Patent(**{"id": us(n), **usual, **fields})


def held(tmp_path, count):
    return store_patents(tmp_path / "data", map(patent, range(count)))


def labelled(dataset, **settings):
    return build_labels(dataset, LabelSettings(**settings))


def column(labels, name):
    """The known values, by id."""
    return labels.frame.set_index("id")[name].dropna().to_dict()


def left(labels, source):
    (join,) = (join for join in labels.info.report.joins if source in join.source)
    return {reason: count for step in join.steps for reason, count in step.left.items()}


def notes(labels):
    return "\n".join(note for join in labels.info.report.joins for note in join.notes)
