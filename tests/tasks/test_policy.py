import pytest

from msabert.notices import MsabertError
from msabert.tasks import policy


def test_progress_is_sent_in_few_messages_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(policy, "TALLY_SECONDS", 3600)
    sent = []
    tally = policy.ProgressCounter(sent.append)
    for amount in range(1, 101):
        tally.add(amount)
    tally.flush()
    tally.flush()
    assert sent == [{"advance": 1}, {"advance": 5049}]


@pytest.mark.parametrize(("error", "tries"), [(MsabertError("bad input"), 1), (OSError("a hiccup"), 3)])
def test_only_a_fault_that_may_pass_is_retried(msabert, error, tries):
    calls = []

    @policy.stage_task("fail")
    def failing():
        calls.append(1)
        raise error

    with pytest.raises(type(error)):
        failing()
    assert len(calls) == tries
