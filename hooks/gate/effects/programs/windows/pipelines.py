"""Follows the cmdlets that choose among the files or processes in a pipe, and those that list and stop processes.

A process flows through a pipe as its name with `.exe`, and every process as `*`.
"""

import re

from ......events.shell.powershell.cmdlets import Bound
from ....paths.comparing import SOME, UNKNOWN, base_name
from ..hazards.processes import is_common_program
from ..hazards.targets import ask
from ..run import Run
from .values import items, lines, piped_items

_NAME = r"(?:\$_\.)?(?P<field>name|processname|basename|extension)"
_SELECTS_NAMES = re.compile(rf"(?i){_NAME} -i?(?P<operator>eq|like|in|match) (?P<names>[^$]+)")
_KEEPS_NEARLY_ALL = re.compile(
    r"(?i)(?:\$_\.)?(?:(?:(?:full|base|process)?name|extension) -i?(?:ne|not\w+)|id -ne) .*"
    r"|.* -i?notcontains \$_(?:\.\w*name)?|(?:\$_\.)?(?:psiscontainer|exists)|test-path .*|\$_"
)


def where(run: Run, given: Bound) -> str:
    return lines(passing(piped_items(run), " ".join(items(run.arguments))))


def passing(found: list[str], condition: str) -> list[str]:
    """Narrows each `*` to the names that a condition on `$_` asks for. All but a few is as good as everything."""
    tests = re.split(r"(?i)\s-and\s", " ".join(condition[:1000].split()).strip("{} "))
    if not (tests := [test for test in tests if not _keeps_nearly_all(test.strip("() "))]):
        return found
    either = [_names_in(test.strip("() ")) for test in re.split(r"(?i)\s-or\s", tests[0])]
    names = [name for each in either for name in each] if all(either) and len(tests) == 1 else [SOME]
    return [each for item in found for each in _narrowed(item, names)]


def _keeps_nearly_all(test: str) -> bool:
    if negated := re.fullmatch(r"(?i)(?:!|-not\b)[( ]*(.*)", test):
        return re.search(r"(?i)name -i?(?:eq|like|in|match) |-i?contains \$_|psiscontainer", negated[1]) is not None
    return _KEEPS_NEARLY_ALL.fullmatch(test) is not None


def _names_in(test: str) -> list[str]:
    test = re.sub(r"(?i)(.*) -contains (\S+)$", r"\2 -in \1", test)
    if not (found := _SELECTS_NAMES.fullmatch(test)):
        return []
    names = re.findall(r"""[^\s,'"@()|^]+""", found["names"])
    if found["operator"].lower() == "match":
        names = [name if is_common_program(name) else f"*{SOME}*" for name in names]
    return [f"*{name}" if found["field"].lower() == "extension" else name for name in names]


def _narrowed(item: str, names: list[str]) -> list[str]:
    if base_name(item) == "*":
        return [item[:-1] + name for name in names]
    is_a_process = item.endswith(".exe") and "/" not in item
    return [SOME if is_a_process and names == [SOME] else item]


def select(run: Run, given: Bound) -> str:
    found = piped_items(run)
    if {"first", "last", "index"}.isdisjoint(given):
        return lines(found)
    return lines(some_of(found))


def some_of(found: list[str]) -> list[str]:
    return [each for item in found for each in _narrowed(item, [SOME])]


def get_process(run: Run, given: Bound) -> str:
    if "id" in given or (run.piped and "name" not in given):
        return SOME
    return lines(f"{name}.exe" for name in items(given.get("name", ()))) or "*"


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
    elif any(not name.isdigit() and UNKNOWN not in name and is_common_program(name.replace("*", "")) for name in names):
        ask(run, "process.kill")
    return ""


def call_method(run: Run, given: Bound) -> str:
    return stop_process(run, {}) if re.search(r"(?i)\b(?:terminate|delete)\b", run.line) else UNKNOWN
