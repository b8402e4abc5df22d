"""Knows PowerShell's aliases, and matches a cmdlet's arguments to its parameters as PowerShell does."""

import re

_ALIASES = {
    "remove-item": "rm ri del erase rd rmdir",
    "get-childitem": "ls dir gci",
    "get-item": "gi",
    "get-content": "cat gc type",
    "set-content": "sc",
    "add-content": "ac",
    "clear-content": "clc",
    "copy-item": "cp copy cpi",
    "move-item": "mv move mi",
    "rename-item": "ren rni",
    "new-item": "ni mkdir md",
    "set-location": "cd sl chdir",
    "push-location": "pushd",
    "pop-location": "popd",
    "get-location": "pwd gl",
    "resolve-path": "rvpa",
    "convert-path": "cvpa",
    "select-string": "sls",
    "tee-object": "tee",
    "write-output": "echo write",
    "foreach-object": "% foreach",
    "where-object": "? where",
    "select-object": "select",
    "sort-object": "sort",
    "invoke-webrequest": "iwr",
    "invoke-restmethod": "irm",
    "invoke-expression": "iex",
    "start-process": "start saps",
    "get-process": "ps gps",
    "stop-process": "kill spps",
    "get-ciminstance": "gcim gwmi",
    "remove-itemproperty": "rp",
    "format-hex": "fhx",
}
_CMDLETS = {alias: cmdlet for cmdlet, aliases in _ALIASES.items() for alias in aliases.split()}
_PROGRAMS = {
    "cd": "set-location push-location",
    "ls": "get-childitem get-item resolve-path",
    "cat": "get-content",
    "rm": "remove-item",
    "cp": "copy-item",
    "mv": "move-item rename-item",
    "grep": "select-string where-object",
    "tail": "select-object",
    "sort": "sort-object",
    "wc": "measure-object get-filehash",
    "echo": "write-output write-host out-string out-null format-table format-list join-path convertfrom-json",
    "test": "test-path",
    "sleep": "start-sleep",
    "curl": "invoke-webrequest invoke-restmethod",
}
PROGRAM_LIKE = {cmdlet: program for program, cmdlets in _PROGRAMS.items() for cmdlet in cmdlets.split()}
"""The POSIX program that is most like each common cmdlet, so that the views need to know only one name."""
_COMMON = "erroraction= ea= warningaction= wa= errorvariable= ev= outvariable= progressaction= whatif confirm verbose"
_SAME_AS = {
    "lp": "path",
    "literalpath": "path",
    "pspath": "path",
    "filepath": "path",
    "wi": "whatif",
    "args": "argumentlist",
}
Bound = dict[str, list[str]]
"""The values given for each parameter, by its full name in lower case. A switch that is on has no values."""


def cmdlet_of(name: str) -> str:
    """Returns the cmdlet that a name or an alias means, in lower case, or "" for a program."""
    name = name.lower()
    is_cmdlet = re.fullmatch(r"[a-z]+-[a-z0-9]+", name) and name.partition("-")[0] in _VERBS
    return name if is_cmdlet else _CMDLETS.get(name, "")


_VERBS = {
    *(cmdlet.partition("-")[0] for cmdlet in _ALIASES),
    *("out", "join", "split", "test", "expand", "compress", "export", "import", "convertto", "convertfrom"),
    *("restart", "initialize", "measure", "send", "unregister", "compare"),
}


def bind(signature: str, arguments: list[str]) -> Bound:
    """Binds arguments to a signature such as `path# filter= recurse`: two parameters with values, and a switch.

    A parameter with `#` may be given by position. A name may be cut short, and one that is unknown counts as a switch.
    """
    kinds = {spec.rstrip("#="): spec[-1] for spec in f"{signature} {_COMMON}".split()}
    bound: Bound = {}
    by_position: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            by_position += remaining
        elif named := re.fullmatch(r"(?s)-([A-Za-z]\w*)(?:(:)(.*))?", argument):
            name = _full_name(named[1].lower(), kinds)
            if kinds.get(name) in ("#", "="):
                bound.setdefault(name, []).append(named[3] or next(remaining, ""))
            elif named[3] not in ("False", "0"):
                bound[name] = []
        else:
            by_position.append(argument)
    free = [name for name, kind in kinds.items() if kind == "#" and name not in bound]
    # PowerShell refuses an argument too many. It is judged all the same, as a further value of the last parameter.
    for index, argument in enumerate(by_position if free else ()):
        bound.setdefault(free[min(index, len(free) - 1)], []).append(argument)
    return bound


def _full_name(given: str, kinds: dict[str, str]) -> str:
    if given in kinds:
        return given
    names = {**dict(zip(kinds, kinds, strict=True)), **_SAME_AS}
    return names.get(given) or next((name for spelling, name in names.items() if spelling.startswith(given)), given)
