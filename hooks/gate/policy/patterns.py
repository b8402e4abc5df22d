"""Matches paths, commands and tool names against the globs in permission rules. No match can take exponential time."""

from fnmatch import fnmatchcase
from typing import Literal
from unicodedata import category, normalize

from ..paths.access import Access
from ..paths.comparing import base_name, has_glob, name_matches, portable, within
from ..paths.places import Places


def as_seen(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Gives one spelling to texts that look alike. macOS stores accents apart, and pasted text may have odd spaces."""
    if text.isascii():
        return text
    kinds = {letter: category(letter) for letter in set(text)}
    unseen = {ord(letter): " " if kind == "Zs" else "" for letter, kind in kinds.items() if kind in ("Zs", "Cf")}
    return normalize(form, text.translate(unseen))


def tool_name(written: str) -> str:
    return as_seen(written, "NFKC").strip().lower()


def tool_matches(tool: str, pattern: str) -> bool:
    tool, pattern = tool_name(tool), tool_name(pattern)
    # Cursor may not say which server an MCP tool belongs to. The tool's own name then decides.
    if tool.startswith("mcp__unknown__") and pattern.startswith("mcp__"):
        own_name = pattern.rpartition("__")[2]
        if own_name.strip("*") and fnmatchcase(tool.removeprefix("mcp__unknown__"), own_name):
            return True
    # A host may write an MCP name's hyphens as underscores.
    if tool.startswith("mcp__") and "-" in pattern and "-" not in tool and "[" not in pattern:
        pattern = pattern.replace("-", "_")
    return tool == pattern or (has_glob(pattern) and fnmatchcase(tool, pattern))


def command_contains(words: list[str], pattern: str) -> bool:
    """True if the command runs the pattern's program, with the pattern's other words among its arguments."""
    program, *wanted = as_seen(pattern).split() or [pattern]
    run = as_seen(words[0])
    if not (fnmatchcase(base_name(run), program) or fnmatchcase(run.removeprefix("./"), program.removeprefix("./"))):
        return False
    arguments = [as_seen(word) for word in words[1:]]
    return all(any(_word_matches(word, required) for word in arguments) for required in wanted)


def command_starts_with(words: list[str], pattern: str) -> bool:
    """True if the command begins with the pattern's words. Allow rules need this, as one option can change it all."""
    wanted = pattern.split()
    return len(words) >= len(wanted) and all(map(fnmatchcase, words, wanted))


def _word_matches(word: str, wanted: str) -> bool:
    if fnmatchcase(word, wanted) or (wanted.startswith("--") and word.startswith(wanted + "=")):
        return True
    # Short options may be joined in any order, so -rf matches both -f and -fr.
    clusters = all(text[:1] == "-" and text[1:].isalpha() and len(text) <= 5 for text in (word, wanted))
    return clusters and set(wanted) <= set(word)


def access_matches(access: Access, pattern: str, roots: list[str], places: Places, *, exact: bool = False) -> bool:
    """True if the access touches a path that the pattern names.

    The pattern is relative to any of `roots`, or starts with `~/` or `/`. Without a slash it matches at any depth.
    An allow rule must be `exact`, since a name that only looks the same may be another file's.
    """
    pattern = pattern if exact else as_seen(pattern).strip()
    pattern = portable(pattern).replace("\\", "/").removeprefix("./")
    anchored = "/" in pattern.rstrip("/")
    if pattern.startswith("~/"):
        pattern, roots = pattern[2:], [places.home]
    elif pattern.startswith("/"):
        roots = ["/", *roots]
    globs = [glob if exact else glob.strip() or glob for glob in pattern.split("/") if glob]
    if not globs:
        return False
    deletes_tree = access.recursive and access.operation == "delete"
    for path in {access.path, access.real, *(places.matches(access.real) if has_glob(access.real) else ())}:
        for root in roots:
            if within(path, root):
                below = path[len(root) :]
                names = [name if exact else as_seen(name).strip() or name for name in below.split("/") if name]
                if _path_matches(names, globs if anchored else ["**", *globs], deletes_tree and anchored):
                    return True
    return False


def _path_matches(names: list[str], globs: list[str], deletes_tree: bool) -> bool:
    """True if the globs match the path or a folder above it, or with `deletes_tree`, something that lies under it."""
    reached = {0}
    for index, glob in enumerate(globs):
        if deletes_tree and len(names) in reached and "**" not in globs[:index] and index:
            return True
        if glob == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {depth + 1 for depth in reached if depth < len(names) and _overlap(names[depth], glob)}
        if not reached:
            return False
    return True


def _overlap(name: str, glob: str) -> bool:
    # The call's name may be a glob too. `.env*` counts as naming `.env`, but a bare `*` names nothing in particular.
    return name == glob or fnmatchcase(name, glob) or (not has_glob(name[0]) and name_matches(glob, name))
