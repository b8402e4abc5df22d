"""Reads the `[recall]` table of the user's settings. A project's own file cannot set it."""

from typing import NamedTuple

from ...events.config.tables import Table


class RecallSettings(NamedTuple):
    all_projects: bool = False


read_recall_settings = Table("recall", RecallSettings).read
