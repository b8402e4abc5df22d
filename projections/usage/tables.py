"""The view of token usage: one row for each model response, however often it was logged, and the agent's own costs."""

from functools import partial

from ...events import facts
from ...events.facts import CallRequested, Compacted, CostReported, Prompted, Reading, TokensUsed
from ...events.own import ContextInjected
from ...events.sources import READERS, in_sequence
from ...events.sources.fields import is_unique
from ...events.store.reading import Recorded
from ...events.system.text import Json
from ..engine.definition import Projection
from ..engine.rows import Rows
from . import totals
from .storage import COUNTED, HOST_COSTS, INJECTIONS, MEMORY, MESSAGES, NOT_KNOWN, UNKNOWN_MODEL, recall, remember

_FOR_EVER = 1 << 62
_CACHE_MICROSECONDS = 300_000_000
_MOST_TOOLS = 20
_READ_IN_SEQUENCE = {reader.format for reader in READERS if reader.in_sequence and reader.tokens_depend_on_sequence}


def _fold(recorded: Recorded, rows: Rows) -> None:
    event, payload, reading = recorded
    if event.format in _READ_IN_SEQUENCE:
        reading = in_sequence(event.format, payload, reading, partial(_readers_notes, rows))
    at = reading.at or recorded.event.recorded_at
    is_pruned = reading.source == "residue"
    kept = {message.get("message_id"): message for message in recorded.payload.get("messages", ())} if is_pruned else {}
    for fact in reading.facts:
        if isinstance(fact, TokensUsed):
            fact = fact if fact.model else fact._replace(model=UNKNOWN_MODEL)
            key = _key_of(rows, reading, fact)
            if reading.source == "transcript" and not reading.agent_id and not rows.get(MESSAGES, key, rows.speaker):
                _close_totals(rows, reading.session_id, at)
            _count(rows, key, reading, fact.at or at, fact, kept.get(fact.message_id, {}))
            if not is_pruned:
                _note_circumstances(rows, key, reading, fact)
        elif isinstance(fact, facts.TokensTotalled):
            totals.take_total(rows, reading, at, fact)
        elif isinstance(fact, CallRequested | Compacted) and reading.source == "transcript":
            _note_for_next_response(rows, reading, fact)
        elif isinstance(fact, CostReported):
            _take_total(rows, reading, fact)
        elif isinstance(fact, Prompted | facts.CallFinished) and reading.source == "transcript":
            _end_response(rows, reading, surely=isinstance(fact, Prompted))
        elif isinstance(fact, facts.Noted) and isinstance(fact.event, ContextInjected):
            row = {"position": recorded.event.position, "session_id": reading.session_id, "at": at}
            rows.put(INJECTIONS, {**row, "tokens": -(-len(fact.event.text) // 4)})


def _count(rows: Rows, key: str, reading: Reading, at: int, fact: TokensUsed, kept: Json) -> None:
    """Stores a response's token counts. Transcripts and forks repeat a response, so the largest counts are kept."""
    before = rows.get(MESSAGES, key, rows.speaker)
    row = before or {
        **NOT_KNOWN,
        "agent_id": "" if fact.summed else reading.agent_id,
        **kept,
        **fact._asdict(),
        "message_id": key,
        "speaker": rows.speaker,
        "session_id": reading.session_id,
        "at": at,
    }
    row = {name: row[name] for name in MESSAGES.c.keys()}  # noqa: SIM118
    row |= {kind: max(row[kind], getattr(fact, kind)) for kind in COUNTED}
    row["cost"] = max((cost for cost in (row["cost"], fact.cost) if cost is not None), default=None)
    row |= {"at": min(row["at"], at), "tier": row["tier"] or fact.tier, "partial": row["partial"] and fact.partial}
    row["model"] = fact.model if row["model"] == UNKNOWN_MODEL else row["model"]
    row["incomplete"] = row["incomplete"] and fact.incomplete
    rows.put(MESSAGES, row)
    totals.note_response(rows, before, row)


def _note_for_next_response(rows: Rows, reading: Reading, fact: CallRequested | Compacted) -> None:
    """Keeps a tool call or a compaction until the next token counts arrive, which is with the calls or after them."""
    last: Json = recall(rows, name := f"last:{_lane(reading)}") or {}
    if isinstance(fact, Compacted):
        remember(rows, name, last | {"compacted": True})
    else:
        remember(rows, name, last | {"tools": [*last.get("tools", ())[-_MOST_TOOLS:], "_".join(fact.tool.split())]})


def _note_circumstances(rows: Rows, key: str, reading: Reading, fact: TokensUsed) -> None:
    """Records whose response it was, which tools it called, and whether a pause or a compaction came before it."""
    row = rows.get(MESSAGES, key, rows.speaker)
    if row is None or fact.summed:
        return
    last: Json = recall(rows, name := f"last:{_lane(reading)}") or {}
    if row["tools"] is None:
        has_paused = row["at"] - last.get("at", row["at"]) >= _CACHE_MICROSECONDS and last["model"] == row["model"]
        follows = "compaction" if last.get("compacted") else "pause" if has_paused else ""
        row |= {"agent_id": reading.agent_id, "follows": follows, "cached_before": last.get("cached", 0)}
    called = () if fact.part else last.get("tools", ())
    rows.put(MESSAGES, row | {"tools": " ".join(sorted({*(row["tools"] or "").split(), *called}))})
    if not fact.part:
        remember(rows, name, {"at": row["at"], "model": row["model"], "cached": row["cache_read"] + row["cache_write"]})


def _key_of(rows: Rows, reading: Reading, fact: TokensUsed) -> str:
    key = fact.message_id
    if fact.stamp:
        key = _key_by_order(rows, reading, fact)
    elif fact.request_id and reading.source != "residue":
        first = rows.get(MESSAGES, key, rows.speaker)
        if not is_unique(key) or (first and first["request_id"] not in ("", fact.request_id)):
            key = f"{key} {fact.request_id}"
    elif reading.source == "transcript" and (first := rows.get(MESSAGES, key, rows.speaker)) and not fact.part:
        # Two finished responses to requests of different sizes are not one, however random their id looks.
        sent = fact.input + fact.cache_read + fact.cache_write
        if (
            not (first["partial"] or fact.partial or first["incomplete"] or fact.incomplete)
            and sent != first["input"] + first["cache_read"] + first["cache_write"]
        ):
            key = f"{key} {sent}"
    return f"{key} {fact.part}" if fact.part else key


def _key_by_order(rows: Rows, reading: Reading, fact: TokensUsed) -> str:
    """Returns a key for a response that has no usable id: the last record's key, if nothing sets the two apart."""
    if key := recall(rows, f"copy:{fact.stamp}"):
        return str(key)
    sent = [fact.message_id, fact.input + fact.cache_read + fact.cache_write]
    last: Json = recall(rows, _lane(reading)) or {}
    goes_on = last.get("sent") == sent or (last.get("sent") == [fact.message_id, 0] and last["partial"])
    key = last["key"] if goes_on else f"{fact.message_id} {fact.stamp}"
    remember(rows, _lane(reading), {"key": key, "sent": sent, "partial": fact.partial})
    remember(rows, f"copy:{fact.stamp}", key)
    return str(key)


def _end_response(rows: Rows, reading: Reading, *, surely: bool) -> None:
    """Ends the current response, unless it is partial: a call can return while its response is still being written."""
    if (last := recall(rows, _lane(reading))) and (surely or not last["partial"] or not last["sent"][1]):
        remember(rows, _lane(reading), None)


def _lane(reading: Reading) -> str:
    return f"lane:{reading.session_id}:{reading.agent_id}{reading.strand}"


def _take_total(rows: Rows, reading: Reading, fact: CostReported) -> None:
    """Stores a host's total. It has no time, and covers all responses until the main agent goes on."""
    key = (reading.session_id, fact.model, fact.started)
    if (known := rows.get(HOST_COSTS, *key)) and fact.tokens <= known["tokens"]:
        return
    rows.put(HOST_COSTS, {**fact._asdict(), "session_id": reading.session_id, "until": fact.until or _FOR_EVER})
    if (fact.until or _FOR_EVER) == _FOR_EVER:
        name = f"totals:{reading.session_id}"
        remember(rows, name, [*(recall(rows, name) or ()), [fact.model, fact.started]])


def _close_totals(rows: Rows, session_id: str, at: int) -> None:
    for model, started in recall(rows, name := f"totals:{session_id}") or ():
        if total := rows.get(HOST_COSTS, session_id, model, started):
            rows.put(HOST_COSTS, {**total, "until": at - 1})
        remember(rows, name, None)


def _readers_notes(rows: Rows, name: str) -> Json:
    remember(rows, name := f"reader:{rows.session_id}:{name}", notes := recall(rows, name) or {})
    return notes


PROJECTION = Projection("usage", 8, (MESSAGES, HOST_COSTS, INJECTIONS, MEMORY), _fold)
