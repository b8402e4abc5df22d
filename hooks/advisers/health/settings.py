"""Reads the `[consciousness]` settings, which control the warnings and reminders that hooks give the agent."""

from typing import Literal, NamedTuple

from ....events.config.tables import Mistakes, Table

MOST_TOKENS = 2500
"""The host moves a longer context into a file, so no budget may be larger."""


class HealthSettings(NamedTuple):
    enabled: bool = True
    brief: Literal["changes", "always", "off"] = "changes"
    block_stop: bool = True
    start_tokens: int = 250
    prompt_tokens: int = 50


def _mistakes(settings: HealthSettings) -> Mistakes:
    for name, most in (("start_tokens", MOST_TOKENS), ("prompt_tokens", MOST_TOKENS // 2)):
        if not 0 <= getattr(settings, name) <= most:
            yield [name], f"consciousness.{name} must be from 0 to {most}"


read_health_settings = Table("consciousness", HealthSettings, _mistakes).read
