"""Defines the permission gate's inputs (a tool call and the policy) and its decision: deny, ask, allow or abstain."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from ...events.config.settings import CopySettings
from ...events.sources import language_of

Verdict = Literal["deny", "ask", "allow", "abstain"]
PROJECT_FILE = ".hookledger.toml"


class Call(NamedTuple):
    """A tool call, under the tools' common names, with every folder needed to judge it on any machine."""

    tool: str
    input: dict[str, Any]
    cwd: str
    project: str
    """The root of the repository's main checkout, or `start` if there is no repository."""
    home: str
    ledger: str
    worktree: str = ""
    """The root of the current checkout."""
    branch: str = ""
    config_dir: str = ""
    """The host's settings folder, if the user has moved it from its usual place."""
    tmpdir: str = ""
    start: str = ""
    """The folder that the host was started in."""
    added_folders: Callable[[], Sequence[str]] = tuple
    """Returns the further folders that the user lets the host work in. It is called only for a path outside."""
    host: str = ""

    @property
    def language(self) -> Literal["sh", "powershell", "cmd"]:
        """The language of its command."""
        return language_of(self.host, self.tool, self.input, self.cwd or self.project)


class Session(NamedTuple):
    """What the gate may ask about the session so far, to spare the user a question. See `policy/session_history`."""

    approved: Callable[[str], Sequence[str]] = lambda rule: ()
    """Returns the targets for which the user has let a call run after this rule asked."""
    prompts: Callable[[], Sequence[str]] = tuple
    made: Callable[[str], bool] = lambda path: False
    """True if the session's calls made this folder, or made this file and all that is in it."""
    earlier_contents: Callable[[str], Iterable[bytes]] = lambda path: ()
    """Yields what the file held before, for as far back as only the session changed it and each version is kept."""
    was_merged: Callable[[str], bool] = lambda branch: False
    was_absent: Callable[[str], bool] = lambda path: False
    """For a past call, True if the record shows that nothing was at the path before it."""
    largest_copy: int = CopySettings().max_file_mb << 20
    is_live: bool = True
    """False for a past call, about which the files and git as they are now say nothing."""


class Reflexes(NamedTuple):
    """Patterns in `_brain_v1/` for what may not be read (sensory), changed (motor) or run (inhibition)."""

    root: str = ""
    sensory: tuple[str, ...] = ()
    motor: tuple[str, ...] = ()
    inhibition: tuple[str, ...] = ()


class Decision(NamedTuple):
    verdict: Verdict
    """What the policy says. In observe mode `enforced` is False, and the call runs anyway."""
    rule: str = ""
    reason: str = ""
    target: str = ""
    """The path, command or tool that the rule objects to."""
    enforced: bool = True
    understood: bool = True


class CustomRule(NamedTuple):
    """One `[[gate.rules]]` table. `matches` and `ignores` are examples that are checked when the file is read."""

    id: str
    verdict: Literal["deny", "ask", "allow"]
    command: str = ""
    tool: str = ""
    path: str = ""
    access: Literal["any", "read", "write"] = "any"
    reason: str = ""
    matches: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()


class Policy(NamedTuple):
    digest: str = ""
    """The SHA-256 of the settings themselves, so that editing a comment or another table leaves it unchanged."""
    problems: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    profile: str = "default"
    mode: str = "enforce"
    deny_tools: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    ask_instead: tuple[str, ...] = ()
    rules: tuple[CustomRule, ...] = ()

    def softened(self, rule: str, verdict: Verdict) -> Verdict:
        """Returns the rule's verdict, which is a question if the user wants that in place of its denial."""
        return "ask" if verdict == "deny" and (rule in self.ask_instead or "*" in self.ask_instead) else verdict

    def applies(self, built_in_rule: str) -> bool:
        return built_in_rule not in self.disable and (
            self.profile == "strict" or not built_in_rule.startswith("strict.")
        )
