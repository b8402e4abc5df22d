"""A call with all the text that the log holds of it. The views keep only enough to judge and to show it briefly."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import orjson

from ...events.facts import CallDetails, CallFinished, CallRequested
from ...events.store.log_reader import LogReader
from ...events.store.reading import read_event
from ...events.system.text import encode_json
from ..steps import call_text
from ..steps.damage import DAMAGED_KIND
from ..steps.step import CARRIED_OUT, Role, Step

_STEPS_AT_A_TIME = 50
_TELLING: tuple[Role, ...] = ("request", "result")
Account = CallRequested | CallFinished


def in_whole(log: LogReader, steps: Iterable[Step], *, check_all: bool = False) -> Iterator[Step]:
    """Nothing is taken from a body that fails its hash, and its step is marked `damaged`.

    With `check_all`, the events that add no text to a step are checked too.
    """
    remaining = iter(steps)
    while page := list(islice(remaining, _STEPS_AT_A_TIME)):
        telling = {at for step in page for at in step.positions(*_TELLING)}
        # The position on a pruned step is that of an erased event, perhaps in another log.
        checked = {at for step in page if check_all and not step.pruned for at in step.sources}
        accounts, damaged = _read(log, telling, checked)
        for step in page:
            told = [account for at in step.positions(*_TELLING) for account in _of_step(step, accounts.get(at, ()))]
            step = _completed(step, told) if told else step
            is_damaged = damaged and step.kind != DAMAGED_KIND and not damaged.isdisjoint(step.sources)
            yield step.replace(damaged=True) if is_damaged else step


def _read(log: LogReader, telling: set[int], checked: set[int]) -> tuple[dict[int, list[Account]], set[int]]:
    """What the `telling` events say of calls, and the positions of all those that fail their hash."""
    found, damaged = {}, set()
    for event in log.at_positions(sorted(telling | checked)):
        if (data := event.intact_data()) is None and event.stored is not None:
            damaged.add(event.position)
        elif data and event.position in telling:
            with suppress(Exception):  # the fold set such an event aside, and the step stays cut
                if reading := read_event(event, orjson.loads(data)):
                    found[event.position] = [fact for fact in reading.facts if isinstance(fact, Account)]
    return found, damaged


def _of_step(step: Step, accounts: Sequence[Account]) -> Sequence[Account]:
    """One event may tell of several calls, and even give them the same id."""
    # A script's calls have no id of the host's, and its result may be theirs.
    named = [one for one in accounts if one.id in ("", step.tool_use_id, step.batch) or one.pairs == "nameless"]
    return named if len(named) < 2 else [one for one in named if _shortens_to(one, step)][:1]


def _shortens_to(account: Account, step: Step) -> bool:
    if account.input or isinstance(account, CallRequested):
        return bool(call_text.trimmed(account.input) == step.input)
    return call_text.kept_output(step.tool, step.outcome, account.output) == step.output


def _completed(step: Step, accounts: Sequence[Account]) -> Step:
    arguments = dict(step.input)
    for name, value in (pair for one in accounts for pair in one.input.items()):
        if name in step.input and call_text.trimmed({name: value})[name] == step.input[name]:
            arguments[name] = value
    results = [one for one in accounts if isinstance(one, CallFinished) and step.certainty != CARRIED_OUT]
    details = [CallDetails(**one.details or {}) for one in results]
    answers = [one.answers for one in details if one.answers is not None]
    result = step.result.replace(
        diff=max((one.diff for one in details), key=len, default="") or step.result.diff,
        answers=max(answers, key=lambda one: len(encode_json(one)), default=step.result.answers),
    )
    # A hook and a transcript may each hold more than the other.
    output = max((one.output for one in results), key=len, default="") or step.output
    subject = call_text.whole_subject(step.tool, arguments) if arguments else step.subject
    told, reasons = step.approval.ruling, [output, *(one.ruling.reason for one in results if one.ruling)]
    reason = next(
        (one for one in reasons if told and call_text.shortened(one, call_text.MOST_REASON) == told.reason), ""
    )
    approval = step.approval.replace(told=list(told._replace(reason=reason))) if told and reason else step.approval
    return step.replace(input=arguments, subject=subject, output=output, result=result, approval=approval)
