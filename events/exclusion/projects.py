"""For commands that work in one folder, and must leave no trace of it if it is excluded."""

from ..config.file_cache import HomeOfExcludedProject
from ..config.tables import read_settings
from ..system.home import Home
from .folders import ExcludedFolders


def is_excluded(home: Home, folder: str | None) -> bool:
    listed = read_settings(home)[0].recording.exclude
    return bool(folder and listed and ExcludedFolders(listed).holding(folder))


def home_for(home: Home, folder: str) -> Home:
    """The ledger, through which that folder's own files are cached only if it is recorded."""
    return HomeOfExcludedProject(home.folder) if is_excluded(home, folder) else home
