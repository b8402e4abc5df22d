from benchmarks.stress import stress


def test_nothing_is_lost_while_the_worker_and_hooks_are_killed():
    storm = stress(events=600, senders=16, seed=7, pause=0.5)
    assert storm.problems == []
    assert storm.tally["worker kills"] + storm.tally["worker freezes"] > 0 and storm.tally["rebuilds"] > 0
