"""Plans the edits that add Hookledger to a host's list of MCP servers, or remove it. A list may be JSON or TOML."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ...events.system.home import Home
from ...events.system.text import Json, searchable_text
from ...hooks.hosts.host import MCP_SERVER, McpList
from ..file_changes import Change, checked, content_after, left_untouched, read_if_present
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
    """Adds our entry, or without `add` only brings it up to date. The user's own entry of that name is kept."""
    if (listing := _listing(target)) is None:
        return []
    before = content_after(planned, listing.path)
    present = _our_entry(target, listing, before)
    if not present and (not add or _entry(target, listing, before) is not None):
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
    if (listing := _listing(target)) is None:
        return []
    before = content_after(planned, listing.path)
    if not (present := _our_entry(target, listing, before)):
        return []
    after = _with_entry(target, listing, before, None)
    is_needless = after.strip() in (b"", b"{}") and not os.path.islink(listing.path)
    written = {"command", "args", "env", _LEDGER_VARIABLE, *listing.fields, *listing.fields.get("env", {})}
    extras = ", ".join(key for key in (*present, *(present.get("env") or ())) if key not in written)
    note = "MCP server removed" + f", with {extras} in its entry" * bool(extras)
    change = Change(listing.path, before, None if is_needless else after, note)
    return [checked(change, lambda data: _others_part(target, listing, data))]


def registered_command(target: Target) -> tuple[str, str] | None:
    """Returns the path of the list and the program that our entry starts, or None if we are not in it."""
    listing = _listing(target)
    entry = listing and _our_entry(target, listing, read_if_present(listing.path))
    return (listing.path, str(entry.get("command"))) if listing and entry else None


def _listing(target: Target) -> McpList | None:
    listing = target.host.mcp_list(target.scope, target.project)
    return listing and listing._replace(path=os.path.normpath(os.path.join(target.folder, listing.path)))


def _may_hold_ours(data: bytes | None) -> bool:
    """True if the file mentions our module. One that does not is never parsed, so its faults cannot get in the way."""
    return _MODULE in searchable_text(data or b"")


def _our_entry(target: Target, listing: McpList, data: bytes | None) -> Json | None:
    entry = _entry(target, listing, data) if _may_hold_ours(data) else None
    return (
        entry if isinstance(entry, dict) and isinstance(entry.get("args"), list) and _MODULE in entry["args"] else None
    )


def _entry(target: Target, listing: McpList, data: bytes | None) -> Json | None:
    """Returns the server that has our name, whether it is ours or the user's."""
    return _tables(_parse(target, listing.path, data), listing)[-1].get(MCP_SERVER)


def _with_entry(target: Target, listing: McpList, data: bytes | None, entry: Json | None) -> bytes:
    if listing.path.endswith(".toml"):
        return with_table(data, (*listing.keys, MCP_SERVER), entry)
    return render_settings(_set_entry(_parse(target, listing.path, data), listing, entry), data)


def _others_part(target: Target, listing: McpList, data: bytes | None) -> str:
    """Returns all but our entry. It is text, so that `true` differs from 1 and `nan` equals itself."""
    return repr(_set_entry(_parse(target, listing.path, data, exact=True), listing, None))


def _set_entry(document: Json, listing: McpList, entry: Json | None) -> Json:
    """Sets our entry. None removes it, along with the tables around it that then hold nothing."""
    tables = _tables(document, listing)
    tables[-1][MCP_SERVER] = entry
    for parent, key in reversed(list(zip(tables, (*listing.keys, MCP_SERVER), strict=True))):
        if not parent[key]:
            del parent[key]
    return document


def _tables(document: Json, listing: McpList) -> list[Json]:
    """Returns each table from the document down to its servers, and makes those that are missing."""
    tables = [document]
    for key in listing.keys:
        if tables[-1].get(key) is None:
            tables[-1][key] = {}
        if not isinstance(tables[-1][key], dict):
            raise left_untouched(f'{listing.path}: "{key}" should hold named entries')
        tables.append(tables[-1][key])
    return tables


def _parse(target: Target, path: str, data: bytes | None, *, exact: bool = False) -> Json:
    if path.endswith(".toml"):
        return parse_toml_settings(path, data)
    return parse_settings(path, data, allows_comments=target.host.allows_comments, exact=exact)
