"""Evaluates the shell's parameter expansions `${name%glob}`, `${name/old/new}` and `${array[1]}` on a known value."""

from fnmatch import fnmatchcase

from ..paths.comparing import BREAK, EITHER, FETCHED, UNKNOWN, has_glob, is_unknown

MAX_LENGTH = 512


def modified(text: str, operator: str, argument: str) -> str:
    """Applies the operator to a value. If the operator is "other", the argument is all that follows the name."""
    if is_unknown(text) or EITHER[0] in text or max(len(text), len(argument)) > MAX_LENGTH:
        return FETCHED if FETCHED in text else UNKNOWN
    if operator != "other":
        return _trimmed(text, operator, argument)
    if argument.startswith("/"):
        return _replaced(text, argument)
    items = {f"[{index}]": item for index, item in enumerate(text.removeprefix(BREAK).split(BREAK))}
    return items.get(argument, UNKNOWN)


def _trimmed(text: str, operator: str, glob: str) -> str:
    cuts = range(len(text) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if fnmatchcase(removed, glob):
            return kept
    return text


def _replaced(text: str, argument: str) -> str:
    everywhere = argument.startswith("//")
    old, _, new = argument[1 + everywhere :].partition("/")
    if not old or old[0] in "#%" or "\\" in old or has_glob(old) or is_unknown(old):
        return UNKNOWN
    return text.replace(old, new, -1 if everywhere else 1)
