"""Tells who has pushed how much to the team's server, how far its views lag, and which erasures wait."""

import sqlalchemy as sa

from ....events.own import OriginForked
from ....events.system.clock import to_iso
from ....events.system.text import Json
from ....events.team.erasing import pending_requests
from ....events.team.log import TeamLog
from ....events.team.witness import submitted
from ...engine.bookkeeping import SET_ASIDE
from ...team.folding import lag_of, mismatches

_SET_ASIDE = sa.select(sa.func.count(SET_ASIDE.c.position.distinct()))


def team_status(team: TeamLog) -> Json:
    witnessed = {origin: (note, line, refusal) for origin, note, line, refusal in submitted(team)}
    forks = {event.origin: event.payload().get("origin") for event in team.own_events(OriginForked.type)}
    origins = [
        {
            "origin": origin,
            "user": user,
            "machine": machine,
            "role": None if is_server else role,
            "is_server": is_server,
            "events": events,
            "last_at": to_iso(at),
            "head": head.hex(),
            "forked_from": forks.get(origin),
            **dict(zip(("checkpoint", "cosignature", "refusal"), witnessed.get(origin, [None] * 3), strict=True)),
        }
        for origin, user, machine, role, is_server, events, at, head in team.origin_heads()
    ]
    other = mismatches(team)
    return {
        "server": team.place,
        "events": team.last_position(),
        "origins": origins,
        "lag": lag_of(team),
        "other_versions": list(map(str, other)),
        "set_aside": None if other else team.connection.scalar(_SET_ASIDE),
        "erasure_requests": [
            {"request": request.ref, "at": to_iso(request.at), "by": request.by, "events": len(request.positions)}
            for request in pending_requests(team)
        ],
    }
