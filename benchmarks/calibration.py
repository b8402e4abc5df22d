"""How often real sessions get a warning or a crisis, and how well IC predicts failures.

python -m benchmarks.calibration FOLDER_OF_TRANSCRIPTS
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hookledger.events.store.log import Log
from hookledger.events.system.home import Home
from hookledger.events.system.text import Json
from hookledger.projections.health.bands import CRITICAL, HEALTHY, identity_status
from hookledger.projections.local_views import open_views
from hookledger.projections.queries.replay import replay
from hookledger.projections.sessions import list_sessions

_BEHIND, _AHEAD, _RESAMPLES = 13, 5, 1000
Tally = Counter[tuple[float, bool]]
"""How many calls had each score, with and without trouble ahead."""


class Scores(NamedTuple):
    ic: Tally
    failure_rate: Tally


def auc(tally: Tally) -> float | None:
    """The chance that a call with trouble ahead scores above one without. Ties count half."""
    wins, calm, troubled = 0.0, 0, 0
    for score in sorted({score for score, _ in tally}):
        wins += tally[score, True] * (calm + tally[score, False] / 2)
        calm, troubled = calm + tally[score, False], troubled + tally[score, True]
    return wins / (calm * troubled) if calm and troubled else None


def score_session(steps: Sequence[Json], *, hidden_failures: bool) -> Scores:
    """Each call that has five more after it by the same agent, scored on what was known when it ended."""
    by_agent: dict[str | None, list[Json]] = defaultdict(list)
    for step in steps:
        if step["kind"] == "tool_call":
            by_agent[step["agent_id"]].append(step)
    scores = Scores(Counter(), Counter())
    for calls in by_agent.values():
        failed = [
            one["outcome"] in ("failed", "denied") or (hidden_failures and one["failed_in_output"]) for one in calls
        ]
        for index, call in enumerate(calls[:-_AHEAD]):
            trouble_ahead = sum(failed[index + 1 : index + 1 + _AHEAD]) >= 2
            scores.ic[-call["ic"], trouble_ahead] += 1
            scores.failure_rate[sum(failed[max(0, index + 1 - _BEHIND) : index + 1]), trouble_ahead] += 1
    return scores


def compare(sessions: Sequence[Scores]) -> Json:
    """With 95% intervals from resampling whole sessions, since the calls of one are not independent."""

    def measure(sample: Iterable[Scores]) -> tuple[float, float, float] | None:
        pooled = Scores(Counter(), Counter())
        for one in sample:
            pooled.ic.update(one.ic)
            pooled.failure_rate.update(one.failure_rate)
        ours, plain = auc(pooled.ic), auc(pooled.failure_rate)
        return None if ours is None or plain is None else (ours, plain, ours - plain)

    result: Json = {"calls": sum(one.ic.total() for one in sessions)}
    whole, chance = measure(sessions), random.Random(0)
    draws = [draw for _ in range(_RESAMPLES) if (draw := measure(chance.choices(sessions, k=len(sessions))))]
    for index, name in enumerate((*Scores._fields, "difference")) if whole else ():
        values = sorted(draw[index] for draw in draws)
        interval = [round(values[int(share * len(values))], 3) for share in (0.025, 0.975)]
        result[name] = {"auc": whole and round(whole[index], 3), "interval": interval}
    return result


def calibrate(sessions: Sequence[Sequence[Json]]) -> Json:
    ends = [
        identity_status(step["ic"]) for steps in sessions for step in steps if step["kind"] in ("stop", "interrupt")
    ]
    worst = [identity_status(min(step["ic"] for step in steps)) for steps in sessions if steps]
    return {
        **{
            name: {
                "all": len(bands),
                "crisis": bands.count(CRITICAL),
                "warning_or_worse": len(bands) - bands.count(HEALTHY),
            }
            for name, bands in (("turn_ends", ends), ("sessions_at_their_worst", worst))
        },
        "failures_and_refusals": compare([score_session(steps, hidden_failures=False) for steps in sessions]),
        "with_hidden_failures": compare([score_session(steps, hidden_failures=True) for steps in sessions]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="Claude Code transcripts. They are imported into a scratch ledger.")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        command = [os.path.join(os.path.dirname(sys.executable), "hookledger"), "import", folder]
        environment = {"HOME": scratch, "HOOKLEDGER_HOME": scratch}
        if subprocess.run(command, env=environment, stdout=sys.stderr).returncode:
            sys.exit(1)
        with Log(Home(scratch)) as log, open_views(log) as views:
            sessions = [replay(views, row["session_id"]) for row in list_sessions(views)]
    print(json.dumps(calibrate(sessions), indent=2))


if __name__ == "__main__":
    main()
