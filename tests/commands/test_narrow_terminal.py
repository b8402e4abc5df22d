from hookledger.migrations import open_log
from tests.builders import answer, append
from tests.hosts import Claude

NARROW = {"TTY_COMPATIBLE": "1", "TERM": "dumb"}  # which Rich takes to be 80 columns wide


def test_a_name_stands_above_its_figures(machine):
    with open_log(machine.home) as log:
        append(log, answer("Done", output=10**12))
    lines = machine.run("usage", "--by", "model", env=NARROW).stdout.splitlines()
    assert (lines[1], lines[2].split()[0], lines[3]) == ("claude-sonnet-4-5-20250929", "100", "Total")


def test_the_audit_names_a_rule_once(machine):
    Claude(machine).asks_to("Bash", command="sudo ls")
    (row,) = machine.json("audit")
    assert machine.run("audit", env=NARROW).stdout.count(row["rule"]) == 1
