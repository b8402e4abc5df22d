"""The `replay` command, which prints a session step by step, and can follow it as it goes on."""

import os
import time
from collections.abc import Callable
from typing import Annotated

import typer

from ..events.system.errors import UsageError
from ..events.system.text import Json
from ..projections.engine.views import views_at
from ..projections.queries.erased_calls import SOME_ERASED
from ..projections.queries.replay import cautions, step_index_at, went_wrong
from ..projections.queries.replay import replay as replay_steps
from ..projections.sessions import find_session
from .options import current_views
from .output import print_json, say
from .parameters import AsJson, Db, SessionName
from .step_lines import print_steps


def replay(
    session: SessionName = "last",
    start: Annotated[
        int | None, typer.Option("--from", metavar="POSITION", min=0, help="Begin at the step that has this position.")
    ] = None,
    to: Annotated[int | None, typer.Option(metavar="POSITION", min=0, help="As it was known at this position.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only the calls that touched this file.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only the calls that failed or were refused.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing steps as they happen.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Show all that the log holds of each step.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Show a session step by step."""
    if follow and (as_json or to is not None):
        raise UsageError("--follow cannot be used with --json or --to.")
    with current_views(db, may_lag=True) as views:
        session_id = find_session(views, session)
        if (
            file
            and os.path.exists(file := os.path.expanduser(file))
            and replay_steps(views, session_id, os.path.abspath(file))
        ):
            file = os.path.abspath(file)
        with views_at(views, session_id, position=to) as past:
            steps = replay_steps(past, session_id, file, whole=True)
            first = 0 if start is None else step_index_at(past, session_id, start)
        to_know = cautions(views, session_id)

    def is_wanted(step: Json) -> bool:
        return step["step_index"] >= first and (not failed or went_wrong(step) or step["damaged"])

    steps = list(filter(is_wanted, steps))
    if as_json:
        print_json(steps)
    elif steps:
        print_steps(steps, full=full)
        if any(step["pruned"] for step in steps):
            say("This session was pruned: its prompts, commands and results are no longer kept.", "dim")
            to_know = [words for words in to_know if words != SOME_ERASED]
        for words in to_know:
            say(words, "dim")
    elif not follow:
        say("No steps match.")
    if follow:
        _follow(session_id, steps, file, is_wanted, db, full)


def _follow(
    session_id: str, steps: list[Json], file: str | None, is_wanted: Callable[[Json], bool], db: str | None, full: bool
) -> None:
    shown, seen_to = {_identity(step) for step in steps}, 0
    try:
        while True:
            time.sleep(0.4)
            with current_views(db) as views:
                if seen_to == (seen_to := views.log.last_position()):
                    continue
                wanted = filter(is_wanted, replay_steps(views, session_id, file, whole=full))
            fresh = [step for step in wanted if _identity(step) not in shown]
            shown.update(map(_identity, fresh))
            print_steps(fresh, full=full)
    except KeyboardInterrupt:
        return


def _identity(step: Json) -> tuple[object, ...]:
    """Returns the key by which a step is printed once. It includes the outcome, so a finished call is reprinted."""
    return step["position"], step["kind"], step.get("tool_use_id"), step.get("outcome")
