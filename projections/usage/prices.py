"""Prices a model's tokens in US dollars, from the user's settings or else the price list of genai-prices."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ...events.config.tables import Mistakes, Table
from ...events.facts import TIER_NOT_STATED
from ...events.system.text import Json
from .price_list import ANSWERS, listed_name, listed_prices, listed_tier_starts

PRICES_AS_OF = "2026-12-25"
_RELEASE = r"(?:[-@]\d{8}|@default|@latest)?(?:-v\d+:\d+)?$"
_MAKERS = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}


class Price(NamedTuple):
    """A model's prices, in US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    """By default a tenth of `input`."""
    cache_write: float | None = None
    """By default 1.25 times `input`."""
    cache_write_1h: float | None = None
    """By default twice `input`."""


_NOT_YET_LISTED = {"claude-opus-5-6": Price(4, 20, 0.2), "claude-sonnet-5-6": Price(2, 10, 0.1)}
"""From LiteLLM's table. Each gives way once genai-prices knows the model."""
_FAST_NOT_LISTED = {"claude-opus-4-6": Price(30, 150)}


def _mistakes(prices: dict[str, Price]) -> Mistakes:
    for model, price in prices.items():
        if not all(value is None or 0 <= value < 1e9 for value in price):
            yield [model], f"the prices of {model} must be 0 or more"


read_prices = Table("prices", dict[str, Price], _mistakes).read


def cost_of(used: Json, overrides: dict[str, Price], seconds: int) -> tuple[float | None, bool]:
    """Returns the cost at that time and whether it is exact. An unknown model has None, since we would only guess."""
    spelled, model = used["model"], plain_name(used["model"])
    names = [spelled, re.sub(_RELEASE, "", spelled.rpartition("anthropic.")[2]), model]
    names += [name for name in overrides if plain_name(name) == model]
    price = next((overrides[name] for name in names if name in overrides), None)
    is_exact = True
    if price is None:
        day, tier = seconds // 86_400, "" if used["tier"] == TIER_NOT_STATED else used["tier"]
        if "-fast" in spelled and "fast" not in ANSWERS.of(listed_name, model):
            tier = "fast"
        price = standard = _list_price(model, day, used["sent"], "")
        if tier:
            price = (tier == "fast" and _FAST_NOT_LISTED.get(model)) or _list_price(model, day, used["sent"], tier)
            is_exact = price != standard or tier == "flex"  # the standard price is no lower bound for a cheaper tier
    if price is None:
        return None, True
    long_lived = min(used["cache_write_1h"], used["cache_write"])
    millionths: float = (
        used["input"] * price.input
        + used["output"] * price.output
        # Tokens of an unknown kind are priced as the cheapest kind, so that their cost is a lower bound.
        + (used["cache_read"] + used["unsplit"]) * _given(price.cache_read, price.input * 0.1)
        + (used["cache_write"] - long_lived) * _given(price.cache_write, price.input * 1.25)
        + long_lived * _given(price.cache_write_1h, price.input * 2)
    )
    return millionths / 1e6, is_exact


@lru_cache(256)
def plain_name(model: str) -> str:
    """Returns the maker's own name for a model that a cloud, a gateway or an editor spells in its own way."""
    name = re.sub(r"\[.*", "", model.strip().lower()).rpartition("/")[2]
    name = re.sub(_RELEASE, "", name.removesuffix(":beta").removesuffix(":thinking"))
    found = re.search(r"claude-(?:(\d(?:[.-]\d)?)-([a-z]+)|([a-z]+)-(\d(?:[.-]\d\d?)?))(?:-[a-z]|-\d{8}|$)", name)
    if not found:
        return name
    family, version = found[2] or found[3], (found[1] or found[4]).replace(".", "-")
    return f"claude-{version}-{family}" if version < "4" else f"claude-{family}-{version}"


def maker_of(model: str) -> str:
    return _MAKERS.get(plain_name(model).partition("-")[0], "")


def tier_starts(models: Iterable[str]) -> set[int]:
    """Returns the sizes of request above which any of these models costs more, or ever did."""
    return {start for model in models for start in ANSWERS.of(listed_tier_starts, plain_name(model))}


def _list_price(model: str, day: int, sent: int, tier: str) -> Price | None:
    if not (prices := ANSWERS.of(listed_prices, model, day, sent, tier)):
        return _NOT_YET_LISTED.get(model)
    fresh, output, read, written, written_1h = prices
    if fresh is None or output is None:
        return None
    # A maker that lists no price for its cache charges the price of input.
    return Price(fresh, output, _given(read, fresh), _given(written, fresh), _given(written_1h, _given(written, fresh)))


def _given(value: float | None, default: float) -> float:
    return default if value is None else value
