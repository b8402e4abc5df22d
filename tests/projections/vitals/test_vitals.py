from datetime import timedelta

from hookledger.events.system.clock import now
from hookledger.hooks.status.statusline import status_line
from hookledger.projections.engine.selection import Selection
from hookledger.projections.state import session_state
from hookledger.projections.views_file import discard_views
from hookledger.projections.vitals.view import project_vitals, vitals_at
from tests.hosts import BrainFiles, Claude, Cursor


def shown_alerts(home, folder):
    return status_line(home, "", folder).rpartition("]")[2].split(" | ")[1:]


def work(host, clock, outcomes):
    """One call a second: x fails, d is denied, and . succeeds."""
    for outcome in outcomes:
        clock.tick()
        host.asks_to("Bash", command="sudo true") if outcome == "d" else host.run("make", fails=outcome == "x")


def present(host, **selection):
    with host.views() as views:
        return project_vitals(views, host.folder, selection=Selection(**selection))


def test_cortisol_is_measured_from_events_alone(host, clock):
    levels = []
    for outcomes in (".xx", "d", "x.d", "xxx"):
        work(host, clock, outcomes)
        levels.append(present(host)["cortisol"])
    assert levels == [0, 1, 2, 3]
    values = present(host)
    assert (values["brain"], values["alerts"], values["recent_steps"], values["recent_setbacks"]) == (False, [], 10, 8)


def test_cortisol_falls_with_good_work_and_with_time_and_the_history_shows_it(machine, clock):
    claude = Claude(machine)
    work(claude, clock, "xxxxx" + "." * 16)
    assert present(claude)["cortisol"] == 1
    clock.tick(timedelta(hours=1))
    history = present(claude)["history"]
    assert [(point["at"][11:19], point["cortisol"]) for point in history] == [
        ("08:15:33", 1),
        ("08:15:35", 2),
        ("08:15:51", 1),
        ("09:15:33", 0),
    ]
    assert present(claude, limit=2)["history"] == present(claude, since=now() - 3_600_000_000)["history"] == history[2:]
    discard_views(machine.home)
    assert present(claude)["history"] == history


def test_the_higher_of_typed_and_measured_counts(host, brain, clock):
    brain.edit("cortisol: 0", "cortisol: 1")
    assert "cortisol=1" in host.brain_lines(host.start())[0]
    work(host, clock, "xxxdd")
    assert host.brain_lines(host.prompt()) == ["BRAIN ATTENTION: cortisol:2"]
    assert shown_alerts(host.machine.home, host.folder) == ["cortisol:2"]
    brain.edit("cortisol: 1", "cortisol: 3")
    assert host.brain_lines(host.prompt())[1] == "BRAIN ATTENTION: cortisol:3"


def test_a_hook_counts_the_whole_project_however_much_is_folded(machine, brain, clock):
    first, second, elsewhere = Claude(machine, "a"), Cursor(machine, "b"), Claude(machine, "c", machine.user)
    work(elsewhere, clock, "xxx")
    work(first, clock, "xx")
    work(second, clock, "x")
    present(first)
    work(second, clock, "x")
    assert shown_alerts(machine.home, first.folder) == []
    work(second, clock, "x")
    for prepare in (lambda: None, lambda: present(first), lambda: discard_views(machine.home)):
        prepare()
        assert shown_alerts(machine.home, first.folder) == ["cortisol:2"]


def test_an_interrupted_call_is_one_setback(machine, clock):
    cursor = Cursor(machine)
    call = cursor.call("Shell", {"command": "sleep 9"})
    cursor.before(call)
    cursor.send("postToolUseFailure", **call, error_message="stopped", failure_type="error", is_interrupt=True)
    cursor.send("stop", status="aborted", loop_count=0)
    assert present(cursor)["recent_setbacks"] == 1


def test_the_past_shows_the_projects_vitals_as_they_were_then(machine, brain, clock):
    earlier, later = Claude(machine, "earlier"), Claude(machine, "later")
    earlier.start()
    work(earlier, clock, "xxx")
    later.start()
    with later.views() as views:
        position, time = views.log.last_position(), now()
    work(earlier, clock, "x")
    work(later, clock, "x")
    brain.edit("inflammation: 0", "inflammation: 1")
    later.prompt()
    with later.views() as views:
        then = session_state(views, "later", position=position)["vitals"]
        assert (then["inflammation"], then["cortisol"], then["alerts"]) == (0, 1, [])
        assert session_state(views, "later", time=time)["vitals"] == vitals_at(views, later.folder, time) == then
        assert session_state(views, "later")["vitals"]["alerts"] == ["inflammation:1", "cortisol:2"]
        assert vitals_at(views, later.folder, time - 60_000_000) is None


def test_cortisol_is_the_same_with_the_worker_and_without(either_way):
    BrainFiles(either_way.project).edit('"2026-02-10T08:15:30.1234567+00:00"', "")
    first, second = Claude(either_way, "a", installed=True), Cursor(either_way, "b", installed=True)
    for host in (first, second, first, second, first):
        host.asks_to("Read", file_path=".env")
    assert second.brain_lines(second.prompt())[1] == "BRAIN ATTENTION: cortisol:2"


def test_the_commands(machine):
    assert "init --brain" in machine.run("vitals", "refresh", code=1).stderr
    machine.run("init", "--host", "cursor", "--brain")
    (machine.project / "_brain_v1" / "long.md").write_text("line\n" * 3000)
    assert "BRAIN ATTENTION: inflammation:1" in machine.run("vitals", "refresh").stdout
    file = machine.project / "_brain_v1" / "4_evolution" / "vitals.yaml"
    file.write_text(file.read_text().replace("cortisol: 0", "cortisol: 2"))
    values = machine.json("vitals", "--project", machine.project, cwd=machine.user)
    assert (values["alerts"], values["md_files"]) == (["inflammation:1", "cortisol:2"], 6)
    assert [point["alerts"] for point in values["history"]] == [["inflammation:1"]]
    assert "neither a folder nor a recorded project" in machine.run("vitals", "--project", "nope", code=1).stderr
