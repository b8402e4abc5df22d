"""The view of each prompt and each use of a skill, an MCP server or a subagent, by which cost is split and counted."""

from collections.abc import Iterator

import sqlalchemy as sa

from ...events.sources.fields import text
from ...events.system.text import clipped
from ..engine.definition import StepView, step_table
from ..engine.reducer import Row
from ..steps.authorship import slash_command
from ..steps.call import Call
from ..steps.step import Step, Subagent
from .storage import MESSAGES

USES = step_table(
    "usage_uses",
    # `command` for any prompt, whose name is empty unless it is a slash command; or `skill`, `mcp` or `agent`.
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "name", "agent_id")),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Index("usage_uses_by_time", "session_id", "at"),
    narrow=True,
)
NONE_USED = {"command": "(no command)", "skill": "(no skill)", "mcp": "(no server)"}


def server_of(tool: str) -> str:
    """Returns the MCP server that a tool belongs to, or "" for a tool of the host's own."""
    return "_".join(tool.split()).removeprefix("mcp__").rpartition("__")[0] if tool.startswith("mcp__") else ""


def _rows_of(step: Step) -> Iterator[Row]:
    if step.kind == "prompt" and not step.agent_id:
        kind, name = "command", slash_command(step.text)
    elif isinstance(step, Subagent):
        kind, name = "agent", step.agent_type or "subagent"
    elif isinstance(step, Call) and step.traits.loads_skill and step.outcome == "ok":
        kind, name = "skill", text(step.input.get("skill") or step.input.get("name")) or "(not known)"
    elif isinstance(step, Call) and (name := server_of(step.tool)):
        kind = "mcp"
    else:
        return
    yield USES.name, {"kind": kind, "name": clipped(name, 200), "agent_id": step.agent_id, "at": step.at}


PROJECTION = StepView("usage_uses", 1, (USES,), _rows_of)


def _latest_before_response(
    column: sa.ColumnElement[str | int], *tests: sa.ColumnElement[bool]
) -> sa.ScalarSelect[str | int]:
    before = (USES.c.session_id == MESSAGES.c.session_id, USES.c.at <= MESSAGES.c.at)
    query = sa.select(column).where(*before, *tests).order_by(USES.c.at.desc(), USES.c.step_index.desc())
    return query.limit(1).correlate(MESSAGES).scalar_subquery()


def turn_columns() -> dict[str, sa.Label[str | int]]:
    """Selects a response's `turn`, as the index of its prompt, that prompt's `command`, and the `skill` in use.

    A skill is in use from its call until the next skill or prompt. A subagent's own skill holds for it alone.
    """
    is_prompt = USES.c.kind == "command"
    is_skill = (USES.c.kind == "skill") & (USES.c.at < MESSAGES.c.at)
    is_own = (USES.c.agent_id == "") | (USES.c.agent_id == MESSAGES.c.agent_id)
    return {
        "turn": _latest_before_response(USES.c.step_index, is_prompt).label("turn"),
        "command": _latest_before_response(USES.c.name, is_prompt).label("command"),
        "skill": _latest_before_response(
            sa.case((is_prompt, ""), else_=USES.c.name), is_prompt | (is_skill & is_own)
        ).label("skill"),
    }
