import re

import typer

from hookledger.commands.app import build_app
from hookledger.events.config.tables import read_settings
from hookledger.projections.usage.prices import read_prices
from tests.builders import import_files
from tests.reference import DOCS, SHARED_LEAD, reference
from tests.support import CAPTURES

PACKAGES = ("commands", "events", "hooks", "migrations", "projections", "tests")
PAGES = (DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *DOCS.rglob("*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_explains_a_shared_option_once():
    text = reference()
    assert text.count("Print one JSON document.") == text.count("$CONTEXT_GRAPH_SESSION_ID") == 1
    audit = text.partition("\n## audit\n")[2].partition("\n## ")[0]
    assert "`--since`" in audit.partition(SHARED_LEAD)[2]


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
    (tmp_path / "ledger/config.toml").write_text(blocks("reference/settings.md", "toml")[0])
    assert (read_settings(log.home)[1], read_prices(log.home)[0]["my-model"].output) == ("", 15)


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name} links to {link}")
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = (DOCS.parent / "README.md").read_text()
    assert [page.name for page in DOCS.rglob("*.md") if f"]({page.relative_to(DOCS.parent)})" not in readme] == []


def test_every_page_that_the_source_names_exists():
    sources = [path for top in PACKAGES if top != "tests" for path in (DOCS.parent / top).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"\bdocs/([\w/-]+\.md)", path.read_text())}
    assert named and [name for name in named if not (DOCS / name).exists()] == []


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
