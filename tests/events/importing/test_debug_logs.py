import pytest

from hookledger.projections.activity.view import session_activity
from hookledger.projections.local_views import open_views
from tests.builders import append, hook, import_files, record, steps_of, tool_use, write_transcript

BEGINS, ENDS = "executePreToolHooks called for tool:", "Getting matching hook commands for PostToolUse with query:"
LOG = f"""\
2025-10-01T10:00:00.000Z [DEBUG] Watching for changes in setting files
2025-10-01T10:00:01.000Z [DEBUG] {BEGINS} Read
2025-10-01T10:00:01.000Z [DEBUG] Getting matching hook commands for PreToolUse with query: Read
2025-10-01T10:00:02.000Z [DEBUG] {BEGINS} Bash
2025-10-01T10:00:03.000Z [DEBUG] {ENDS} Read
2025-10-01T10:00:07.000Z [DEBUG] {ENDS} Bash
2025-10-01T10:00:09.000Z [DEBUG] {BEGINS} Edit
"""
CALLS = [("reading-file", "ok", 2000), ("executing-command", "ok", 5000), ("editing-file", "unknown", None)]


def write(tmp_path, data, name="s.txt"):
    path = tmp_path / "claude" / "debug" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def calls(log):
    return [(step["activity"], step["outcome"], step["duration_ms"]) for step in steps_of(log)]


def states(log):
    with open_views(log) as views:
        return [one["state"] for one in session_activity(views, "s", 0)["transitions"]]


@pytest.mark.parametrize(
    "data",
    [
        LOG,
        LOG.replace("\n", "\r\n").encode("utf-8-sig"),
        LOG.replace("[DEBUG]", "\x1b[2m[DEBUG]\x1b[0m").replace("\n", "\x1b[?25h\n"),
        LOG.replace("2025", "[2025").replace("Z ", "Z] "),
        LOG.replace("10:00:0", "12:00:0").replace("Z ", "+02:00\t"),
        LOG.replace("Watching", "x" * 3_000_000).encode() + b"\xff\x00 torn",
        "a banner\n" * 300 + LOG,
    ],
    ids=["plain", "windows", "colours", "bracketed", "zone", "huge line", "banner"],
)
def test_calls_are_read_however_the_log_was_saved(log, tmp_path, data):
    report = import_files(log, write(tmp_path, data).parent)
    assert (report.files, report.events, calls(log)) == (1, 5, CALLS)
    assert steps_of(log)[0]["at"] == "2025-10-01T10:00:01.000000Z"


def test_a_log_in_utf_16_is_named_even_in_a_folder(log, tmp_path):
    report = import_files(log, write(tmp_path, LOG.encode("utf-16")).parent)
    assert report.events == 0 and "save it as UTF-8" in str(vars(report))


def test_importing_again_adds_only_what_the_log_gained(log, tmp_path):
    import_files(log, write(tmp_path, LOG + "2025-10-01T10:00:10.000Z [DEBUG] " + ENDS + " Ed"))
    assert import_files(log, write(tmp_path, f"{LOG}2025-10-01T10:00:10.000Z [DEBUG] {ENDS} Edit\n")).events == 1
    assert calls(log) == [*CALLS[:2], ("editing-file", "ok", 1000)]


def test_lines_without_times_keep_their_order(log, tmp_path):
    lines = [f"[DEBUG] {mark} {tool}\n" for tool in ("Read", "Read", "Grep") for mark in (BEGINS, ENDS)]
    import_files(log, write(tmp_path, "".join(lines)))
    assert states(log) == ["reading-file", "thinking", "reading-file", "thinking", "searching-code", "thinking"]


def test_a_call_that_never_ended_does_not_take_a_later_ones_end(log, tmp_path):
    marks = (("00:00", BEGINS), ("05:00", BEGINS), ("05:02", ENDS))
    import_files(log, write(tmp_path, "".join(f"2025-10-01T10:{at}Z [DEBUG] {mark} Bash\n" for at, mark in marks)))
    assert [call[1:] for call in calls(log)] == [("unknown", None), ("ok", 2000)]
    assert states(log)[-1] == "thinking"


def test_a_link_to_the_latest_log_is_not_another_session(log, tmp_path):
    path = write(tmp_path, LOG)
    (path.parent / "latest.txt").symlink_to(path)
    assert import_files(log, path.parent).events == 5


@pytest.mark.parametrize("fuller", ["hooks", "transcript"])
def test_a_session_with_a_fuller_record_is_not_counted_twice(log, tmp_path, fuller):
    if fuller == "hooks":
        append(log, hook("PreToolUse", tool_name="Bash", tool_use_id="call-1"))
    else:
        write_transcript(tmp_path / "claude/projects/-app/s.jsonl", [record("user", "Go"), tool_use("ls")])
    report = import_files(log, write(tmp_path, LOG))
    assert "more fully" in report.reasons[0]["reason"]
    assert [step["tool"] for step in steps_of(log) if step["kind"] == "tool_call"] == ["Bash"]
