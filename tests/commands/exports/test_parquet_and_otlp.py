import json
import re
import sys
from datetime import UTC, datetime
from importlib import import_module

import duckdb
import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from hookledger.commands.exports import Request, otlp, parquet, rows_of
from hookledger.events.importing.inputs import import_paths
from hookledger.events.sources.reader import HOOK
from hookledger.events.store.envelope import Draft
from hookledger.events.system.clock import to_iso
from hookledger.events.system.errors import LedgerError, UsageError
from hookledger.events.system.keys import new_key
from hookledger.projections.engine.selection import EVERYTHING, Selection
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.audit import list_audit
from hookledger.projections.usage.view import usage
from tests.support import CAPTURES

MIDNIGHT = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp() * 1_000_000)
AWKWARD = '=1+1 "quoted" \0 日本語 <b>'


def record_hook(log, at, event, **fields):
    payload = {"session_id": "night", "cwd": "/home/dev/app", "hook_event_name": event, **fields}
    log.append(Draft(HOOK, new_key(), MIDNIGHT + at * 1_000_000, payload, {}))


@pytest.fixture
def views(log):
    """The two captured sessions, and one that runs past midnight."""
    import_paths(log, [str(CAPTURES / run / "projects") for run in ("headless", "interactive")])
    call = {"tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_use_id": "late"}
    record_hook(log, -2, "UserPromptSubmit", prompt=AWKWARD)
    record_hook(log, -1, "PreToolUse", **call)
    record_hook(log, 3, "PostToolUseFailure", **call, error="2 tests failed")
    record_hook(log, 4, "Stop", last_assistant_message="They fail.")
    record_hook(log, 60, "UserPromptSubmit", prompt="thanks")
    with open_views(log) as views:
        yield views


def query(folder, columns="*", rest=""):
    with duckdb.connect() as connection:
        sql = f"SELECT {columns} FROM read_parquet('{folder}/*/*.parquet', hive_partitioning = true) {rest}"
        return connection.sql(sql).to_arrow_table().to_pylist()


def comparable(value):
    if isinstance(value, datetime):
        return to_iso(round(value.timestamp() * 1_000_000))
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return value.isoformat() if hasattr(value, "isoformat") else value


@pytest.mark.parametrize("view", ["events", "audit", "sessions", "steps", "usage"])
def test_duckdb_reads_back_every_value_of_a_view(views, tmp_path, view, monkeypatch):
    monkeypatch.setattr(parquet, "ROWS_AT_A_TIME", 7)
    parquet.write(views, Request(EVERYTHING, view, str(tmp_path / "out")))
    wanted, found = list(rows_of(views, view, EVERYTHING)), query(tmp_path / "out")
    names = {name for row in wanted for name in row}
    assert len(found) == len(wanted) > 0
    read = [{name: comparable(row[name]) for name in names} for row in found]
    assert all({name: comparable(row.get(name)) for name in names} in read for row in wanted)


def test_events_are_partitioned_by_their_day_in_utc(views, tmp_path):
    parquet.write(views, Request(Selection(session_id="night"), None, str(tmp_path / "out")))
    days = query(tmp_path / "out", "date::text AS day, count(*) AS events", "GROUP BY 1 ORDER BY 1")
    assert days == [{"day": "2026-03-01", "events": 2}, {"day": "2026-03-02", "events": 3}]
    assert query(tmp_path / "out", "body->>'prompt' AS prompt", "ORDER BY position LIMIT 1") == [{"prompt": AWKWARD}]


def test_an_empty_export_replaces_the_last_and_keeps_its_columns(views, tmp_path):
    described = []
    for selection in (EVERYTHING, Selection(session_id="none")):
        parquet.write(views, Request(selection, "audit", str(tmp_path / "out")))
        described.append(duckdb.sql(f"DESCRIBE FROM '{tmp_path}/out/*/*.parquet'").fetchall())
    assert query(tmp_path / "out") == []
    assert described[0] == described[1]
    assert ("wait_ms", "DOUBLE") in [column[:2] for column in described[1]]


@pytest.mark.parametrize("theirs", ["notes.txt", "date=2026-01-01/part-0.parquet"])
def test_parquet_leaves_a_folder_of_other_files_alone(views, tmp_path, theirs):
    path = tmp_path / "out" / theirs
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    for output, complaint in ((tmp_path / "out", "not an earlier export"), (path, "is a file"), (None, "--output")):
        with pytest.raises(UsageError, match=complaint):
            parquet.write(views, Request(EVERYTHING, None, output and str(output)))
    assert path.read_text() == "mine"


def test_a_failed_export_leaves_the_last_one_whole(views, tmp_path, monkeypatch):
    request = Request(EVERYTHING, "audit", str(tmp_path / "out"))
    parquet.write(views, request)
    before = query(tmp_path / "out")
    monkeypatch.setattr(parquet.pq, "write_table", lambda *_, **__: open("/", "w"))  # noqa: SIM115
    with pytest.raises(OSError):
        parquet.write(views, request)
    assert query(tmp_path / "out") == before


@pytest.mark.parametrize(("format", "library"), [("parquet", "pyarrow"), ("otlp", "opentelemetry.context")])
def test_a_missing_extra_is_named(format, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"hookledger.commands.exports.{format}")
    with pytest.raises(LedgerError, match=re.escape(f"pipx install --force '.[{format}]'")):
        import_module(f"hookledger.commands.exports.{format}")


def traces(views, tmp_path, selection=EVERYTHING):
    """Every span, with its attributes as a dictionary. Each line must be a request by the official schema."""
    otlp.write(views, Request(selection, None, str(tmp_path / "traces.jsonl")))
    spans = []
    for line in (tmp_path / "traces.jsonl").read_text().splitlines():
        ParseDict(json.loads(line), ExportTraceServiceRequest())
        spans += json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    for span in spans:
        span["attributes"] = {one["key"]: next(iter(one["value"].values())) for one in span["attributes"]}
    return spans


def test_a_session_is_a_trace_of_turns_and_calls(views, tmp_path):
    session, turn, call, later = traces(views, tmp_path, Selection(session_id="night"))
    assert [span["name"] for span in (session, turn, call)] == ["session", "invoke_agent claude", "execute_tool Bash"]
    assert "parentSpanId" not in session
    assert [span["parentSpanId"] for span in (turn, call, later)] == [one["spanId"] for one in (session, turn, session)]
    seconds = [
        [(int(span[f"{edge}TimeUnixNano"]) // 1000 - MIDNIGHT) / 1e6 for edge in ("start", "end")]
        for span in (session, turn, call)
    ]
    assert seconds == [[-2, 60], [-2, 4], [-1, 3]]
    assert re.fullmatch("[0-9a-f]{32} [0-9a-f]{16}", f"{call['traceId']} {call['spanId']}")
    assert call["status"] == {"code": 2}
    wanted = {"operation.name": "execute_tool", "tool.name": "Bash", "tool.call.id": "late", "conversation.id": "night"}
    assert {name: call["attributes"][f"gen_ai.{name}"] for name in wanted} == wanted


def test_traces_agree_with_the_audit_and_the_usage(views, tmp_path):
    spans = traces(views, tmp_path)
    calls = [span["attributes"] for span in spans if span["name"].startswith("execute_tool")]
    assert sorted(
        (one["gen_ai.tool.call.id"], one["hookledger.permission"], one["hookledger.decided_by"]) for one in calls
    ) == sorted((row["tool_use_id"], row["outcome"], row["decided_by"]) for row in list_audit(views))
    totals = usage(views)["totals"]
    counted = [sum(int(s["attributes"].get(f"gen_ai.usage.{k}_tokens", 0)) for s in spans) for k in ("input", "output")]
    assert counted == [totals["input"] + totals["cache_read"] + totals["cache_write"], totals["output"]]
    for name in ("cache_write", "cache_creation"):
        written = sum(int(span["attributes"].get(f"gen_ai.usage.{name}.input_tokens", 0)) for span in spans)
        assert written == totals["cache_write"] > 0
    assert len({span["traceId"] for span in spans}) == 3


def test_a_subagent_hangs_from_its_call_and_every_span_lies_within_its_parent(views, tmp_path):
    spans = traces(views, tmp_path)
    by_id = {span["spanId"]: span for span in spans}
    assert len(by_id) == len(spans)
    (agent,) = (span for span in spans if "gen_ai.agent.id" in span["attributes"])
    assert by_id[agent["parentSpanId"]]["name"] == "execute_tool Agent"
    assert any(span.get("parentSpanId") == agent["spanId"] for span in spans)
    for span in spans:
        parent = by_id[span.get("parentSpanId", span["spanId"])]
        times = [int(one[f"{edge}TimeUnixNano"]) for one in (parent, span) for edge in ("start", "end")]
        assert times[0] <= times[2] <= times[3] <= times[1]


def test_recorded_text_goes_into_traces_only_when_asked(views, tmp_path, monkeypatch):
    night = Selection(session_id="night")
    monkeypatch.delenv(otlp.CONTENT_SWITCH, raising=False)
    assert not re.search("make test|tests failed|They fail|quoted", json.dumps(traces(views, tmp_path, night)))
    monkeypatch.setenv(otlp.CONTENT_SWITCH, "true")
    _, turn, call, _ = (span["attributes"] for span in traces(views, tmp_path, night))
    assert json.loads(call["gen_ai.tool.call.arguments"]) == {"command": "make test"}
    assert call["gen_ai.tool.call.result"] == "2 tests failed"
    assert "日本語" in json.loads(turn["gen_ai.input.messages"])[0]["parts"][0]["content"]
    assert json.loads(turn["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": "They fail."}]


def test_traces_are_the_same_whatever_the_line_length_or_the_tracing_environment(views, tmp_path, monkeypatch):
    first = traces(views, tmp_path)
    monkeypatch.setattr(otlp, "_BYTES_ON_A_LINE", 3000)
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    monkeypatch.setenv("OTEL_ATTRIBUTE_COUNT_LIMIT", "2")
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2")
    assert traces(views, tmp_path) == first
    assert max(map(len, (tmp_path / "traces.jsonl").read_text().splitlines())) < 3500
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    with pytest.raises(LedgerError, match="OTEL_SDK_DISABLED"):
        traces(views, tmp_path)
