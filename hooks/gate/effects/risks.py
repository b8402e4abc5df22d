"""What `audit --risk` says of a call."""

from contextlib import suppress

from ....events.shell.limits import TooComplex
from ..limits import Budget
from ..model import Call
from ..paths.secrets import is_sensitive, reads_secret
from .tools import trace_call
from .trace import Trace

RISKS = ("deletion", "history-rewrite", "push", "outside-write", "secret-file", "install", "remote-change")
"""What `audit --risk` lists, whatever the verdict."""
OUTGOING_RISKS = ("network", "external-write", "after-secret")
"""It lists these too. They do not make a command less safe to allow."""
BEYOND_THE_PROJECT = ("home", "outside", "system", "disk", "ledger")


def risks(call: Call) -> list[str]:
    """The categories of `audit --risk` that a call falls in, whatever the verdict."""
    return risks_in(trace_call(call))


def risks_in(trace: Trace) -> list[str]:
    found = set(trace.risks)
    trace.budget = Budget()
    with suppress(TooComplex):
        for access in trace.each_access():
            changes = access.operation in ("write", "delete", "chmod")
            if changes and trace.places.zone(access.real) in BEYOND_THE_PROJECT:
                found.add("outside-write")
            if access.operation != "list" and (is_sensitive(access.path) or reads_secret(access, trace.places)):
                found.add("secret-file")
    return [risk for risk in RISKS if risk in found]
