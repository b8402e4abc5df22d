"""Scratch machines, timing, and the report."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support import Machine

PEERS = Path(os.environ.get("HOOKLEDGER_PEERS", ".cache/peers")).resolve()
QUIET_PEERS = {
    "DO_NOT_TRACK": "1",
    "CC_SAFETY_NET_NO_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
}
BARE_PYTHON = [sys.executable, "-IS", "-c", "pass"]


@contextmanager
def scratch_machine(*, worker: bool = True) -> Iterator[Machine]:
    machine = Machine(tempfile.mkdtemp(prefix="hookledger-bench-"), worker)
    try:
        yield machine.create()
    finally:
        machine.settle()
        shutil.rmtree(machine.root)


def peer_environment(home: Path) -> dict[str, str]:
    node = os.path.dirname(shutil.which("node") or "/usr/bin/node")
    return {"HOME": str(home), "PATH": f"{node}:/usr/bin:/bin", **QUIET_PEERS}


def timed(command: Sequence[str | Path], machine: Machine, data: bytes = b"", env: Mapping[str, str] = {}) -> float:
    """Milliseconds from start until the process has ended and its output is closed."""
    started = time.perf_counter()
    subprocess.run(
        command, input=data, cwd=machine.project, env=machine.env | dict(env), capture_output=True, check=True
    )
    return (time.perf_counter() - started) * 1000


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of resident memory in the largest process."""
    own_share: float
    """The share of the processor time that the command's first process used. It is known only on Linux."""


# A child's peak starts from its parent's, so this small process stands between. Until the child is reaped, Linux still
# tells its own time apart from that of its children.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
share = float("nan")
if sys.platform == "linux":
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    ticks = list(map(int, open(f"/proc/{child.pid}/stat").read().rpartition(")")[2].split()[11:15]))
    share = sum(ticks[:2]) / max(1, sum(ticks))
_, status, used = os.wait4(child.pid, 0)
print(time.perf_counter() - started, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), share)
sys.exit(bool(status))
"""


def usage_of(command: Sequence[str | Path], env: Mapping[str, str]) -> Usage:
    measured = subprocess.check_output([sys.executable, "-IS", "-c", _MEASURE, *command], env=dict(env))
    return Usage(*map(float, measured.split()))


def interleave(rounds: int, contenders: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Each round runs every contender once, so that a slow moment of the machine falls on all alike."""
    samples = defaultdict(list)
    for _ in range(rounds + 2):
        for name, run in contenders.items():
            samples[name].append(run())
    return {name: values[2:] for name, values in samples.items()}


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def folder_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def report(name: str, value: float, unit: str = "x", *, most: float | None = None, least: float | None = None) -> None:
    goal = ""
    if most is not None:
        goal = f"at most {most:g}: {'met' if value <= most else 'MISSED'}"
    elif least is not None:
        goal = f"at least {least:g}: {'met' if value >= least else 'MISSED'}"
    print(f"  {name:<66}{value:>10,.2f} {unit:<5}{goal}", flush=True)
