"""Whole texts where they are asked for, and a mark wherever one is shortened."""

import pytest

from hookledger.commands.gist import gist
from hookledger.projections.steps.call_text import excerpt
from tests.builders import call_of, record, tool_result, tool_use, write_transcript

FILLER = "".join(f"ok   example.com/pkg{number} 0.01s\n" for number in range(150))
MIDDLES = (
    "--- FAIL: TestInTheMiddle",
    "written_in_the_middle",
    "planned in the middle",
    "asked in the middle",
    "reported in the middle",
    "kept beyond the preview",
)


@pytest.fixture
def long_session(machine):
    failure, written, plan, task, report, kept = (f"{FILLER}{middle}\n{FILLER}" for middle in MIDDLES)
    records = [
        record("user", "go"),
        *(tool_use("go test", "a"), tool_result(f"Exit code 1\n{failure}", "a", True)),
        *(call_of("Write", "b", {"file_path": "/home/dev/app/a.py", "content": written}), tool_result("Written.", "b")),
        *(call_of("ExitPlanMode", "c", {"plan": plan}), tool_result("Approved.", "c")),
        *(call_of("Task", "d", {"description": "Look", "prompt": task}), tool_result(report, "d")),
        tool_use("cat big", "e"),
        tool_result("<persisted-output>\nPreview\n</persisted-output>", "e", toolUseResult={"stdout": kept}),
    ]
    machine.run("import", write_transcript(machine.root / "s.jsonl", records))
    return machine


@pytest.mark.parametrize(
    "command",
    [
        "replay --full",
        "replay --full --json",
        *(f"export last --view steps --format {format}" for format in ("markdown", "html", "csv")),
        "export last --format otlp",
    ],
)
def test_all_that_the_log_holds_is_given(long_session, command):
    text = long_session.run(*command.split(), env={"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}).stdout
    assert [middle for middle in MIDDLES if middle not in text] == []
    assert "left out" not in text


def test_a_short_replay_shows_the_failing_line_and_says_what_it_leaves_out(long_session):
    text = long_session.run("replay").stdout
    assert MIDDLES[0] in text
    assert "… 298 more lines" in text


def test_an_excerpt_keeps_failing_lines_and_counts_the_rest():
    output = f"{FILLER}{MIDDLES[0]}\n{FILLER}"
    assert f"\n{MIDDLES[0]}\n" in excerpt(output, 1000)
    assert len(excerpt(output, 1000)) < 1200
    assert f"[... {2 * len(FILLER) - 1000:,} characters left out ...]" in excerpt(2 * FILLER, 1000)


@pytest.mark.parametrize(
    ("tool", "subject", "shown"),
    [
        (
            "Edit",
            "/home/dev/app/src/very/deep/folder/of/many/parts/orders.py",
            "…rc/very/deep/folder/of/many/parts/orders.py",
        ),
        (
            "Bash",
            "cd app && make lint && make test && make docs && git push -f",
            "cd app && make lint && make te … git push -f",
        ),
        (
            "Bash",
            "cat > notes/cleaning.md <<'EOF'\nTo start again:\nrm -rf build\nEOF",
            "cat > notes/cleaning.md <<'EOF' To start ag…",
        ),
        (
            "Bash",
            "cd app && make lint && make test && rm -rf data; make docs",
            "cd app && make lint && make … rm -rf data …",
        ),
        (
            "Bash",
            "cd app && make lint && make test && make docs && make clean",
            "cd app && make lint && make test && make do…",
        ),
    ],
)
def test_one_line_keeps_the_files_name_or_the_risky_part(tool, subject, shown):
    assert gist({"tool": tool, "subject": subject}, 44) == shown


def test_the_audit_table_shows_the_risky_end_of_a_long_command(machine):
    machine.call("Bash", {"command": "make lint && " * 20 + "git push origin main"})
    assert "… git push origin main" in machine.run("audit").stdout


@pytest.mark.parametrize("holder", ["command", "output"])
def test_a_call_that_was_partly_erased_says_so(machine, holder):
    texts = {"command": "echo hello", "output": "hello"} | {holder: "the hidden words"}
    records = [
        tool_use(texts["command"], "a"),
        tool_result(texts["output"], "a"),
        tool_use("ls", "b"),
        tool_result("", "b"),
    ]
    machine.run("import", write_transcript(machine.root / "s.jsonl", records))
    machine.run("forget", "--text", "the hidden words", "--yes")
    erased, other = machine.json("replay")
    assert (erased["erased"], erased["subject" if holder == "command" else "output"], other["erased"]) == (
        True,
        "[erased]",
        False,
    )
    assert [row["erased"] for row in machine.json("audit")] == [True, False]
    assert "(partly erased)" in machine.run("replay").stdout
    assert all("Some of this session was erased." in machine.run(one, "last").stdout for one in ("replay", "export"))
    assert "Part of its record was erased." in machine.run("audit").stdout
