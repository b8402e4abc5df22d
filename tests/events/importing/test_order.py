from tests.builders import NOON, SECOND, import_files, record, write_transcript

DAY = 86_400 * SECOND


def session(name, *days, **fields):
    return [record("user", f"day {day}", NOON + day * DAY, name, **fields) for day in days]


def sessions_in_log(log):
    return [event.labels.session_id for event in log.read()]


def test_the_session_that_ended_last_is_read_first_with_its_subagents(log, tmp_path):
    write_transcript(tmp_path / "old.jsonl", session("old", 1, 2))
    write_transcript(tmp_path / "resumed.jsonl", session("resumed", 0, 9))
    write_transcript(tmp_path / "new.jsonl", session("new", 5))
    write_transcript(tmp_path / "new/subagents/agent-1.jsonl", session("new", 5, isSidechain=True, agentId="1"))
    import_files(log, tmp_path)
    assert sessions_in_log(log) == ["resumed", "resumed", "new", "new", "old", "old"]


def test_records_that_newer_forks_repeat_stay_with_their_originals(log, tmp_path):
    original = session("original", 0, 1, 2)
    fork = [original[-1] | {"sessionId": "fork"}, *session("fork", 4, 5)]
    second_fork = [fork[-1] | {"sessionId": "second"}, *session("second", 8)]
    for name, records in (("c", original), ("b", fork), ("a", second_fork)):
        write_transcript(tmp_path / f"{name}.jsonl", records)
    import_files(log, tmp_path)
    assert sessions_in_log(log) == ["original"] * 3 + ["fork"] * 2 + ["second"]


def test_an_original_is_read_first_even_if_its_last_lines_give_no_time(log, tmp_path):
    original = session("original", 0, 1)
    large = {**session("original", 1)[0], "padding": "x" * 300_000}
    write_transcript(tmp_path / "original.jsonl", [*original, large])
    write_transcript(tmp_path / "fork.jsonl", [original[1] | {"sessionId": "fork"}, *session("fork", 3)])
    import_files(log, tmp_path)
    assert sessions_in_log(log) == ["original"] * 3 + ["fork"]


def test_a_fork_that_opens_with_a_record_of_its_own_time_still_comes_after_its_original(log, tmp_path):
    original, (own,) = session("original", 0, 1), session("fork", 4)
    queued = {"type": "queue-operation", "operation": "enqueue", "timestamp": own["timestamp"], "sessionId": "fork"}
    write_transcript(tmp_path / "original.jsonl", original)
    write_transcript(tmp_path / "fork.jsonl", [queued, *(line | {"sessionId": "fork"} for line in original), own])
    import_files(log, tmp_path)
    assert sessions_in_log(log) == ["original"] * 2 + ["fork"] * 2
