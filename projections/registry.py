"""Every built-in view. To add one, write its module and list it here."""

from collections.abc import Callable
from typing import NamedTuple

from ..events.system.text import Json
from . import forks, landmarks, session_names, sessions, taken_back
from .activity import view as activity
from .engine import step_store as steps
from .engine.definition import AnyProjection
from .engine.views import Views
from .health import view as consciousness
from .insights import corrections, edits, errors, shipments
from .memory import view as identity
from .queries import audit, deliveries, unknown_types
from .search import index as search
from .search import ranking
from .usage import limits, uses
from .usage import tables as usage
from .vitals import outcomes
from .vitals import view as vitals


class View(NamedTuple):
    projection: AnyProjection
    describe_session: Callable[[Views, str], Json] = lambda views, session_id: {}
    """Returns the keys that this view adds to the output of `hookledger state`."""


VIEWS = (
    View(steps.PROJECTION),
    View(sessions.PROJECTION),
    View(session_names.PROJECTION),
    View(forks.PROJECTION),
    View(audit.PROJECTION),
    View(search.WORDS_PROJECTION),
    View(search.PROJECTION),
    View(ranking.PROJECTION),
    View(landmarks.PROJECTION),
    View(taken_back.PROJECTION),
    View(activity.PROJECTION, activity.describe_session),
    View(consciousness.PROJECTION, consciousness.describe_session),
    View(identity.PROJECTION, identity.describe_session),
    View(errors.PROJECTION),
    View(edits.PROJECTION),
    View(corrections.PROJECTION),
    View(shipments.PROJECTION),
    View(outcomes.PROJECTION),
    View(vitals.PROJECTION, vitals.describe_session),
    View(usage.PROJECTION),
    View(uses.PROJECTION),
    View(limits.PROJECTION),
    View(deliveries.PROJECTION),
    View(unknown_types.PROJECTION),
)
PROJECTIONS = tuple(view.projection for view in VIEWS)
