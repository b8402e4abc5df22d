"""Reads a project's brain, the `_brain_v1/` folder of rules for the agent, and lists its alerts and problems.

An alert is a warning for the agent, such as that a file which every brain needs is missing, that the brain's figures
are stale, or that many recent calls failed. The workspace is the folder that holds the brain.
"""

import os
import sqlite3
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from ...events.config.file_cache import read_cached
from ...events.config.shapes import build
from ...events.config.tables import Table
from ...events.sources.places import describe_place, project_of
from ...events.system.clock import now
from ...events.system.errors import FileError, LedgerError
from ...events.system.home import Home
from ...projections.engine.live import LiveViews
from ...projections.vitals.brain_state import Brain, Homeostasis, Strain, Vitals, assess
from ...projections.vitals.cortisol import live_strain
from . import FOLDER, find_workspace
from .reflexes import HOMEOSTASIS, read_homeostasis

VITALS = "4_evolution/vitals.yaml"
CORE_FILES = (
    HOMEOSTASIS,
    VITALS,
    "1_directives/synapses/0-9/_syn_1_surgical_triage_rubric.md",
    "1_directives/synapses/0-9/_syn_2_phase_lock_protocol.md",
    "1_directives/synapses/10-99/_syn_10_director_chain_ingestion_order.md",
    "2_identity/synapses/0-9/_syn_7_core_values_pillars.md",
    "3_context/synapses/0-9/_syn_8_tech_stack_map_drift_protocol.md",
)


class BrainSettings(NamedTuple):
    core_files: tuple[str, ...] = CORE_FILES


def read_core_files(home: Home) -> tuple[list[str], str]:
    """Returns the relative paths of the files that a brain must have, and any problem with the `[brain]` table."""
    settings, problem = Table("brain", BrainSettings).read(home)
    names = (name.replace("\\", "/").removeprefix("./").removeprefix(f"{FOLDER}/") for name in settings.core_files)
    return [f"{FOLDER}/{name}" for name in dict.fromkeys(names)], problem


def read_brain(home: Home, workspace: str) -> Brain:
    homeostasis = read_homeostasis(home, workspace)
    vitals = read_cached(home, os.path.join(workspace, FOLDER, VITALS), "vitals", _parse_vitals)
    return Brain(
        workspace,
        sha256(f"{homeostasis.digest}:{vitals.digest}".encode()).hexdigest(),
        build(Homeostasis, homeostasis.value),
        build(Vitals, vitals.value),
        bool(homeostasis.digest or homeostasis.problem),
        bool(vitals.digest or vitals.problem),
        tuple(name for name in read_core_files(home)[0] if not os.path.exists(os.path.join(workspace, name))),
        tuple(filter(None, (homeostasis.problem, vitals.problem))),
    )


def _parse_vitals(text: str) -> Vitals:
    from .formats import parse_vitals

    return parse_vitals(text)


def files_behind_alerts(home: Home, folder: str) -> list[str]:
    names = dict.fromkeys([f"{FOLDER}/{HOMEOSTASIS}", f"{FOLDER}/{VITALS}", *read_core_files(home)[0]])
    workspace = workspace_of(folder)
    return [home.config, *(os.path.join(workspace, name) for name in names if workspace)]


def writable_path(workspace: str, name: str) -> str:
    """Returns where to write a file of the workspace. A symbolic link is refused: a clone could aim one anywhere."""
    path = os.path.normpath(os.path.join(os.path.realpath(workspace), name))
    if os.path.realpath(path) != path:
        raise FileError(f"{path} was not written: it is, or lies behind, a symbolic link.")
    return path


def workspace_of(folder: str) -> str:
    return find_workspace(describe_place(folder, folder))


def problems(home: Home, project: str) -> list[str]:
    """Returns what is wrong with the brain's files and settings, for `doctor`."""
    workspace = workspace_of(project)
    return list(filter(None, (read_core_files(home)[1], *(read_brain(home, workspace).problems if workspace else ()))))


def pending_alerts(home: Home, folder: str, views: LiveViews | None = None) -> list[str]:
    """Returns the alerts that are active now in `folder`. Without `views`, it leaves out the one on failed calls."""
    place, strain, at = describe_place(folder, folder), Strain(), now()
    if not (workspace := find_workspace(place)):
        return []
    with suppress(LedgerError, OSError, sqlite3.Error):  # the files' own alerts need no ledger
        strain = live_strain(views, project_of(place), at) if views else strain
    return list(assess(read_brain(home, workspace), strain, at)["alerts"])
