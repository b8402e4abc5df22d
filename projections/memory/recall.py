"""Chooses remembered items, and words them within a budget."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...events.system.clock import to_iso
from ..engine.reducer import State
from ..health.signatures import cosine, keywords
from .decisions import was_heeded
from .endings import is_answered
from .items import DECISIONS, Item, current, live

BYTES_PER_TOKEN = 3.6
"""Below the usual 4, since paths and commands make more tokens than prose."""
_SHORTEST_CUT = 70
_RELEVANT = 0.2
_STILL_IN_MIND = 30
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
# The bytes that a line needs to be worth telling. Spare room goes to those that were cut, in this order.
_SHARES = {"ending": 240, "failing": 160, "shipped": 130, "request": 120, **dict.fromkeys(DECISIONS, 110), "goal": 120}
_NEVER_CUT = ("file",)
# As a story runs: what was asked, what came of it, and what stands.
_ORDER = ("goal", "request", "ending", "shipped", "passed", "failing", *DECISIONS, "task", "file", "fix")


class Line(NamedTuple):
    text: str
    items: Sequence[Item] = ()


class Told(NamedTuple):
    text: str = ""
    items: Sequence[Item] = ()
    positions: Sequence[int] = ()
    """Of any other events that it quotes."""


def line_of(item: Item, *, dated: bool = False, state: State | None = None) -> Line:
    """With the `state` that holds it, the line also says what has happened since."""
    day = f"({day_of(item['at'])}) " if dated else ""
    # Work often moves on from a first request, which is therefore told as just that.
    label = "" if "recurs_as" in item else "Goal, as first asked: " if "as_asked" in item else _LABELS[item["kind"]]
    if is_answered(state, item) if state else item.get("answered"):
        is_a_plan = item["kind"] == "goal" and "as_asked" not in item
        label = "Plan already worked on: " if is_a_plan else f"{label[:-2]} (already answered): "
    elif state and item["kind"] in ("passed", "failing") and state["code_edited"] > item["call"]:
        label = f"{label[:-2]}, before later edits: "
    elif state and item["kind"] == "shipped" and any(one["call"] > item["call"] for one in _own_files(state)):
        label = "Before later edits: "
    return Line(f"- {day}{label}{item['text']}", [item])


def day_of(moment: int) -> str:
    return to_iso(moment)[:10]


def essentials(state: State, carried: Sequence[Item] = ()) -> list[Line]:
    """In order of worth, so that a small budget covers the most. `carried` holds from other sessions, and is dated."""

    def lines(*kinds: str) -> list[Line]:
        own = current(state, *kinds)[::-1]
        earlier = [item for item in carried if item["kind"] in kinds and all(item["key"] != one["key"] for one in own)]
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


def _set_aside(state: State) -> list[Line]:
    verb, call = state.get("set_aside", ("", 0))
    committed = max((item["call"] for item in live(state, "shipped")), default=0)
    edits = [item for item in _own_files(state) if committed < item["call"] < call]
    return [Line(f"- `git {verb}` ran after edits, which may no longer be in the files.", edits[:1])] if edits else []


def _is_a_rule(item: Item) -> bool:
    return bool(item.get("lasting") or item.get("forbids") or item["kind"] == "instruction")


def _own_files(state: State) -> list[Item]:
    return [item for item in reversed(live(state, "file")) if not item["text"].startswith("/")]


def _files(state: State) -> list[Line]:
    files = _own_files(state)
    shown = [item for number, item in enumerate(files[:8], 1) if sum(len(one["text"]) for one in files[:number]) < 110]
    more = ", and more" if len(files) > len(shown) else ""
    return [Line(f"- Changed: {', '.join(item['text'] for item in shown)}{more}", shown)] if shown else []


def relevant(prompt: str, state: State, earlier: Iterable[State], *, favour_identity: bool) -> list[Line]:
    """Items that bear on the prompt, and that the agent neither was told nor has just seen."""
    wanted, ranked, seen = keywords(prompt), [], set()
    for age, one in enumerate((state, *earlier)):
        # Later sessions may have finished the tasks and mended the failures of older ones.
        kinds = ("goal", *DECISIONS, "fix", *(("task", "failing") if age <= 1 else ()))
        for item in reversed(current(one, *kinds)):
            is_new = (item["kind"], item["key"]) not in seen or item["kind"] in ("goal", "task")
            seen.add((item["kind"], item["key"]))
            in_mind = not age and item["context"] == state["context"] and state["calls"] - item["call"] < _STILL_IN_MIND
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
    """As many lines as the budget holds, the first ones by preference. Nothing at all if it holds none of them."""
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
    """A quotation that is cut is still closed."""
    if len(data := text.encode()) <= most:
        return text
    start = data[: most - 4].decode(errors="ignore").rstrip(" …")
    return start + "…" + '"' * (start.count('"') % 2)
