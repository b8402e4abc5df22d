"""Finds the script in the arguments of `powershell` and `cmd`."""

import re
from binascii import a2b_base64
from contextlib import suppress
from typing import NamedTuple

_VALUED = ("executionpolicy", "ep", "windowstyle", "workingdirectory", "wd", "outputformat", "inputformat", "version")


class Launch(NamedTuple):
    """What `powershell` is told to run. Both are empty if it reads its script from standard input."""

    script: str = ""
    file: str = ""


def powershell_launch(program: str, arguments: list[str]) -> Launch:
    """Reads options that may be cut short. Without one, `pwsh` takes a file and `powershell` a command."""
    remaining = iter(arguments)
    for argument in remaining:
        option = argument[1:].lower().lstrip("-") if re.fullmatch(r"[-/]-?\w+", argument) else ""
        if not option or "command".startswith(option) or "file".startswith(option):
            words = [word for word in (*([] if option else [argument]), *remaining) if word != "-"]
            is_file = "file".startswith(option) if option else program == "pwsh" or argument.endswith(".ps1")
            return Launch(file="".join(words[:1])) if is_file else Launch(" ".join(words))
        if option == "ec" or "encodedcommand".startswith(option):
            with suppress(ValueError):
                return Launch(a2b_base64(next(remaining, "")).decode("utf-16-le"))
        elif any(name.startswith(option) for name in _VALUED):
            next(remaining, "")
    return Launch()


def cmd_line(arguments: list[str]) -> str | None:
    """Returns the line that `cmd /c` runs, from words that a shell has already split. Git Bash writes `//c`."""
    start = next((at for at, word in enumerate(arguments) if re.fullmatch(r"(?i)//?[ck]", word)), None)
    if start is None:
        return None
    words = [word[1:] if re.fullmatch(r"//\w+(?::\S*)?", word) else word for word in arguments[start + 1 :]]
    line = " ".join(f'"{word}"' if " " in word else word for word in words)
    # cmd drops the first and the last quote of a line that begins with one, unless they only hold a program's name.
    names_a_program = re.fullmatch(r'(?i)"(?:[a-z]:|/)[^"]*\.(?:exe|bat|cmd)"[^"]*', line)
    return "".join(line[1:].rsplit('"', 1)) if line.startswith('"') and not names_a_program else line
