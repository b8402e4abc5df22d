"""`blame` on a repository that the real client helped to build."""

from tests.e2e.scripted_client import ScriptedModel, call, run_headless
from tests.repository import Repository
from tests.support import wait_for

TOTAL = "def total(items):\n    prices = [item.price for item in items]\n    return sum(prices)\n"
TAX = "def tax(amount):\n    return amount * rates.current()\n"


def test_two_sessions_a_persons_edits_a_rename_and_a_squash(installed, client):
    repository = Repository(installed)
    old, new = (str(installed.project / name) for name in ("basket.py", "cart.py"))

    def run(prompt, *turns):
        with ScriptedModel({prompt: turns}) as model:
            flags = ("--allowedTools", "Read,Write,Edit")
            return run_headless(client, model, installed.project, installed.user, prompt, *flags)["session_id"]

    repository.write("README", "A shop.\n")
    repository.commit()
    repository.git("switch", "-qc", "work")
    first = run("Add up the basket", call("Write", file_path=old, content=TOTAL))
    repository.commit()
    repository.write("basket.py", text := f"# Prices are in cents.\n{TOTAL}")
    repository.git("mv", "basket.py", "cart.py")
    second = run(
        "Round it, and add tax",
        call("Read", file_path=new),
        call("Edit", file_path=new, old_string="no such text", new_string="import rates"),
        call("Write", file_path=new, content=f"{text}\n\n{TAX}"),
        call("Edit", file_path=new, old_string="sum(prices)", new_string="round(sum(prices))"),
    )
    repository.replace("cart.py", "def total", "import rates\ndef total")
    repository.commit()
    expected = [None, None, first, first, *[second] * 5]
    assert [row["session_id"] for row in installed.json("blame", "cart.py")] == expected
    repository.git("switch", "-q", "main")
    repository.git("merge", "-q", "--squash", "work")
    repository.commit()
    wait_for(lambda: installed.json("blame", "cart.py:5")[0]["model"])
    rows = installed.json("blame", "--commit", "HEAD")
    assert [row["session_id"] for row in rows] == expected
    assert [(row["tool"], row["prompt"], row["decided_by"]) for row in rows[3:6]] == [
        ("Write", "Add up the basket", "host"),
        ("Edit", "Round it, and add tax", "host"),
        ("Write", "Round it, and add tax", "host"),
    ]
