"""Hookledger's entry in each host's list of MCP servers."""

import os
import sys
from collections.abc import MutableMapping, Sequence
from typing import Any

import tomlkit

from ...events.system.errors import LedgerError
from ...events.system.home import Home
from ...events.system.text import Json, decode_text, encode_like, encoding_of
from ...hooks.hosts.host import MCP_SERVER, McpList
from ..file_changes import Change, content_after, parse_settings, render_settings
from .host_settings import Target

_MODULE = "hookledger.commands.entry"
Document = MutableMapping[str, Any]


def plan_registration(target: Target, home: Home, planned: Sequence[Change], *, add: bool) -> list[Change]:
    """Without `add`, only an entry that is there already is brought up to date. One of the user's own is kept."""
    if (listing := _listing(target)) is None:
        return []
    before = content_after(planned, listing.path)
    if not add and not _may_hold_ours(before):
        return []
    document = _parse(target, listing.path, before)
    servers = _tables(document, listing)[-1]
    present = servers.get(MCP_SERVER)
    if not _is_ours(present) and (present is not None or not add):
        return []
    # Some hosts pass on few variables, and -P keeps the project's own modules off the path.
    environment = {**(present or {}).get("env", {}), **listing.fields.get("env", {}), "HOOKLEDGER_HOME": home.folder}
    wanted = {"command": sys.executable, "args": ["-P", "-m", _MODULE, "mcp"], "env": environment}
    if present and all(present.get(key) == value for key, value in wanted.items()):
        return []
    servers[MCP_SERVER] = {**listing.fields, **(present or {}), **wanted}
    is_private = before is None and target.scope != "project"
    return [Change(listing.path, _render(document, before), "MCP server", private=is_private)]


def plan_removal(target: Target, planned: Sequence[Change]) -> list[Change]:
    if (listing := _listing(target)) is None or not _may_hold_ours(before := content_after(planned, listing.path)):
        return []
    document = _parse(target, listing.path, before)
    tables = _tables(document, listing)
    if not _is_ours(tables[-1].get(MCP_SERVER)):
        return []
    del tables[-1][MCP_SERVER]
    for parent, key in reversed(list(zip(tables, listing.keys, strict=False))):
        if not parent[key]:
            del parent[key]
    after = _render(document, before)
    return [Change(listing.path, None if after.strip() in (b"", b"{}") else after, "MCP server removed")]


def registered_command(target: Target) -> tuple[str, str] | None:
    """The file that has our entry, and the program that it starts."""
    if (listing := _listing(target)) is None or not _may_hold_ours(data := content_after([], listing.path)):
        return None
    entry = _tables(_parse(target, listing.path, data), listing)[-1].get(MCP_SERVER)
    return (listing.path, str(entry.get("command"))) if entry and _is_ours(entry) else None


def _listing(target: Target) -> McpList | None:
    listing = target.host.mcp_list(target.scope, target.project)
    return listing and listing._replace(path=os.path.normpath(os.path.join(target.folder, listing.path)))


def _may_hold_ours(data: bytes | None) -> bool:
    """So that a file which is no concern of ours is not parsed, and cannot be in the way."""
    return _MODULE in decode_text(data or b"")


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("args"), list) and _MODULE in entry["args"]


def _tables(document: Document, listing: McpList) -> list[Document]:
    """From the document down to its servers. Those that are missing are made."""
    tables = [document]
    for key in listing.keys:
        if tables[-1].get(key) is None:
            tables[-1][key] = tomlkit.table(is_super_table=True) if isinstance(document, tomlkit.TOMLDocument) else {}
        if not isinstance(tables[-1][key], dict):
            raise LedgerError(f'{listing.path}: "{key}" should hold named entries. It was left untouched.')
        tables.append(tables[-1][key])
    return tables


def _parse(target: Target, path: str, data: bytes | None) -> Document:
    if not path.endswith(".toml"):
        return parse_settings(path, data, allows_comments=target.host.allows_comments)
    try:
        return tomlkit.parse(decode_text(data or b"").replace("\r\n", "\n"))
    except (tomlkit.exceptions.TOMLKitError, RecursionError) as error:
        raise LedgerError(f"{path}: {error}. It was left untouched; mend it and try again.") from None


def _render(document: Document, like: bytes | None) -> bytes:
    if not isinstance(document, tomlkit.TOMLDocument):
        settings: Json = dict(document)
        return render_settings(settings, like)
    text = tomlkit.dumps(document).rstrip("\n") + "\n"
    return encode_like(like if like and encoding_of(like) == "utf-8" else b"", text)
