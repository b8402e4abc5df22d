"""A rough, quick reading of a shell command, good enough to compare two. The gate does not rely on it."""

import re
from functools import lru_cache

Words = tuple[str, ...]

_TOKEN = r"""(?:"[^"]*"|'[^']*'|[^\s"';&|()])+|[\n;&|()]"""
_WRAPPERS = frozenset({"command", "do", "else", "env", "exec", "nice", "sudo", "then", "time", "timeout", "{", "}"})
_PUNCTUATION = str.maketrans(dict.fromkeys("\"'<>|;&()=", " "))
_PROBES = frozenset(
    "[ awk cat cd cut date df diff done du echo export fd fi file find grep head jq less ls nl printf ps pwd rg sed "  # noqa: SIM905
    "set sleep sort stat tail tee test tr tree true type uniq wc which".split()
)
_GIT_PROBES = frozenset({"blame", "diff", "grep", "log", "ls-files", "ls-tree", "rev-parse", "show", "status"})
_MOST_READ = 100_000


@lru_cache(128)
def simple_commands(command: str) -> tuple[Words, ...]:
    """Each one's words, from its program's name on, without wrappers, assignments and here-documents."""
    command = _without_documents(command)[:_MOST_READ]
    command = command.replace("\\\n", " ").replace("2>&1", "").replace("2>/dev/null", "")
    tokens = re.findall(_TOKEN, command) if any(mark in command for mark in "\"'\n;&|()") else command.split()
    found: list[list[str]] = [[]]
    for token in tokens:
        if token in "\n;&|()":
            found.append([])
        elif found[-1]:
            found[-1].append(token.strip("\"'"))
        elif not (token in _WRAPPERS or "=" in token or token[0].isdigit() or token[0] == "-"):
            found[-1].append(token.strip("\"'").rpartition("/")[2])
    return tuple(tuple(words) for words in found if words and not words[0].startswith("#"))


def _without_documents(command: str) -> str:
    for _ in range(4):
        before, _, rest = command.partition("<<")
        opening, _, body = rest.partition("\n")
        if not body:
            break
        marker, _, same_line = opening.lstrip("- ").partition(" ")
        command = f"{before} {same_line}\n" + body.partition("\n" + marker.strip("\"'"))[2]
    return command


def is_probe(words: Words) -> bool:
    """Whether it only looks, as far as its words tell."""
    if any(">" in word[:2] or word in ("-delete", "-exec") for word in words[1:]):
        return False
    if words[0] == "git":
        return len(words) > 1 and words[1] in _GIT_PROBES
    return words[0] in _PROBES and not (words[0] == "sed" and any(word.startswith("-i") for word in words))


def words_in(command: str) -> list[str]:
    """Every word that may name a file: also in quotes, redirects, options' values and here-documents."""
    return command.translate(_PUNCTUATION).split()
