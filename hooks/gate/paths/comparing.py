"""Paths as the gate compares them: absolute, with forward slashes, by component, and perhaps holding wildcards."""

import os

# Private-use characters stand for text that only exists once the command runs.
UNKNOWN = "\ue000"
FETCHED = "\ue001"
"""Text from the network."""
SOME = "\ue002"
"""A name that a search turned up: unknown, but never empty, absolute or `..`."""
BREAK = "\ue003"
"""Where one field of an array or an unquoted expansion ends."""
EITHER = "\ue004\ue005\ue006"
"""Braces and a comma that expand: around `{a,b}`, and around the values that one variable may hold."""
PIPED = "\ue007"
"""Leads the input of a command that follows a pipe."""
MARKS = range(0xE000, 0xE008)

MAX_PATH = 4096
MAX_NAME = 255
MAX_GLOB_MATCHES = 200
SAMPLE_ENDINGS = (".example", ".sample", ".template", ".dist")
_SHOWN = str.maketrans(UNKNOWN + FETCHED + SOME + BREAK + EITHER, "……… {,}")
_EVERYTHING = frozenset({"*", "**", "?*", "*.*"})


def shown(text: str) -> str:
    return text.translate(_SHOWN)


def is_unknown(text: str) -> bool:
    return UNKNOWN in text or FETCHED in text


def any_of(values: list[str]) -> str:
    """Text that expands to each of `values` in turn, so that `$name/build` is judged for all of them."""
    values = list(dict.fromkeys(values))
    return values[0] if len(values) == 1 else EITHER[0] + EITHER[1].join(values) + EITHER[2]


def has_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def portable(path: str) -> str:
    """A Windows path as Git Bash spells it. Any other path is unchanged."""
    path = path.removeprefix("\\\\?\\")
    if path[1:3] in (":\\", ":/") and path[0].isalpha():
        return f"/{path[0].lower()}{path[2:]}".replace("\\", "/")
    return path


def native(path: str) -> str:
    """The reverse, for opening it on Windows."""
    return f"{path[1]}:/{path[3:]}" if os.name == "nt" and path[:1] == "/" and path[2:3] in ("", "/") else path


def tidy(path: str) -> str:
    """An absolute path without `.`, `..` or doubled slashes. No link is followed."""
    names: list[str] = []
    for name in path.split("/"):
        if name == "..":
            del names[-1:]
        elif name and name != ".":
            names.append(name)
    return "/" + "/".join(names)


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it. No path lies under the empty string."""
    return bool(folder) and (path == folder or folder == "/" or path.startswith(folder + "/"))


def name_matches(name: str, glob: str) -> bool:
    """As the shell matches: a wildcard skips a leading dot."""
    if name == glob or not has_glob(glob):
        return name == glob
    from fnmatch import fnmatchcase

    return len(glob) <= MAX_NAME and (glob[0] == "." or not name.startswith(".")) and fnmatchcase(name, glob)


def covers(glob: str, path: str) -> bool:
    """Whether `glob` may name `path` or a folder above it."""
    if not has_glob(glob):
        return within(path, glob)
    globs, names = glob.split("/"), path.split("/")
    return len(globs) <= len(names) and all(map(name_matches, names, globs))


def enters(glob: str, folder: str) -> bool:
    """Whether `glob` may name `folder` or something under it."""
    if not has_glob(glob):
        return within(glob, folder)
    globs, names = glob.split("/"), folder.split("/")
    return bool(folder) and len(globs) >= len(names) and all(map(name_matches, names, globs))


def emptied(glob: str) -> str:
    """The folder whose whole content `glob` names, or else `glob` itself."""
    while glob != "/" and base_name(glob) in _EVERYTHING:
        glob = glob.rpartition("/")[0] or "/"
    return glob


def existing_matches(glob: str) -> list[str]:
    """What an absolute glob names on this machine now, up to a limit."""
    found = [""]
    for part in glob.split("/")[1:]:
        if has_glob(part):
            found = [f"{folder}/{name}" for folder in found for name in listing(folder) if name_matches(name, part)]
            del found[MAX_GLOB_MATCHES:]
        else:
            found = [f"{folder}/{part}" for folder in found]
    return found


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(native(folder or "/")))
    except (OSError, ValueError):
        return []
