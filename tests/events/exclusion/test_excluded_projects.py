"""Nothing of an excluded project reaches the ledger, by hooks or by `import`, and the gate still guards it."""

import json

import pytest

from hookledger.events.store.log import Log
from hookledger.events.system.clock import now
from hookledger.hooks import faults, handler
from hookledger.hooks.gate import hook_calls
from tests.agent import Agent, command, command_json
from tests.builders import NOON, answer, bash, call_of, record, tool_result, tool_use, write_transcript
from tests.hooks.hosts.captures import HOST_FOLDERS, deliver, import_files
from tests.support import DATA, verdict

pytestmark = pytest.mark.usefixtures("inside")
EXCLUDING = '[recording]\nexclude = ["~/clients/acme"]\n'


@pytest.fixture
def acme(machine):
    (folder := machine.user / "clients/acme").joinpath(".git").mkdir(parents=True)
    (folder / "src").mkdir()
    machine.configure(EXCLUDING)
    return folder


def traces(machine, words=(b"acme", b"hush")):
    """The events and files of the ledger that tell of the project. The settings and their last good copy name it."""
    with Log(machine.home) as log:
        texts = {event.ref: repr((event.labels, event.body())).encode() for event in log.read()}
    files = (path for path in machine.ledger.rglob("*") if path.is_file())
    texts |= {path.name: path.read_bytes() for path in files if not path.name.startswith(("config.toml", "settings-"))}
    return [name for name, text in texts.items() if any(word in text for word in words)]


def prompts(machine):
    with Log(machine.home) as log:
        return json.dumps([event.payload() for event in log.read()])


def worktree_of(repository, folder):
    (admin := repository / ".git/worktrees/w").mkdir(parents=True)
    (admin / "commondir").write_text("../..")
    folder.mkdir()
    (folder / ".git").write_text(f"gitdir: {admin}")
    return folder


def test_no_way_into_the_project_is_recorded_and_its_neighbours_are(machine, acme):
    (link := machine.user / "link").symlink_to(acme)
    places = (acme, acme / "src", link / "src", worktree_of(acme, machine.user / "w"), f"{acme}.worktrees/gone")
    for number, folder in enumerate(places):
        agent = Agent(machine, f"hush-{number}", folder)
        agent.start(), agent.prompt("hush"), agent.run("echo hush", "hush"), agent.say("hush")
    assert command_json("sessions") == [] and traces(machine) == []
    Agent(machine, "neighbour", f"{acme}2").prompt("Hello")
    assert [row["session_id"] for row in command_json("sessions")] == ["neighbour"]


@pytest.mark.parametrize(
    "move",
    [
        lambda agent, acme: agent.hook("Notification", cwd=str(acme / "src")),
        lambda agent, acme: agent.hook("SubagentStart", cwd=str(acme), agent_id="helper"),
        lambda agent, acme: agent.call("Read", {"file_path": f"{acme}/plan.md"}, {"text": "hush"}),
        lambda agent, acme: agent.run("cd ../clients && cat acme/plan.md", "hush"),
        lambda agent, acme: agent.run("sh -c 'git -C \"$HOME\"/clients/acme log'", "hush"),
        lambda agent, acme: agent.prompt("Sum up @~/clients/acme/plan.md"),
    ],
)
def test_a_session_that_moves_into_it_is_left_out_from_then_on(machine, agent, acme, move):
    agent.prompt("Before the move")
    move(agent, acme)
    agent.say("Back home, I can tell you: hush")
    assert "Before the move" in prompts(machine) and traces(machine) == []


def test_a_command_of_nothing_but_quotes_is_recorded_like_any_other(machine, agent, acme):
    agent.run("echo " + "'" * 10_000 + " Still here")
    assert "Still here" in prompts(machine) and faults.list_faults(machine.home) == []


@pytest.mark.parametrize("on_error", ["allow", "block"])
@pytest.mark.parametrize("has_worker", [True, False])
def test_the_gate_still_guards_there_with_the_projects_own_rules(machine, acme, on_error, has_worker):
    if has_worker:
        machine.warm()
    (acme / ".hookledger.toml").write_text('[[gate.rules]]\nid = "hush"\nverdict = "ask"\ncommand = "make hush"\n')
    machine.configure(f'on_error = "{on_error}"\n{EXCLUDING}')
    replies = (machine.hook("PreToolUse", cwd=str(acme), **bash(line)) for line in ("sudo hush", "make hush", "ls"))
    assert list(map(verdict, replies)) == ["deny", "ask", None]
    machine.settle()
    assert traces(machine) == []


@pytest.mark.parametrize("part", [(hook_calls, "trace_call"), (handler, "read_request"), (handler, "_answer")])
def test_a_fault_there_is_told_without_its_words_and_block_still_refuses(machine, acme, monkeypatch, part):
    machine.configure(f'on_error = "block"\n{EXCLUDING}')
    monkeypatch.setattr(*part, lambda *_: int("hush"))
    assert verdict(Agent(machine, folder=acme).hook("PreToolUse", **bash("ls hush"))) == "deny"
    assert faults.list_faults(machine.home) and traces(machine) == []


@pytest.mark.parametrize("was_good", [True, False])
@pytest.mark.parametrize(
    "broken",
    [
        EXCLUDING + "oops\n",
        EXCLUDING.replace("exclude", "exlude"),
        EXCLUDING.replace("recording", "recordings"),
        EXCLUDING.replace('"]', ""),
        EXCLUDING.replace('"', ""),
        EXCLUDING.replace("acme", "*"),
    ],
)
def test_a_broken_settings_file_lifts_nothing(machine, acme, was_good, broken):
    if was_good:
        Agent(machine).work()
    machine.configure(broken)
    reply = Agent(machine, "other", acme).hook("UserPromptSubmit", prompt="hush")
    assert "config.toml: line" in reply["systemMessage"] and traces(machine) == []


def test_coverage_shows_the_period_though_no_query_ran_during_it(machine, agent, acme):
    Agent(machine, "other", acme).work(2)
    machine.configure("")
    agent.work()
    (row,) = command_json("coverage")
    assert (row["kind"], row["project"]) == ("excluded", None) and row["since"] < row["until"]
    assert traces(machine) == []


def test_commands_that_are_run_there_leave_no_trace(machine, acme, monkeypatch):
    monkeypatch.chdir(acme)
    command("init", "--host", "claude", "--scope", "local", "--brain")
    command("vitals", "refresh"), command("coverage"), command("uninstall")
    assert traces(machine) == []


def test_import_counts_what_it_leaves_out_and_brings_it_in_once_the_exclusion_is_lifted(machine, acme):
    folder, home = machine.user / ".claude/projects/p", str(machine.project)

    def at(second, session, cwd=home):
        return {"at": NOON + second * 1_000_000, "session": session, "cwd": str(cwd)}

    write_transcript(
        folder / "there.jsonl", [{"type": "summary", "summary": "hush"}, answer("hush", **at(0, "there", acme))]
    )
    moved = [record("user", "Before the move", **at(0, "moved")), answer("It said hush", **at(9, "moved"))]
    write_transcript(folder / "moved.jsonl", [{"type": "summary", "summary": "hush"}, *moved])
    reads = [
        call_of("Read", "c", {"file_path": f"{acme}/a"}, **at(5, "moved")),
        tool_result("hush", "c", **at(6, "moved")),
    ]
    write_transcript(folder / "moved/subagents/agent-a.jsonl", reads)
    (debug := machine.user / ".claude/debug").mkdir()
    call = "[DEBUG] executePreToolHooks called for tool: mcp__hush__x\n"
    (debug / "there.txt").write_text(call)
    (debug / "alone.txt").write_text(f"[DEBUG] Watching {acme}/.claude/settings.json\n{call}")
    report = command_json("import")
    assert (report["events"], report["excluded"], report["excluded_files"]) == (1, 8, 5)
    assert "Left out 8 records in 5 files" in command("import") and traces(machine) == []
    machine.configure("")
    assert command_json("import")["events"] == 7


def test_the_tail_of_a_transcript_stops_where_its_session_moved_in(machine, agent, acme, tmp_path):
    fields = {"session": agent.session, "cwd": str(machine.project)}
    records = [record("user", "Before the move", at=now() - 1, **fields)]
    agent.hook("Stop", transcript_path=str(path := tmp_path / f"{agent.session}.jsonl"))
    agent.hook("Notification", cwd=str(acme))
    write_transcript(path, [*records, tool_use("echo hush", at=now(), **fields)])
    command("sessions")
    assert "Before the move" in prompts(machine) and traces(machine) == []


def test_an_export_that_holds_the_project_is_left_out(machine, acme, new_machine):
    other = new_machine("other").create()
    Agent(other, folder=acme).prompt("hush")
    other.run("export", "--format", "jsonl", "-o", path := other.root / "all.jsonl")
    assert command_json("import", str(path))["excluded_files"] == 1 and traces(machine) == []


@pytest.mark.parametrize("host", HOST_FOLDERS)
def test_the_other_hosts_are_excluded_alike(machine, host):
    machine.configure('[recording]\nexclude = ["/home/dev/app"]\n')
    runs = DATA / HOST_FOLDERS[host]
    for path in runs.glob("*/hooks.jsonl"):
        deliver(machine, map(json.loads, path.read_text().splitlines()), HOOKLEDGER_HOST=host)
    report = import_files(machine, *(path for path in runs.glob("*/*") if path.is_dir()))
    assert report.excluded and [event["type"] for event in command_json("events")] == ["ExclusionChanged"]


def test_an_export_whose_session_only_reads_the_project_is_left_out_too(machine, acme, new_machine):
    other = new_machine("other").create()
    other.call("Bash", {"command": f"cat {acme}/notes.txt"})
    other.run("export", "--format", "jsonl", "-o", path := other.root / "all.jsonl")
    assert machine.json("import", path)["excluded_files"] == 1
