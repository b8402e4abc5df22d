"""Turns a project's Brain files into its vitals, its alerts and a one-line status (the "pulse") for the agent.

Brain is a convention of two status files in a project. `Homeostasis` sets a mindset and the reads, writes and commands
to forbid. `Vitals` gives levels such as cortisol (stress), which recent failed tool calls can also raise.
"""

from typing import NamedTuple

from ...events.system.clock import to_iso
from ...events.system.text import Json

STALE_DAYS = 7
_DAY = 86_400_000_000
_STALE = "vitals_stale"


class Homeostasis(NamedTuple):
    mode: str | None = None
    caution: str | None = None
    focus: str | None = None
    sensory: tuple[str, ...] = ()
    motor: tuple[str, ...] = ()
    inhibition: tuple[str, ...] = ()


class Vitals(NamedTuple):
    generated_at: int | None = None
    inflammation: int | None = None
    cortisol: int | None = None
    mode: str | None = None
    block_new_features: bool | None = None
    require_wbc: tuple[str, ...] = ()
    md_files: int | None = None
    md_lines: int | None = None
    md_bytes: int | None = None


class Brain(NamedTuple):
    """The last good content of both files. The default stands for a project that has no brain."""

    workspace: str = ""
    digest: str = ""
    homeostasis: Homeostasis = Homeostasis()
    vitals: Vitals = Vitals()
    has_homeostasis: bool = False
    has_vitals: bool = False
    missing_core_files: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


class Strain(NamedTuple):
    """A project's recent work, as far as cortisol is measured from it."""

    steps: int = 0
    setbacks: int = 0
    cortisol: int = 0


def assess(brain: Brain, strain: Strain, at: int) -> Json:
    """Returns the vitals at that moment, as `vitals --json` prints them."""
    homeostasis, vitals = brain.homeostasis, brain.vitals
    known = vitals.cortisol is not None or strain.cortisol or not brain.workspace
    cortisol = max(vitals.cortisol or 0, strain.cortisol) if known else None
    age = None if vitals.generated_at is None else max(0, at - vitals.generated_at) / _DAY
    return {
        "at": to_iso(at),
        "brain": bool(brain.workspace),
        "workspace": brain.workspace or None,
        "digest": brain.digest or None,
        "mindset": {name: getattr(homeostasis, name) for name in ("mode", "caution", "focus")},
        "reflexes": {name: list(getattr(homeostasis, name)) for name in ("sensory", "motor", "inhibition")},
        **vitals._asdict(),
        "generated_at": None if vitals.generated_at is None else to_second(vitals.generated_at),
        "age_days": None if age is None else round(age, 1),
        "cortisol": cortisol,
        "cortisol_typed": vitals.cortisol,
        "cortisol_measured": strain.cortisol,
        "recent_steps": strain.steps,
        "recent_setbacks": strain.setbacks,
        "require_wbc": list(vitals.require_wbc),
        "missing_core_files": list(brain.missing_core_files),
        "alerts": _alerts(brain, cortisol or 0, age or 0) if brain.workspace else [],
        "problems": list(brain.problems),
    }


def _alerts(brain: Brain, cortisol: int, age: float) -> list[str]:
    vitals = brain.vitals
    possible = (
        ("homeostasis_missing", not brain.has_homeostasis),
        ("vitals_missing", not brain.has_vitals),
        (f"missing_core_files:{len(brain.missing_core_files)}", brain.missing_core_files),
        (f"{_STALE}:{age:.1f}d", age > STALE_DAYS),
        ("gate:block_new_features=true", vitals.block_new_features),
        (f"gate:require_wbc:{len(vitals.require_wbc)}", vitals.require_wbc),
        (f"inflammation:{vitals.inflammation}", vitals.inflammation),
        (f"cortisol:{cortisol}", cortisol >= 2),
    )
    return [alert for alert, active in possible if active]


def without_age(alerts: list[str]) -> list[str]:
    """Returns the alerts without the age of stale vitals, so that a growing age does not count as a new alert."""
    return [_STALE if alert.startswith(_STALE) else alert for alert in alerts]


def attention_notice(alerts: list[str]) -> str:
    return f"BRAIN ATTENTION: {' | '.join(alerts)}"


def pulse(values: Json) -> str:
    """Formats the result of `assess` as one line, such as `_brain pulse | mode=... | cortisol=1 | ...`."""
    fields = {
        **values["mindset"],
        **{name: values[name] for name in ("inflammation", "cortisol", "block_new_features")},
        "reflexes(s/m/i)": "/".join(str(len(patterns)) for patterns in values["reflexes"].values()),
        "vitals_age_days": values["age_days"],
        "generated_at": values["generated_at"],
        "vitals_mode": values["mode"],
        "require_wbc": len(values["require_wbc"]),
        "missing_core_files": len(values["missing_core_files"]),
    }
    return " | ".join(["_brain pulse", *(f"{name}={spelled(value)}" for name, value in fields.items())])


def spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "unknown" if value is None else str(value).replace("|", "/")


def to_second(moment: int) -> str:
    return f"{to_iso(moment).partition('.')[0]}Z"
