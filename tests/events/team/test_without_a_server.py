import subprocess
import sys
from pathlib import Path

import pytest

from hookledger.events.system.errors import UsageError
from hookledger.events.team.address import driver_url, shown
from hookledger.events.team.settings import chosen_url
from hookledger.hooks import faults
from hookledger.hooks.background import pusher
from hookledger.hooks.background.pusher import mark_pushed
from hookledger.projections.remotes import project_of_remote

URL = "postgresql://ann:s3cret@db.invalid/team"


@pytest.mark.parametrize(
    ("remote", "project"),
    [
        ("https://github.com/acme/api.git", "github.com/acme/api"),
        ("https://ann:token@GitHub.com/Acme/API/", "github.com/acme/api"),
        ("git@github.com:acme/api.git", "github.com/acme/api"),
        ("github.com:acme/api", "github.com/acme/api"),
        ("ssh://git@ssh.github.com:443/acme/api.git", "github.com/acme/api"),
        ("git://git.acme.test/Tools/api.git?token=x", "git.acme.test/Tools/api"),
        ("ssh://git.acme.test:2222/Tools/api", "git.acme.test/Tools/api"),
        ("git@git.acme.test:/Tools/api.git/", "git.acme.test/Tools/api"),
        ("ssh://[2001:db8::1]:22/api.git", "[2001:db8::1]/api"),
        ("git@ssh.dev.azure.com:v3/acme/shop/api", "dev.azure.com/acme/shop/api"),
        ("https://acme@dev.azure.com/acme/shop/_git/api", "dev.azure.com/acme/shop/api"),
        *(
            (local, "")
            for local in ("", "/srv/git/api.git", "../api", "api", "file:///srv/api", r"C:\git\api", "a/b:c")
        ),
    ],
)
def test_every_spelling_of_a_remote_names_one_project(remote, project):
    assert project_of_remote(remote) == project


@pytest.mark.parametrize(
    ("url", "printed"),
    [
        (URL, "postgresql://ann@db.invalid/team"),
        (" postgres://ann:s3%40cr:et@db.invalid:6000/team\n", "postgresql://ann@db.invalid:6000/team"),
        ("postgresql+psycopg://db.invalid/team?user=ann&password=s3cret", "postgresql://db.invalid/team"),
        ("postgresql://ann:s3cret@[2001:db8::1]:1,b.invalid/t", "postgresql://ann@[2001:db8::1]:1,b.invalid/t"),
    ],
)
def test_a_url_is_shown_without_its_password(url, printed):
    assert shown(url) == printed
    assert driver_url(url).startswith("postgresql://")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@more@db.invalid/team",
        "postgresql://ann:s3cret/more@db.invalid/team",
        "postgresql://ann:123/s3cret@db.invalid/team",
        "postgresql://ann:s3cret?more@db.invalid/team",
        "postgresql://ann:s3cret%zz@db.invalid/team",
        "postgresql://ann:s3cret/team",
        "postgresql://db.invalid?password=s3cret@more",
        "mysql://ann:s3cret@db.invalid/team",
        "host=db.invalid password=s3cret",
        f"{URL}{'x' * 5000}",
    ],
)
def test_a_url_that_the_driver_would_misread_is_refused_without_quoting_it(url):
    with pytest.raises(UsageError, match="percent-encode") as refusal:
        shown(url)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('url = "postgresql://ann:s3cret@x@db.invalid/team"', "line 2: team.url"),
        (f'url = "{URL}"\ninterval_seconds = -1', "line 3: team.interval_seconds"),
        (f'url = "{URL}"\ninterval_seconds = nan', "line 3: team.interval_seconds"),
        (f'uri = "{URL}"', "line 2: team.uri is not a known setting"),
        (f'url = ["{URL}"]', "line 2: team.url"),
        (f"url = {URL}", "line 2"),
    ],
)
def test_doctor_names_the_faulty_line_and_not_the_password(log, table, complaint):
    Path(log.home.config).write_text(f"[team]\n{table}\n")
    (problem,) = pusher.problems(log.home)
    assert complaint in problem
    assert "s3cret" not in problem
    with pytest.raises(UsageError, match=complaint):
        chosen_url(log.home, "team")


def test_a_pusher_is_started_only_when_there_is_something_to_try(log, monkeypatch):
    started = []
    monkeypatch.setattr(pusher, "start_unless_running", lambda role, home: started.append(role))

    def starts(table):
        Path(log.home.config).write_text(table)
        started.clear()
        pusher.push_if_configured(log)
        return started == ["push"]

    configured = f'[team]\nurl = "{URL}"\n'
    assert not starts("")
    assert not starts(f"{configured}continuous = false")
    assert starts(configured)
    mark_pushed(log, URL, log.last_position())
    assert not starts(configured)
    assert starts(configured.replace("/team", "/other"))
    faults.record_fault(log.home, "push", "no answer", timeout=True)
    assert not starts(configured.replace("/team", "/other"))


def test_without_the_driver_the_remedy_is_one_line(machine):
    machine.configure(f'[team]\nurl = "{URL}"\n')
    program = """
import sys
sys.modules["psycopg"] = None
from hookledger.commands.entry import main
from hookledger.events.system.home import find_home
from hookledger.hooks.background.pusher import problems
print(*problems(find_home()))
main()"""
    done = subprocess.run([sys.executable, "-c", program, "push"], env=machine.env, capture_output=True, text=True)
    remedy = "PostgreSQL needs an extra. In Hookledger's clone, run `pipx install --force '.[postgres]'`.\n"
    assert (done.returncode, done.stdout, done.stderr) == (1, remedy, f"hookledger: {remedy}")


@pytest.mark.parametrize("words", [["sessions"], ["team"], []])
def test_a_misplaced_url_is_not_quoted(machine, words):
    said = machine.run(*words, URL, code=2).stderr
    assert "postgresql://..." in said and "s3cret" not in said
