"""Checks cheaply, from the last few events, that the agent is not struggling, so a hook can skip scoring it."""

from ....events.own import ContextInjected, FilesChanged
from ....events.store.speakers import recorded_here
from ..advice import Hook

_LOOK_BACK = 12


def is_known_calm(hook: Hook) -> bool:
    """True if the agent is healthy and has not been told otherwise. False means only that this is not known.

    The previous hook assessed the session, or left that to its batch. One that finds a fall always records advice.
    """
    session_id = hook.reading.session_id
    newest = hook.log.newest_types(session_id, 2, but=FilesChanged.type)
    if len(newest) < 2 or any(type not in hook.host.call_events for type in newest):
        return False
    injections = recorded_here(hook.log, ContextInjected.type, session_id=session_id, last=_LOOK_BACK)
    for event in reversed(injections):
        said = ContextInjected.of(event.payload())
        if said.topic in ("brief", "warning", "crisis") and (said.agent_id or "") == hook.reading.agent_id:
            return said.data.status == "Healthy"
    return len(injections) < _LOOK_BACK
