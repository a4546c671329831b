from msabert.tasks import policy


def test_progress_is_sent_in_few_messages_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(policy, "TALLY_SECONDS", 3600)
    sent = []
    tally = policy.Tally(sent.append)
    for amount in range(1, 101):
        tally.add(amount)
    tally.flush()
    tally.flush()
    assert sent == [{"advance": 1}, {"advance": 5049}]
