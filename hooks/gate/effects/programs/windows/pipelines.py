"""Follows the cmdlets that choose among the files or processes in a pipe, and those that list and stop processes.

A process flows through a pipe as its name, and every process as `*`.
"""

import re

from ......events.shell.powershell.cmdlets import Bound
from ....paths.comparing import SOME, UNKNOWN, base_name
from ..hazards.processes import is_common_program
from ..hazards.targets import ask
from ..run import Run
from .values import items, lines, piped_items

_NAME = r"(?:\$(?:_|psitem)\.)?(?P<field>name|processname|basename|extension)"
_SELECTS_NAMES = re.compile(rf"(?i){_NAME} -i?(?P<operator>eq|like|in|match) (?P<names>[^$]+)")
_KEEPS_NEARLY_ALL = re.compile(
    r"(?i)(?:\$(?:_|psitem)\.)?(?:(?:full|base|process)?name|extension|id) -i?(?:ne|not\w+) .*"
    r"|(?:!|-not )?\(?(?:\$_\.)?psiscontainer\)?"
)


def where(run: Run, given: Bound) -> str:
    """Narrows each `*` to the names that the condition asks for. All but a few names is as good as everything."""
    condition = " ".join(items(run.arguments)).strip("{} \n")[:1000]
    tests = [test.strip("() \n") for test in re.split(r"(?i)\s-and\s", condition)]
    if not (tests := [test for test in tests if not _KEEPS_NEARLY_ALL.fullmatch(test)]):
        return run.stdin or ""
    either = [_names_in(test.strip("() \n")) for test in re.split(r"(?i)\s-or\s", tests[0])]
    names = [name for each in either for name in each] if all(either) and len(tests) == 1 else [SOME]
    return lines(each for item in piped_items(run) for each in _narrowed(item, names))


def _names_in(test: str) -> list[str]:
    if not (found := _SELECTS_NAMES.fullmatch(test)):
        return []
    names = re.findall(r"""[^\s,'"@()|^]+""", found["names"])
    if found["operator"].lower() == "match":
        names = [name if is_common_program(name) else f"*{SOME}*" for name in names]
    return [f"*{name}" if found["field"].lower() == "extension" else name for name in names]


def _narrowed(item: str, names: list[str]) -> list[str]:
    if base_name(item) == "*":
        return [item[:-1] + name for name in names]
    return [item if "/" in item or names != [SOME] else SOME]


def select(run: Run, given: Bound) -> str:
    found = piped_items(run)
    if {"first", "last", "index"}.isdisjoint(given):
        return lines(found)
    return lines(each for item in found for each in _narrowed(item, [SOME]))


def get_process(run: Run, given: Bound) -> str:
    return SOME if "id" in given else lines(items(given.get("name", ())) or ["*"])


def query_system(run: Run, given: Bound) -> str:
    asked = " ".join(items(run.arguments)).lower()
    if "win32_shadowcopy" in asked:
        return "win32_shadowcopy"
    if "win32_process" not in asked or re.search("commandline|processid|executablepath", asked):
        return SOME
    return lines(re.findall(r"""name ?(?:=|like) ?['"]%?([\w.]+)""", asked) or ["*"])


def stop_process(run: Run, given: Bound) -> str:
    names = items([*given.get("name", ()), *given.get("id", ())]) or piped_items(run)
    if "win32_shadowcopy" in names:
        ask(run, "system.reset")
    elif any(not name.isdigit() and UNKNOWN not in name and is_common_program(name.strip("*")) for name in names):
        ask(run, "process.kill")
    return ""
