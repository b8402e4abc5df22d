"""Runs the loop of `team serve`, which folds the team's views and cosigns members' checkpoints (signed log states)."""

import time
from collections.abc import Callable

from ....events.system.errors import LedgerError
from ....events.system.home import Home
from ....events.team.connection import open_server
from ....events.team.witness import cosign_waiting, require_right_to_witness
from ...team.folding import fold, require_same_views

_POLL_SECONDS, _RETRY_SECONDS = 0.5, 5


def serve_team(home: Home, url: str, on_start: Callable[[], None], tell: Callable[[str], None], *, once: bool) -> None:
    """Calls `on_start` once the server has accepted this login. After that, a failure is told and tried again."""
    has_begun = False

    def cosign(*_: int) -> None:
        for origin, refusal in cosign_waiting(team, home).items():
            tell(f"Refused a checkpoint of {origin}. {refusal}" if refusal else f"Cosigned a checkpoint of {origin}.")

    while True:
        try:
            with open_server(url) as team:
                while True:
                    with team.writing():
                        require_same_views(team)
                        require_right_to_witness(team)
                    if not has_begun:
                        on_start()
                    has_begun = True
                    cosign()
                    fold(team, cosign)  # between batches too, since a member is waiting
                    if once:
                        return
                    time.sleep(_POLL_SECONDS)
        except LedgerError as error:
            if once or not has_begun:
                raise
            tell(f"hookledger: {error} Trying again in {_RETRY_SECONDS} seconds.")
            time.sleep(_RETRY_SECONDS)
