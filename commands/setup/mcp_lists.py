"""Hookledger's entry in each host's list of MCP servers."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ...events.system.errors import LedgerError
from ...events.system.home import Home
from ...events.system.text import Json, searchable_text
from ...hooks.hosts.host import MCP_SERVER, McpList
from ..file_changes import Change, checked, content_after, read_if_present
from .folder_lock import folder_lock
from .host_settings import Target
from .json_files import parse_settings, render_settings
from .toml_files import parse_toml_settings, with_table

_MODULE = "hookledger.commands.entry"
_LEDGER_VARIABLE = "HOOKLEDGER_HOME"


@contextmanager
def lists_locked(targets: Iterable[Target], *, add: bool) -> Iterator[None]:
    """Takes the host's own lock on each list that may change. Read, plan and write inside it."""
    paths = {listing.path for listing in map(_listing, targets) if listing and listing.has_folder_lock}
    with ExitStack() as locks:
        for path in sorted(paths):
            if add or _may_hold_ours(read_if_present(path)):
                locks.enter_context(folder_lock(path))
        yield


def plan_registration(target: Target, home: Home, planned: Sequence[Change], *, add: bool) -> list[Change]:
    """Without `add`, only an entry that is there already is brought up to date. One of the user's own is kept."""
    if (listing := _listing(target)) is None:
        return []
    before = content_after(planned, listing.path)
    if not add and not _may_hold_ours(before):
        return []
    present = _entry(target, listing, before)
    if not _is_ours(present) and (present is not None or not add):
        return []
    # Some hosts pass on few variables, and -P keeps the project's own modules off the path.
    environment = {**(present or {}).get("env", {}), **listing.fields.get("env", {}), _LEDGER_VARIABLE: home.folder}
    wanted = {"command": sys.executable, "args": ["-P", "-m", _MODULE, "mcp"], "env": environment}
    if present and all(present.get(key) == value for key, value in wanted.items()):
        return []
    after = _with_entry(target, listing, before, {**listing.fields, **(present or {}), **wanted})
    change = Change(listing.path, before, after, "MCP server", private=before is None and target.scope != "project")
    return [checked(change, lambda data: _others_part(target, listing, data))]


def plan_removal(target: Target, planned: Sequence[Change]) -> list[Change]:
    if (listing := _listing(target)) is None or not _may_hold_ours(before := content_after(planned, listing.path)):
        return []
    if not (present := _entry(target, listing, before)) or not _is_ours(present):
        return []
    after = _with_entry(target, listing, before, None)
    is_needless = after.strip() in (b"", b"{}") and not os.path.islink(listing.path)
    written = {"command", "args", "env", _LEDGER_VARIABLE, *listing.fields, *listing.fields.get("env", {})}
    extras = ", ".join(key for key in (*present, *(present.get("env") or ())) if key not in written)
    note = "MCP server removed" + f", with {extras} in its entry" * bool(extras)
    change = Change(listing.path, before, None if is_needless else after, note)
    return [checked(change, lambda data: _others_part(target, listing, data))]


def registered_command(target: Target) -> tuple[str, str] | None:
    """The file that has our entry, and the program that it starts."""
    if (listing := _listing(target)) is None or not _may_hold_ours(data := content_after([], listing.path)):
        return None
    entry = _entry(target, listing, data)
    return (listing.path, str(entry.get("command"))) if entry and _is_ours(entry) else None


def _listing(target: Target) -> McpList | None:
    listing = target.host.mcp_list(target.scope, target.project)
    return listing and listing._replace(path=os.path.normpath(os.path.join(target.folder, listing.path)))


def _may_hold_ours(data: bytes | None) -> bool:
    """So that a file which is no concern of ours is not parsed, and cannot be in the way."""
    return _MODULE in searchable_text(data or b"")


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("args"), list) and _MODULE in entry["args"]


def _entry(target: Target, listing: McpList, data: bytes | None) -> Json | None:
    """The server that has our name, whether it is ours or the user's."""
    return _tables(_parse(target, listing.path, data), listing)[-1].get(MCP_SERVER)


def _with_entry(target: Target, listing: McpList, data: bytes | None, entry: Json | None) -> bytes:
    if listing.path.endswith(".toml"):
        return with_table(data, (*listing.keys, MCP_SERVER), entry)
    return render_settings(_set_entry(_parse(target, listing.path, data), listing, entry), data)


def _others_part(target: Target, listing: McpList, data: bytes | None) -> str:
    """As text, in which `true` is not 1 and `nan` equals itself."""
    return repr(_set_entry(_parse(target, listing.path, data, exact=True), listing, None))


def _set_entry(document: Json, listing: McpList, entry: Json | None) -> Json:
    """None removes it, along with the tables around it that then hold nothing."""
    tables = _tables(document, listing)
    tables[-1][MCP_SERVER] = entry
    for parent, key in reversed(list(zip(tables, (*listing.keys, MCP_SERVER), strict=True))):
        if not parent[key]:
            del parent[key]
    return document


def _tables(document: Json, listing: McpList) -> list[Json]:
    """From the document down to its servers. Those that are missing are made."""
    tables = [document]
    for key in listing.keys:
        if tables[-1].get(key) is None:
            tables[-1][key] = {}
        if not isinstance(tables[-1][key], dict):
            raise LedgerError(f'{listing.path}: "{key}" should hold named entries. It was left untouched.')
        tables.append(tables[-1][key])
    return tables


def _parse(target: Target, path: str, data: bytes | None, *, exact: bool = False) -> Json:
    if path.endswith(".toml"):
        return parse_toml_settings(path, data)
    return parse_settings(path, data, allows_comments=target.host.allows_comments, exact=exact)
