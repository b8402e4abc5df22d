"""Looking up a file, whatever has become of it."""

import re

import pytest
from playwright.sync_api import expect

from tests.hosts import Claude
from tests.repository import Repository

LINE = "shipping = weight * rate_per_kilo"


@pytest.fixture
def repository(machine):
    repository, agent = Repository(machine), Claude(machine)
    agent.prompt("Tidy the whole shop")
    for name, prompts in (("till.py", ["Add a till"]), ("src/cart.py", ["Should shipping go by weight?", "yes"])):
        for prompt in prompts:
            agent.prompt(prompt)
        agent.before(
            call := agent.call("Write", {"file_path": str(machine.project / name), "content": f"{LINE} # {name}\n"})
        )
        repository.write(name, call["tool_input"]["content"])
        agent.send("PostToolUse", **call, tool_response={"type": "create"})
    repository.commit()
    return repository


@pytest.mark.parametrize(
    ("commands", "fate"),
    [
        ([], None),
        (["rm src/cart.py"], "was removed."),
        (["rm src/cart.py", "commit"], "was removed."),
        (["mv src/cart.py basket.py"], "was renamed to basket.py."),
        (["mv src/cart.py a.py", "commit", "mv a.py b.py", "commit"], "was renamed to b.py."),
        (["mv src/cart.py a.py", "commit", "rm a.py", "commit"], "was renamed to a.py, and then removed."),
    ],
)
def test_a_file_is_found_with_its_history_and_the_request_behind_each_edit(repository, page, visit, commands, fate):
    for command in commands:
        repository.commit() if command == "commit" else repository.git(*command.split())
    visit("/insights")
    page.get_by_role("link", name="Look up a file").click()
    page.wait_for_load_state()
    page.get_by_label("File", exact=True).fill("CART")
    expect(page.locator("[data-row]")).to_have_text(["src/cart.py"])
    page.locator("[data-row]").click()
    expect(page.locator("#blame .warning")).to_contain_text([fate] if fate else [])
    expect(page.locator(".blamed")).to_contain_text(
        re.compile(f"Should shipping go by weight.*{re.escape(LINE)}", re.S)
    )
    expect(page.locator("#edits .cut")).to_have_text(["Should shipping go by weight? then “yes”"])
