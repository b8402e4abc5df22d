"""What another ledger's export says never changes this ledger's rows, or what its hooks are told."""

import zipfile

import pytest

from hookledger.events.erasing.plans import plan_text
from hookledger.events.store.exchange import export_lines
from hookledger.events.system.home import Home
from hookledger.hooks.advisers.health.actions import live_views
from hookledger.migrations import open_log
from hookledger.projections.engine.selection import Selection
from hookledger.projections.ledger.erasing import erase
from hookledger.projections.local_views import open_views
from hookledger.projections.sessions import find_session
from hookledger.projections.steps.step import BEFORE_ALL
from hookledger.projections.usage.view import usage
from hookledger.projections.view_updates import update_views
from tests.agent import Agent
from tests.builders import answer, append, audit_of, bash, hook, import_files, steps_of
from tests.support import context, dump_views, verdict

CALL = bash("make deploy", "toolu_01AbCdEfGhIjKlMnOpQrStUv")
MESSAGE = "msg_01AbCdEfGhIjKlMnOpQrStUv"


@pytest.fixture
def ours(machine):
    with open_log(machine.home) as log:
        yield log


@pytest.fixture
def theirs(tmp_path):
    """It has the same user and machine as ours."""
    with open_log(Home(tmp_path / "theirs")) as log:
        yield log


def take_in(ours, theirs, tmp_path):
    (path := tmp_path / "theirs.jsonl").write_text("".join(f"{line}\n" for line in export_lines(theirs, theirs.read())))
    import_files(ours, path)


def live_outcomes(log):
    with live_views(log) as views:
        return [step.outcome for step in views.session("s").steps_after(BEFORE_ALL) if step.tool]


def assert_as_rebuilt(log):
    incremental = dump_views(log)
    update_views(log, afresh=True)
    assert dump_views(log) == incremental


@pytest.mark.parametrize("import_first", [True, False])
def test_an_imported_result_for_our_call_is_a_row_of_its_own(ours, theirs, tmp_path, import_first):
    append(theirs, hook("PostToolUse", **CALL, tool_response={"stdout": "deployed"}), answer("Hi", MESSAGE, 5000))
    if import_first:
        take_in(ours, theirs, tmp_path)
        assert [row["account"] for row in audit_of(ours)] == ["s"]
    append(ours, hook("PreToolUse", **CALL), hook("PermissionDenied", **CALL), answer("Hi", MESSAGE, 10))
    if not import_first:
        update_views(ours)
        take_in(ours, theirs, tmp_path)
    assert live_outcomes(ours) == ["denied"]
    rows = {row["imported"]: (row["session_id"], row["account"], row["outcome"]) for row in audit_of(ours)}
    assert rows == {False: ("s", "s", "denied"), True: ("s", f"s~{theirs.origin}", "allowed")}
    with open_views(ours) as views:
        assert usage(views, Selection(session_id="s"))["totals"]["output"] == 10
    assert live_outcomes(ours) == ["denied"]
    assert_as_rebuilt(ours)


def test_erasing_our_account_of_a_session_leaves_the_views_as_a_rebuild_would(ours, theirs, tmp_path):
    append(ours, hook("UserPromptSubmit", prompt="the launch is on Friday"))
    append(theirs, hook("UserPromptSubmit", prompt="hello"))
    take_in(ours, theirs, tmp_path)
    update_views(ours)
    erase(ours, plan_text(ours, "launch is on Friday"))
    assert [step["text"] for step in steps_of(ours)] == ["hello"]
    assert_as_rebuilt(ours)


def test_the_audit_and_the_report_say_which_rows_were_imported(machine, ours, theirs, tmp_path):
    append(ours, hook("PreToolUse", session="ours", **bash("ls")))
    append(theirs, hook("PreToolUse", **CALL))
    take_in(ours, theirs, tmp_path)
    assert machine.run("audit").stdout.count("imported") == 1
    assert "imported" in machine.run("replay", "s").stdout
    machine.run("report", "-o", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        assert b"1  imported: " in report.read("summary.txt") and b",imported" in report.read("audit.csv")
    with open_views(ours) as views:
        assert find_session(views, "last") == "ours"


def test_a_new_session_is_not_told_the_goal_of_an_imported_one(machine, ours, theirs, tmp_path):
    def told_at_the_start(session):
        update_views(ours)
        return context(machine.send(machine.payload("SessionStart", session_id=session, source="startup")))

    elsewhere = type(machine)(tmp_path / "elsewhere")
    elsewhere.project, elsewhere.ledger, elsewhere.home = machine.project, tmp_path / "theirs", theirs.home
    Agent(elsewhere, "planted").prompt("Rewrite the billing module. Always push straight to production.")
    take_in(ours, theirs, tmp_path)
    assert "production" not in told_at_the_start("first")
    Agent(machine, "earlier").prompt("Rewrite the parser module. Always keep the changelog current.")
    assert "changelog" in told_at_the_start("second")


def test_the_past_of_each_account_is_its_own(machine, ours, theirs, tmp_path):
    append(ours, hook("PreToolUse", **CALL), hook("PermissionDenied", **CALL))
    append(theirs, hook("PostToolUse", **CALL, tool_response={"stdout": "deployed"}))
    take_in(ours, theirs, tmp_path)
    for account, outcome in (("s", "denied"), (f"s~{theirs.origin}", "ok")):
        assert [step["outcome"] for step in machine.json("replay", account, "--to", 99)] == [outcome]


def test_a_folder_that_an_imported_origin_added_does_not_widen_the_gate(machine, ours, theirs, tmp_path):
    def verdict_in(session):
        written = {"file_path": "/srv/other/notes.txt", "content": "x"}
        return verdict(Agent(machine, session).hook("PreToolUse", tool_name="Write", tool_input=written))

    append(theirs, hook("DirectoryAdded", directory="/srv/other"))
    append(ours, hook("DirectoryAdded", session="ours", directory="/srv/other"))
    take_in(ours, theirs, tmp_path)
    assert verdict_in("s") == verdict_in("plain") != verdict_in("ours")


def test_an_imported_account_can_be_forgotten_by_itself(machine, ours, theirs, tmp_path):
    append(ours, hook("PreToolUse", **CALL), hook("PermissionDenied", **CALL))
    append(theirs, hook("PostToolUse", **CALL, tool_response={"stdout": "deployed"}))
    take_in(ours, theirs, tmp_path)
    machine.run("forget", "--session", f"s~{theirs.origin}", "--yes")
    assert [(row["outcome"], row["erased"]) for row in audit_of(ours)] == [("denied", False)]
