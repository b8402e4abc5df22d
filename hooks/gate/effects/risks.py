"""Sorts a tool call into the kinds of risk that `audit --risk` lists, such as "deletion" and "push"."""

from contextlib import suppress

from ....events.shell.limits import TooComplex
from ..limits import Budget
from ..model import Call
from ..paths.secrets import is_sensitive, reads_secret
from .tools import trace_call
from .trace import Trace

RISKS = ("deletion", "history-rewrite", "push", "outside-write", "secret-file", "install", "remote-change")
"""These are the risks that a call's trace shows, whatever the gate's verdict."""
OUTGOING_RISKS = ("network", "external-write", "after-secret")
"""The audit lists these too, but they do not make a command less safe to allow."""
BEYOND_THE_PROJECT = ("home", "outside", "system", "disk", "ledger")


def risks(call: Call) -> list[str]:
    """Returns those of `RISKS` that a call has."""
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
