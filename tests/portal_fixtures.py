"""Fixtures for tests that talk to the stand-in portal."""

import pytest

from msabert.pipeline.sources.portal import client as pacing
from tests.portal import Clock, StandIn


@pytest.fixture
def portal(monkeypatch, tmp_path):
    """The client in this process is pointed at the stand-in, and both run on a simulated clock."""
    clock = Clock()
    monkeypatch.setattr(pacing, "time", clock.time)
    monkeypatch.setattr(pacing, "sleep", clock.sleep)
    stand_in = StandIn(clock.time)
    stand_in.clock = clock
    for name, value in (stand_in.environment | {"MSABERT_CACHE": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    yield stand_in
    stand_in.close()
