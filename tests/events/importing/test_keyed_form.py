from hookledger.events.system.keys import content_key
from tests.builders import import_files, write_transcript


def test_a_long_record_without_an_id_is_stored_whole_under_the_key_that_older_ledgers_hold(log, tmp_path):
    def prompt(text):
        return {"type": "event_msg", "payload": {"type": "user_message", "message": text}}

    opening, whole = {"type": "session_meta", "payload": {"id": "s"}}, "a " * 10_000
    import_files(log, write_transcript(tmp_path / "s.jsonl", [opening, prompt(whole)]))
    _, event = log.read()
    assert event.payload() == prompt(whole)
    assert event.key == content_key("s", prompt(f"{'a ' * 4096}\n[... cut from 20000 characters ...]\n{'a ' * 4096}"))
