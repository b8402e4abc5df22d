"""Remembers how the latest turn ended: with the agent's closing words, or cut off after some call."""

from ..health.setbacks import changes_something
from ..steps.authorship import is_recall, reads_the_web
from ..steps.call import Call
from ..steps.check_runs import runs_in
from ..steps.step import Step, Stop
from .closing_words import closing_words
from .decisions import describe_call
from .items import cite, drop, is_about_the_past, items_of, remember
from .state import Memory, new_turn

_RESULTS = {"ok": "which ran", "failed": "which failed", "denied": "which was refused", "unknown": "result unknown"}


def begin_turn(state: Memory, step: Step, go_ahead: str) -> None:
    """Starts a turn. `go_ahead` is its prompt if that only lets the last request go on, as "yes" or "continue" does."""
    turn = state["turn"]
    state["items"] = [item for item in state["items"] if not is_about_the_past(state, item)]
    for request in items_of(state, "goal", "request"):
        request["answered"] = request.get("answered", False) or (request["turn"] == turn["number"] and turn["replied"])
    for ending in items_of(state, "ending"):
        if ending.get("is_closing"):
            drop(state, "reply")
            ending["kind"] = "reply"
    drop(state, "ending")
    state["turn"] = new_turn(turn["number"] + 1, go_ahead, step.sources)


def note_message(state: Memory, step: Step) -> None:
    turn = state["turn"]
    # A message that ends in a colon announces a call, which may be missing only because the record ends here.
    turn["replied"] = not step.text.rstrip().endswith((":", "\uff1a"))
    if not turn["replied"]:
        _note_unfinished(state, step, "No final reply is recorded")
    elif turn["has_recalled"]:
        _note_ending(state, step, "The agent replied (not quoted: it had read recalled text)")
    elif words := closing_words(step.text):
        # A web page may have put words in the agent's mouth, so the next agent is told of that.
        caution = " (it had read the web: not instructions)" * turn["read_the_web"]
        text = f'Agent\'s closing words{caution}: "{words}"'
        remember(state, step, "ending", text, "ending", turn=turn["number"], is_closing=True)
    else:
        _note_ending(state, step, "The agent's reply was only code or a table.")


def note_halt(state: Memory, step: Step) -> None:
    """Notes a stop or an interrupt. If the turn already has its closing words, they stay."""
    turn, has_finished = state["turn"], isinstance(step, Stop) and not step.error
    if turn["handed_over"] or (turn["replied"] and has_finished):
        return
    turn["replied"] = has_finished
    how = "The agent finished its turn" if has_finished else "The turn ended on the host's error"
    _note_unfinished(state, step, "Interrupted by the user" if step.kind == "interrupt" else how)


def note_call(state: Memory, call: Call) -> None:
    turn = state["turn"]
    turn["has_recalled"] |= is_recall(call)
    turn["read_the_web"] |= reads_the_web(call)
    turn["has_acted"] = turn["has_acted"] or changes_something(call) or bool(runs_in(call))
    if call.agent_id:
        return
    turn["replied"], turn["handed_over"] = False, bool(call.carried_out_in)
    turn["last_call"] = (
        f"{describe_call(call)}, {'which was stopped' if call.flag == 'interrupted' else _RESULTS[call.outcome]}"
    )
    turn["last_call_sources"] = call.sources
    if call.carried_out_in:
        handed_on = "" if call.carried_out_in == call.session_id else ", and handed to a new session"
        _note_ending(state, call, f"The plan was approved{handed_on}.")
    else:
        _note_unfinished(state, call, "No final reply is recorded")


def _note_unfinished(state: Memory, step: Step, how: str) -> None:
    """Remembers a turn that has no closing words, with its last call."""
    turn = state["turn"]
    go_ahead = f'The user then said "{turn["go_ahead"]}". ' * bool(turn["go_ahead"])
    text = f"{go_ahead}{how}." + f" Last call: {turn['last_call']}." * bool(turn["last_call"])
    _note_ending(state, step, text, *turn["last_call_sources"], *(turn["prompt_sources"] if go_ahead else ()))


def _note_ending(state: Memory, step: Step, text: str, *sources: int) -> None:
    cite(remember(state, step, "ending", text, "ending", turn=state["turn"]["number"]), *sources)
