"""Tells a command whether its folder is excluded from recording, and if so keeps its files from being cached."""

from ..config.file_cache import HomeOfExcludedProject
from ..config.tables import read_settings
from ..system.home import Home
from .folders import ExcludedFolders


def is_excluded(home: Home, folder: str | None) -> bool:
    listed = read_settings(home)[0].recording.exclude
    return bool(folder and listed and ExcludedFolders(listed).holding(folder))


def home_for(home: Home, folder: str) -> Home:
    """Returns the ledger to use for a folder. If the folder is excluded, that ledger caches none of its files."""
    return HomeOfExcludedProject(home.folder) if is_excluded(home, folder) else home
