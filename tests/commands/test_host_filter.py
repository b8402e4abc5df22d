import zipfile

import pytest

from tests.agent import command, command_json
from tests.hosts import Claude, Cursor

pytestmark = pytest.mark.usefixtures("inside")


@pytest.fixture(autouse=True)
def two_hosts(machine):
    for host in (Claude(machine, "of-claude"), Cursor(machine, "of-cursor")):
        host.prompt("Mend the checkout page")
        host.run("git push")
        host.run("ls")


@pytest.mark.parametrize(
    "words",
    [("sessions",), ("audit",), ("events",), ("search", "checkout"), ("sql", "select * from calls"), ("recap",)],
)
def test_a_list_keeps_to_the_chosen_host(words):
    printed = command(*words, "--host", "Cursor", "--json")
    assert "of-cursor" in printed and "of-claude" not in printed


def test_an_unknown_host_is_refused_with_the_known_ones(machine):
    done = machine.run("sessions", "--host", "claud", code=None)
    assert done.returncode == 2 and "claude" in done.stderr


def test_a_report_holds_only_that_hosts_events(machine):
    machine.run("report", "--host", "cursor", "-o", machine.root / "cursor.zip")
    with zipfile.ZipFile(machine.root / "cursor.zip") as report:
        parts = b"".join(map(report.read, report.namelist()))
    assert b"Host: cursor" in parts and b"of-cursor" in parts and b"of-claude" not in parts


def test_the_audits_summary_is_short_and_takes_a_kind_of_risk():
    assert sum(row["calls"] for row in command_json("audit", "--summary")) == 4
    assert sum(row["calls"] for row in command_json("audit", "--summary", "--risk-kind", "network")) == 2
    assert len(command("audit", "--summary").splitlines()) <= 3
