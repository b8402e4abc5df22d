import json

import jsonschema
import pytest

from hookledger.events import own
from hookledger.events.api import read_events
from hookledger.events.own import OwnEvent
from hookledger.events.store.envelope import Draft
from hookledger.events.store.own_events import record
from hookledger.events.system.clock import now
from hookledger.events.system.keys import new_key
from hookledger.migrations import open_log
from hookledger.projections.engine.stored_steps import session_steps
from hookledger.projections.engine.views import set_aside
from hookledger.projections.local_views import open_views
from tests import golden
from tests.builders import append, bash, hook, steps_of


@pytest.fixture
def note(monkeypatch):
    """An event that has changed twice: `words` became `lines`, and those became `text`."""
    monkeypatch.setattr(own, "TYPES", dict(own.TYPES))

    class NoteLeft(OwnEvent, version=3):
        upcasters = (
            lambda old: {**old, "lines": [old["words"]]},
            lambda old: {**old, "text": " ".join(old["lines"])},
        )
        text: str

    return NoteLeft


def stored(**payload):
    return Draft("hookledger", new_key(), now(), {"session_id": "s", **payload}, {})


def set_aside_in(log):
    with open_views(log) as views:
        return {row["position"]: row["error"] for row in set_aside(views)}


def test_each_earlier_version_is_read_through_the_chain_of_upcasters(log, note):
    append(log, stored(type="NoteLeft", words="first"), stored(type="NoteLeft", version=2, lines=["the", "second"]))
    record(log, note(text="third", session_id="s"))
    assert [step["text"] for step in steps_of(log)] == ["first", "the second", "third"]
    assert set_aside_in(log) == {}
    assert [one.payload.get("version") for one in read_events(log.home.folder)] == [None, 2, 3]
    with open_views(log) as views:
        assert [step.event.text for step in session_steps(views.connection, "s")] == ["first", "the second", "third"]


def test_a_newer_or_malformed_event_is_set_aside_and_an_unknown_one_is_kept(log, note):
    append(
        log, stored(type="NoteLeft", version=4), stored(type="ItemForgotten", item=7), stored(type="Later", text="hi")
    )
    errors = set_aside_in(log)
    assert "NoteLeft version 4 needs a newer Hookledger" in errors[1]
    assert "item" in errors[2] and "valid string" in errors[2]
    assert [(step["kind"], step["text"]) for step in steps_of(log)] == [("later", "hi")]


def test_every_event_has_an_upcaster_from_each_earlier_version():
    assert {name: len(kind.upcasters) + 1 for name, kind in own.TYPES.items()} == {
        name: kind.version for name, kind in own.TYPES.items()
    }


def test_the_schemas_describe_a_sample_of_every_event(machine):
    schemas = machine.json("schema")
    written = [payload for format, payload, _ in golden.samples() if format == "hookledger"]
    assert {payload["type"] for payload in written} == set(schemas) - {"ExportLine"} == set(own.TYPES)
    for payload in written:
        jsonschema.validate(payload, schemas[payload["type"]])
    assert json.loads(machine.run("schema", "GateDecided").stdout) == schemas["GateDecided"]
    with pytest.raises(jsonschema.ValidationError, match="'maybe' is not one of"):
        jsonschema.validate({"type": "GateDecided", "verdict": "maybe"}, schemas["GateDecided"])
    assert "There are GateDecided, " in machine.run("schema", "Nothing", code=2).stderr


def test_the_schema_of_an_export_has_exactly_the_keys_of_its_lines(machine):
    with open_log(machine.home) as log:
        append(log, hook("Stop", session="gone"), hook("Stop", session="other"), hook("PreToolUse", **bash("ls")))
    machine.run("forget", "--session", "gone", "--yes")
    exported = (
        machine.run("export", "--format", "jsonl").stdout + machine.run("export", "s", "--format", "jsonl").stdout
    )
    lines, schema = list(map(json.loads, exported.splitlines())), machine.json("schema", "ExportLine")
    for line in lines:
        jsonschema.validate(line, schema)
    assert {key for line in lines for key in line} == set(schema["properties"])
