"""Wakes the OpenClaw agent that manages a tmux session, when a question is asked in that session."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from functools import partial

from ...events.sources.fields import tables, text
from ...events.system.errors import FileError
from ...events.system.files import read_bytes
from ...events.system.text import Json, decode_text
from . import command
from .sinks import TEST, Send, SendFailed, Sink, Skipped
from .tmux import session_of_pane

ACTIONS = ("choose <n>", "type <text>", "clear_then <command>", "enter", "esc", "submit", "snapshot")
_DRIVER = "menu-driver.sh"
_LONGEST_QUESTIONS = 100_000
"""This is in bytes, because Linux refuses an argument of more than 128 KiB."""


def prepare(sink: Sink, message: Json, context: Json) -> Send:
    agents = read_registry(sink)
    if message["kind"] == TEST:
        session = context["tmux_session"] or next(map(_usual_session, filter(_is_enabled, agents)), "")
    elif not (session := session_of_pane(context["tmux_socket"], context["tmux_pane"])):
        raise Skipped("its tmux pane is gone")
    agent = agent_for(agents, session)
    if agent is None or not _is_enabled(agent):
        raise Skipped(f"the registry has no enabled agent for the tmux session {session!r}")
    if not (openclaw_session := text(agent.get("openclaw_session_id"))):
        raise SendFailed(f"the registry gives no openclaw_session_id for {agent['agent_id']}")
    wake = wake_message(agent["agent_id"], session, message, _driver(sink))
    arguments = ["agent", "--agent", agent["agent_id"], "--session-id", openclaw_session, "--message", wake]
    return partial(command.run_program, [command.program_of(sink), *sink.settings.command[1:], *arguments], "", sink)


def problems(sink: Sink) -> Iterator[str]:
    yield from command.problems(sink)
    try:
        read_registry(sink)
    except SendFailed as error:
        yield str(error)


def read_registry(sink: Sink) -> list[Json]:
    path = sink.path(sink.settings.registry)
    try:
        registry = json.loads(decode_text(read_bytes(path)))
    except json.JSONDecodeError as error:
        raise SendFailed(f"{path}: line {error.lineno}: {error.msg}") from None
    except RecursionError:
        raise SendFailed(f"{path}: nested too deeply") from None
    except (OSError, FileError, ValueError) as error:
        raise SendFailed(f"{path}: {getattr(error, 'strerror', error)}") from None
    if not isinstance(registry, dict) or not isinstance(registry.get("agents"), list):
        raise SendFailed(f'{path}: it should be an object with a list of "agents"')
    return [agent for agent in map(_trimmed, tables(registry["agents"])) if text(agent.get("agent_id"))]


def _trimmed(agent: Json) -> Json:
    return {key: value.strip() if isinstance(value, str) else value for key, value in agent.items()}


def agent_for(agents: Sequence[Json], session: str) -> Json | None:
    """Returns the agent that names this tmux session, or else the one with the longest id that begins its name."""
    named = [
        agent for agent in agents if session and session in (agent.get("tmux_session_name"), agent.get("session_name"))
    ]
    prefixed = [agent for agent in agents if session.startswith(f"{agent['agent_id']}-")]
    if named:
        return max(named, key=_is_enabled)
    return max(prefixed, key=lambda agent: (len(agent["agent_id"]), _is_enabled(agent)), default=None)


def _is_enabled(agent: Json) -> bool:
    return agent.get("enabled", True) is True


def _usual_session(agent: Json) -> str:
    return text(agent.get("tmux_session_name")) or text(agent.get("session_name")) or f"{agent['agent_id']}-main"


def _driver(sink: Sink) -> str:
    configured: str = sink.settings.menu_driver
    return configured or (_DRIVER if shutil.which(_DRIVER) else "hookledger menu")


def wake_message(agent_id: str, session: str, message: Json, driver: str) -> str:
    identity = f"agent_id: {agent_id}\ntmux_session_name: {session}\ntimestamp: {message['at'][:19]}Z"
    if message["kind"] == TEST:
        return f"[SESSION IDENTITY]\n{identity}\n\n[TRIGGER]\ntype: test\n\n{message['text']} No action is needed."
    sections = {
        "SESSION IDENTITY": identity,
        "TRIGGER": "type: ask_user_question",
        "ASK USER QUESTION": _questions(message["questions"]),
        "STATE HINT": "state: awaiting_user_input",
        "AVAILABLE ACTIONS": "\n".join(f"{driver} {shlex.quote(session)} {action}" for action in ACTIONS),
    }
    return "\n\n".join(f"[{title}]\n{body}" for title, body in sections.items())


def _questions(questions: Sequence[Json]) -> str:
    written = "\n\n".join("\n".join(_lines(question)) for question in questions)
    # The model wrote this text, so none of its lines may pass for the start of a section.
    written = re.sub(r"(?<=[\r\n])(?=\[[A-Z ]+\])", "  ", written)
    if len(encoded := written.encode("utf-8", "replace")) > _LONGEST_QUESTIONS:
        written = f"{encoded[:_LONGEST_QUESTIONS].decode('utf-8', 'ignore')}\n(cut short; take a snapshot)"
    return written or "(could not parse questions)"


def _lines(question: Json) -> Iterator[str]:
    yield f"Question: {question['question']}"
    if question["header"]:
        yield f"Header: {question['header']}"
    yield f"Multi-select: {'yes' if question['multi_select'] else 'no'}"
    yield "Options:"
    for number, option in enumerate(question["options"], 1):
        yield f"  {number}. {option['label']}" + (f": {option['description']}" if option["description"] else "")
