"""Picks the reader for a stored event's format and agent, and has it turn the event into a `Reading`.

A reading is the event in terms that all agents share: who, where and when, and facts such as "a call was requested".
"""

import re
from collections.abc import Iterable
from typing import Literal

from ..facts import Reading, Unrecognised
from ..system.paths import is_windows_path
from ..system.text import Json
from . import claude_debug_log, claude_hooks, claude_transcript, cursor_hooks, own_events
from .codex import hooks as codex_hooks
from .codex import records as codex_records
from .copilot import hooks as copilot_hooks
from .copilot import records as copilot_records
from .describing import describe_any_hook
from .fields import name
from .gemini import hooks as gemini_hooks
from .gemini import records as gemini_records
from .reader import HOOK, Notes, Reader

UNKNOWN_HOOKS = Reader(HOOK, 1, describe_any_hook)
"""Reads the hooks of a host that has no reader yet. They are kept, but give no facts."""

READERS = (
    # Other hosts imitate Claude Code's hooks, so their readers are asked first.
    cursor_hooks.READER,
    codex_hooks.READER,
    gemini_hooks.READER,
    copilot_hooks.READER,
    claude_hooks.READER,
    UNKNOWN_HOOKS,
    claude_transcript.READER,
    codex_records.READER,
    gemini_records.READER,
    copilot_records.READER,
    claude_debug_log.READER,
    own_events.READER,
)

READERS_VERSION = sum(reader.version for reader in READERS)
FORMATS = {reader.format: reader for reader in READERS}
HOOK_READERS = {reader.host: reader for reader in READERS if reader.format == HOOK}
NAMING_FIELDS = [field for reader in READERS for field in reader.naming_fields]


def recognise(payload: Json, among: Iterable[Reader] = HOOK_READERS.values()) -> Reader | None:
    return next((reader for reader in among if reader.recognises(payload)), None)


def reader_for(format: str, payload: Json, context: Json) -> Reader:
    """Returns the reader of an event. For a hook, `host` in the context settles what the payload alone cannot."""
    if format != HOOK:
        return FORMATS[format]
    # The first release filed under Claude Code whatever was not Cursor's, and its index columns must stay true.
    named = reader_of(name(context.get("host", claude_hooks.HOST)))
    if named.is_named_in_context:
        return named
    return recognise(payload, (reader for reader in HOOK_READERS.values() if not reader.is_named_in_context)) or named


def interpret(format: str, payload: Json, context: Json, recorded_at: int) -> Reading:
    """Returns the event's reading, with its facts. A hook that should give a fact and gives none is `Unrecognised`."""
    reader = reader_for(format, payload, context)
    reading = reader.describe(payload, context, recorded_at)
    facts = tuple(reader.facts(payload, context, reading))
    if format == HOOK and not facts and reading.type not in reader.routine_events:
        facts = (Unrecognised(reading.type),)
    return reading._replace(facts=facts) if facts else reading


def in_sequence(format: str, payload: Json, reading: Reading, notes: Notes) -> Reading:
    """Returns the reading as it counts after the session's earlier events. Give it every event."""
    reader = FORMATS.get(format)
    if reader is None or reader.in_sequence is None or not payload:
        return reading
    return reader.in_sequence(payload, reading, notes)


def reader_of(host: str) -> Reader:
    return HOOK_READERS.get(host, UNKNOWN_HOOKS)


def language_of(host: str, tool: str, arguments: Json, folder: str) -> Literal["sh", "powershell", "cmd"]:
    """Returns the language of a call's command. Its `shell`, if the host recorded one, is the shell's program."""
    shell = re.split(r"[/\\]", name(arguments.get("shell")).lower())[-1].removesuffix(".exe")
    if tool == "PowerShell" or shell in ("powershell", "pwsh"):
        return "powershell"
    if shell:
        return "cmd" if shell == "cmd" else "sh"
    return "powershell" if reader_of(host).prefers_powershell and is_windows_path(folder) else "sh"
