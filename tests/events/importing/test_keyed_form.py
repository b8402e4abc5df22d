from tests.builders import import_files, write_transcript

WHOLE = "a " * 10_000
AS_ONCE_STORED = f"{'a ' * 4096}\n[... cut from 20000 characters ...]\n{'a ' * 4096}"


def session(path, prompt):
    said = {"type": "event_msg", "payload": {"type": "user_message", "message": prompt}}
    return write_transcript(path, [{"type": "session_meta", "payload": {"id": "s"}}, said])


def test_a_long_record_without_an_id_is_stored_whole_and_is_the_same_delivery_as_its_cut_form(log, tmp_path):
    import_files(log, session(tmp_path / "s.jsonl", WHOLE))
    assert list(log.read())[-1].payload()["payload"]["message"] == WHOLE
    assert import_files(log, session(tmp_path / "copy.jsonl", AS_ONCE_STORED)).events == 0
