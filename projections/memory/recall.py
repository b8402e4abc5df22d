"""Writes the reminder that an agent is given of earlier work, within a token budget.

It tells only what is certain: what the user and the agent said, what was committed and changed, and the user's rules.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ...events.system.clock import to_iso
from ..health.signatures import cosine, keywords
from .closing_words import GAP
from .items import current, project_files
from .state import DECISIONS, Item, Kind, Memory

BYTES_PER_TOKEN = 3.6
"""This is below the usual 4, since paths and commands make more tokens than prose."""
_MOST_SAID = 2
_SHORTEST_CUT, _FILES_LENGTH = 70, 90
_RELEVANT = 0.2
_CALLS_KEPT_IN_MIND = 30
_LABELS = {
    "answer": "User answered ",
    "correction": "User said: ",
    "instruction": "User said: ",
    "task": "Task that the agent had not ticked off: ",
    "fix": "Fixed: ",
    "failing": "Failed when last run: ",
    "passed": "Passed when last run: ",
}
# Each line first gets up to this many bytes. Spare room then goes to the lines that were cut, in this order.
_SHARES = {"ending": 230, "reply": 210, "request": 120, "goal": 110, **dict.fromkeys(DECISIONS, 120), "shipped": 130}
_NEVER_CUT = ("file", "instruction")
"""Half a rule can mean its opposite."""
_SAID = ("goal", "request", "answer", "correction", "reply", "ending")


class Line(NamedTuple):
    text: str
    items: Sequence[Item] = ()


class Told(NamedTuple):
    """A text for the agent, with the items and the positions of any other events that it quotes."""

    text: str = ""
    items: Sequence[Item] = ()
    positions: Sequence[int] = ()


def line_of(item: Item, *, dated: bool = False, state: Memory | None = None) -> Line:
    """Words one item. Given the `state` that holds the item, the line also says what has happened since."""
    day = f"({day_of(item['at'])}) " if dated else ""
    kind, text = item["kind"], item["text"]
    label = "User's rule: " if item.get("lasting") else _LABELS.get(kind, "")
    if kind in ("goal", "request"):
        asked = f"User {'first ' * (item['turn'] == 1)}asked{' (answered)' * item.get('answered', False)}: "
        label, text = "Plan: " if item.get("is_plan") else asked, f'"{text}"'
    elif state and kind in ("passed", "failing") and state["last_code_edit"] > item["call"]:
        label = f"{label[:-2]}, before later edits: "
    return Line(f"- {day}{label}{text}", [item])


def day_of(moment: int) -> str:
    return to_iso(moment)[:10]


def essentials(state: Memory, carried: Sequence[Item] = ()) -> list[Line]:
    """Returns the lines for a memory, most important first. `carried` items are from other sessions, and get dates."""

    def lines(*kinds: Kind) -> list[Line]:
        own = current(state, *kinds)[::-1]
        own_keys = {item["key"] for item in own}
        earlier = [item for item in carried if item["kind"] in kinds and item["key"] not in own_keys]
        return [*(line_of(item, state=state) for item in own), *(line_of(item, dated=True) for item in earlier)]

    # A session that was only told to carry on has an earlier one's goal. One that ran a slash command has its own work.
    has_own_work = any(item["text"].startswith("/") for item in current(state, "request"))
    goal = [line for line in lines("goal") if line.items[0] in state["items"] or not has_own_work]
    said = lines("request", "correction")[:_MOST_SAID]
    since = said[-1].items[0]["at"] if len(said) == _MOST_SAID else 0
    said += goal
    answers = [line for line in lines("answer") if line.items[0]["at"] > since]
    quoted = "".join(line.text[: _SHARES["request"] // 2] for line in said[:1])
    rules = [line for line in lines("instruction") if line.items[0]["text"].strip('"') not in quoted]
    rules.sort(key=lambda line: not line.items[0]["lasting"])
    ending, reply = lines("ending"), [line for line in lines("reply") if line.items[0]["at"] > since]
    if ending and ending[0].items[0].get("is_closing"):
        first, last = [*said[:1], *ending, *rules[:1]], reply
    else:
        first, last = [*said[:1], *ending, *rules[:1], *reply], []
    then = [*_undone(state), *lines("shipped"), *said[1:2], *_changed(state), *rules[1:3]]
    return [*first, *then, *said[2:], *answers[:2], *last, *rules[3:]]


def file_lines(state: Memory, length: int) -> list[Line]:
    """Returns the lines about files, each naming as many as fit in that length."""
    return [*_changed(state, length), *_undone(state, length)]


def _changed(state: Memory, length: int = _FILES_LENGTH) -> list[Line]:
    kept = [file for file in project_files(state) if not file.get("undone_by")]
    committed = max((item["commit_call"] for item in current(state, "shipped")), default=0)
    since = [file for file in kept if file["call"] > committed > 0]
    return _file_line("Changed after that commit", since, length) or _file_line("Changed", kept, length)


def _undone(state: Memory, length: int = _FILES_LENGTH) -> list[Line]:
    undone = [file for file in project_files(state) if file.get("undone_by")]
    commands = " or ".join(dict.fromkeys(f"`{file['undone_by']}`" for file in undone))
    return _file_line(f"Edited before a {commands}, which may have undone it", undone, length)


def _file_line(label: str, files: list[Item], length: int) -> list[Line]:
    """Names the newest files, as many as fit in that length."""
    lengths = accumulate(len(file["text"]) + 2 for file in files[::-1])
    shown = files[::-1][: max(1, sum(total < length for total in lengths))]
    more = ", and more" * (len(files) > len(shown))
    return [Line(f"- {label}: {', '.join(file['text'] for file in shown)}{more}", shown)] if files else []


def relevant(prompt: str, state: Memory, earlier: Iterable[Memory], *, favour_identity: bool) -> list[Line]:
    """Returns lines for the items that are relevant to the prompt, best first, except those that the agent knows."""
    wanted, ranked, seen = keywords(prompt), [], set()
    for age, memory in enumerate((state, *earlier)):
        for item in reversed(current(memory, "goal", "answer", "instruction", "fix")):
            is_new = (item["kind"], item["key"]) not in seen or item["kind"] == "goal"
            seen.add((item["kind"], item["key"]))
            in_context = not age and item["compactions"] == state["compactions"]
            in_mind = in_context and state["calls"] - item["call"] < _CALLS_KEPT_IN_MIND
            if not is_new or item["id"] in state["told"] or (in_mind and not favour_identity):
                continue
            if age and not item.get("lasting", True):
                continue
            score = cosine(wanted, keywords(item["text"]))
            if favour_identity and age <= 1 and item["kind"] != "fix":
                score += (3 if item["kind"] == "goal" else 2) / (1 + age)
            if score >= _RELEVANT and item["text"].strip('"…') not in " ".join(prompt[:2000].split()):
                ranked.append((score, line_of(item, dated=bool(age))))
    return [line for _, line in sorted(ranked, key=lambda pair: -pair[0])]


def fit(opening: str, lines: Sequence[Line], tokens: int, *, as_a_story: bool = False) -> Told:
    """Returns the opening with as many lines as fit, preferring the first. The text is empty if no line fits."""
    room = int(tokens * BYTES_PER_TOKEN) - len(opening.encode())
    kinds, wholes = [line.items[0]["kind"] for line in lines], [len(line.text.encode()) for line in lines]
    sizes: dict[int, int] = {}
    for number, (kind, whole) in enumerate(zip(kinds, wholes, strict=True)):
        size = min(whole, whole if kind in _NEVER_CUT else _SHARES.get(kind, 2 * _SHORTEST_CUT), room - 1)
        if size == whole or (size >= _SHORTEST_CUT and kind not in _NEVER_CUT):
            sizes[number], room = size, room - size - 1
    for number in sorted(sizes, key=lambda number: [*_SHARES, kinds[number]].index(kinds[number])):
        extra = min(room, wholes[number] - sizes[number])
        sizes[number], room = sizes[number] + extra, room - extra
    kept = [lines[number]._replace(text=_cut(lines[number].text, size)) for number, size in sizes.items()]
    if as_a_story:
        kept.sort(key=lambda line: _place_in_story(line.items[0]))
    text = "\n".join(filter(None, (opening, *(line.text for line in kept))))
    return Told(text, [item for line in kept for item in line.items]) if kept else Told()


def _place_in_story(item: Item) -> tuple[int, int]:
    """What was said comes first, in its order. Then comes what became of the files, and last the rules."""
    return (0, item["at"]) if item["kind"] in _SAID else (1 + ("shipped", "file", "instruction").index(item["kind"]), 0)


def _cut(text: str, most: int) -> str:
    """Cuts the text to `most` bytes, and closes a quotation that the cut leaves open. Closing words keep their end."""
    if len(data := text.encode()) <= most:
        return text
    opening, gap, end = text.rpartition(GAP)
    if gap and (room := most - len((gap + end).encode())) >= most // 2:
        return opening.encode()[:room].decode(errors="ignore").rstrip() + gap + end
    start = data[: most - 4].decode(errors="ignore").rstrip(" …")
    return start + "…" + '"' * (start.count('"') % 2)
