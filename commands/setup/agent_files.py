"""The skill, the subagent and the CLAUDE.md section of `init --agent-files`."""

import os
from functools import partial

from ...events.system.errors import LedgerError
from ...events.system.files import read_bytes
from ...events.system.text import decode_text, encoding_of
from ..file_changes import Change, checked, editable_text, read_if_present
from .host_settings import Target

_FILES = {
    "skill.md": ("skills/consciousness/SKILL.md", "the consciousness skill"),
    "identity-guardian.md": ("agents/identity-guardian.md", "the identity-guardian subagent"),
}
_OURS = "<!-- Written by hookledger init"
_BEGIN, _END = "<!-- hookledger:begin -->", "<!-- hookledger:end -->"
_SECTION = "the Hookledger section"


def plan_agent_files(target: Target) -> list[Change]:
    changes = []
    for template, (name, note) in _FILES.items():
        path, wanted = os.path.join(target.folder, name), _template(template)
        present = read_if_present(path)
        if present is not None and _OURS not in decode_text(present):
            raise LedgerError(
                f"{path} is not Hookledger's. It was left untouched; move it, or leave out --agent-files."
            )
        if present is None or decode_text(present) != wanted:
            changes.append(Change(path, present, wanted.encode(), note))
    path = _instructions_path(target)
    present = read_if_present(path)
    data = present or b""
    newline, lines = _newline(data), f"{_BEGIN}\n{_template('section.md')}{_END}".split("\n")
    section = newline.join(line.encode(encoding_of(data)) for line in lines)
    # One newline always goes before a section that is added, so that removing both restores the file exactly.
    before, after = _around_section(path, data) or (b"" if present is None else data + newline, newline)
    if before + section + after != data:
        changes.append(checked(Change(path, present, before + section + after, _SECTION), partial(_others_lines, path)))
    return changes


def plan_agent_files_removal(target: Target) -> list[Change]:
    files = ((os.path.join(target.folder, name), note) for name, note in _FILES.values())
    removals = (Change(path, read_if_present(path), None, note) for path, note in files)
    changes = [change for change in removals if _OURS in decode_text(change.before or b"")]
    path = _instructions_path(target)
    data = read_if_present(path) or b""
    if parts := _around_section(path, data):
        newline = _newline(data)
        before, after = parts[0], parts[1].removeprefix(newline)
        if not after or before.endswith(newline * 2):
            before = before.removesuffix(newline)
        is_ours_alone = not parts[0] and not after
        change = Change(path, data, None if is_ours_alone else before + after, _SECTION)
        changes.append(checked(change, partial(_others_lines, path)))
    return changes


def _others_lines(path: str, data: bytes | None) -> list[str]:
    """The lines outside our section that are not blank."""
    outside = b"".join(_around_section(path, data or b"") or [data or b""])
    return [line for line in editable_text(outside).split("\n") if line]


def _instructions_path(target: Target) -> str:
    folder = target.folder if target.scope == "user" else target.project
    name = target.host.instructions_file
    return os.path.join(folder, name.replace(".md", ".local.md") if target.scope == "local" else name)


def _template(name: str) -> str:
    return decode_text(read_bytes(os.path.join(os.path.dirname(__file__), "agent_templates", name)))


def _newline(data: bytes) -> bytes:
    windows = "\r\n".encode(encoding_of(data))
    return windows if windows in data else "\n".encode(encoding_of(data))


def _around_section(path: str, data: bytes) -> tuple[bytes, bytes] | None:
    """The file is never decoded, so what the user wrote keeps its bytes."""
    begin, end = _BEGIN.encode(encoding_of(data)), _END.encode(encoding_of(data))
    if begin not in data and end not in data:
        return None
    before, _, rest = data.partition(begin)
    if (data.count(begin), data.count(end), rest.count(end)) != (1, 1, 1):
        raise LedgerError(
            f"{path} needs one {_BEGIN} and then one {_END}. It was left untouched; mend it and try again."
        )
    return before, rest.partition(end)[2]
