"""Finds the tool calls in the JavaScript that Codex runs with `exec`, such as `tools.exec_command({cmd: "ls"})`."""

import json
import re
from contextlib import suppress
from typing import Any

_LONGEST = 1_000_000
_TOKEN = (
    r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"  # comments
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\[\s\S])*+`?"""  # strings
    r"|[\w$.]+|\S"
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_MOST_TOKENS = 400


def calls_in(script: str) -> list[tuple[str, Any]]:
    """Returns each call's tool and argument: a string, an object's literal fields, or None if it is computed."""
    tokens = [token for token in re.findall(_TOKEN, script[:_LONGEST]) if not token.startswith(("//", "/*"))]
    constants: dict[str, str] = {}
    calls = []
    for at, token in enumerate(tokens):
        if token in ("const", "let") and tokens[at + 2 : at + 3] == ["="]:
            value = _string_value(tokens[at + 3 : at + 5], constants)
            constants = constants | {tokens[at + 1]: value} if value is not None else constants
        elif token.startswith("tools.") and tokens[at + 1 : at + 2] == ["("]:
            given = tokens[at + 2 : at + _MOST_TOKENS]
            argument = _literal_fields(given, constants) if given[:1] == ["{"] else _string_value(given[:2], constants)
            calls.append((token.removeprefix("tools."), argument))
    return calls


def _literal_fields(tokens: list[str], constants: dict[str, str]) -> dict[str, str]:
    fields, depth = {}, 0
    for at, token in enumerate(tokens[:-2]):
        depth += (token in ("{", "[", "(")) - (token in ("}", "]", ")"))
        if depth == 0:
            break
        if depth == 1 and token in ("{", ","):
            key, is_short = tokens[at + 1].strip("\"'"), tokens[at + 2] != ":"
            written = tokens[at + 1 : at + 3] if is_short else tokens[at + 3 : at + 5]
            if (value := _string_value(written, constants)) is not None:
                fields[key] = value
    return fields


def _string_value(tokens: list[str], constants: dict[str, str]) -> str | None:
    """Returns the string that the first token stands for, or None if the next token makes it part of an expression."""
    token, following = [*tokens, "", ""][:2]
    if following in ("+", "?", "[", "(", "|") or following.startswith(".") or (token[:1] == "`" and "${" in token):
        return None
    if len(token) < 2 or token[0] not in "\"'`":
        return constants.get(token)
    with suppress(ValueError):
        return str(json.loads(token)).encode("utf-8", "replace").decode()
    return re.sub(r"\\([\s\S])", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
