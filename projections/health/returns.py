"""Counts the prompts that send the agent back to code which it has just edited, and has not yet committed.

That also happens in ordinary polishing. So it is a finding only if the prompts repeat each other, or are too short to
ask for anything new. Neither test needs to know their language.
"""

from ..steps.authorship import own_words
from ..steps.call import Call
from ..steps.requests import is_goal
from ..steps.shipping import shipped_by
from ..steps.step import Step
from .signatures import digest, one_line, terms
from .state import Asked, Finding, Returns, new_finding
from .suite_record import code_edited_by

_FEWEST_RETURNS, _MOST_KEPT, _MOST_FILES = 3, 8, 12
_OPENING, _TERSE, _ALIKE = 40, 16, 0.6


def note_prompt(returns: Returns, prompt: Step) -> None:
    returns["before"], returns["edited"] = returns["edited"] or returns["before"], []
    if returns["before"] and is_goal(words := own_words(prompt.text)):
        opening = [digest(term, 4) for term in sorted(terms(words.partition("\n")[0][:_OPENING]))]
        asked = Asked(position=prompt.position, opening=opening, is_terse=len(words) <= _TERSE, round=0)
        returns["waiting"] = [*returns["waiting"][-2:], asked]


def note_call(returns: Returns, call: Call) -> Finding | None:
    if shipped_by(call):
        returns.update({"before": [], "edited": [], "waiting": [], "run": []})
    paths, is_first_edit = code_edited_by(call), not returns["edited"]
    returns["edited"] = list(dict.fromkeys([*returns["edited"], *map(digest, paths)]))[:_MOST_FILES]
    again = next((path for path in paths if digest(path) in returns["before"]), None)
    if paths and is_first_edit:
        # The run goes on only if this turn proves to edit one of the same files.
        returns.update({"asked": returns["waiting"], "waiting": [], "run_before": returns["run"], "run": []})
    if not again or not returns["asked"]:
        return None
    returns["count"] += 1
    number = returns["run_before"][-1]["round"] + 1 if returns["run_before"] else 1
    run = [*returns["run_before"], *(asked | {"round": number} for asked in returns["asked"])]
    returns["run"], returns["asked"] = [run[0], *run[1:][1 - _MOST_KEPT :]], []
    if number < _FEWEST_RETURNS or not _is_insistent(run):
        return None
    name = one_line(again.rpartition("/")[2], 60)
    text = f"The user sent the agent back to the same code {number} times in terse or like words, last to {name}"
    return new_finding("sent_back", call, text, *(asked["position"] for asked in run), since=run[0]["position"])


def _is_insistent(run: list[Asked]) -> bool:
    terse_rounds = {asked["round"] for asked in run if asked["is_terse"]}
    pairs = ((first, second) for first in run for second in run if first["round"] < second["round"])
    return len(terse_rounds) >= _FEWEST_RETURNS or any(_are_alike(*pair) for pair in pairs)


def _are_alike(first: Asked, second: Asked) -> bool:
    shared = set(first["opening"]) & set(second["opening"])
    return len(shared) >= max(2, _ALIKE * min(len(first["opening"]), len(second["opening"])))
