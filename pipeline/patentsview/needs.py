"""The disk and time that patents from the tables will need, before any table is read."""

from collections.abc import Sequence
from datetime import date

import numpy as np

# Millions of grants from 1976 to the start of each year, from the patents' numbers.
GRANTS = {1976: 0.0, 1990: 1.08, 2000: 2.34, 2010: 4.17, 2015: 5.62, 2020: 7.42, 2025: 9.29}
# For one patent: kB kept, kB of scratch, and milliseconds on two cores. The first row is from
# `benchmarks.archive`, and the others are scaled from it by the length of the text.
COSTS = {"abstract": (3.9, 0.8, 0.75), "claims": (12.0, 3.5, 1.5), "description": (42.0, 20.0, 5.0)}
FIXED_SECONDS = 240


def grants_within(span: tuple[date, date]) -> int:
    years = [day.year + day.timetuple().tm_yday / 366 for day in span]
    return round(1e6 * np.diff(np.interp(years, list(GRANTS), list(GRANTS.values())))[0])


def needs(patents: int, sections: Sequence[str]) -> str:
    kept, scratch, milliseconds = patents * np.sum([COSTS[s] for s in {"abstract", *sections}], axis=0)
    minutes = (FIXED_SECONDS + milliseconds / 1000) / 60
    time = f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:.1f} hours"
    return (
        f"With a token table, {patents:,} patents need about {kept / 1e6:,.2f} GB of disk beside the "
        f"tables, {scratch / 1e6:,.2f} GB in TMPDIR, and {time} on two cores to the index. "
        "Joining the citation tables comes on top, with up to 20 GB in TMPDIR."
    )
