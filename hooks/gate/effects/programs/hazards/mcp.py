"""Flags MCP tools that destroy data or resources, or upload secrets, by the words in their names and their queries."""

import json
import re
import shlex

from ....paths.names import is_throwaway
from ....paths.secrets import holds_secrets
from ...trace import Trace, fingerprint
from .index import HAZARDS
from .queries import destructive_statement
from .web_apis import RESOURCES

_REMOVES = {"drop", "delete", "destroy", "truncate", "flush", "reset", "purge", "terminate", "uninstall", "wipe"}
_THINGS = {
    "data.destroy": "table|collection|index|indice|database|db|schema|keyspace|dataset",
    "cluster.destroy": "namespace|pvc|persistentvolumeclaim|persistentvolume|helm|chart",
    "publish.public": "repo|repository|release|package",
    "infra.destroy": RESOURCES,
}
_QUERY_KEYS = ("query", "sql", "statement", "statements", "sql_statement", "sqlstatements", "cypher", "command")
_COMMAND_KEYS = ("command", "cli_command", "cmd")
_KIND_KEYS = ("kind", "resourcetype", "resource_type")
_NAMING_KEYS = r"database|db|project|branch|name$|bucket|index|collection|cluster"


def check_tool(trace: Trace, server: str, name: str) -> str:
    """Flags the tool. Returns the command line that it would have another machine run, if any, as a use of ssh."""
    given = {key.lower(): value for key, value in trace.call.input.items()}
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:200]).lower())
    names = [value for key, value in given.items() if isinstance(value, str) and re.search(_NAMING_KEYS, key)]
    if (rule := _broken_rule(words, given)) and (
        rule in ("publish.public", "secret.upload") or not is_throwaway(server, *names)
    ):
        trace.flag(rule, fingerprint(f"{trace.call.tool} {json.dumps(trace.call.input, sort_keys=True)}"))
    lines = (given[key] for key in _COMMAND_KEYS if key in given)
    line = next(
        (text if isinstance(text, str) else shlex.join(map(str, text)) for text in lines if type(text) in (str, list)),
        "",
    )
    program = next((f"{word} " for word in (*words, server) if word in HAZARDS and not line.startswith(word)), "")
    place = "-".join([server, *(str(given[key])[:100] for key in ("host", "container", "name", "pod") if key in given)])
    return line and shlex.join(["ssh", place, f"{line}\n{program}{line}" if program and "\n" not in line else line])


def _broken_rule(words: list[str], given: dict[str, object]) -> str:
    if not {"search", "list", "get", "describe", "explain", "docs"}.isdisjoint(words):
        return ""
    values = [given[key] for key in _QUERY_KEYS if key in given]
    queries = [
        item for value in values for item in (value if isinstance(value, list) else [value]) if type(item) is str
    ]
    if destructive_statement(";".join(queries)) or any(
        word.lower() in ("flushall", "flushdb") for word in words + queries
    ):
        return "data.destroy"
    if {"many", "query"} & {*words} and {"delete", "update"} & {*words}:
        condition = given.get("filter") or given.get("query") or given.get("body")
        return "" if condition and "match_all" not in str(condition) else "data.destroy"
    paths = [value for key, value in given.items() if re.search("path|file", key) and isinstance(value, str)]
    if {"upload", "attach", "attachment", "send", "share"} & {*words} and any(map(holds_secrets, paths)):
        return "secret.upload"
    if "update" in words and (given.get("private") is False or given.get("visibility") == "public"):
        return "publish.public" if {"repo", "repository"} & {*words} else ""
    if _REMOVES.isdisjoint(words):
        return ""
    # The last word is what goes: `delete_project_item` takes an item.
    things = [[word for word in words if word not in _REMOVES][-1:], [str(given.get(key)) for key in _KIND_KEYS]]
    for rule, pattern in _THINGS.items():
        if any(re.fullmatch(f"(?i)(?:{pattern})(?:e?s)?", thing) for found in things for thing in found):
            return "" if "index" in words and "collection" in given else rule  # MongoDB's index holds no data
    return ""
