"""Finds the files and commands that inline code, as in `python -c` or `node -e`, would touch or run.

Only well-known calls with literal arguments are seen, such as `shutil.rmtree("build")`.
"""

import re

from .....events.shell.quoting import unescape
from ...limits import MAX_CODE_LENGTH, Budget
from ...paths.access import Operation
from ...paths.comparing import FETCHED, UNKNOWN
from ...paths.names import words
from .hazards.queries import STRINGS
from .run import Run

FILE_CALLS: dict[str, Operation] = {
    **dict.fromkeys(("rmtree", "rmSync", "rm", "rm_rf", "rm_r", "remove_tree", "rmdirSync", "removeSync"), "delete"),
    **dict.fromkeys(("unlink", "unlinkSync", "os.remove"), "delete"),
    **dict.fromkeys(("writeFile", "writeFileSync", "File.write", "file_put_contents"), "replace"),
    **dict.fromkeys(("appendFile", "appendFileSync", "os.makedirs", "os.mkdir", "mkdirSync"), "write"),
    **dict.fromkeys(("open", "readFile", "readFileSync", "File.read", "file_get_contents"), "read"),
}
COPY_CALLS = {
    **dict.fromkeys(("shutil.copy", "copy2", "copyfile", "copytree", "copyFileSync", "cpSync", "FileUtils.cp"), "cp"),
    "copy": "cp",
    **dict.fromkeys(("shutil.move", "os.rename", "os.replace", "renameSync", "FileUtils.mv"), "mv"),
}
PATH_METHODS: dict[str, Operation] = {
    "write_text": "replace",
    "write_bytes": "replace",
    "read_text": "read",
    "read_bytes": "read",
    "unlink": "delete",
}
SHELL_CALLS = words("system popen execSync shell_exec check_call check_output Popen subprocess.run subprocess.call")
SQL_CHANGES = ("insert ", "update ", "delete ", "drop ", "alter ")
EVALUATORS = frozenset({"exec", "eval", "Function", "runInThisContext", "instance_eval"})
FETCHERS = frozenset({"urlopen", "requests.get", "httpx.get", "fetch", "URI.open", "HTTP.get"})
HOME_CALLS = frozenset({"homedir", "Path.home", "Dir.home", "env.HOME"})
PATH_HELPERS = words("expanduser glob expandvars expand_path Path join resolve str require environ getenv ENV")

_TOKEN = rf"(?P<comment>(?<!\S)(?:\#|//).*)|[rbf]{{0,2}}(?P<string>{STRINGS})|(?P<name>[\w.]+)|(?P<mark>[(),;\n\[\]=])"
_MAY_BE_A_HAZARD = r"(?i)drop|del|truncate|update|flush|destroy|sync\(|terminate|prune|kill|post|put|upload|private"
Token = tuple[str, str]


def follow_code(run: Run, code: str) -> None:
    if len(code) > MAX_CODE_LENGTH:
        run.trace.give_up(code)
        return
    if re.search(_MAY_BE_A_HAZARD, code):
        from .hazards.scripts import check_script

        check_script(run, code)
    tokens = [(match.lastgroup or "", match[match.lastgroup or 0]) for match in re.finditer(_TOKEN, code)]
    tokens = _with_constants(tokens, run.trace.budget)
    called = {index: _spellings(text) for index, (kind, text) in enumerate(tokens) if kind == "name"}
    fetches = FETCHED in (run.stdin or "") or any(names & FETCHERS for names in called.values())
    # `pattern.exec(text)` is no evaluation, so these count only under their own names.
    given_something = (index for index in called if index + 1 < len(tokens) and tokens[index + 1][0] != "comment")
    if fetches and any(tokens[index][1].removeprefix("vm.") in EVALUATORS for index in given_something):
        run.flag("shell.download", run.name)
    changes_data = any(
        kind == "string" and text.lstrip("'\" \n").lower().startswith(SQL_CHANGES) for kind, text in tokens
    )
    for index, names in called.items():
        run.trace.budget.spend(0)
        if names & SHELL_CALLS:
            _follow_shell_call(run, tokens[index + 1 : index + 80])
        for name in names & FILE_CALLS.keys():
            path, *rest = _arguments(run, tokens[index + 1 : index + 80])
            modes = [mode.removeprefix(UNKNOWN + "/") for mode in rest]  # `mode="a"` has a name before its value
            writes = name == "open" and any(map(_writes, modes))
            empties = writes and any(mode.startswith("w") for mode in modes if _writes(mode))
            _touch(run, "replace" if empties else "write" if writes else FILE_CALLS[name], path)
        for name in names & COPY_CALLS.keys():
            paths = _arguments(run, tokens[index + 1 : index + 80])[:2]
            if all(path and UNKNOWN not in path for path in paths):
                run.execute([COPY_CALLS[name], "-r", "--", *paths])
        if names & {"chmod", "chmodSync"} and ("name", "0o777") in tokens[index + 1 : index + 12]:
            run.flag("permissions.open", f"{run.name} chmod 0o777")
        if "sqlite3.connect" in names:
            database = _arguments(run, tokens[index + 1 : index + 80])[0]
            _touch(run, "write" if changes_data else "read", database)
        if operation := PATH_METHODS.get(tokens[index][1].removeprefix(".")):
            _touch(run, operation, _arguments(run, _last_brackets(tokens[max(0, index - 40) : index]))[0])


def _writes(mode: str) -> bool:
    return set(mode) <= set("rwaxbt+") and not set(mode).isdisjoint("wax+")


def _last_brackets(tokens: list[Token]) -> list[Token]:
    """Returns the bracketed tokens that a method is called on, such as `("a")` in `Path("a").read_text()`."""
    depth = 0
    for start in reversed(range(len(tokens))):
        depth += (tokens[start] == ("mark", ")")) - (tokens[start] == ("mark", "("))
        if depth <= 0:
            return tokens[start:] if tokens[start] == ("mark", "(") else []
    return []


def _with_constants(tokens: list[Token], budget: Budget) -> list[Token]:
    """Puts the value of `path = "x"` or `path = Path.home() / "x"` in place of each later `path`."""
    constants: dict[str, list[Token]] = {}
    found = []
    for index, token in enumerate(tokens):
        budget.spend(0)
        variable, dot, method = token[1].partition(".")
        if token[0] != "name":
            found.append(token)
        elif tokens[index + 1 : index + 2] in ([("mark", "=")], [("name", "in")]):
            value = _constant(tokens[index + 2 : index + 22], constants) if tokens[index + 1][1] == "=" else []
            constants[token[1]] = value
            found.append(token)
        elif (value := constants.get(variable, [])) and dot:
            found += [("mark", "("), *value, ("mark", ")"), ("name", dot + method)]
        else:
            found += value or [token]
    return found


def _constant(tokens: list[Token], constants: dict[str, list[Token]]) -> list[Token]:
    """Returns the expression that `tokens` start with, if it is short and only spells a path."""
    value: list[Token] = []
    depth = 0
    for kind, text in tokens:
        if kind == "comment" or (kind == "mark" and text in ";\n"):
            break
        if kind == "mark":
            depth += (text in "([") - (text in ")]")
            if depth < 0 or (depth == 0 and text in ",="):
                return []
        elif kind == "name" and not constants.get(text) and not _spellings(text) & (HOME_CALLS | PATH_HELPERS):
            return []
        value += constants.get(text) or [(kind, text)]
    return value if depth == 0 and len(value) < 20 else []


def _spellings(name: str) -> set[str]:
    pieces = name.split(".")
    return {pieces[-1], ".".join(pieces[-2:])}


def _touch(run: Run, operation: Operation, path: str) -> None:
    if path and UNKNOWN not in path:
        if operation == "replace" and run.trace.places.resolve(run.path(path)) in run.trace.reads:
            operation = "write"  # a script that has read a file writes it back changed
        run.touch(operation, [path], recursive=operation == "delete")


def _follow_shell_call(run: Run, tokens: list[Token]) -> None:
    if [text for _, text in tokens[:2]] == ["(", "["]:
        run.execute([word or UNKNOWN for word in _arguments(run, tokens[1:])])
    elif text := next((text for kind, text in tokens[:2] if kind == "string"), ""):
        # In `system("rm -r " + path)`, the path follows the text.
        added = _arguments(run, [tokens[0], *tokens[2:]])[0] if text[-2:-1] == " " and tokens[0][1] == "(" else ""
        run.interpret(_unquoted(text) + ("" if UNKNOWN in added else added))


def _arguments(run: Run, tokens: list[Token]) -> list[str]:
    """Returns a call's arguments, each read as a path made of literals and the home folder."""
    home = run.scope.variables.get("HOME", UNKNOWN)
    arguments: list[list[str]] = [[]]
    depth = 0
    for kind, text in tokens:
        if kind == "string":
            text = _unquoted(text)
            first, slash, rest = text.partition("/")
            if text != "os":
                arguments[-1].append(home + slash + rest if first in ("~", "$HOME", "HOME") else text)
        elif kind == "name" and _spellings(text) & HOME_CALLS:
            arguments[-1].append(home)
        elif kind == "name" and not _spellings(text) & PATH_HELPERS:
            arguments[-1].append(UNKNOWN)
        elif kind == "mark":
            depth += (text in "([") - (text in ")]")
            if text == "," and depth == 1:
                arguments.append([])
            elif depth <= 0:
                break
    return ["/".join(pieces) for pieces in arguments]


def _unquoted(string: str) -> str:
    width = 3 if string[:3] in ('"""', "'''") else 1
    return unescape(string[width:-width])
