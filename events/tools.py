"""Says what each of an agent's tools is for, such as running a command. All agents' tools go by the names used here."""

from typing import NamedTuple


class Traits(NamedTuple):
    runs_command: bool = False
    """Its input has a shell command under `command`."""
    edits_files: bool = False
    starts_agent: bool = False
    asks_the_user: bool = False
    """Its input has `questions`, and the call lasts until a person has answered them."""
    leaves_a_question: bool = False
    """Its input has `questions`, but the call returns at once, and the answer comes as a later prompt."""
    proposes: bool = False
    """It puts a choice to the user, for whom "no" is an ordinary answer."""
    presents_plan: bool = False
    """Its input has a `plan` for the user to approve."""
    loads_skill: bool = False
    """Its input names a skill, under `skill` or `name`."""
    waits: bool = False
    """It waits for a command or a subagent that is already running, or asks how far that has come."""


TRAITS = {
    **dict.fromkeys(("Bash", "Monitor", "PowerShell"), Traits(runs_command=True)),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit", "Delete"), Traits(edits_files=True)),
    **dict.fromkeys(("Agent", "Task"), Traits(starts_agent=True)),
    **dict.fromkeys(("TaskOutput", "BashOutput", "TaskList", "TaskGet", "ScheduleWakeup"), Traits(waits=True)),
    **dict.fromkeys(("write_stdin", "wait", "sleep", "wait_agent", "list_agents"), Traits(waits=True)),
    **dict.fromkeys(("read_bash", "read_powershell", "read_agent", "read_background_output"), Traits(waits=True)),
    **dict.fromkeys(("Skill", "skill", "activate_skill"), Traits(loads_skill=True)),
    "AskUserQuestion": Traits(asks_the_user=True, proposes=True),
    "request_user_input_async": Traits(leaves_a_question=True),
    "EnterPlanMode": Traits(proposes=True),
    "ExitPlanMode": Traits(presents_plan=True, proposes=True),
}
_NO_TRAITS = Traits()


def traits_of(tool: str) -> Traits:
    return TRAITS.get(tool, _NO_TRAITS)
