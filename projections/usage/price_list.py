"""Looks models up in the price list of genai-prices, and keeps the answers, since that list is slow to load."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from ...events.system import layout
from ...events.system.errors import FileError
from ...events.system.files import names_in, read_bytes, remove
from ...events.system.home import Home
from ...events.system.keys import content_key

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

T = TypeVar("T")
_UNITS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")


class _Answers:
    """What the list has answered, in memory and in a file of the ledger's cache with one answer on each line."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Any] = {}
        self._path = ""

    def keep_in(self, home: Home) -> None:
        library = find_spec("genai_prices")
        installed = [os.stat(path).st_mtime_ns for path in (__file__, library and library.origin) if path]
        path = home.path(layout.CACHE, f"prices-{content_key(installed)[:16]}.jsonl")
        if path != self._path and os.path.isdir(home.folder):
            self._path = path
            try:
                home.make(layout.CACHE)
                self._known |= {tuple(asked): told for asked, told in map(json.loads, read_bytes(path).splitlines())}
            except (OSError, FileError, ValueError, TypeError):
                # It is missing or broken. Any that another release has left goes with it.
                with suppress(OSError):
                    for name in (name for name in names_in(home.path(layout.CACHE)) if name.startswith("prices-")):
                        remove(home.path(layout.CACHE, name))

    def of(self, look_up: Callable[..., T], *arguments: str | int) -> T:
        """`look_up` must return plain JSON data."""
        if (asked := (look_up.__name__, *arguments)) not in self._known:
            self._known[asked] = look_up(*arguments)
            with suppress(OSError), open(self._path, "ab", 0, opener=_private) as file:
                file.write(f"{json.dumps([asked, self._known[asked]])}\n".encode())
        answer: T = self._known[asked]
        return answer


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


ANSWERS = _Answers()


def listed_name(model: str) -> str:
    """Returns the list's own name for the model, or "" if it is not listed."""
    return getattr(_listed(model), "id", "")


def listed_tier_starts(model: str) -> list[int]:
    """Returns the sizes of request above which the model costs more, or ever did."""
    if (listed := _listed(model)) is None:
        return []
    lists = [dated.prices for dated in listed.prices] if isinstance(listed.prices, list) else [listed.prices]
    units = (getattr(prices, unit) for prices in lists for unit in _UNITS)
    return sorted({tier.start for unit in units for tier in getattr(unit, "tiers", ())})


def listed_prices(model: str, day: int, sent: int, tier: str) -> list[float | None]:
    """Returns the price of each of the five kinds of token, in the order of `Price`, or nothing if it is not listed."""
    if (listed := _listed(model)) is None:
        return []
    moment = datetime.fromtimestamp(min(max(day, 0), 99_999) * 86_400, UTC)
    # Anthropic calls a tier a speed. A tier's earliest listed prices also serve for the time before they were listed.
    wanted = {"speed": tier, "service_tier": tier}
    variants = [variant for variant in listed.price_variants or () if variant.when.items() <= wanted.items()]
    starts = (getattr(variant.constraint, "start_date", date.min) for variant in variants)
    listed_from = datetime.combine(min(starts, default=date.min), time(), UTC)
    prices = listed.get_prices(max(moment, listed_from), wanted if tier else None)
    return [_in_tier(getattr(prices, unit), sent) for unit in _UNITS]


@lru_cache(256)
def _listed(model: str) -> "ModelInfo | None":
    from genai_prices import Usage, calc_price

    without_effort = re.sub(r"(?:-(?:x?high|medium|low|minimal|thinking|fast))+$", "", model)
    for name in (model, without_effort, f"{without_effort}-preview"):
        with suppress(LookupError):
            return calc_price(Usage(), name).model
    return None


def _in_tier(price: Any, sent: int) -> float | None:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if sent > tier.start]
    return None if price is None else float(reached[-1] if reached else getattr(price, "base", price))
