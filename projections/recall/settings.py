"""Reads the user's `[recall]` settings, which say whether an agent's MCP queries may see other projects' sessions."""

from typing import NamedTuple

from ...events.config.tables import Table


class RecallSettings(NamedTuple):
    all_projects: bool = False


read_recall_settings = Table("recall", RecallSettings).read
