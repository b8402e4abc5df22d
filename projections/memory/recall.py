"""Writes the reminder that an agent is given of earlier work: goals, rules and failing checks, in a token budget."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ...events.system.clock import to_iso
from ..health.signatures import cosine, keywords
from .decisions import was_heeded
from .endings import is_answered
from .items import current, items_of, project_files
from .state import DECISIONS, Item, Kind, Memory

BYTES_PER_TOKEN = 3.6
"""This is below the usual 4, since paths and commands make more tokens than prose."""
_SHORTEST_CUT = 70
_RELEVANT = 0.2
_CALLS_KEPT_IN_MIND = 30
_LABELS = {
    **dict.fromkeys(DECISIONS, "User: "),
    "goal": "Goal: ",
    "request": "Latest request: ",
    "task": "Open task: ",
    "fix": "Fixed: ",
    "failing": "Failed when last run: ",
    "file": "Changed: ",
    "passed": "Passed when last run: ",
    "ending": "",
    "shipped": "",
}
# Each line first gets up to this many bytes. Spare room then goes to the lines that were cut, in this order.
_SHARES = {"ending": 240, "failing": 160, "shipped": 130, "request": 120, **dict.fromkeys(DECISIONS, 110), "goal": 120}
_NEVER_CUT = ("file",)
# Told as a story, the lines say what was asked, then what came of it, and then what still holds.
_ORDER = ("goal", "request", "ending", "shipped", "passed", "failing", *DECISIONS, "task", "file", "fix")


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
    # Work often moves on from a first request, which is therefore told as just that.
    label = "Goal, as first asked: " if "as_asked" in item else _LABELS[item["kind"]]
    if is_answered(state, item) if state else item.get("answered"):
        is_a_plan = item["kind"] == "goal" and "as_asked" not in item
        label = "Plan already worked on: " if is_a_plan else f"{label[:-2]} (already answered): "
    elif state and item["kind"] in ("passed", "failing") and state["last_code_edit"] > item["call"]:
        label = f"{label[:-2]}, before later edits: "
    elif state and item["kind"] == "shipped" and any(file["call"] > item["call"] for file in project_files(state)):
        label = "Before later edits: "
    return Line(f"- {day}{label}{item['text']}", [item])


def day_of(moment: int) -> str:
    return to_iso(moment)[:10]


def essentials(state: Memory, carried: Sequence[Item] = ()) -> list[Line]:
    """Returns the lines for a memory, most important first. `carried` items are from other sessions, and get dates."""

    def lines(*kinds: Kind) -> list[Line]:
        own = current(state, *kinds)[::-1]
        own_keys = {item["key"] for item in own}
        earlier = [item for item in carried if item["kind"] in kinds and item["key"] not in own_keys]
        own = [item for item in own if not was_heeded(state, item)]
        return [*(line_of(item, state=state) for item in own), *(line_of(item, dated=True) for item in earlier)]

    goal, request = lines("goal"), lines("request")
    asked = " ".join(line.text[: _SHARES["request"]] for line in (*goal, *request))
    decided = [line for line in lines(*DECISIONS) if line.items[0]["text"].partition('" (')[0].strip('"') not in asked]
    decided.sort(key=lambda line: (not line.items[0].get("lasting"), line.items[0]["kind"] == "refusal"))
    rules = [line for line in decided if _is_a_rule(line.items[0])]
    others = [line for line in decided if line not in rules]
    failing, tasks = lines("failing"), lines("task")[::-1]
    if len(tasks) > 1:
        tasks[0] = tasks[0]._replace(text=tasks[0].text.replace("Open task", f"Open task (first of {len(tasks)})", 1))
    first = [*goal, *lines("ending"), *_set_aside(state), *rules[:1], *failing[:1], *request, *rules[1:3]]
    then = [*lines("shipped", "passed"), *others[:2], *tasks[:1], *failing[1:], *rules[3:]]
    return [*first, *then, *_files(state), *tasks[1:], *others[2:]]


def _set_aside(state: Memory) -> list[Line]:
    if not (aside := state["set_aside"]):
        return []
    committed = max((item["call"] for item in items_of(state, "shipped")), default=0)
    edits = [file for file in project_files(state) if committed < file["call"] < aside["call"]]
    text = f"- `git {aside['verb']}` ran after edits, which may no longer be in the files."
    return [Line(text, edits[-1:])] if edits else []


def _is_a_rule(item: Item) -> bool:
    return bool(item.get("lasting") or item.get("forbids") or item["kind"] == "instruction")


def _files(state: Memory) -> list[Line]:
    files = project_files(state)[::-1]
    shown = files[: sum(length < 110 for length in accumulate(len(file["text"]) for file in files[:8]))]
    more = ", and more" if len(files) > len(shown) else ""
    return [Line(f"- Changed: {', '.join(item['text'] for item in shown)}{more}", shown)] if shown else []


def relevant(prompt: str, state: Memory, earlier: Iterable[Memory], *, favour_identity: bool) -> list[Line]:
    """Returns lines for the items that are relevant to the prompt, best first, except those that the agent knows."""
    wanted, ranked, seen = keywords(prompt), [], set()
    for age, memory in enumerate((state, *earlier)):
        # Later sessions may have finished the tasks and mended the failures of older ones.
        unfinished: tuple[Kind, ...] = ("task", "failing") if age <= 1 else ()
        for item in reversed(current(memory, "goal", *DECISIONS, "fix", *unfinished)):
            is_new = (item["kind"], item["key"]) not in seen or item["kind"] in ("goal", "task")
            seen.add((item["kind"], item["key"]))
            in_context = not age and item["compactions"] == state["compactions"]
            in_mind = in_context and state["calls"] - item["call"] < _CALLS_KEPT_IN_MIND
            if not is_new or item["id"] in state["told"] or (in_mind and not favour_identity):
                continue
            if age and item["kind"] == "failing" and state["calls"]:
                continue
            score = cosine(wanted, keywords(item["text"]))
            if favour_identity and age <= 1 and item["kind"] != "fix":
                score += (3 if item["kind"] == "goal" else 2 if item["kind"] in DECISIONS else 1) / (1 + age)
            if score >= _RELEVANT and item["text"].strip('"…') not in " ".join(prompt[:2000].split()):
                ranked.append((score, line_of(item, dated=bool(age))))
    return [line for _, line in sorted(ranked, key=lambda pair: -pair[0])]


def fit(opening: str, lines: Sequence[Line], tokens: int, *, as_a_story: bool = False) -> Told:
    """Returns the opening with as many lines as fit, preferring the first. The text is empty if no line fits."""
    room = int(tokens * BYTES_PER_TOKEN) - len(opening.encode())
    kinds, wholes = [line.items[0]["kind"] for line in lines], [len(line.text.encode()) for line in lines]
    sizes: dict[int, int] = {}
    for number, (kind, whole) in enumerate(zip(kinds, wholes, strict=True)):
        size = min(whole, _SHARES.get(kind, 2 * _SHORTEST_CUT), room - 1)
        if size == whole or (size >= _SHORTEST_CUT and kind not in _NEVER_CUT):
            sizes[number], room = size, room - size - 1
    for number in sorted(sizes, key=lambda number: [*_SHARES, kinds[number]].index(kinds[number])):
        extra = min(room, wholes[number] - sizes[number])
        sizes[number], room = sizes[number] + extra, room - extra
    kept = [lines[number]._replace(text=_cut(lines[number].text, size)) for number, size in sizes.items()]
    if as_a_story:
        kept.sort(key=lambda line: _ORDER.index(line.items[0]["kind"]))
    text = "\n".join(filter(None, (opening, *(line.text for line in kept))))
    return Told(text, [item for line in kept for item in line.items]) if kept else Told()


def _cut(text: str, most: int) -> str:
    """Cuts the text to `most` bytes, and closes any quotation that the cut leaves open."""
    if len(data := text.encode()) <= most:
        return text
    start = data[: most - 4].decode(errors="ignore").rstrip(" …")
    return start + "…" + '"' * (start.count('"') % 2)
