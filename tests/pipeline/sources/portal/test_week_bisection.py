from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from msabert.pipeline.sources.portal.bulk import Week
from msabert.pipeline.sources.portal.search import Narrowing
from msabert.storage.patents.raw import WeekNumbers

FIRST = 4_000_000


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 300), st.sets(st.integers(0, 3100), min_size=1, max_size=8))
def test_every_number_is_looked_for_in_its_week_within_the_stated_bound(count, offsets):
    weeks = [Week(date(1976, 1, 6) + timedelta(weeks=n), str(n), 1, "") for n in range(count)]
    sought = {f"US{FIRST + offset}": offset // 10 for offset in offsets}
    narrowing, read = Narrowing({False: weeks}, {}), {}
    bound = len(narrowing.worst_case(sought, read))
    while probes := narrowing.probes(sought, read):
        for week, ids in probes.items():
            low = FIRST + 10 * int(week.name)
            read[week.name] = WeekNumbers(day=week.day, series={"": (low, low + 9)})
            sought = {i: home for i, home in sought.items() if i not in ids or home != int(week.name)}
    assert all(home >= count for home in sought.values())
    assert len(read) <= bound


def test_a_series_that_no_week_shows_is_given_up_within_the_bound():
    weeks = [Week(date(1976, 1, 6) + timedelta(weeks=n), str(n), 1, "") for n in range(1000)]
    narrowing, read = Narrowing({False: weeks}, {}), {}
    while probes := narrowing.probes(["UST100001"], read):
        read |= {week.name: WeekNumbers(day=week.day, series={}) for week in probes}
    assert len(read) == 10 + 2
