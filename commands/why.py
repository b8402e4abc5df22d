"""Defines `why`, which sums up on one screen how a session ended, where it went wrong, and what it cost."""

from ..events.system.text import Json
from ..projections.engine.selection import EVERYTHING
from ..projections.insights.post_mortem import post_mortem
from ..projections.insights.time_spent import USES
from ..projections.sessions import find_session
from ..projections.usage.shares import CAUSES
from .gist import gist
from .options import current_prices, current_views, select_project
from .output import counted, dollars, duration, local_time, print_json, project_name, say, say_wrapped, short_id
from .parameters import AsJson, Db, Project, SessionName

_MOST_FINDINGS, _MARGIN = 5, 7


def why(session: SessionName = "last", project: Project = None, db: Db = None, as_json: AsJson = False) -> None:
    """Explain a session on one screen: how it ended, where it went wrong, and what it took."""
    with current_views(db, may_lag=True) as views:
        session_id = find_session(views, session, select_project(views, project) if project else EVERYTHING)
        told = post_mortem(views, session_id, current_prices())
    if as_json:
        print_json(told)
        return
    row = told["session"]
    counts = f"{counted(row['prompts'], 'prompt')}, {counted(row['tool_calls'], 'call')}"
    place = ", ".join(filter(None, (local_time(row["started_at"]), project_name(row))))
    say_wrapped(f"{short_id(row)}  {place}: {counts}", "bold", lines=1)
    for number, item in enumerate(told["asked"]):
        _say("Last" if number else "Asked", item["text"], 1 if number else 2)
    for number, item in enumerate(told["ended"][:3]):
        _say("" if number else "Ended", item["text"], 1 if number else 2)
    if words := changed_words(told["changed"]):
        _say("Files", words, 2)
    _say("Time", time_words(told["time"]), 2)
    for call in told["time"]["slowest"][: told["trouble_found"]]:
        _say("", f"Slowest, at {call['position']}: {duration(call['duration_ms'])}, {call['tool']} {gist(call, 60)}", 1)
    _say("Cost", cost_words(told["usage"]), 2)
    say_wrapped(verdict_words(told), "yellow" if told["trouble_found"] else "", lines=4)
    for finding in told["findings"][:_MOST_FINDINGS]:
        _say(str(finding["position"]), finding["text"], 2)
    if (more := row["finding_count"] - _MOST_FINDINGS) > 0:
        _say("", f"and {more} more: `replay` marks them.", 1)
    if told["trouble_found"]:
        start = told["first_wrong"] or told["ended"][-1]
        say(f"To see it: hookledger replay {short_id(row)} --from {start['position']}", "dim")


def _say(label: str, text: str, lines: int) -> None:
    say_wrapped(text, label=label.ljust(_MARGIN), lines=lines)


def verdict_words(told: Json) -> str:
    """Says whether trouble was found, with the counts that the record has and what could not be read."""
    row = told["session"]
    if told["pruned"]:
        return "It was pruned: its words and results are no longer kept, so little can be told."
    if first := told["first_wrong"]:
        verdict = f"{counted(row['finding_count'], 'finding')}, from position {first['position']}."
    else:
        other = "other " * bool(told["changed"]["discarded_at"])
        verdict = "Its last check failed." if told["trouble_found"] else f"No {other}trouble was found."
    counts = (counted(row["interrupts"], "interrupt"), counted(row["denials"], "refusal"))
    words = f"{verdict} The record has {', '.join(counts)} and {counted(row['failures'], 'failed call')}."
    if row["returns"] > 1:
        words += f" Prompts sent the agent back to code that it had just edited {row['returns']} times."
    if unread := told["prompts_not_in_english"]:
        words += (
            f" Complaints are recognised in English only, and {unread} of its prompts {'seem' + 's' * (unread == 1)}"
        )
        words += " to be in another language."
    return words


def changed_words(changed: Json) -> str:
    files, positions = changed["files"], ", ".join(map(str, changed["discarded_at"][:3]))
    if not files:
        return "" if changed["partial"] else "None changed."
    discarded = f"Uncommitted work was discarded at {positions}. " * bool(positions)
    return f"{discarded}Changed {'at least ' * changed['partial']}{len(files):,}: {', '.join(files[:40])}"


def time_words(spent: Json) -> str:
    names = USES | ({"tools": "tools and their approval"} if spent["tools_include_waits"] else {})
    uses = sorted(USES, key=lambda use: -spent[f"{use}_ms"])
    parts = [
        f"{duration(spent[f'{use}_ms'])} {names[use]}" for use in uses if spent[f"{use}_ms"] > spent["total_ms"] / 200
    ]
    return duration(spent["total_ms"]) + f": {', '.join(parts)}" * bool(parts)


def cost_words(spent: Json) -> str:
    if not spent["rows"]:
        return "No token counts are recorded."
    parts = [f"{dollars(row)} {CAUSES[row['cause']]}" for row in spent["rows"]]
    return dollars(spent["totals"]) + f": {', '.join(parts)}" * (len(parts) > 1)
