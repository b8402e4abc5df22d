import pytest
from ruamel.yaml import YAML

from hookledger.events.system.errors import LedgerError
from hookledger.events.system.text import decode_text
from tests.agent import command
from tests.reference import DOCS

pytestmark = pytest.mark.usefixtures("inside")
INIT = ("init", "--host", "claude", "--agent-files", "--scope")


def markdown_files(machine):
    return {str(path.relative_to(machine.user)): path.read_bytes() for path in machine.user.rglob("*.md")}


@pytest.mark.parametrize(
    ("scope", "folder", "instructions"),
    [
        ("user", ".claude", ".claude/CLAUDE.md"),
        ("project", "app/.claude", "app/CLAUDE.md"),
        ("local", "app/.claude", "app/CLAUDE.local.md"),
    ],
)
def test_init_writes_its_files_once_and_uninstall_removes_them(machine, scope, folder, instructions):
    command(*INIT, scope)
    files = markdown_files(machine)
    named = {
        f"{folder}/skills/consciousness/SKILL.md": "consciousness",
        f"{folder}/skills/retrospective/SKILL.md": "retrospective",
        f"{folder}/agents/identity-guardian.md": "identity-guardian",
    }
    assert files.keys() == {*named, instructions}
    for path, name in named.items():
        front = YAML(typ="safe").load(files[path].decode().split("---\n")[1])
        assert front["name"] == name and front["description"]
    assert command(*INIT, scope).startswith("Nothing to change")
    command("uninstall")
    assert markdown_files(machine) == {}


@pytest.mark.parametrize(
    "content",
    [b"", b"# Mine\n", b"no newline", b"\xef\xbb\xbf# A\r\nb\r\n", b"caf\xc3\xa9\r\nmixed\n\n"],
)
def test_the_users_own_instructions_come_back_byte_for_byte(machine, content):
    path = machine.project / "CLAUDE.md"
    path.write_bytes(content)
    command(*INIT, "project")
    assert path.read_bytes().startswith(content) and "\n## Hookledger\n" in decode_text(path.read_bytes())
    command("uninstall")
    assert path.read_bytes() == content


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_instructions_in_another_encoding_are_left_untouched_and_do_not_stop_an_uninstall(machine, encoding):
    path = machine.project / "CLAUDE.md"
    path.write_text("# Café\n", encoding)
    said = machine.run(*INIT, "project", code=1).stderr
    assert str(path) in said and "save it as UTF-8" in said
    machine.run("uninstall")
    assert path.read_bytes() == "# Café\n".encode(encoding)


def test_text_added_after_the_section_is_kept(machine):
    path = machine.project / "CLAUDE.md"
    path.write_text("before")
    command(*INIT, "project")
    path.write_text(path.read_text() + "after\n")
    command("uninstall")
    assert path.read_text() == "before\nafter\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [(".claude/agents/identity-guardian.md", "mine"), ("CLAUDE.md", "<!-- hookledger:begin -->\nmine")],
)
def test_a_file_that_is_not_plainly_ours_stops_the_install(machine, name, content):
    path = machine.project / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    with pytest.raises(LedgerError, match="left untouched"):
        command(*INIT, "project")
    assert markdown_files(machine) == {f"app/{name}": content.encode()}


def test_the_plugin_has_the_same_retrospective_skill(machine):
    command(*INIT, "user")
    written = markdown_files(machine)[".claude/skills/retrospective/SKILL.md"].decode().splitlines()
    in_plugin = (DOCS.parent / "plugin/skills/retrospective/SKILL.md").read_text().splitlines()
    assert [line for line in written if not line.startswith("<!--")] == in_plugin
