"""Works out PowerShell's operators and properties, and follows the .NET methods that touch files or the network."""

import re
from collections.abc import Callable

from ......events.shell.powershell.cmdlets import bind
from ....limits import capped, check_length
from ....paths.comparing import BREAK, FETCHED, SOME, UNKNOWN, any_of
from ..hazards.targets import ask
from ..interpreters import follow_script
from ..run import Run
from . import files, pipelines
from .values import as_path, items, lines

Operation = Callable[[Run, list[str]], str]
"""It is given the operands. A method's first operand is the object that it is called on."""
_SPECIAL_FOLDERS = {
    "userprofile": "",
    **dict.fromkeys(("mydocuments", "personal"), "/Documents"),
    "desktop": "/Desktop",
    "mypictures": "/Pictures",
    "applicationdata": "/AppData/Roaming",
    "localapplicationdata": "/AppData/Local",
    "startup": "/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
}


def _paths(run: Run, operands: list[str]) -> list[str]:
    return [as_path(run, path) for path in items(operands)]


def _like(*program: str, operands: int = 1) -> Operation:
    """Returns the follower of a method that does to its first operands what this program does."""
    return lambda run, given: run.execute([*program, "--", *_paths(run, given[:operands])])


def _delete(run: Run, operands: list[str]) -> str:
    return _like("rm", *["-r"] * ("True" in operands))(run, operands)


def _writing(*, append: bool) -> Operation:
    def follow(run: Run, operands: list[str]) -> str:
        files.save(run, _paths(run, operands[:1]), "".join(operands[1:2]), append=append)
        return ""

    return follow


def _fetching(option: str) -> Operation:
    """Returns the follower of a method of WebClient, whose last operand may be a file for this option of curl."""
    return lambda run, operands: run.execute(
        ["curl", *operands[1:2], *([option, *_paths(run, operands[-1:])] if option else [])]
    )


def _special_folder(run: Run, operands: list[str]) -> str:
    name = "".join(operands[:1]).lower()
    return run.scope.variables["USERPROFILE"] + _SPECIAL_FOLDERS[name] if name in _SPECIAL_FOLDERS else UNKNOWN


def _set_for_good(run: Run, operands: list[str]) -> str:
    name, value, scope = [*operands, "", "", ""][:3]
    if scope.lower() in ("user", "machine"):
        run.execute(["setx", name, value])
    return ""


def _formatted(run: Run, operands: list[str]) -> str:
    values = dict(enumerate(items(operands[1:])))
    return re.sub(r"\{(\d)[^{}]{0,40}\}", lambda found: values.get(int(found[1]), UNKNOWN), "".join(operands[:1]))


def _set_parameters(run: Run, operands: list[str]) -> str:
    signature, arguments = operands
    bound = bind(signature, arguments.split(BREAK) if arguments else [])
    run.scope.variables |= {name: BREAK.join(values) or "True" for name, values in bound.items()}
    return ""


def _add_to(run: Run, operands: list[str]) -> str:
    """Follows `+=`, which adds an item to an array, and text to a string."""
    name, value = operands
    is_array = BREAK in (run.scope.variables.get(name) or BREAK)
    run.scope.variables[name] = capped(run.scope.variables.get(name, "") + BREAK * is_array + value)
    return ""


def _forget(run: Run, operands: list[str]) -> str:
    run.scope.variables.pop(operands[0], None)
    return ""


def _narrow(run: Run, operands: list[str]) -> str:
    """Leaves in a variable only what passes a condition. What is empty passes none."""
    name, condition = operands
    found = items([run.scope.variables.get(name, UNKNOWN)])
    run.scope.variables[name] = any_of(pipelines.passing(found, condition) or [SOME])
    return ""


def _item_at(run: Run, operands: list[str]) -> str:
    found, index = pipelines.some_of(items(operands[:1])), operands[-1]
    is_known = re.fullmatch(r"\d{1,3}", index) and int(index) < len(found) and SOME not in "".join(found)
    return found[int(index)] if is_known else lines(found)


def _pieces(run: Run, operands: list[str]) -> str:
    text, separator = [*operands, "", ""][:2]
    return lines(text.split(separator)) if len(separator) == 1 else FETCHED if FETCHED in text else UNKNOWN


def _files_in(run: Run, operands: list[str]) -> str:
    return files.list_children(run, {"path": operands[:1], "filter": operands[1:2]})


def _replaced(run: Run, operands: list[str]) -> str:
    text, old, new = [*operands, "", "", ""][:3]
    check_length(text.count(old) * len(new))
    return text.replace(old, new) if old else UNKNOWN


def _compile(run: Run, operands: list[str]) -> str:
    follow_script(run, "".join(operands[:1]).replace(BREAK, "\n"), run.subshell(), "powershell")
    return SOME


def _each(change: Callable[[Run, str], str]) -> Operation:
    return lambda run, operands: lines(change(run, item) for item in items(operands[:1]))


_ROWS: dict[str, Operation] = {
    "output .fullname .path .providerpath .pspath .source .id .processid .processname .tostring .trim .trimend"
    " .tolower .content .currentusercurrenthost .currentuserallhosts": _each(lambda run, item: item),
    "{}": lambda run, operands: " ".join(operands[0].split()),
    "param": _set_parameters,
    "+=": _add_to,
    "forget": _forget,
    "narrow": _narrow,
    "[]": _item_at,
    ".where": lambda run, operands: lines(pipelines.passing(items(operands[:1]), " ".join(items(operands[1:2])))),
    ".split -split": _pieces,
    "-f": _formatted,
    ".replace": _replaced,
    "[io.path]::directoryseparatorchar": lambda run, operands: "/",
    "[io.directory]::getfiles [io.directory]::enumeratefiles [io.directory]::getdirectories": _files_in,
    ".name .basename [io.path]::getfilename": _each(lambda run, item: files.leaf_of(as_path(run, item))),
    ".parent .directory .directoryname [io.path]::getdirectoryname": _each(
        lambda run, item: files.parent_of(run, as_path(run, item))
    ),
    "[io.path]::getfullpath": _each(lambda run, item: run.path(as_path(run, item))),
    "[io.path]::combine [io.path]::join": lambda run, operands: "/".join(operands),
    "[io.path]::gettemppath": lambda run, operands: run.scope.variables["TEMP"] + "/",
    "[io.path]::gettempfilename": lambda run, operands: f"{run.scope.variables['TEMP']}/{SOME}",
    "[io.path]::getrandomfilename [guid]::newguid": lambda run, operands: SOME,
    "[environment]::getfolderpath": _special_folder,
    "[environment]::setenvironmentvariable": _set_for_good,
    ".delete [io.directory]::delete [io.file]::delete": _delete,
    "[microsoft.visualbasic.fileio.filesystem]::deletedirectory": _like("rm", "-r"),
    ".deletefolder .deletefile": lambda run, operands: _like("rm", "-r")(run, operands[1:]),
    ".deletesubkeytree": lambda run, operands: run.execute(["reg", "delete", "\\".join(["HKCU", *operands[1:2]])]),
    ".moveto [io.directory]::move [io.file]::move": _like("mv", "-n", operands=2),
    ".copyto [io.file]::copy": _like("cp", operands=2),
    "[io.directory]::createdirectory": _like("mkdir"),
    "[io.file]::readalltext [io.file]::readalllines [io.file]::readallbytes [io.file]::readlines": _like("cat"),
    "[io.file]::writealltext [io.file]::writealllines [io.file]::writeallbytes": _writing(append=False),
    "[io.file]::appendalltext [io.file]::appendalllines": _writing(append=True),
    ".downloadstring .downloaddata": _fetching(""),
    ".downloadfile": _fetching("-o"),
    ".uploadfile": _fetching("-T"),
    ".kill .terminate": lambda run, operands: pipelines.stop_process(run, {"name": operands[:1]}),
    "[scriptblock]::create": _compile,
}
_OPERATIONS = {name: operation for names, operation in _ROWS.items() for name in names.split()}


def follow_expression(run: Run) -> str:
    if run.name == ".delete" and "win32_shadowcopy" in run.line:
        ask(run, "system.reset")
    if operation := _OPERATIONS.get(run.name):
        return operation(run, run.arguments)
    if "::" in run.name and not run.arguments and re.search(r"specialfolder\]|target\]", run.name):
        return run.name.rpartition("::")[2]  # a member of an enumeration
    return FETCHED if FETCHED in run.line else UNKNOWN
