import re
import subprocess

from playwright.sync_api import expect

from benchmarks.dashboard import dashboard
from hookledger.commands.web import visit
from hookledger.projections.ledger.team import pushing
from hookledger.projections.ledger.team.pushing import push
from tests.agent import Agent
from tests.commands.web.browsing import Dashboard, words
from tests.e2e.dashboard.looking import cut_off_parts
from tests.e2e.team.people import PROJECT, Person
from tests.support import wait_for


def test_every_page_answers_for_a_team(database, tmp_path, monkeypatch):
    for name in ("ann", "bob"):
        push(Person(tmp_path, name).work(f"mend the parser for {name}").log, database.url)
    team = Dashboard(database.url)
    for path, query in [
        ("/", {}),
        ("/sessions", {}),
        ("/sessions", {"q": "parser"}),
        ("/project", {"project": PROJECT}),
    ]:
        assert re.search("for bob.*for ann", words(team.get(path, **query)))
    for path in ("/replay", "/replay.html"):
        assert "A test command failed" in words(team.get(path, session="ann-1", at=999))
    for path in ("/sessions", "/audit"):
        assert re.search("bob@bob-laptop.*ann@ann-laptop", words(team.get(path)))
    assert "6 calls" in words(team.get("/audit"))
    assert "ann-laptop" in team.get("/audit.csv")
    assert "Chain verified" in wait_for(lambda: team.site.chain.last and words(team.get("/audit")))
    monkeypatch.setattr(visit, "LARGE_LEDGER", 2)
    assert re.search(r"Any tool\s*Bash\s*All projects", words(team.get("/audit")))
    assert re.search(r"6\s*calls", words(team.get("/project", project=PROJECT, since="2020-01-01")))


def test_pages_say_that_the_views_lag_for_as_long_as_they_do(database, ann, bob, monkeypatch):
    push(ann.log, database.url)
    team = Dashboard(database.url)
    versions = [team.site.version()]
    with monkeypatch.context() as patch:
        patch.setattr(pushing, "fold", lambda *_: None)
        push(bob.log, database.url)
    versions.append(team.site.version())
    for path in ("/", "/sessions", "/replay", "/project"):
        assert f"The team's views lack the newest {bob.log.last_position()} events" in words(team.get(path))
    push(ann.log, database.url)
    assert "views lack" not in words(team.get("/"))
    assert len({*versions, team.site.version()}) == 3, "an open page is told of each change"


def test_a_browser_follows_the_teams_ledger(database, ann, bob, machine, page):
    push(ann.log, database.url)
    with dashboard(machine.env, "--db", database.url) as link:
        page.goto(link("/sessions"))
        expect(page.locator("tbody tr")).to_have_count(1)
        push(bob.log, database.url)
        expect(page.locator("tbody tr")).to_contain_text(["bob@bob-laptop", "ann@ann-laptop"])
        page.locator("[data-row]").first.click()
        expect(page.locator("#why")).to_contain_text("rename the gadget")
        for path in ("/sessions?host=claude", "/insights", "/coverage", "/project", "/audit?user=bob"):
            assert (page.goto(link(path)).status, cut_off_parts(page)) == (200, [])
        expect(page.locator("#results")).to_contain_text("3 calls")
        expect(page.locator("#chain")).to_contain_text("Chain verified")
        page.locator("[data-row]").first.click()
        expect(page.locator("#call")).to_contain_text("bob on bob-laptop")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_members_report_is_cosigned_and_an_auditors_says_that_it_is_not(database, new_machine, page):
    member, owner, url = new_machine("member").create(), new_machine("owner"), database.login("ann", "pusher")
    Agent(member).run("git push")
    member.configure(f'[team]\nurl = "{url}"\n')

    def download(machine, *options):
        with dashboard(machine.env, *options) as link, page.expect_download() as report:
            page.goto(link("/audit"))
            page.get_by_text("Download the signed report").click()
            command = page.locator("#report code").inner_text()
        report.value.save_as(path := machine.root / "report.zip")
        return "verify", path, *command.split()[3:]

    serve = [owner.bin / "hookledger", "team", "serve", database.url]
    with subprocess.Popen(serve, env=owner.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            witness = server.stdout.readline().split()[-1]
            assert member.json(*download(member), "--witness", witness)["checkpoints"][0]["witnessed_at"]
            expect(page.locator("#report")).to_contain_text("has cosigned it")
            assert owner.json(*download(owner, "--db", database.url))["ok"]
            expect(page.locator("#report")).to_contain_text("No witness has cosigned it")
        finally:
            server.terminate()
