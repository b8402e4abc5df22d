"""Plans the files that `init --agent-files` adds, and their removal: skills, a subagent and a section of CLAUDE.md."""

import os
import re

from ...events.system.errors import LedgerError
from ...events.system.files import read_bytes
from ...events.system.text import decode_text, searchable_text
from ..file_changes import Change, editable_text, left_untouched, line_ending, read_if_present
from .host_settings import Target

_FILES = {
    "skill.md": ("skills/consciousness/SKILL.md", "the consciousness skill"),
    "retrospective.md": ("skills/retrospective/SKILL.md", "the retrospective skill"),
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
        if present is not None and _OURS not in searchable_text(present):
            raise LedgerError(
                f"{path} is not Hookledger's. It was left untouched; move it, or leave out --agent-files."
            )
        if present is None or editable_text(path, present) != wanted:
            changes.append(Change(path, present, wanted.encode(), note))
    path = _instructions_path(target)
    present = read_if_present(path)
    data = present or b""
    editable_text(path, data)  # A section in UTF-8 would spoil a file in another encoding.
    newline = line_ending(data)
    section = f"{_BEGIN}\n{_template('section.md')}{_END}".encode().replace(b"\n", newline)
    # One newline always goes before a section that is added, so that removing both restores the file exactly.
    before, after = _around_section(path, data) or (b"" if present is None else data + newline, newline)
    if before + section + after != data:
        changes.append(Change(path, present, before + section + after, _SECTION))
    return changes


def plan_agent_files_removal(target: Target) -> list[Change]:
    files = ((os.path.join(target.folder, name), note) for name, note in _FILES.values())
    removals = (Change(path, read_if_present(path), None, note) for path, note in files)
    changes = [change for change in removals if _OURS in searchable_text(change.before or b"")]
    path = _instructions_path(target)
    data = read_if_present(path) or b""
    if parts := _around_section(path, data):
        newline = line_ending(data)
        before, after = parts[0], parts[1].removeprefix(newline)
        if not after or before.endswith(newline * 2):
            before = before.removesuffix(newline)
        is_ours_alone = not parts[0] and not after
        changes.append(Change(path, data, None if is_ours_alone else before + after, _SECTION))
    return changes


def _instructions_path(target: Target) -> str:
    folder = target.folder if target.scope == "user" else target.project
    name = target.host.instructions_file
    return os.path.join(folder, name.replace(".md", ".local.md") if target.scope == "local" else name)


def _template(name: str) -> str:
    return decode_text(read_bytes(os.path.join(os.path.dirname(__file__), "agent_templates", name)))


def _around_section(path: str, data: bytes) -> tuple[bytes, bytes] | None:
    """Returns the bytes before and after our section, or None if the file has no such section."""
    if _BEGIN not in searchable_text(data) and _END not in searchable_text(data):
        return None
    if re.findall(f"{_BEGIN}|{_END}", editable_text(path, data)) != [_BEGIN, _END]:
        raise left_untouched(f"{path} needs one {_BEGIN} and then one {_END}")
    return data.partition(_BEGIN.encode())[0], data.partition(_END.encode())[2]
