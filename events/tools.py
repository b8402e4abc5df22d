"""Says what each of an agent's tools is for, such as running a command. All agents' tools go by the names used here."""

from typing import NamedTuple


class Traits(NamedTuple):
    runs_command: bool = False
    """Its input has a shell command under `command`."""
    edits_files: bool = False
    starts_agent: bool = False
    asks_the_user: bool = False
    """Its input has `questions`, and the call lasts until a person has answered them."""
    proposes: bool = False
    """It puts a choice to the user, for whom "no" is an ordinary answer."""
    presents_plan: bool = False
    """Its input has a `plan` for the user to approve."""


TRAITS = {
    **dict.fromkeys(("Bash", "Monitor", "PowerShell"), Traits(runs_command=True)),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit", "Delete"), Traits(edits_files=True)),
    **dict.fromkeys(("Agent", "Task"), Traits(starts_agent=True)),
    "AskUserQuestion": Traits(asks_the_user=True, proposes=True),
    "EnterPlanMode": Traits(proposes=True),
    "ExitPlanMode": Traits(presents_plan=True, proposes=True),
}
_NO_TRAITS = Traits()


def traits_of(tool: str) -> Traits:
    return TRAITS.get(tool, _NO_TRAITS)
