import re

import typer

from hookledger.commands.app import build_app
from hookledger.events.config.tables import read_settings
from hookledger.projections.usage.prices import read_prices
from tests.builders import import_files
from tests.reference import DOCS, reference
from tests.support import CAPTURES

PACKAGES = ("commands", "events", "hooks", "migrations", "projections", "tests")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_command_reference_is_fresh():
    assert (DOCS / "commands.md").read_text() == reference(), "run `make docs`"


def test_the_api_examples_run(log, tmp_path, monkeypatch, capsys):
    import_files(log, CAPTURES / "headless/projects")
    monkeypatch.setenv("HOOKLEDGER_HOME", log.home.folder)
    monkeypatch.chdir(tmp_path)
    for example in blocks("api.md", "python"):
        exec(example, {})
    commands, types, edits = capsys.readouterr().out.splitlines()
    assert "'ls missing'" in commands and commands.endswith("True")
    assert "('transcript.cost-state', 2)" in types and edits == "1"


def test_the_settings_example_is_valid(log, tmp_path):
    (tmp_path / "ledger/config.toml").write_text(blocks("setup.md", "toml")[0])
    assert (read_settings(log.home)[1], read_prices(log.home)[0]["my-model"].output) == ("", 15)


def test_every_link_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!https?:)([\w./-]+)(?:#[\w-]*)?\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_source_file_that_the_manual_names_exists():
    root = DOCS.parent
    files = [f"/{path.relative_to(root)}{'/' * path.is_dir()}" for top in PACKAGES for path in (root / top).rglob("*")]
    files += [f"/{top}/" for top in PACKAGES]
    named = re.findall(r"` *([\w/]+(?:\.py|/))`", (DOCS / "architecture.md").read_text())
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == [
        "run/"
    ]  # That folder is in a ledger.


def test_an_optional_argument_is_bracketed_once_in_the_usage_line():
    commands = typer.main.get_command(build_app()).commands
    for name in ("activity", "export", "import", "menu"):
        pieces = commands[name].collect_usage_pieces(typer.Context(commands[name]))
        assert pieces[-1] in ("[SESSION]", "[PATH]...", "[TEXT]...")
