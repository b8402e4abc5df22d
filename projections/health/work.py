"""Notes the file or command that each call worked on, to measure later how focused or scattered an agent's work is."""

from ..steps.call import Call
from .signatures import digest
from .state import WINDOW, Lane, Work

_KNOWN_FILES = 48
_PLANNING_TOOLS = frozenset({"TodoWrite", "TaskCreate", "TaskUpdate", "ExitPlanMode"})
_SEPARATORS = str.maketrans(dict.fromkeys("/\\\"'`()[]:,;@=", " "))


def note_work(lane: Lane, call: Call) -> None:
    if call.path:
        area, _, name = call.path.rpartition("/")
        target, named = call.path, [digest(name, 3)]
    elif call.traits.runs_command:
        words = next((command.launched_as for command in call.commands if command.program != "cd"), ("",))
        target, area, named = " ".join(words[:2]), words[0], files_named(call.subject)
    else:
        target, area, named = call.tool + call.subject, call.tool, []
    work = Work(target=digest(target, 3), area=digest(area, 3), coherence=0)
    follows_a_change = call.traits.runs_command and lane["steps"] - lane["changed_at"] == 1
    builds = call.tool in _PLANNING_TOOLS or follows_a_change or any(name in lane["files"] for name in named)
    if builds or any(earlier["target"] == work["target"] for earlier in lane["work"]):
        work["coherence"] = 1
    elif any(earlier["area"] == work["area"] for earlier in lane["work"]):
        work["coherence"] = 0.5
    lane["work"] = [*lane["work"], work][-WINDOW:]
    if call.outcome == "ok":
        learn_files(lane, files_named(str(call.input)) if call.tool in _PLANNING_TOOLS else named)


def files_named(text: str) -> list[str]:
    """Returns a digest of each word in the text that looks like a file's name."""
    words = (word.rstrip(".?!") for word in text[:2000].translate(_SEPARATORS).split() if "." in word)
    return [digest(word, 3) for word in words if "." in word]


def learn_files(lane: Lane, names: list[str]) -> None:
    if names:
        others = [name for name in lane["files"] if name not in names]
        lane["files"] = [*others, *dict.fromkeys(names)][-_KNOWN_FILES:]
