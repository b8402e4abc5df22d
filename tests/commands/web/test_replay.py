import re

from benchmarks.dashboard import record_session
from hookledger.migrations import open_log
from hookledger.projections.local_views import open_views
from hookledger.projections.queries import overview
from hookledger.projections.queries.replay import replay
from tests.builders import NOON, SECOND, answer, append, bash, hook, import_files
from tests.commands.web.browsing import elements, step_indexes, stuck_session, words
from tests.support import CAPTURES


def chosen(page):
    return next(int(one["data-step"]) for one in elements(page) if one.get("id") == "state")


def test_the_panel_shows_the_state_as_it_was_at_each_step(dashboard, machine):
    with stuck_session(machine).views() as views:
        steps = replay(views, "stuck")
    panels = [words(dashboard.get("/replay/state", step=step["step_index"])) for step in steps]
    assert [float(re.search(r"On course IC ([\d.]+)", panel)[1]) for panel in panels] == [step["ic"] for step in steps]
    assert "HealthHealthy" in panels[0] and "No goal is known yet" in panels[0] and "Nothing so far" in panels[0]
    last = "HealthCritical.*same test command failed 8 times.*Goal Make the webhook.*Stress 3.*Identity Crisis"
    assert re.search(last, panels[-1])


def test_the_plot_marks_denials_compactions_and_dreams(dashboard, machine):
    stuck_session(machine).compact()
    page = elements(dashboard.get("/replay"))
    rows = {one["data-step"]: one["data-mark"] for one in page if "data-mark" in one}
    marks = {one["data-go"]: one["class"] for one in page if one["tag"] == "svg" and "data-go" in one}
    assert set(marks.values()) == {"prompt", "failure", "denial", "compaction", "dream", "finding"}
    # The finding is shown by the last failure, and its mark is drawn over that one's.
    assert {step: kind.replace("finding", "failure") for step, kind in marks.items()}.items() <= rows.items()


def test_a_real_session_shows_its_diff_errors_and_subagent(dashboard, machine):
    with open_log(machine.home) as log:
        import_files(log, CAPTURES / "headless" / "projects")
    page = dashboard.get("/replay")
    assert '<span class="added">+    return a + b</span>' in page
    assert "ls: cannot access 'missing'" in words(page)
    assert re.search('<rect class="(lane-.)".*class="agent cut \\1"[^>]*>general-purpose', page, re.DOTALL)


def test_a_long_session_is_served_a_window_at_a_time(dashboard, machine):
    record_session(machine.home, 700)
    assert step_indexes(dashboard.get("/replay", step=400)) == list(range(370, 430))
    assert step_indexes(dashboard.get("/replay", step=9999)) == list(range(640, 700))
    assert step_indexes(dashboard.get("/replay/steps", first=10, count=9999)) == list(range(10, 510))
    assert step_indexes(dashboard.get("/replay/steps", first=9999)) == []
    assert chosen(dashboard.get("/replay/state", step=400, next="prompt")) == 425
    assert chosen(dashboard.get("/replay/state", step=400, previous="trouble")) == 392
    assert chosen(dashboard.get("/replay/state", step=690, next="prompt")) == 690


def test_thinning_the_plot_loses_no_dip_and_no_count(log):
    record_session(log.home, 300)
    with open_views(log) as views:
        steps = replay(views, "steps-300")
        curve = overview.health_curve(views, "steps-300", 300, 10)
        marks = overview.thinned_landmarks(views, "steps-300", 300, 4)
    assert [ic for _, _, ic in curve] == [min(step["ic"] for step in steps[n : n + 30]) for n in range(0, 300, 30)]
    failures = [mark["count"] for mark in marks if mark["kind"] == "failure"]
    assert (len(failures), sum(failures)) == (4, sum(step.get("outcome") == "failed" for step in steps))


def test_a_link_keeps_its_step_when_earlier_history_arrives(dashboard, machine):
    with open_log(machine.home) as log:
        append(log, hook("PostToolUse", NOON, **bash("ls")), hook("Stop", NOON + SECOND, last_assistant_message="Hi"))
        # One event gave both the answer and the turn's end.
        assert [chosen(dashboard.get("/replay", at=2, step=step)) for step in (None, 1, 2)] == [1, 1, 2]
        append(log, answer("Let me look.", at=NOON - SECOND))
    assert chosen(dashboard.get("/replay", at=1, step=0)) == 1


def test_the_export_is_one_private_file_with_the_dashboards_panels(dashboard, machine):
    stuck_session(machine)
    file = machine.root / "replay.html"
    machine.run("export", "stuck", "--format", "html", "--output", file)
    page = file.read_text()
    assert file.stat().st_mode & 0o077 == 0
    assert not [one for one in elements(page) if "src" in one or not one.get("href", "#").startswith("#")]
    parts = re.findall('<template id="part-[0-9]+">(.*?)</template>', page, re.DOTALL)
    steps = [one for one in elements(page) if "data-parts" in one]
    assert [int(step["data-step"]) for step in steps] == step_indexes(dashboard.get("/replay"))
    for step in steps:
        exported = " ".join(parts[int(number)] for number in step["data-parts"].split())
        assert words(exported) == words(dashboard.get("/replay/state", step=step["data-step"]))
    assert "the-token" not in dashboard.get("/replay.html")
