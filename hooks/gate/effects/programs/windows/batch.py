"""Follows the commands that are built into cmd.exe, such as `rd`, `del` and `move`."""

import re
from collections.abc import Sequence

from ....paths.comparing import base_name, has_glob
from ..run import Program, Run
from .values import as_path, lines


def switches_and_paths(run: Run, words: Sequence[str] = ()) -> tuple[set[str], list[str]]:
    """Returns the switches, in lower case and without their values, and the other arguments as paths."""
    switches, found = set(), []
    for word in words or run.arguments:
        if re.fullmatch(r"(?://?-?[A-Za-z](?::[^/]*)?)+|//?[A-Za-z]+(?::.*)?", word):
            switches |= {switch.partition(":")[0] for switch in word.lower().split("/")}
        else:
            found.append(as_path(run, word))
    return switches, found


def _remove_folder(run: Run) -> str:
    switches, found = switches_and_paths(run)
    return run.execute(["rm", "-r", "--", *found] if "s" in switches else ["rmdir", "--", *found])


def _delete(run: Run) -> str:
    """With `/s`, a name is deleted at every depth. A folder's name stands for the files in it."""
    switches, found = switches_and_paths(run)
    if "s" in switches:
        run.trace.swept.update(run.trace.places.resolve(run.path(path)) for path in found if has_glob(base_name(path)))
    return run.execute(["rm", *["-r"] * ("s" in switches), "--", *found])


def _copier(program: str) -> Program:
    def follow(run: Run) -> str:
        _, found = switches_and_paths(run)
        return run.execute([program, "--", *found, *["."] * (len(found) == 1)])

    return follow


def _rename(run: Run) -> str:
    old, new = [*switches_and_paths(run)[1], "", ""][:2]
    return run.execute(["mv", "-n", "--", old, f"{old.rpartition('/')[0] or '.'}/{new}"]) if new else ""


def _like(program: str) -> Program:
    return lambda run: run.execute([program, "--", *switches_and_paths(run)[1]])


def _mover(program: str) -> Program:
    def follow(run: Run) -> str:
        folder = " ".join(switches_and_paths(run)[1])
        return run.execute([program, folder], run.scope) if folder or program == "popd" else run.scope.cwd

    return follow


def _list(run: Run) -> str:
    found = switches_and_paths(run)[1] or ["."]
    run.touch("list", found)
    return lines(path if has_glob(path) else f"{path}/*" for path in found)


def _set(run: Run) -> str:
    name, equals, value = " ".join(run.arguments).partition("=")
    # cmd expands a whole line before it runs any of it, so the value is not yet there for the rest of this one.
    if equals and "\n" in run.shell.text:
        run.scope.variables[name.upper()] = value
    return ""


def _launch(run: Run) -> str:
    words = run.arguments
    while words and (not words[0] or re.fullmatch(r"/\w+", words[0])):
        words = words[1:]
    return run.shell.run_words(words, run.scope, run.handed_on(), "cmd")


_ROWS: dict[str, Program] = {
    "rd rmdir": _remove_folder,
    "del erase": _delete,
    "move": _copier("mv"),
    "copy": _copier("cp"),
    "ren rename": _rename,
    "type more": _like("cat"),
    "md mkdir": _like("mkdir"),
    "cd chdir": _mover("cd"),
    "pushd": _mover("pushd"),
    "popd": _mover("popd"),
    "dir": _list,
    "set": _set,
    "call start": _launch,
    "echo": lambda run: " ".join(run.arguments) + "\n",
    "rem echo. title cls pause ver timeout find where mklink": lambda run: "",
}
BUILT_IN = {name: follow for names, follow in _ROWS.items() for name in names.split()}
